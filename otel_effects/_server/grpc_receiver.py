"""The OTLP/gRPC receiver."""

import asyncio
import errno
import os
import socket
from typing import Any
from urllib.parse import unquote

import grpc

from otel_effects._server.in_flight import InFlight, read_in_time
from otel_effects._server.listening import Address, ReceiverConfig
from otel_effects._server.logs import proto_events
from otel_effects._server.proto_filter import ProtoBatch
from otel_effects._server.refusals import RefusedError
from otel_effects._server.service import Service

_TRACES = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
_LOGS = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"
_CODES = {code.value[0]: code for code in grpc.StatusCode}
# A sender's deadline passes a little before the server's copy of it does.
_DEADLINE_SLACK_SECONDS = 0.25


class GrpcReceiver(grpc.GenericRpcHandler):
    def __init__(self, service: Service, config: ReceiverConfig, in_flight: InFlight) -> None:
        self._service = service
        self._config = config
        self._in_flight = in_flight

    async def listen(self, address: Address) -> tuple[grpc.aio.Server, Address]:
        """Start the receiver. Return it and its address, with the port filled in if that was 0."""
        if _is_in_use(address):
            raise address.cannot_listen("--grpc", os.strerror(errno.EADDRINUSE))
        options = [
            # With port reuse, the default, a second server shares the port silently, and each gets half of every trace.
            ("grpc.so_reuseport", 0),
            ("grpc.max_receive_message_length", self._config.max_bytes),
            # The probe widens every call's window, until calls that wait for room are buffered whole.
            ("grpc.http2.bdp_probe", 0),
        ]
        server, tls = grpc.aio.server(handlers=[self], options=options), self._config.tls
        try:
            if tls:
                port = server.add_secure_port(str(address), grpc.ssl_server_credentials([(tls.key, tls.certificate)]))
            else:
                port = server.add_insecure_port(str(address))
        except RuntimeError:
            raise address.cannot_listen("--grpc", "the port is in use, or the address is not this machine's") from None
        await server.start()
        return server, address._replace(port=port)

    def service(self, handler_call_details: Any) -> Any:
        """Handle every call as a stream. That is the same on the wire, but runs before the message is read."""

        async def handle(messages: object, context: Any) -> bytes:
            sender = unquote(context.peer()).partition(":")[2].rpartition(":")[0].strip("[]") + " over gRPC"
            try:
                return await self._export(handler_call_details.method, context)
            except asyncio.CancelledError:
                self._service.refusals.add(_disconnected(), sender)
                raise
            except RefusedError as refusal:
                self._service.refusals.add(refusal, sender)
                details = (("grpc-status-details-bin", refusal.status.SerializeToString()),)
                await context.abort(_CODES[refusal.status.code], refusal.status.message, details)
                raise

        return grpc.stream_unary_rpc_method_handler(handle)

    async def _export(self, method: str, context: Any) -> bytes:
        if method not in (_TRACES, _LOGS):
            raise RefusedError("not_traces", "this server takes only traces and logs")
        if self._config.token:
            self._config.check_token(str(dict(context.invocation_metadata() or ()).get("authorization", "")))
        self._service.check_open()
        # gRPC does not tell a message's size until it has read it all.
        async with self._in_flight.room_for(self._config.max_bytes):
            body = await read_in_time(context.read())
            if body is not grpc.aio.EOF:
                if method == _LOGS:
                    return self._service.accept_logs(body, proto_events).SerializeToString()
                return self._service.accept(body, ProtoBatch).SerializeToString()
        # gRPC has ended the call itself, and does not say why: a broken connection looks like a message over the limit.
        remaining = context.time_remaining()
        if remaining is not None and remaining < _DEADLINE_SLACK_SECONDS:
            raise _disconnected()
        raise RefusedError("too_large", f"it had over {self._config.max_bytes / 2**20:g} MiB, or else it broke off")


def _disconnected() -> RefusedError:
    return RefusedError("disconnected", "the sender gave up before its request was read")


def _is_in_use(address: Address) -> bool:
    """Whether the port is taken on any of the host's addresses. gRPC reports success if it binds just one."""
    try:
        places = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return False
    for family, *_, place in places:
        try:
            socket.create_server(place, family=family).close()
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
    return False

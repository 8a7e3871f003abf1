"""The OTLP/gRPC receiver."""

from __future__ import annotations

import errno
import os
import socket

import grpc

from otel_effects._server.errors import RefusedError, check_token
from otel_effects._server.listening import Address, ReceiverConfig
from otel_effects._server.proto_filter import ProtoBatch
from otel_effects._server.service import Service

_SERVICE = "opentelemetry.proto.collector.trace.v1.TraceService"
_CODES = {code.value[0]: code for code in grpc.StatusCode}


async def listen(service: Service, config: ReceiverConfig, address: Address) -> tuple[grpc.aio.Server, Address]:
    """Start the receiver. Return it and its address, with the port filled in if that was 0."""

    async def export(body: bytes, context: grpc.aio.ServicerContext[bytes, bytes]) -> bytes:
        try:
            if config.token:
                check_token(config.token, str(dict(context.invocation_metadata() or ()).get("authorization", "")))
            response = service.accept(body, ProtoBatch)
        except RefusedError as refusal:
            details = (("grpc-status-details-bin", refusal.status.SerializeToString()),)
            await context.abort(_CODES[refusal.status.code], refusal.status.message, details)
        return response.SerializeToString()

    if _is_in_use(address):
        raise address.cannot_listen("--grpc", os.strerror(errno.EADDRINUSE))
    server = grpc.aio.server(
        handlers=[
            grpc.method_handlers_generic_handler(_SERVICE, {"Export": grpc.unary_unary_rpc_method_handler(export)})
        ],
        options=[
            # By default a second server shares the port silently, and each gets half of every trace.
            ("grpc.so_reuseport", 0),
            ("grpc.max_receive_message_length", config.max_bytes),
        ],
    )
    try:
        if config.tls:
            credentials = grpc.ssl_server_credentials([(config.tls.key, config.tls.certificate)])
            port = server.add_secure_port(str(address), credentials)
        else:
            port = server.add_insecure_port(str(address))
    except RuntimeError:
        raise address.cannot_listen("--grpc", "the port is in use, or the address is not this machine's") from None
    await server.start()
    return server, address._replace(port=port)


def _is_in_use(address: Address) -> bool:
    """Check every address of the host: localhost has several, and gRPC reports success if it binds any one."""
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

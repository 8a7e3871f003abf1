"""The OTLP receivers, over HTTP and gRPC, and the health routes."""

import asyncio
import errno
import hmac
import logging
import os
import socket
import zlib
from http import HTTPStatus

import grpc
from aiohttp import web
from aiohttp.http import HttpProcessingError
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message

from otel_effects._common.notices import warn_once
from otel_effects._server.batch import RETRY_SECONDS, JsonBatch, RefusedError
from otel_effects._server.listening import Address, ReceiverConfig, Tls
from otel_effects._server.proto_filter import ProtoBatch
from otel_effects._server.service import Service

_PATH = "/v1/traces"
_PROTOBUF, _JSON = "application/x-protobuf", "application/json"
_WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "x-gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}
_READ_SECONDS = 30
# Bodies that are still arriving may together take this many times the limit on one.
_BODIES_AT_ONCE = 2
_MAX_GZIP_MEMBERS = 100
_CLOSING_SECONDS = 1.0

_GRPC_SERVICE = "opentelemetry.proto.collector.trace.v1.TraceService"
_GRPC_CODES = {code.value[0]: code for code in grpc.StatusCode}


async def listen_grpc(service: Service, config: ReceiverConfig, address: Address) -> tuple[grpc.aio.Server, Address]:
    """Start the receiver. Return it and its address, with the port filled in if that was 0."""

    async def export(body: bytes, context: grpc.aio.ServicerContext[bytes, bytes]) -> bytes:
        try:
            if config.token:
                _check_token(config.token, str(dict(context.invocation_metadata() or ()).get("authorization", "")))
            response = service.accept(body, ProtoBatch)
        except RefusedError as refusal:
            details = (("grpc-status-details-bin", refusal.status.SerializeToString()),)
            await context.abort(_GRPC_CODES[refusal.status.code], refusal.status.message, details)
        return response.SerializeToString()

    if _is_in_use(address):
        raise address.cannot_listen("--grpc", os.strerror(errno.EADDRINUSE))
    methods: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {"Export": grpc.unary_unary_rpc_method_handler(export)}
    # With port reuse, the default, a second server shares the port silently, and each gets half of every trace.
    options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", config.max_bytes)]
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler(_GRPC_SERVICE, methods)], options=options)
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


class HttpReceiver:
    def __init__(self, service: Service, config: ReceiverConfig) -> None:
        self._service = service
        self._config = config
        self._bytes_arriving = 0

    def routes(self) -> list[web.RouteDef]:
        return [*health_routes(self._service), web.route("*", "/{path:.*}", self._handle)]

    async def _handle(self, request: web.Request) -> web.Response:
        try:
            encoding = self._check_head(request)
            body = await asyncio.wait_for(self._read(request), _READ_SECONDS)
            if encoding in _WINDOW_BITS and body:
                body = self._decompress(body, encoding)
            response = self._service.accept(body, JsonBatch if request.content_type == _JSON else ProtoBatch)
        except asyncio.TimeoutError:
            late = RefusedError(HTTPStatus.REQUEST_TIMEOUT, f"the body did not arrive within {_READ_SECONDS} seconds")
            return _refuse(request, late)
        except RefusedError as refusal:
            return _refuse(request, refusal)
        return _answer(request, response)

    def _check_head(self, request: web.Request) -> str:
        """Refuse a request for a bad path, method or header, or a full server. Return the body's encoding."""
        if request.path != _PATH:
            raise RefusedError(HTTPStatus.NOT_FOUND, f"this server takes only traces, at {_PATH}")
        if request.method != "POST":
            raise RefusedError(HTTPStatus.METHOD_NOT_ALLOWED, "send traces with POST")
        _check_token(self._config.token, request.headers.get("Authorization", ""))
        if request.content_type not in (_PROTOBUF, _JSON):
            raise RefusedError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"Content-Type must be {_PROTOBUF} or {_JSON}")
        encoding = request.headers.get("Content-Encoding", "").strip().lower()
        if encoding not in ("", "identity", *_WINDOW_BITS):
            raise RefusedError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Content-Encoding must be gzip, deflate or absent")
        self._check_size(request.content_length or 0)
        self._service.check_room()
        return encoding

    async def _read(self, request: web.Request) -> bytes:
        chunks, size = [], 0
        try:
            async for chunk in request.content.iter_any():
                chunks.append(chunk)
                size += len(chunk)
                self._bytes_arriving += len(chunk)
                self._check_size(size)
                if self._bytes_arriving > _BODIES_AT_ONCE * self._config.max_bytes:
                    raise RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, "too much is arriving at once; send this again")
        except (ConnectionError, HttpProcessingError, web.RequestPayloadError):
            raise RefusedError(HTTPStatus.BAD_REQUEST, "the body was cut short") from None
        finally:
            self._bytes_arriving -= size
        return b"".join(chunks)

    def _decompress(self, body: bytes, encoding: str) -> bytes:
        members, size = [], 0
        for _ in range(_MAX_GZIP_MEMBERS):
            stream = zlib.decompressobj(_WINDOW_BITS[encoding])
            try:
                members.append(stream.decompress(body, self._config.max_bytes - size + 1))
            except zlib.error:
                break
            size += len(members[-1])
            self._check_size(size)
            if not stream.eof:
                break
            if not (body := stream.unused_data):
                return b"".join(members)
        raise RefusedError(HTTPStatus.BAD_REQUEST, f"the body is not {encoding}, or it was cut short")

    def _check_size(self, size: int) -> None:
        if size > self._config.max_bytes:
            raise RefusedError(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                f"a request may have {self._config.max_bytes / 2**20:g} MiB, also once decompressed; "
                "send smaller batches, or raise --max-request-mib",
            )


def health_routes(service: Service) -> list[web.RouteDef]:
    async def healthy(request: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def ready(request: web.Request) -> web.Response:
        # A full server stays ready: to take it out of a fleet would move traces away from their open turns.
        return web.Response(text="shutting down\n", status=503) if service.is_closed else web.Response(text="ok\n")

    return [web.get("/healthz", healthy), web.get("/readyz", ready)]


async def listen_http(
    routes: list[web.RouteDef], flag: str, address: Address, tls: Tls | None = None
) -> tuple[web.AppRunner, Address]:
    """Serve the routes. Return the runner and its address, with the port filled in if that was 0."""
    logging.getLogger("aiohttp.server").addFilter(_should_log)
    application = web.Application()
    application.add_routes(routes)
    runner = web.AppRunner(application, access_log=None, auto_decompress=False, shutdown_timeout=_CLOSING_SECONDS)
    await runner.setup()
    try:
        await web.TCPSite(runner, *address, ssl_context=tls.context if tls else None).start()
    except (OSError, UnicodeError) as error:
        await runner.cleanup()
        number = getattr(error, "errno", None) or 0
        raise address.cannot_listen(flag, os.strerror(number) if number > 0 else "no such host") from None
    return runner, address._replace(port=runner.addresses[0][1])


def _should_log(record: logging.LogRecord) -> bool:
    """Log filter: replace aiohttp's traceback for each non-HTTP request with a single warning."""
    if not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)):
        return True
    warn_once("not_http", "A request was not valid HTTP/1.1, and got 400. A gRPC exporter needs the --grpc port.")
    return False


def _refuse(request: web.Request, refusal: RefusedError) -> web.Response:
    response = _answer(request, refusal.status, refusal.http_status)
    if refusal.is_retryable:
        response.headers["Retry-After"] = str(RETRY_SECONDS)
    elif refusal.http_status == HTTPStatus.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
    elif refusal.http_status == HTTPStatus.METHOD_NOT_ALLOWED:
        response.headers["Allow"] = "POST"
    return response


def _answer(request: web.Request, message: Message, status: int = HTTPStatus.OK) -> web.Response:
    if request.content_type == _PROTOBUF:
        return web.Response(status=status, body=message.SerializeToString(), content_type=_PROTOBUF)
    return web.Response(status=status, body=MessageToJson(message, indent=None).encode(), content_type=_JSON)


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


def _check_token(token: str | None, authorization: str) -> None:
    if token is None:
        return
    scheme, _, given = authorization.partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(errors="replace"), token.encode()):
        raise RefusedError(HTTPStatus.UNAUTHORIZED, "send the server's token in the header 'Authorization: Bearer ...'")

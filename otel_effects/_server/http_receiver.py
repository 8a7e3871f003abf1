"""The OTLP/HTTP receiver, and the health routes."""

import logging
import os
import zlib
from http import HTTPStatus

from aiohttp import web
from aiohttp.http import HttpProcessingError
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message

from otel_effects._server.batch import JsonBatch
from otel_effects._server.in_flight import InFlight, read_in_time
from otel_effects._server.listening import Address, ReceiverConfig, Tls
from otel_effects._server.logs import json_events, proto_events
from otel_effects._server.proto_filter import ProtoBatch
from otel_effects._server.refusals import RETRY_SECONDS, Reason, RefusalLog, RefusedError
from otel_effects._server.service import Service

_TRACES, _LOGS = "/v1/traces", "/v1/logs"
_OTHER_SIGNALS = ("/metrics", "/profiles")
_PROTOBUF, _JSON = "application/x-protobuf", "application/json"
_WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "x-gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}
# aiohttp buffers this much of a body whether or not it is read, so a smaller one need not wait for room.
_SMALL_BODY_BYTES = 2**16
_MAX_GZIP_MEMBERS = 100
_CLOSING_SECONDS = 1.0


class HttpReceiver:
    def __init__(self, service: Service, config: ReceiverConfig, in_flight: InFlight) -> None:
        self._service = service
        self._config = config
        self._in_flight = in_flight

    def routes(self) -> list[web.RouteDef]:
        return [*health_routes(self._service), web.route("*", "/{path:.*}", self._handle)]

    async def _handle(self, request: web.Request) -> web.Response:
        sender = f"{request.remote} over HTTP"
        try:
            return _answer(request, await self._export(request))
        except RefusedError as refusal:
            self._service.refusals.add(refusal, sender)
            return _refuse(request, refusal)

    async def _export(self, request: web.Request) -> Message:
        encoding, body = self._check_head(request), bytearray()
        size = await read_in_time(self._read(request, body, 0, _SMALL_BODY_BYTES))
        if not request.content.at_eof():
            async with self._in_flight.room_for(request.content_length or self._config.max_bytes):
                # At its full size at once, since to grow it would take half as much memory again.
                start, body = body, bytearray(request.content_length or 0)
                body[:size] = start
                size = await read_in_time(self._read(request, body, size, self._config.max_bytes))
                del body[size:]
        # Nothing is awaited from here on, so no other request can use the room until this one is done with.
        decoded = self._decompress(body, encoding) if encoding in _WINDOW_BITS and body else body
        is_json = request.content_type == _JSON
        if request.path == _LOGS:
            return self._service.accept_logs(decoded, json_events if is_json else proto_events)
        return self._service.accept(decoded, JsonBatch if is_json else ProtoBatch)

    def _check_head(self, request: web.Request) -> str:
        """Refuse a request for a bad path, method or header, or a closed server. Return the body's encoding."""
        is_otlp = request.method == "POST" and request.content_type in (_PROTOBUF, _JSON)
        if request.path not in (_TRACES, _LOGS):
            may_be_evidence = is_otlp and not request.path.endswith(_OTHER_SIGNALS)
            reason: Reason = "wrong_path" if may_be_evidence else "not_traces"
            raise RefusedError(reason, f"this server takes only traces, at {_TRACES}, and logs, at {_LOGS}")
        if request.method != "POST":
            raise RefusedError("not_traces", "send traces and logs with POST", HTTPStatus.METHOD_NOT_ALLOWED)
        self._config.check_token(request.headers.get("Authorization", ""))
        unsupported = HTTPStatus.UNSUPPORTED_MEDIA_TYPE
        if not is_otlp:
            raise RefusedError("bad_body", f"Content-Type must be {_PROTOBUF} or {_JSON}", unsupported)
        encoding = request.headers.get("Content-Encoding", "").strip().lower()
        if encoding not in ("", "identity", *_WINDOW_BITS):
            raise RefusedError("bad_body", "Content-Encoding must be gzip, deflate or absent", unsupported)
        self._check_size(request.content_length or 0)
        self._service.check_open()
        return encoding

    async def _read(self, request: web.Request, body: bytearray, size: int, enough: int) -> int:
        """Fill `body` from `size` on, until it is whole or longer than `enough`. Return how much is filled."""
        try:
            while size <= enough and (chunk := await request.content.readany()):
                body[size : size + len(chunk)] = chunk
                size += len(chunk)
                self._check_size(size)
        except (ConnectionError, HttpProcessingError, web.RequestPayloadError):
            raise RefusedError("disconnected", "the body was cut short") from None
        return size

    def _decompress(self, body: bytes | bytearray, encoding: str) -> bytes:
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
        raise RefusedError("bad_body", f"the body is not {encoding}, or it was cut short")

    def _check_size(self, size: int) -> None:
        if size > self._config.max_bytes:
            limit = f"{self._config.max_bytes / 2**20:g} MiB"
            raise RefusedError("too_large", f"a request may have {limit} (--max-request-mib), also once decompressed")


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


class NotHttpFilter(logging.Filter):
    """aiohttp answers what is not HTTP by itself, and logs a traceback. This counts a refusal in place of that."""

    def __init__(self, refusals: RefusalLog) -> None:
        super().__init__()
        self._refusals = refusals

    def filter(self, record: logging.LogRecord) -> bool:
        if not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)):
            return True
        self._refusals.add(RefusedError("not_http", "it was not valid HTTP/1.1"), "a client")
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

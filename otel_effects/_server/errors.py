"""Why a request was not taken, in the terms of the OTLP specification."""

from __future__ import annotations

import hmac
from http import HTTPStatus

from google.rpc import code_pb2  # type: ignore[import-untyped]
from google.rpc.error_details_pb2 import RetryInfo  # type: ignore[import-untyped]
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]

from otel_effects._common.terminal import printable

RETRY_SECONDS = 1

_CODES = {
    HTTPStatus.UNAUTHORIZED: code_pb2.UNAUTHENTICATED,
    HTTPStatus.NOT_FOUND: code_pb2.UNIMPLEMENTED,
    HTTPStatus.METHOD_NOT_ALLOWED: code_pb2.UNIMPLEMENTED,
    HTTPStatus.REQUEST_TIMEOUT: code_pb2.DEADLINE_EXCEEDED,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: code_pb2.RESOURCE_EXHAUSTED,
    HTTPStatus.SERVICE_UNAVAILABLE: code_pb2.UNAVAILABLE,
}


class RefusedError(Exception):
    def __init__(self, http_status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.http_status = http_status
        self.is_retryable = http_status == HTTPStatus.SERVICE_UNAVAILABLE
        self.status = Status(code=_CODES.get(http_status, code_pb2.INVALID_ARGUMENT), message=printable(message, 400))
        if self.is_retryable:
            self.status.details.add().Pack(RetryInfo(retry_delay={"seconds": RETRY_SECONDS}))


def check_token(token: str | None, authorization: str) -> None:
    if token is None:
        return
    scheme, _, given = authorization.partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(errors="replace"), token.encode()):
        raise RefusedError(HTTPStatus.UNAUTHORIZED, "send the server's token in the header 'Authorization: Bearer ...'")

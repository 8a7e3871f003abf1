"""The reasons for which the server refuses a request, what it answers, and how each refusal is counted and logged."""

from collections import Counter
from collections.abc import Callable
from http import HTTPStatus
from typing import Literal, NamedTuple

from google.rpc import code_pb2  # type: ignore[import-untyped]
from google.rpc.error_details_pb2 import RetryInfo  # type: ignore[import-untyped]
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]

from otel_effects._common.terminal import printable
from otel_effects._export.reporter import Reporter
from otel_effects._model.span import UNKNOWN_SERVICE

RETRY_SECONDS = 1

Reason = Literal[
    "too_large",
    "bad_token",
    "bad_body",
    "wrong_path",
    "timeout",
    "full",
    "busy",
    "stopping",
    "disconnected",
    "not_traces",
    "not_http",
]


class _Kind(NamedTuple):
    http_status: HTTPStatus
    # The request had spans or logs, and the OTLP specification tells its sender not to send them again.
    is_loss: bool
    fix: str


_KINDS: dict[Reason, _Kind] = {
    "too_large": _Kind(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
        True,
        "Lower the sender's OTEL_BSP_MAX_EXPORT_BATCH_SIZE (for logs, OTEL_BLRP_...), or raise --max-request-mib.",
    ),
    "bad_token": _Kind(HTTPStatus.UNAUTHORIZED, True, "Put the token in the sender's OTEL_EXPORTER_OTLP_HEADERS."),
    "bad_body": _Kind(HTTPStatus.BAD_REQUEST, True, "Check the sender's protocol and compression, and any proxy."),
    "wrong_path": _Kind(HTTPStatus.NOT_FOUND, True, "End the sender's endpoint in /v1/traces, or /v1/logs."),
    "timeout": _Kind(HTTPStatus.REQUEST_TIMEOUT, True, "Have the sender compress, or send smaller batches."),
    "full": _Kind(HTTPStatus.SERVICE_UNAVAILABLE, False, "Raise --max-open-turns or --max-bytes, or add a replica."),
    "busy": _Kind(HTTPStatus.SERVICE_UNAVAILABLE, False, "Raise --max-bytes, or add a replica."),
    "stopping": _Kind(HTTPStatus.SERVICE_UNAVAILABLE, False, "Start another server before the sender gives up."),
    "disconnected": _Kind(
        HTTPStatus.BAD_REQUEST,
        False,
        "If the sender logs a failed export, raise its OTEL_EXPORTER_OTLP_TIMEOUT, or add a replica.",
    ),
    "not_traces": _Kind(HTTPStatus.NOT_FOUND, False, "Send this server nothing but OTLP traces and logs."),
    "not_http": _Kind(HTTPStatus.BAD_REQUEST, False, "A gRPC exporter needs the --grpc port."),
}

_CODES = {
    HTTPStatus.UNAUTHORIZED: code_pb2.UNAUTHENTICATED,
    HTTPStatus.NOT_FOUND: code_pb2.UNIMPLEMENTED,
    HTTPStatus.METHOD_NOT_ALLOWED: code_pb2.UNIMPLEMENTED,
    HTTPStatus.REQUEST_TIMEOUT: code_pb2.DEADLINE_EXCEEDED,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: code_pb2.RESOURCE_EXHAUSTED,
    HTTPStatus.SERVICE_UNAVAILABLE: code_pb2.UNAVAILABLE,
}


class RefusedError(Exception):
    """A refused request, with the HTTP status and the gRPC `Status` that the OTLP specification asks for."""

    def __init__(self, reason: Reason, message: str, http_status: HTTPStatus | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.http_status = http_status or _KINDS[reason].http_status
        self.is_retryable = self.http_status == HTTPStatus.SERVICE_UNAVAILABLE
        code = _CODES.get(self.http_status, code_pb2.INVALID_ARGUMENT)
        self.status = Status(code=code, message=printable(message, 400))
        if self.is_retryable:
            self.status.details.add().Pack(RetryInfo(retry_delay={"seconds": RETRY_SECONDS}))


class RefusalLog:
    """Counts every refusal, and logs the 1st, 10th, 100th and so on of each reason."""

    def __init__(self, reporter: Reporter, on_gap: Callable[[], object]) -> None:
        """`on_gap` is called when a request is lost whose sender's other requests may get in."""
        self._on_gap = on_gap
        self._reporter = reporter
        self._store = reporter.backend.store
        self._counts: Counter[Reason] = Counter()
        for reason in _KINDS:
            self._store.count_refused(reason, 0)

    def add(self, refusal: RefusedError, sender: str) -> None:
        reason, kind = refusal.reason, _KINDS[refusal.reason]
        self._store.count_refused(reason)
        if kind.is_loss:
            self._store.drop("refused", UNKNOWN_SERVICE)
        if reason in ("too_large", "timeout"):
            self._on_gap()
        self._counts[reason] += 1
        count = self._counts[reason]
        if str(count).rstrip("0") == "1":
            self._reporter.notice(
                f"refused {reason} {count}",
                f"Refused a request from {sender} ({reason}, {count:,} so far): {refusal.status.message}. "
                f"{'What it held is lost. ' if kind.is_loss else ''}{kind.fix}",
            )


def check_count(count: int, limit: int, things: str) -> None:
    """Refuse a request if `count` is over `limit`. Many tiny parts cost far more than their bytes suggest."""
    if count > limit:
        raise RefusedError("too_large", f"a request may have {limit:,} {things}; send smaller batches")

"""Reads a failure, a pause or a cancellation from a span's status and exception events."""

from __future__ import annotations

from otel_effects._classify.endings import ending_of
from otel_effects._model.span import Span, text_at
from otel_effects._model.span_record import SpanRecord, ToolCallRecord

_MAX_ERROR_LENGTH = 1_000


def read_ending(span: Span, record: SpanRecord) -> None:
    status = span.failure()
    kind = _exception(span)[0]
    if status is not None:
        record.ending = ending_of(kind or status[:80].partition(":")[0].partition("(")[0])
    elif kind and (ending := ending_of(kind)) in ("paused", "cancelled"):
        # Any other exception on a clean span was handled.
        record.ending = ending


def read_tool_failure(span: Span, tool_call: ToolCallRecord) -> None:
    status = span.failure()
    if status is None and not span.events() and "error.type" not in span.attributes:
        return
    kind, message = _exception(span)
    if kind and ending_of(kind) == "paused":
        tool_call.paused = True
    elif status is not None or "error.type" in span.attributes:
        # The status may hold a whole traceback, whose source lines say nothing about this failure.
        detail = message or (status or "").partition("Traceback")[0] or tool_call.result or ""
        tool_call.error = f"{kind}: {detail}"[:_MAX_ERROR_LENGTH] if kind else detail[:_MAX_ERROR_LENGTH]


def _exception(span: Span) -> tuple[str | None, str | None]:
    """The type and the message of the span's last exception."""
    for name, attributes in reversed(span.events()):
        if name == "exception":
            return text_at(attributes, "exception.type"), text_at(attributes, "exception.message")
    return text_at(span.attributes, "error.type"), None

"""The `Convention` interface, and the shared functions that read a span's ending or a tool's failure."""

from collections.abc import Callable
from typing import NamedTuple

from otel_effects._classify.endings import ending_of
from otel_effects._model.span import Role, Span, SpanRecord, ToolCallRecord, text_at


class Convention(NamedTuple):
    """How to recognise and read the spans of one framework or semantic convention."""

    name: str
    # A span with none of these attributes is never shown to the convention, so ordinary spans stay cheap.
    markers: frozenset[str]
    # The span's role, or None if the span is not of this convention. It is asked about open spans too.
    role: Callable[[Span], Role | None]
    # Fill in the rest of a record whose role is set.
    read: Callable[[Span, SpanRecord], None]
    # Advice to the user on how to capture messages and tool results on the spans.
    content_switch: str
    # If any are given, it is shown only spans whose instrumentation scope starts with one of these.
    scopes: tuple[str, ...] = ()
    # Attributes that only it writes, which stand in for `scopes` where a scope was renamed or lost.
    signs: frozenset[str] = frozenset()
    # Scopes that set a span's attributes only as it ends, so that any open span of theirs may be a run.
    late_scopes: frozenset[str] = frozenset()
    # The names of spans that matter although they have no marker.
    bare_names: frozenset[str] = frozenset()
    # Add to the record of a span that has its markers, and that it did not read itself.
    amend: Callable[[Span, SpanRecord], None] | None = None


MAX_ERROR_LENGTH = 1_000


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
        tool_call.error = f"{kind}: {detail}"[:MAX_ERROR_LENGTH] if kind else detail[:MAX_ERROR_LENGTH]


def _exception(span: Span) -> tuple[str | None, str | None]:
    """Return the type and message of the span's last exception event, or else its `error.type` and None."""
    for name, attributes in reversed(span.events()):
        if name == "exception":
            return text_at(attributes, "exception.type"), text_at(attributes, "exception.message")
    return text_at(span.attributes, "error.type"), None

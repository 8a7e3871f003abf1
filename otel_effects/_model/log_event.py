"""A log record that carries a span's content, from any source."""

from typing import Any, NamedTuple

from otel_effects._model.span import Attributes


class LogEvent(NamedTuple):
    # The key of the span that was current, as in `Span.key`, or 0 if there was none.
    span_key: int
    # The record's event name, or else its `event.name` attribute.
    name: str
    # Nanoseconds since the epoch: its timestamp, or else when it was observed.
    time: int
    attributes: Attributes
    # Text, or plain lists and mappings.
    body: Any
    resource: Attributes
    # The name of its instrumentation scope.
    scope: str
    # As for a span: whether a limit dropped attributes, and the length to which it cuts the others, if that is known.
    truncated: bool = False
    cut_at: int | None = None

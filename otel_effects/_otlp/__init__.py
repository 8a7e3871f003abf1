"""Decodes OTLP traces and logs, in JSON or protobuf, into `Span` and `LogEvent` objects."""

from collections.abc import Callable

from otel_effects._model.log_event import LogEvent
from otel_effects._model.span import Span

# What one request or one record of a file holds, in its own order.
Request = list[Span | LogEvent]
# Given a log record's event name and its scope's name, whether to decode the record.
IsWanted = Callable[[str, str], bool]


class OtlpError(ValueError):
    """The data is not what OTLP allows. The message says where and why."""

"""Tells which signal a protobuf request holds, where no path says so.

All signals nest alike, as resources, scopes and records, and a parser takes one for another without complaint. Only the
wire types of a record's fields differ.
"""

from collections.abc import Iterator
from typing import Any, Literal

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from otel_effects._otlp.from_proto import parse_request

Signal = Literal["traces", "logs", "metrics", "profiles"]

_FIXED64, _BYTES = 1, 2
_SPAN_TIMES = ((7, _FIXED64), (8, _FIXED64))
# A span's trace id, or a metric's name. In a log record, field 1 is a time and field 2 a number.
_FIRST, _SECOND = (1, _BYTES), (2, _BYTES)
_METRIC_NAME = frozenset(range(0x20, 0x7F))
# Only a request of profiles has a second field, its dictionary.
_DICTIONARY = 2


def signal_of(body: bytes) -> Signal | None:
    """The signal of the request's first record, or None if it has none."""
    request = _fields(body)
    for record in _records(request):
        fields = {(field.field_number, field.wire_type): field.data for field in _fields(record)}
        if any(time in fields for time in _SPAN_TIMES):
            return "traces"
        if any(field.field_number == _DICTIONARY for field in request):
            return "profiles"
        if _FIRST not in fields and _SECOND not in fields:
            return "logs"
        return "metrics" if _METRIC_NAME.issuperset(fields.get(_FIRST, b"\0")) else "traces"
    return None


def _records(request: Any) -> Iterator[bytes]:
    for resource in _messages(request, 1):
        for scope in _messages(_fields(resource), 2):
            yield from filter(None, _messages(_fields(scope), 2))


def _messages(fields: Any, number: int) -> Iterator[bytes]:
    return (field.data for field in fields if field.field_number == number and field.wire_type == _BYTES)


def _fields(message: bytes) -> Any:
    return UnknownFieldSet(parse_request(message, Empty))

"""Decodes OTLP protobuf into spans."""

from collections.abc import Sequence
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from otel_effects._model.span import Attributes, Event, Span, service_of
from otel_effects._otlp import OtlpError

_ERROR = _SERVER = 2
_CLIENT = 3
_from_bytes = int.from_bytes


class ProtoSpan(Span):
    _events: list[Event] | None = None

    def __init__(self, raw: Any, attributes: Attributes, resource: Attributes, scope: str) -> None:
        trace_id, span_id, parent_id = raw.trace_id, raw.span_id, raw.parent_span_id
        trace, span = _from_bytes(trace_id, "big") << 64, _from_bytes(span_id, "big")
        if len(trace_id) != 16 or len(span_id) != 8 or len(parent_id) not in (0, 8) or not (trace and span):
            raise OtlpError("a trace id must have 16 bytes and a span id 8, not all zero")
        parent = _from_bytes(parent_id, "big")
        self.key = trace | span
        self.parent_key = trace | parent if parent else 0
        self.start, self.end = raw.start_time_unix_nano, raw.end_time_unix_nano
        self.attributes = attributes
        self.truncated = raw.dropped_attributes_count > 0
        self.name, self.scope, kind = raw.name, scope, raw.kind
        self.is_server, self.is_client = kind == _SERVER, kind == _CLIENT
        self.resource, self.service = resource, service_of(resource)
        self._raw = raw

    def failure(self) -> str | None:
        status = self._raw.status
        return status.message if status.code == _ERROR else None

    def events(self) -> Sequence[Event]:
        # Converted once, since events can hold a whole message history.
        if self._events is None:
            self._events = [(event.name, attributes_from(event.attributes)) for event in self._raw.events]
        return self._events

    def links(self) -> Sequence[int]:
        return [_from_bytes(link.trace_id + link.span_id, "big") for link in self._raw.links]


def parse_request(body: bytes, schema: Any = ExportTraceServiceRequest) -> Any:
    try:
        return schema.FromString(body)
    except DecodeError:
        raise OtlpError(
            "it is not a protobuf export request, or it was cut short, nests too deep or has text that is not UTF-8"
        ) from None


def spans_from_proto(body: bytes) -> list[Span]:
    spans: list[Span] = []
    for r, resource_spans in enumerate(parse_request(body).resource_spans):
        resource = attributes_from(resource_spans.resource.attributes)
        for s, scoped in enumerate(resource_spans.scope_spans):
            scope = scoped.scope.name
            for at, raw in enumerate(scoped.spans):
                try:
                    spans.append(ProtoSpan(raw, attributes_from(raw.attributes), resource, scope))
                except OtlpError as error:
                    raise OtlpError(f"resourceSpans[{r}].scopeSpans[{s}].spans[{at}]: {error}") from None
    return spans


def attributes_from(pairs: Any) -> dict[str, Any]:
    # Most values are strings, and asking for one is quicker than asking which kind it is.
    return {pair.key: (value := pair.value).string_value or value_from(value) for pair in pairs}


def values_from(values: Any) -> list[Any]:
    # A slice is a plain list, which is quicker to iterate than protobuf's container.
    return [value.string_value or value.int_value or value_from(value) for value in values[:]]


def value_from(value: Any) -> Any:
    """Convert an `AnyValue` to a Python value. The parser has already limited its depth."""
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return values_from(value.array_value.values)
    if kind == "kvlist_value":
        return attributes_from(value.kvlist_value.values)
    if kind == "bytes_value":
        return value.bytes_value.decode("utf-8", "replace")
    return getattr(value, kind) if kind else None

"""Decodes OTLP/JSON into spans. Protobuf's own JSON parser is twenty times slower, and misreads hex ids as base64."""

from collections.abc import Sequence
from typing import Any

from otel_effects._model.span import Attributes, Event, Span, service_of
from otel_effects._otlp import OtlpError
from otel_effects._otlp.json_requests import Nesting, records_in
from otel_effects._otlp.json_values import (
    attributes_from,
    camel_cased,
    id_from,
    integer_from,
    time_from,
)

_ERROR = (2, "2", "STATUS_CODE_ERROR")
_SERVER = (2, "2", "SPAN_KIND_SERVER")
_CLIENT = (3, "3", "SPAN_KIND_CLIENT")
# The last two are from before OTLP 1.0. Grafana still writes them when it saves a trace.
_SCOPE_SPANS = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans")
_NESTING = Nesting(("resourceSpans", "resource_spans", "batches"), _SCOPE_SPANS, ("spans",))


class JsonSpan(Span):
    def __init__(self, raw: dict[str, Any], resource: Attributes, scope: str) -> None:
        if "traceId" not in raw:
            raw = camel_cased(raw)
        get = raw.get
        trace = id_from(get("traceId"), "traceId", 16) << 64
        self.key = trace | id_from(get("spanId"), "spanId", 8)
        parent = get("parentSpanId")
        parent = id_from(parent, "parentSpanId", 8, may_be_zero=True) if parent else 0
        self.parent_key = trace | parent if parent else 0
        self.start = time_from(get("startTimeUnixNano"))
        self.end = time_from(get("endTimeUnixNano"))
        self.attributes = attributes_from(get("attributes"))
        self.truncated = integer_from(get("droppedAttributesCount") or 0, "droppedAttributesCount") > 0
        self.name, self.scope = str(get("name") or ""), scope
        self.is_server, self.is_client = get("kind") in _SERVER, get("kind") in _CLIENT
        self.resource, self.service = resource, service_of(resource)
        # Events and links are converted now, so that an error in one is reported with the span's position.
        self._events = [(str(e.get("name", "")), attributes_from(e.get("attributes"))) for e in get("events") or ()]
        self._links = [_link(link) for link in get("links") or ()]
        self._status = get("status") or {}
        if not isinstance(self._status, dict):
            raise OtlpError("status must be an object")

    def failure(self) -> str | None:
        return str(self._status.get("message") or "") if self._status.get("code") in _ERROR else None

    def events(self) -> Sequence[Event]:
        return self._events

    def links(self) -> Sequence[int]:
        return self._links


def spans_from_json(document: Any, rejected: list[str] | None = None) -> list[Span]:
    """Return one request's spans. A bad span raises, or is skipped and described in `rejected` if that is given."""
    return records_in(document, _NESTING, JsonSpan, rejected)


def _link(link: dict[str, Any]) -> int:
    link = camel_cased(link)
    trace, span = link.get("traceId") or "0" * 32, link.get("spanId") or "0" * 16
    return id_from(trace, "traceId", 16, may_be_zero=True) << 64 | id_from(span, "spanId", 8, may_be_zero=True)

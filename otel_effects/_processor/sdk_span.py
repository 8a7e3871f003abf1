"""The SDK's spans, as the readers see them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanKind, StatusCode

from otel_effects._model.span import UNKNOWN_SERVICE, Attributes, Event, Span

_ERROR, _CLIENT = StatusCode.ERROR, SpanKind.CLIENT


def attributes_of(span: Any) -> Attributes:
    """The span's own dict where the SDK has one: the public view costs ten times as much to search."""
    try:
        return span._attributes._dict  # type: ignore[no-any-return]
    except AttributeError:
        return span.attributes or {}


class SdkSpan(Span):
    """It holds the span itself only for events and links: a span is a dozen objects for the collector to walk."""

    __slots__ = ("_cut_at", "_kind", "_name", "_resource", "_scope", "_span", "_status")

    def __init__(self, span: ReadableSpan) -> None:
        # The SDK's own fields cost a fraction of its properties.
        fields: Any = span
        try:
            context, parent, bounded = fields._context, fields._parent, fields._attributes
            start, end, resource = fields._start_time, fields._end_time, fields._resource
            self._name, self._kind, self._status = fields._name, fields._kind, fields._status
            self._scope: str = fields._instrumentation_scope._name
            self._span = span if fields._events._dq or fields._links._dq else None
            attributes, longest, dropped = bounded._dict, bounded.max_value_len, bounded.dropped
        except AttributeError:  # another processor has rebuilt the span, or the SDK has changed
            context, parent, resource = span.context, span.parent, span.resource
            start, end, self._span = span.start_time, span.end_time, span
            self._name, self._kind, self._status = span.name, span.kind, span.status
            self._scope = span.instrumentation_scope.name if span.instrumentation_scope else ""
            attributes, longest, dropped = dict(span.attributes or {}), None, span.dropped_attributes
        trace = context[0] << 64
        self.key = trace | context[1]
        self.parent_key = trace | parent[1] if parent and parent[1] else 0
        self.sampled = context[3] & 1 == 1
        self.start = start or 0
        self.end = end or start or 0
        self._resource: Resource = resource
        last, service = _last_service
        self.service = service if resource is last else _service_of(resource)
        # An open span's attributes can change under us.
        self.attributes = attributes if end else attributes.copy()
        self._cut_at: int | None = None if dropped else longest
        self.truncated = dropped > 0 or (longest is not None and _is_cut(tuple(self.attributes.values()), longest))

    def cut_at(self) -> int | None:
        return self._cut_at

    def name(self) -> str:
        return self._name  # type: ignore[no-any-return]

    def scope(self) -> str:
        return self._scope

    def resource(self) -> Attributes:
        return self._resource.attributes

    def is_server(self) -> bool:
        return self._kind is SpanKind.SERVER

    def is_client(self) -> bool:
        return self._kind is _CLIENT

    def failure(self) -> str | None:
        status = self._status
        return status.description or "" if status.status_code is _ERROR else None

    def events(self) -> Sequence[Event]:
        return [(event.name, event.attributes or {}) for event in self._span.events] if self._span else ()

    def links(self) -> Sequence[int]:
        span = self._span
        return [link.context.trace_id << 64 | link.context.span_id for link in span.links] if span else ()


def _is_cut(value: object, longest: int) -> bool:
    if isinstance(value, str):
        return len(value) >= longest
    return isinstance(value, tuple | list) and any(_is_cut(item, longest) for item in value)


# A process nearly always has one resource, and hashing it costs more than reading a span.
_last_service: tuple[object, str] = (None, UNKNOWN_SERVICE)


def _service_of(resource: Any) -> str:
    global _last_service
    service = str(resource.attributes.get("service.name") or UNKNOWN_SERVICE) if resource else UNKNOWN_SERVICE
    _last_service = resource, service
    return service

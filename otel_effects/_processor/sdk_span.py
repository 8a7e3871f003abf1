"""Adapts a span of the OpenTelemetry SDK to the `Span` interface that the conventions read."""

from collections.abc import Sequence
from typing import Any

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanKind, StatusCode

from otel_effects._common import compat
from otel_effects._model.span import UNKNOWN_SERVICE, Attributes, Event, Span

_ERROR, _CLIENT = StatusCode.ERROR, SpanKind.CLIENT


class SdkSpan(Span):
    """A snapshot. It keeps the SDK's span only if that has events or links, to spare the garbage collector."""

    __slots__ = ("_cut_at", "_kind", "_name", "_resource", "_scope", "_span", "_status")

    def __init__(self, span: ReadableSpan) -> None:
        context, parent, resource, scope, start, end, self._kind, self._status = compat.span_fields(span)
        self._name, self._scope = span.name, scope.name if scope else ""
        self._span = span if compat.has_events_or_links(span) else None
        trace = context[0] << 64
        self.key = trace | context[1]
        self.parent_key = trace | parent[1] if parent and parent[1] else 0
        self.sampled = context[3] & 1 == 1
        self.start = start or 0
        self.end = end or start or 0
        self._resource: Resource = resource
        last, service = _last_service
        self.service = service if resource is last else _service_of(resource)
        attributes = compat.span_attributes(span)
        # Only the SDK's own dict, of a span that has ended, is sure not to change.
        self.attributes = attributes if end and isinstance(attributes, dict) else dict(attributes)
        limit, dropped = compat.attribute_limits(span)
        self._cut_at: int | None = None if dropped else limit
        self.truncated = dropped > 0 or (
            limit is not None and compat.longest_text(tuple(self.attributes.values())) >= limit
        )

    def cut_at(self) -> int | None:
        return self._cut_at

    def name(self) -> str:
        return self._name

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


# The last resource and its service name. A process nearly always has one, and hashing it is slow.
_last_service: tuple[object, str] = (None, UNKNOWN_SERVICE)


def _service_of(resource: Any) -> str:
    global _last_service
    service = str(resource.attributes.get("service.name") or UNKNOWN_SERVICE) if resource else UNKNOWN_SERVICE
    _last_service = resource, service
    return service

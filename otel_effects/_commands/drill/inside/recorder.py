"""Writes every span of the process to the run's evidence as OTLP/JSON, whichever provider made it."""

import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from otel_effects._commands.drill.protocol import SPANS_FILE, RunPlan
from otel_effects._common import compat


class _SpanWriter(SpanProcessor):
    def __init__(self, plan: RunPlan) -> None:
        self._plan = plan

    def on_end(self, span: ReadableSpan) -> None:
        if self._plan.path.exists():
            self._plan.append(SPANS_FILE, _request(span))


class _UnseededIds(RandomIdGenerator):
    """Generates ids from `os.urandom`. The SDK uses `random`, which a drill seeds, so a restart would repeat ids."""

    def generate_span_id(self) -> int:
        return int.from_bytes(os.urandom(8), "big") | 1

    def generate_trace_id(self) -> int:
        return int.from_bytes(os.urandom(16), "big") | 1


def record_spans(plan: RunPlan) -> None:
    """Make the global tracer provider, and each one made later, sample every span and write it to the evidence."""
    construct = TracerProvider.__init__

    def adopt(provider: TracerProvider) -> None:
        provider.sampler, provider.id_generator = ALWAYS_ON, _UnseededIds()
        provider.add_span_processor(_SpanWriter(plan))

    @functools.wraps(construct)
    def construct_and_adopt(provider: TracerProvider, *args: Any, **kwargs: Any) -> None:
        construct(provider, *args, **kwargs)
        adopt(provider)

    TracerProvider.__init__ = construct_and_adopt  # type: ignore[method-assign, assignment]
    if isinstance(existing := compat.peek_tracer_provider(), TracerProvider):
        adopt(existing)
    elif existing is None:
        compat.swap_tracer_provider(TracerProvider())


def _request(span: ReadableSpan) -> dict[str, Any]:
    context: Any = span.context
    encoded = {
        **_ids(context),
        "parentSpanId": f"{span.parent.span_id:016x}" if span.parent else "",
        "name": span.name,
        "kind": span.kind.value + 1,
        "startTimeUnixNano": str(span.start_time),
        "endTimeUnixNano": str(span.end_time),
        "attributes": _pairs(span.attributes),
        "droppedAttributesCount": span.dropped_attributes,
        "events": [
            {"name": event.name, "timeUnixNano": str(event.timestamp), "attributes": _pairs(event.attributes)}
            for event in span.events
        ],
        "links": [_ids(link.context) for link in span.links],
        "status": {"code": span.status.status_code.value, "message": span.status.description or ""},
    }
    scope = {"name": span.instrumentation_scope.name if span.instrumentation_scope else ""}
    resource = {"attributes": _pairs({"service.name": span.resource.attributes.get("service.name")})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": scope, "spans": [encoded]}]}]}


def _ids(context: trace.SpanContext) -> dict[str, str]:
    return {"traceId": f"{context.trace_id:032x}", "spanId": f"{context.span_id:016x}"}


def _pairs(attributes: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    return [{"key": key, "value": _value(value)} for key, value in (attributes or {}).items()]


def _value(value: object) -> dict[str, Any]:
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int):
        return {"intValue": str(int(value))}
    if isinstance(value, float):
        return {"doubleValue": value}
    if isinstance(value, Mapping):
        return {"kvlistValue": {"values": _pairs(value)}}
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return {"arrayValue": {"values": [_value(item) for item in value]}}
    return {} if value is None else {"stringValue": str(value)}

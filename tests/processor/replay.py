"""Make a recording's spans again, through a live provider."""

from opentelemetry import trace
from opentelemetry.trace import SpanKind, Status, StatusCode

from otel_effects._model.span import SPAN_ID_MASK
from otel_effects._otlp.from_json import spans_from_json


def missing_parent(span, live):
    """Stands for a parent that is not in the recording, in the trace of the span's relatives."""
    if not span.parent_key:
        return trace.INVALID_SPAN
    relatives = (other.get_span_context().trace_id for key, other in live.items() if key >> 64 == span.key >> 64)
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    return trace.NonRecordingSpan(
        trace.SpanContext(next(relatives, span.key >> 64), span.parent_key & SPAN_ID_MASK, True, sampled)
    )


def replayer(request):
    spans = spans_from_json(request)
    depth = {span.key: 0 for span in spans}
    for _ in spans:
        depth = {span.key: depth.get(span.parent_key, -1) + 1 for span in spans}
    # A parent starts first even where its clock says otherwise, and spans end in the order that they were recorded.
    in_order_of_start = sorted(spans, key=lambda span: (depth[span.key], span.start))

    def replay(provider, after_each=lambda: None):
        live = {}
        for span in in_order_of_start:
            kind = SpanKind.SERVER if span.is_server else SpanKind.INTERNAL
            parent = trace.set_span_in_context(live.get(span.parent_key) or missing_parent(span, live))
            tracer = provider.get_tracer(span.scope)
            live[span.key] = tracer.start_span(span.name, parent, kind, span.attributes, start_time=span.start)
        for span in spans:
            for event in span.events():
                live[span.key].add_event(*event)
            if span.failure() is not None:
                live[span.key].set_status(Status(StatusCode.ERROR, span.failure()))
            live[span.key].end(span.end)
            after_each()

    return replay

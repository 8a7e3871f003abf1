"""Make a recording's spans again, through a live provider."""

from opentelemetry import trace
from opentelemetry.trace import SpanKind, Status, StatusCode

from otel_effects._otlp.from_json import spans_from_json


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
            parent = trace.set_span_in_context(live.get(span.parent_key, trace.INVALID_SPAN))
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

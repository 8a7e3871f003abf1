"""Add a span to each trace that has a finding, so that a tail sampler can keep that trace."""

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import NoOpTracer

from otel_effects._common.errors import InputError
from otel_effects._export.metrics.otel import span_context
from otel_effects._model.names import SCOPE
from otel_effects._model.verdict import Verdict

NAME = "agent_effects.finding"

_DELAY_MILLIS = 200
_MAX_QUEUED = 10_000
_EXPORT_SECONDS = 5


class FindingSpanSink:
    def __init__(self, url: str) -> None:
        self._provider = TracerProvider(ALWAYS_ON, Resource({"service.name": "otel-effects"}), shutdown_on_exit=False)
        self._tracer = self._provider.get_tracer(SCOPE)
        if isinstance(self._tracer, NoOpTracer):
            raise InputError("--mark-findings would send nothing, since OTEL_SDK_DISABLED is true")
        exporter = OTLPSpanExporter(url, timeout=_EXPORT_SECONDS)
        self._provider.add_span_processor(BatchSpanProcessor(exporter, _MAX_QUEUED, _DELAY_MILLIS))

    def __call__(self, verdict: Verdict) -> None:
        if verdict.findings:
            turn, kinds = verdict.turn, sorted({finding.kind for finding in verdict.findings})
            parent = span_context(turn.trace_id, turn.span_id)
            # At the turn's end, so that the trace looks no longer than it was.
            self._tracer.start_span(NAME, parent, attributes={NAME: ",".join(kinds)}, start_time=turn.finish).end(
                turn.finish
            )

    def flush(self) -> None:
        self._provider.force_flush(_EXPORT_SECONDS * 1000)

"""What the server sends out: its metrics, by scrape or by OTLP push, and a span for each trace with a finding."""

import asyncio
import time
import uuid
from collections import deque
from itertools import pairwise

from aiohttp import web
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.metrics import NoOpMeter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import NoOpTracer
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.exposition import choose_encoder

from otel_effects._common.errors import InputError
from otel_effects._export.metrics.otel import otel_backend, span_context
from otel_effects._export.metrics.prometheus import prometheus_backend
from otel_effects._model.names import SCOPE
from otel_effects._model.verdict import Verdict

_MIN_LINGER = 3.0
_PUSH_SECONDS = 10
_FINDING = "agent_effects.finding"
_SPAN_DELAY_MILLIS = 200
_MAX_QUEUED_SPANS = 10_000
_SPAN_EXPORT_SECONDS = 5


class ScrapeExporter:
    def __init__(self, max_linger: float) -> None:
        self._registry = CollectorRegistry()
        self.backend = prometheus_backend(self._registry)
        ProcessCollector(registry=self._registry)
        self._max_linger = max_linger
        self._scrapes: deque[float] = deque(maxlen=4)
        self._changes_scraped = 0

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/metrics", self._metrics)]

    async def finish(self) -> None:
        """If counts have changed since the last scrape, wait for one more, for a little over the scrape interval."""
        gaps = [later - earlier for earlier, later in pairwise(self._scrapes)]
        deadline = time.monotonic() + min(max(gaps, default=0) * 1.25 + _MIN_LINGER, self._max_linger)
        while self._changes_scraped != self.backend.store.changes and time.monotonic() < deadline:
            await asyncio.sleep(0.05)

    async def _metrics(self, request: web.Request) -> web.Response:
        self._scrapes.append(time.monotonic())
        self._changes_scraped = self.backend.store.changes
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(self._registry), headers={"Content-Type": content_type})


class PushExporter:
    def __init__(self, url: str, interval: float) -> None:
        exporter = OTLPMetricExporter(url, timeout=_PUSH_SECONDS)
        # Replicas that shared an instance id would overwrite each other's counters.
        resource = Resource.create({"service.name": "otel-effects", "service.instance.id": str(uuid.uuid4())})
        reader = PeriodicExportingMetricReader(exporter, interval * 1000)
        self._provider = MeterProvider([reader], resource, shutdown_on_exit=False)
        if isinstance(self._provider.get_meter(SCOPE), NoOpMeter):
            self._provider.shutdown()
            raise InputError("--push would send nothing, since OTEL_SDK_DISABLED is true")
        self.backend = otel_backend(self._provider)

    async def finish(self) -> None:
        """Push the last counts."""
        await asyncio.to_thread(self._provider.shutdown, _PUSH_SECONDS * 1000)


class FindingSpanSink:
    """Adds a span to each trace that has a finding, so that a tail sampler can keep that trace."""

    def __init__(self, url: str) -> None:
        self._provider = TracerProvider(ALWAYS_ON, Resource({"service.name": "otel-effects"}), shutdown_on_exit=False)
        self._tracer = self._provider.get_tracer(SCOPE)
        if isinstance(self._tracer, NoOpTracer):
            raise InputError("--mark-findings would send nothing, since OTEL_SDK_DISABLED is true")
        exporter = OTLPSpanExporter(url, timeout=_SPAN_EXPORT_SECONDS)
        self._provider.add_span_processor(BatchSpanProcessor(exporter, _MAX_QUEUED_SPANS, _SPAN_DELAY_MILLIS))

    def __call__(self, verdict: Verdict) -> None:
        if verdict.findings:
            turn, kinds = verdict.turn, ",".join(sorted({finding.kind for finding in verdict.findings}))
            parent = span_context(turn.trace_id, turn.span_id)
            # At the turn's end, so that the trace looks no longer than it was.
            span = self._tracer.start_span(_FINDING, parent, attributes={_FINDING: kinds}, start_time=turn.finish)
            span.end(turn.finish)

    def flush(self) -> None:
        self._provider.force_flush(_SPAN_EXPORT_SECONDS * 1000)

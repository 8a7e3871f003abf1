"""Exports the server's metrics, by scrape or by OTLP push. `finish` delivers the last counts before exit."""

import asyncio
import time
import uuid
from collections import deque
from itertools import pairwise

from aiohttp import web
from opentelemetry.metrics import NoOpMeter
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.exposition import choose_encoder

from otel_effects._common.errors import InputError
from otel_effects._export.metrics.otel import otel_backend
from otel_effects._export.metrics.prometheus import prometheus_backend
from otel_effects._model.names import SCOPE

_MIN_LINGER = 3.0
_PUSH_SECONDS = 10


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
        from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
        from opentelemetry.sdk.metrics import MeterProvider
        from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
        from opentelemetry.sdk.resources import Resource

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
        await asyncio.to_thread(self._provider.shutdown, _PUSH_SECONDS * 1000)

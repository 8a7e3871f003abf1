"""Served by gunicorn, with the set-up that docs/reference/telemetry.md gives."""

import os
import time

from opentelemetry.sdk.trace import TracerProvider
from prometheus_client import REGISTRY, CollectorRegistry, make_wsgi_app, multiprocess

from otel_effects import EffectsSpanProcessor

provider = TracerProvider()
provider.add_span_processor(EffectsSpanProcessor(registry=REGISTRY))
tracer = provider.get_tracer("app")
scraped = CollectorRegistry()
multiprocess.MultiProcessCollector(scraped)
serve_metrics = make_wsgi_app(scraped)


def app(environ, respond):
    if environ["PATH_INFO"] == "/metrics":
        return serve_metrics(environ, respond)
    with tracer.start_as_current_span("turn", attributes={"turn_claim.status": "done"}):
        with tracer.start_as_current_span("write", attributes={"turn_effect.status": environ["QUERY_STRING"]}):
            tracer.start_span("probe", attributes={"probe.status": environ["QUERY_STRING"]}).end()
        time.sleep(0.01)
    respond("200 OK", [])
    return [str(os.getpid()).encode()]

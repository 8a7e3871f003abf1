"""A real SDK provider with the processor on it, and short ways to make spans and to read metrics."""

import json
from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from otel_effects import EffectsSpanProcessor
from otel_effects._model import names

BACKENDS = ["otel", "prometheus"]
DONE = {"turn_claim.status": "done", "gen_ai.agent.name": "support"}


class Watched:
    def __init__(self, backend="prometheus", provider=None, **settings):
        self.provider = provider or TracerProvider(shutdown_on_exit=False)
        self.tracer = self.provider.get_tracer("test")
        self.seen = []
        self.registry = self.reader = None
        if backend == "otel":
            self.reader = InMemoryMetricReader()
            self.meters = settings["meter_provider"] = MeterProvider([self.reader], shutdown_on_exit=False)
        else:
            self.registry = settings["registry"] = CollectorRegistry()
        self.processor = EffectsSpanProcessor(**{"on_verdict": self.seen.append, **settings})
        self.provider.add_span_processor(self.processor)

    def span(self, attributes=None, name="span", **options):
        return self.tracer.start_as_current_span(name, attributes=attributes, **options)

    def start(self, attributes=None, parent=None, name="span", **options):
        """A span that is not made current."""
        return self.tracer.start_span(
            name, parent and trace.set_span_in_context(parent), attributes=attributes, **options
        )

    def write(self, status="done", probe=None, tool="update_ticket", **more):
        with self.span(write(status, tool, **more)):
            if probe:
                self.start({"probe.status": probe}).end()

    def turn(self, *args, **options):
        with self.span(DONE):
            self.write(*args, **options)

    @contextmanager
    def run(self, reply, request="Go ahead.", **attributes):
        """An agent's run in the GenAI convention."""
        with self.span({"gen_ai.operation.name": "invoke_agent", **attributes}) as span:
            span.set_attribute("gen_ai.input.messages", said("user", request))
            yield span
            if reply is not None:
                span.set_attribute("gen_ai.output.messages", said("assistant", reply))

    @contextmanager
    def call(self, tool, result, arguments=None):
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
        with self.span({**attributes, "gen_ai.tool.call.arguments": json.dumps(arguments or {})}) as span:
            yield span
            if result is not None:
                span.set_attribute("gen_ai.tool.call.result", result if isinstance(result, str) else json.dumps(result))

    def tool(self, *args, **options):
        with self.call(*args, **options):
            pass

    def verdicts(self):
        assert self.provider.force_flush()
        return [verdict for verdict in self.seen if verdict.turn.is_turn]

    def judged(self):
        return [summary(verdict) for verdict in self.verdicts()]

    def samples(self):
        """What a scraper or an exporter gets, as (Prometheus name, labels, value)."""
        if self.registry:
            return scraped(generate_latest(self.registry).decode())
        exposed = {metric.name: metric.prometheus_name for metric in names.METRICS}
        return [
            (exposed[metric.name], dict(point.attributes), point.value)
            if hasattr(point, "value")
            else (exposed[metric.name] + "_count", dict(point.attributes), point.count)
            for metric in self.otel_metrics()
            for point in metric.data.data_points
        ]

    def otel_metrics(self):
        data = self.reader.get_metrics_data()
        return [
            m for resource in (data.resource_metrics if data else ()) for s in resource.scope_metrics for m in s.metrics
        ]

    def total(self, name, **labels):
        self.provider.force_flush()
        return total(self.samples(), name, **labels)


def write(status="done", tool="update_ticket", **more):
    extra = {key if "." in key else f"turn_effect.{key}": value for key, value in more.items() if value is not None}
    return {"turn_effect.status": status, "turn_effect.tool": tool, **extra}


def said(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def summary(verdict):
    return " ".join([verdict.verdict, *sorted(finding.kind for finding in verdict.findings)])


def scraped(text):
    return [sample[:3] for family in text_string_to_metric_families(text) for sample in family.samples]


def total(samples, name, **labels):
    """None where no series matches, since absent is not zero."""
    values = [value for n, has, value in samples if n == f"agent_effects_{name}" and labels.items() <= has.items()]
    return sum(values) if values else None

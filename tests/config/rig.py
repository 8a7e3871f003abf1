"""A processor with a configuration file, turns as a framework traces them, and records behind HTTP."""

import json
import time
from contextlib import contextmanager

from opentelemetry.context import Context
from opentelemetry.sdk.trace import TracerProvider
from prometheus_client import CollectorRegistry, generate_latest

from otel_effects import EffectsSpanProcessor

OK = {"ok": True}
QUICK = "probe_defaults: {deadline: 0}\n"
UPDATE = QUICK + "probes:\n  update_ticket:\n    http: ${DESK_URL}/tickets/{id}\n"


class Tickets:
    """Answers a GET with the entry of `records` for its path and query."""

    def __init__(self):
        self.records, self.requests = {}, []
        self.on_read = lambda: None

    def answer(self, request):
        self.requests.append((request.command, request.path, dict(request.headers)))
        self.on_read()
        return (200, self.records[request.path], {}) if request.path in self.records else (404, {"error": "no"}, {})

    @property
    def paths(self):
        return [path for _, path, _ in self.requests]


class Rig:
    def __init__(self, config, **settings):
        self.verdicts, self.registry = [], CollectorRegistry()
        self.provider = TracerProvider(shutdown_on_exit=False)
        processor = EffectsSpanProcessor(
            config=config, registry=self.registry, on_verdict=self.verdicts.append, **settings
        )
        self.provider.add_span_processor(processor)
        self.tracer = self.provider.get_tracer("test")

    @contextmanager
    def turn(self, claim="done"):
        with self.tracer.start_as_current_span("turn", Context(), attributes={"turn_claim.status": claim}):
            yield

    def call(self, tool, arguments, result=OK, *, seconds_ago=0.0):
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.arguments": json.dumps(arguments),
            "gen_ai.tool.call.result": result if isinstance(result, str) else json.dumps(result),
        }
        ago = round(seconds_ago * 1e9)
        span = self.tracer.start_span(tool, attributes=attributes, start_time=time.time_ns() - ago)
        span.end(time.time_ns() - ago + 1)

    def one(self, tool, arguments, result=OK, *, claim="done", seconds_ago=0.0):
        """Play a turn with one call, and return its probe's status and reason."""
        with self.turn(claim):
            self.call(tool, arguments, result, seconds_ago=seconds_ago)
        return self.readings()[-1]

    def judged(self):
        assert self.provider.force_flush()
        return sorted(self.verdicts, key=lambda verdict: verdict.turn.start)

    def readings(self):
        calls = [call for verdict in self.judged() for call in verdict.turn.calls if call.purpose == "write"]
        return [call.probe and (call.probe.status, call.probe.reason) for call in calls]

    def findings(self):
        return [finding.kind for verdict in self.judged() for finding in verdict.findings]

    def metrics(self):
        self.judged()
        return generate_latest(self.registry).decode()

    def value(self, metric, **labels):
        self.judged()
        samples = [sample for family in self.registry.collect() for sample in family.samples]
        return sum(
            s.value for s in samples if s.name == f"agent_effects_{metric}" and labels.items() <= s.labels.items()
        )

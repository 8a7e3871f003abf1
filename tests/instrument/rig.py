"""A real SDK provider with the real processor, showing both the spans and the verdicts."""

from __future__ import annotations

from collections.abc import Iterator

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client import CollectorRegistry

from otel_effects import EffectsSpanProcessor, Verdict
from otel_effects._common import lifecycle, notices


class Rig:
    def __init__(self) -> None:
        self.provider = TracerProvider(shutdown_on_exit=False)
        self.tracer = self.provider.get_tracer("test")
        self.registry = CollectorRegistry()
        self._exporter = InMemorySpanExporter()
        self._verdicts: list[Verdict] = []
        self.add(SimpleSpanProcessor(self._exporter))
        self.add(EffectsSpanProcessor(registry=self.registry, on_verdict=self._verdicts.append))

    def add(self, processor: SpanProcessor) -> None:
        self.provider.add_span_processor(processor)

    def spans(self, prefix: str = "") -> list[ReadableSpan]:
        return [span for span in self._exporter.get_finished_spans() if span.name.startswith(prefix)]

    def attributes(self, prefix: str) -> dict[str, object]:
        """Those of the one span whose name starts so."""
        [span] = self.spans(prefix)
        return dict(span.attributes)

    def verdicts(self) -> list[Verdict]:
        assert self.provider.force_flush()
        return self._verdicts

    def judged(self) -> tuple[str, ...]:
        """The verdict on the one turn, then its findings."""
        [verdict] = self.verdicts()
        return (verdict.verdict, *sorted(finding.kind for finding in verdict.findings))

    def probed(self) -> tuple[str, str]:
        self.provider.force_flush()
        probe = self.spans("probe")[-1].attributes
        return probe["probe.status"], probe["probe.reason"]

    def total(self, metric: str, **labels: str) -> float:
        self.provider.force_flush()
        samples = (sample for family in self.registry.collect() for sample in family.samples)
        return sum(s.value for s in samples if s.name == metric and labels.items() <= s.labels.items())

    def exported_text(self) -> str:
        self.provider.force_flush()
        return "".join(span.to_json() for span in self.spans())


@pytest.fixture
def rig(monkeypatch: pytest.MonkeyPatch) -> Iterator[Rig]:
    """Its provider is the global one. A fault that the instrumentation swallowed fails the test."""
    monkeypatch.setattr(lifecycle, "critical_tools", set())
    made = Rig()
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: made.provider)
    monkeypatch.setattr(notices, "_warned", set())
    yield made
    made.provider.shutdown()
    assert "instrumentation" not in notices._warned

"""Metrics through the OTel API. Observable instruments keep their zeros and totals until a provider is set."""

from __future__ import annotations

import time
import weakref
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from opentelemetry import metrics, trace
from opentelemetry.context import Context
from opentelemetry.metrics import CallbackOptions, MeterProvider, Observation

from otel_effects._common import compat, validation
from otel_effects._export.metrics.backend import Backend
from otel_effects._export.metrics.series import Labels
from otel_effects._model import names

# For each tool. Recording a duration costs half a span, and quantiles need no more than this.
_MAX_DURATIONS_PER_SECOND = 100
# A list, since Logfire's provider cannot be hashed.
_backends: list[OtelBackend] = []


def otel_backend(provider: MeterProvider | None) -> OtelBackend:
    """Return the back end of `provider`, by default the global one, creating the back end on first use."""
    if provider is not None:
        validation.has_method(provider, "get_meter", "meter_provider must be an OpenTelemetry MeterProvider")
    provider = provider or metrics.get_meter_provider()
    _backends[:] = [backend for backend in _backends if backend.provider() is not None]
    backend = next(
        (each for each in _backends if each.provider() is provider or each.real_provider() is provider), None
    )
    if backend is None:
        _backends.append(backend := OtelBackend(provider))
    return backend


def span_context(trace_id: int, span_id: int, *, sampled: bool = True) -> Context:
    """Return a context whose current span has these ids, for exemplars and log records."""
    flags = trace.TraceFlags(trace.TraceFlags.SAMPLED if sampled else trace.TraceFlags.DEFAULT)
    span = trace.NonRecordingSpan(trace.SpanContext(trace_id, span_id, is_remote=False, trace_flags=flags))
    return trace.set_span_in_context(span, Context())


class OtelBackend(Backend):
    def __init__(self, provider: MeterProvider) -> None:
        super().__init__()
        self._second = 0
        self._recorded: dict[Labels, int] = {}
        self.provider = weakref.ref(provider)
        meter = provider.get_meter(names.SCOPE)
        create: dict[str, Any] = {"counter": meter.create_observable_counter, "gauge": meter.create_observable_gauge}
        # Logfire passes on to its next provider only the instruments that someone holds.
        self._instruments = [
            create[metric.kind](metric.name, [partial(self._observe, metric)], metric.unit, metric.description)
            for metric in names.METRICS
            if metric.kind in create
        ]
        name, _, unit, _, description = names.PROBE_DURATION
        self._durations = meter.create_histogram(
            name, unit, description, explicit_bucket_boundaries_advisory=names.PROBE_DURATION_BOUNDS
        )

    def record_probe_durations(self, durations: Mapping[Labels, Sequence[float]]) -> None:
        second = int(time.monotonic())
        if second != self._second:
            self._second, self._recorded = second, {}
        for labels, observed in durations.items():
            before = self._recorded.get(labels, 0)
            self._recorded[labels] = before + len(observed)
            for seconds in observed[: max(_MAX_DURATIONS_PER_SECOND - before, 0)]:
                self._durations.record(seconds, dict(zip(names.PROBE_DURATION.all_labels, labels, strict=True)))

    def missing_reader_advice(self) -> str | None:
        provider = self.real_provider()
        is_real = provider is not None and not isinstance(provider, metrics.NoOpMeterProvider)
        if is_real and compat.has_metric_reader(provider):
            return None
        return (
            "Metrics have nowhere to go: no MeterProvider with a reader is set. Set one, pass meter_provider= or a "
            "prometheus-client registry=, or set OTEL_EFFECTS_METRICS_ADDRESS=127.0.0.1:9464 to serve /metrics."
        )

    def real_provider(self) -> Any:
        """The provider behind the API's proxy or Logfire's. None if the global one is not set yet."""
        provider = self.provider()
        if type(provider).__name__.endswith("ProxyMeterProvider") and not hasattr(provider, "provider"):
            current = metrics.get_meter_provider()
            return None if current is provider else current
        return getattr(provider, "provider", provider)

    def _observe(self, metric: names.Metric, options: CallbackOptions) -> Iterable[Observation]:
        # A collection calls the instruments in order of creation. Catching up once keeps them in step.
        if metric is names.METRICS[0]:
            self.catch_up()
        return [
            Observation(
                value,
                # Under their own names, so that a Collector which copies the resource's attributes adds no twin.
                dict((*zip(metric.all_labels, labels, strict=True), *user_labels)),
                span_context(exemplar.trace_id, exemplar.span_id) if exemplar else Context(),
            )
            # The SDK stamps an exemplar with the time of its export, so a repeat would pass for a new event.
            for labels, value, exemplar, user_labels in self.store.points(metric, takes_exemplars=True)
        ]

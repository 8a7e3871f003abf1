"""Metrics through prometheus-client, in one process or in its multiprocess mode."""

import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, start_http_server
from prometheus_client.samples import Exemplar

from otel_effects._common import compat
from otel_effects._common.validation import parse_address
from otel_effects._export.metrics.backend import Backend
from otel_effects._export.metrics.series import Labels, Point
from otel_effects._model import names

_backends: weakref.WeakKeyDictionary[CollectorRegistry, Backend] = weakref.WeakKeyDictionary()
_served: dict[tuple[str, int], CollectorRegistry] = {}
_STORED_METRICS = [metric for metric in names.METRICS if metric.kind != "histogram"]
_GAUGE_MODES = {
    names.LAST_FINDING: "max",
    names.SOURCE: "livemax",
    names.BUILD_INFO: "livemax",
    names.OPEN_TURNS: "livesum",
    names.CONFIGURED_PROBES: "livemax",
}
_MULTIPROCESS_METRICS = [metric for metric in _STORED_METRICS if metric.kind == "counter" or metric in _GAUGE_MODES]


def prometheus_backend(registry: CollectorRegistry) -> Backend:
    if not isinstance(registry, CollectorRegistry):
        raise TypeError(f"registry must be a prometheus_client.CollectorRegistry, not {registry!r}")
    if compat.is_prometheus_multiprocess():
        return _multiprocess_backend()
    if registry not in _backends:
        _backends[registry] = collector = _Collector()
        registry.register(collector)
    return _backends[registry]


@cache
def _multiprocess_backend() -> Backend:
    return _MultiprocessBackend()


def served_registry(address: str, registry: CollectorRegistry | None) -> CollectorRegistry:
    """The registry that /metrics serves at that address. The first call starts the HTTP server."""
    host, port = place = parse_address("metrics_address", address)
    if compat.is_prometheus_multiprocess():
        raise ValueError("metrics_address serves one process: with several workers, pass registry= and serve it")
    if place not in _served:
        registry = registry or CollectorRegistry()
        try:
            start_http_server(port, host, registry)
        except OSError as error:
            raise ValueError(f"metrics_address: cannot listen on {address}: {error.strerror or error}") from error
        _served[place] = registry
    return _served[place]


class _WithHistogram(Backend):
    """A back end that records probe durations in a prometheus-client histogram, bypassing the store."""

    def __init__(self) -> None:
        super().__init__()
        self._durations = self._histogram()

    def _histogram(self) -> Histogram:
        metric, bounds = names.PROBE_DURATION, names.PROBE_DURATION_BOUNDS
        return Histogram(metric.prometheus_name, metric.description, metric.all_labels, registry=None, buckets=bounds)

    def reset(self) -> None:
        super().reset()
        self._durations = self._histogram()

    def record_probe_durations(self, durations: Mapping[Labels, Sequence[float]]) -> None:
        for labels, observed in durations.items():
            observe = self._durations.labels(*labels).observe
            for seconds in observed:
                observe(seconds)


class _Collector(_WithHistogram):
    """For a single process: a custom collector, which reads the store at each scrape."""

    _can_forget = True

    def describe(self) -> Iterable[Metric]:
        return [*map(_family, _STORED_METRICS), *self._durations.describe()]

    def collect(self) -> Iterable[Metric]:
        self.catch_up()
        for metric in _STORED_METRICS:
            family = _family(metric)
            for point in self.store.points(metric):
                exemplar = None
                if trace := point.exemplar:
                    ids = {"trace_id": f"{trace.trace_id:032x}", "span_id": f"{trace.span_id:016x}"}
                    exemplar = Exemplar(ids, 1, trace.time)
                family.add_sample(metric.prometheus_name, _labels(metric, point), point.value, exemplar=exemplar)
            yield family
        for family in self._durations.collect():
            # Left out, so that every back end exposes the same series.
            family.samples = [sample for sample in family.samples if not sample.name.endswith("_created")]
            yield family


def _labels(metric: names.Metric, point: Point) -> dict[str, str]:
    labels = dict(zip(metric.all_labels, point.labels, strict=True))
    return labels | {names.label_of(attribute): value for attribute, value in point.user_labels}


def _family(metric: names.Metric) -> Metric:
    return Metric(metric.prometheus_name.removesuffix("_total"), metric.description, metric.kind)


class _MultiprocessBackend(_WithHistogram):
    """For multiprocess mode, where a scrape reads files and calls no collector: `push` copies the store to instruments.

    The instruments are in no registry: `MultiProcessCollector` finds their files, so a registry would list them twice.
    """

    def __init__(self) -> None:
        super().__init__()
        self.reset()

    def reset(self) -> None:
        super().reset()
        self._lock = threading.Lock()
        self._pushed: dict[tuple[object, ...], float] = {}
        self._changes = 0

    def push(self) -> None:
        with self._lock:
            if self._changes == self.store.changes:
                return
            self._changes = self.store.changes
            for metric in _MULTIPROCESS_METRICS:
                for point in self.store.points(metric):
                    key, value = (metric.name, point.labels, point.user_labels), point.value
                    if value != (before := self._pushed.get(key)):
                        self._pushed[key] = value
                        labels = _labels(metric, point)
                        series = _instrument(metric, tuple(labels)).labels(**labels)
                        series.inc(value - (before or 0)) if metric.kind == "counter" else series.set(value)


@cache
def _instrument(metric: names.Metric, labels: tuple[str, ...]) -> Any:
    described = (metric.prometheus_name, metric.description, labels)
    if metric.kind == "counter":
        return Counter(*described, registry=None)
    return Gauge(*described, registry=None, multiprocess_mode=_GAUGE_MODES[metric])  # type: ignore[arg-type]

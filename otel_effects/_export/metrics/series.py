"""The values of the series that share a service, an agent and the values of the `labels` setting."""

from __future__ import annotations

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from otel_effects._export.metrics.counts import (
    Counts,
    count,
    finding_key,
    series_of_agent,
    series_of_tool,
    write_key,
)
from otel_effects._export.metrics.rates import SeriesKey, Totals
from otel_effects._judge.probes import unclear_writes
from otel_effects._model import names
from otel_effects._model.evidence import Call
from otel_effects._model.verdict import Verdict

Labels = tuple[str, ...]
# Each attribute of the `labels` setting, with its value.
UserLabels = tuple[tuple[str, str], ...]

_SNAPSHOTS_PER_WINDOW = 30


class Exemplar(NamedTuple):
    trace_id: int
    span_id: int
    time: float


class Point(NamedTuple):
    labels: Labels
    value: float
    exemplar: Exemplar | None = None
    user_labels: UserLabels = ()


class AgentSeries:
    def __init__(
        self, labels: Labels, user_labels: UserLabels, admit_tool: Callable[[AgentSeries, str, Call | None], str]
    ) -> None:
        self.labels, self.user_labels = labels, user_labels
        self.counts: Counts = defaultdict(float, dict.fromkeys(series_of_agent(), 0))
        self.entry_points: set[str] = set()
        self.tools: dict[str, str] = {names.NONE: names.NONE}
        self.tools_at_zero = 0
        self.last_used = time.monotonic()
        self._last_finding: dict[SeriesKey, float] = {}
        self._exemplars: dict[SeriesKey, Exemplar] = {}
        # Running totals with the time of each, oldest first. A ratio gauge subtracts the oldest from the present.
        self._snapshots: deque[tuple[float, Totals]] = deque()
        self._admit_tool = admit_tool
        self._known_series = 0

    def add(self, verdict: Verdict, now: float, window: float) -> None:
        self.last_used = now
        if not self._snapshots or now - self._snapshots[-1][0] >= window / _SNAPSHOTS_PER_WINDOW:
            self._expire_snapshots(now - window)
            self._snapshots.append((now, Totals.of(self.counts)))
        count(verdict, self.counts, self.tool_label)
        for finding in verdict.findings:
            key = finding_key(finding, self.tool_label)
            self.counts[key] += 1
            self._last_finding[key] = time.time()
            self._set_exemplar(key, verdict)
        for call in unclear_writes(verdict.turn.calls):
            self._set_exemplar(write_key(call, self.tool_label(call.tool, call)), verdict)

    def tool_label(self, tool: str, call: Call | None) -> str:
        return self.tools.get(tool) or self._admit_tool(self, tool, call)

    def start_at_zero(self, tool_label: str, *, critical: bool) -> None:
        self.tools_at_zero += 1
        for key in series_of_tool(tool_label, critical):
            self.counts.setdefault(key, 0)

    def metrics_of_new_series(self) -> list[str]:
        """A metric's name for each series that has appeared since the last call."""
        new, self._known_series = len(self.counts) - self._known_series, len(self.counts)
        return [key[0] for key in islice(reversed(self.counts), new)]

    def points(self, metric: names.Metric, window: float, *, takes_exemplars: bool) -> list[Point]:
        exemplar_of = self._exemplars.pop if takes_exemplars else self._exemplars.get
        return [
            Point(
                (*self.labels, *key[1:]),
                value,
                exemplar_of(key, None) if metric.kind == "counter" else None,
                self.user_labels,
            )
            for key, value in self._values(metric, window)
        ]

    def _values(self, metric: names.Metric, window: float) -> Iterable[tuple[SeriesKey, float]]:
        if metric is names.LAST_FINDING:
            return self._last_finding.items()
        if metric is names.SOURCE:
            return [((metric.name, entry_point), 1) for entry_point in self.entry_points]
        if metric in names.RATIOS:
            totals = self._totals_in(window)
            value = (totals.landing, totals.divergence.value, totals.probe_failure.value)[names.RATIOS.index(metric)]
            return [] if value is None else [((metric.name,), value)]
        return [(key, value) for key, value in self.counts.items() if key[0] == metric.name]

    def _set_exemplar(self, key: SeriesKey, verdict: Verdict) -> None:
        # An exemplar of an unsampled trace would lead nowhere.
        if verdict.sampled:
            self._exemplars[key] = Exemplar(verdict.turn.trace_id, verdict.turn.span_id, time.time())

    def _totals_in(self, window: float) -> Totals:
        self._expire_snapshots(time.monotonic() - window)
        return Totals.of(self.counts).since(self._snapshots[0][1]) if self._snapshots else Totals()

    def _expire_snapshots(self, until: float) -> None:
        while self._snapshots and self._snapshots[0][0] <= until:
            self._snapshots.popleft()

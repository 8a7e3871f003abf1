"""The current value of every metric series, with caps on the label values. Back ends read it when they collect."""

from __future__ import annotations

import re
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from otel_effects._export.metrics.counts import Counts, count, finding_key, series_of_agent, series_of_tool
from otel_effects._export.metrics.rates import SeriesKey, Totals
from otel_effects._model import names
from otel_effects._model.evidence import Call, Turn
from otel_effects._model.span import UNKNOWN_SERVICE
from otel_effects._model.verdict import Verdict
from otel_effects._model.vocabulary import DROPS, Drop

Labels = tuple[str, ...]

# Together these keep the widest metric under the SDK's limit of 2,000 series, past which it drops all labels.
_MAX_AGENTS = 20
_MAX_TOOLS = 90
_MAX_PROBES = 1_000

_DEFAULT_WINDOW_SECONDS = 300.0
_SNAPSHOTS_PER_WINDOW = 30
_MAX_LABEL_LENGTH = 100
_MAX_CACHED_NAMES = 2_000
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class Exemplar(NamedTuple):
    trace_id: int
    span_id: int
    time: float


class Point(NamedTuple):
    labels: Labels
    value: float
    exemplar: Exemplar | None = None


class _AgentSeries:
    """The series that share one `service_name` and `agent`."""

    def __init__(self, labels: Labels, store: MetricStore) -> None:
        self.labels = labels
        self.counts: Counts = defaultdict(float, dict.fromkeys(series_of_agent(), 0))
        self.last_finding: dict[SeriesKey, float] = {}
        self.exemplars: dict[SeriesKey, Exemplar] = {}
        self.entry_points: set[str] = set()
        self.tools: dict[str, str] = {names.NONE: names.NONE}
        # Running totals with the time of each, oldest first. A ratio gauge subtracts the oldest from the present.
        self.snapshots: deque[tuple[float, Totals]] = deque()
        self._store = store

    def add(self, verdict: Verdict) -> None:
        count(verdict, self.counts, self.tool_label)
        for finding in verdict.findings:
            key, now = finding_key(finding, self.tool_label), time.time()
            self.counts[key] += 1
            self.last_finding[key] = now
            # An exemplar of an unsampled trace would lead nowhere.
            if verdict.sampled:
                self.exemplars[key] = Exemplar(verdict.turn.trace_id, verdict.turn.span_id, now)

    def tool_label(self, tool: str, call: Call | None) -> str:
        return self.tools.get(tool) or self._store.admit_tool(self, tool, call)

    def take_snapshot(self, now: float, window: float) -> None:
        if not self.snapshots or now - self.snapshots[-1][0] >= window / _SNAPSHOTS_PER_WINDOW:
            self._expire_snapshots(now - window)
            self.snapshots.append((now, Totals.of(self.counts)))

    def totals_in(self, window: float) -> Totals:
        self._expire_snapshots(time.monotonic() - window)
        return Totals.of(self.counts).since(self.snapshots[0][1]) if self.snapshots else Totals()

    def _expire_snapshots(self, until: float) -> None:
        while self.snapshots and self.snapshots[0][0] <= until:
            self.snapshots.popleft()


class MetricStore:
    """Counts by agent, for any thread to add to or read. An agent or tool past its cap is counted as `other`."""

    def __init__(self) -> None:
        # The seconds that the ratio gauges look back.
        self.window = _DEFAULT_WINDOW_SECONDS
        # The tools named in the settings, and whether each is critical. Some labels are reserved for them.
        self.declared: dict[str, bool] = {}
        self.reset()

    def reset(self) -> None:
        self._lock = threading.RLock()
        self._agents: dict[Labels, _AgentSeries] = {}
        self._by_name: dict[tuple[str, str | None], _AgentSeries] = {}
        self._tools = self._unproven_tools = 0
        self._dropped: dict[Labels, float] = {}
        self._refused: dict[str, int] = {}
        self._service = UNKNOWN_SERVICE
        self._open_turns: dict[int, int] = {}
        self._problems: dict[int, dict[Labels, int]] = {}
        self._probes: dict[tuple[str, str], bool] = {}
        # Goes up with every change, so that an exporter can tell whether there is anything new.
        self.changes = 0

    def add(self, verdicts: Sequence[Verdict], entry_point: str) -> dict[Labels, list[float]]:
        """Count the verdicts. Return their probes' durations by labels, for the back end's own histogram."""
        durations: dict[Labels, list[float]] = defaultdict(list)
        with self._lock:
            self.changes += 1
            now = time.monotonic()
            for verdict in verdicts:
                turn = verdict.turn
                agent = self._by_name.get((turn.service, turn.agent)) or self._admit_agent(turn)
                agent.entry_points.add(entry_point)
                agent.take_snapshot(now, self.window)
                agent.add(verdict)
                for call, probe, _ in verdict.probes:
                    if probe.seconds is not None:
                        durations[(*agent.labels, agent.tool_label(call.tool, call))].append(probe.seconds)
        return durations

    def count_unsettled(self, turn: Turn, call: Call) -> None:
        with self._lock:
            self.changes += 1
            agent = self._by_name.get((turn.service, turn.agent)) or self._admit_agent(turn)
            agent.counts[
                names.UNSETTLED_WRITES.name, agent.tool_label(call.tool, call), str(call.critical).lower()
            ] += 1

    def set_configured_probes(self, probes: Mapping[tuple[str, str], bool]) -> None:
        """For each probe's name and source, whether a tool has matched it."""
        with self._lock:
            if any(self._probes.get(probe) != is_matched for probe, is_matched in probes.items()):
                self.changes += 1
                self._probes.update(probes)

    def drop(self, reason: Drop, service: str | None, amount: int = 1) -> None:
        with self._lock:
            self.changes += 1
            self._dropped[self._service_label(service or self._service), names.NONE, reason] += amount

    def count_refused(self, reason: str, amount: int = 1) -> None:
        """Count requests that the server refused. Most were never decoded, so their service is unknown."""
        with self._lock:
            self.changes += amount
            self._refused[reason] = self._refused.get(reason, 0) + amount

    def set_open_turns(self, owner: object, amount: int) -> None:
        with self._lock:
            if self._open_turns.get(id(owner), 0) != amount:
                self.changes += 1
                self._open_turns[id(owner)] = amount

    def set_problems(self, owner: object, problems: Iterable[tuple[str, str]]) -> None:
        """Replace an owner's set-up problems, each given as its service and its kind."""
        with self._lock:
            before = self._problems.get(id(owner), {})
            counts = dict.fromkeys(before, 0)
            for service, kind in problems:
                labels = self._service_label(service), names.NONE, kind
                counts[labels] = counts.get(labels, 0) + 1
            if counts != before:
                self.changes += 1
                self._problems[id(owner)] = counts

    def points(self, metric: names.Metric) -> list[Point]:
        with self._lock:
            if metric is names.DROPPED:
                return [Point(labels, amount) for labels, amount in self._dropped.items()]
            if metric is names.REFUSED_REQUESTS:
                return [Point((UNKNOWN_SERVICE, names.NONE, reason), n) for reason, n in self._refused.items()]
            if metric is names.SETUP_PROBLEMS:
                totals: Counter[Labels] = Counter()
                for counts in self._problems.values():
                    totals.update(counts)
                return [Point(labels, amount) for labels, amount in totals.items()]
            if metric is names.CONFIGURED_PROBES:
                # Not before a service is known, or the series would come twice.
                listed = list(self._probes.items())[:_MAX_PROBES] if self._agents else []
                first = next(iter(self._agents), (UNKNOWN_SERVICE,))[0]
                return [Point((first, names.NONE, safe_label(name), source), int(n)) for (name, source), n in listed]
            if metric is names.OPEN_TURNS:
                open_turns = sum(self._open_turns.values())
                if not (self._dropped or open_turns):  # no service is known yet
                    return []
                return [Point((self._service_label(self._service), names.NONE), open_turns)]
            return [
                Point((*agent.labels, *labels), value, exemplar)
                for agent in self._agents.values()
                for labels, value, exemplar in self._points_of(agent, metric)
            ]

    def _points_of(self, agent: _AgentSeries, metric: names.Metric) -> Iterable[tuple[Labels, float, Exemplar | None]]:
        if metric is names.LAST_FINDING:
            return [(key[1:], when, None) for key, when in agent.last_finding.items()]
        if metric is names.SOURCE:
            return [((entry_point,), 1, None) for entry_point in agent.entry_points]
        if metric in names.RATIOS:
            totals = agent.totals_in(self.window)
            values = (totals.landing, totals.divergence.value, totals.probe_failure.value)
            value = values[names.RATIOS.index(metric)]
            return [] if value is None else [((), value, None)]
        name = metric.name
        return [(key[1:], value, agent.exemplars.get(key)) for key, value in agent.counts.items() if key[0] == name]

    def _service_label(self, service: str) -> str:
        """Return the `service_name` label for a service, and start a new service's drop counters at zero."""
        label = safe_label(service)
        if (label, names.NONE, DROPS[0]) not in self._dropped:
            if len(self._dropped) >= _MAX_AGENTS * len(DROPS):
                label = names.OTHER
            for reason in DROPS:
                self._dropped.setdefault((label, names.NONE, reason), 0)
        return label

    def _admit_agent(self, turn: Turn) -> _AgentSeries:
        self._service = turn.service
        labels = (self._service_label(turn.service), safe_label(turn.agent or names.NONE))
        if labels not in self._agents and len(self._agents) >= _MAX_AGENTS:
            self.drop("label_overflow", turn.service)
            labels = (labels[0], names.OTHER)
        if labels not in self._agents:
            agent = self._agents[labels] = _AgentSeries(labels, self)
            # Any agent may call any declared tool, so start those series at zero, using up to a third of the labels.
            for tool in list(self.declared)[: max(_MAX_TOOLS // 3 - self._tools, 0)]:
                self.admit_tool(agent, tool, None)
        if labels[1] != names.OTHER and len(self._by_name) < _MAX_CACHED_NAMES:
            self._by_name[turn.service, turn.agent] = self._agents[labels]
        return self._agents[labels]

    def admit_tool(self, agent: _AgentSeries, tool: str, call: Call | None) -> str:
        """Give a tool its label value, or `other` if there is no room.

        Models invent tool names, and such calls fail. So tools that have only failed get at most a third of the labels.
        """
        is_proven = call is not None and (call.why == "tagged" or call.report.status != "not_done")
        if tool in self.declared or (call and call.critical):
            has_room = self._tools < _MAX_TOOLS
        else:
            reserved = min(max(len(self.declared), 5), _MAX_TOOLS // 3)
            has_room = self._tools < _MAX_TOOLS - reserved
            has_room = has_room and (is_proven or self._unproven_tools < _MAX_TOOLS // 3)
            self._unproven_tools += has_room and not is_proven
        if not has_room:
            self.drop("label_overflow", agent.labels[0])
            return names.OTHER
        self._tools += 1
        label = agent.tools[tool] = safe_label(tool)
        for key in series_of_tool(label, call.critical if call else self.declared.get(tool, False)):
            agent.counts.setdefault(key, 0)
        return label


def safe_label(name: str) -> str:
    """A name as a label value: short, not empty, and without characters that break an exposition format."""
    return _UNPRINTABLE.sub("?", name[:_MAX_LABEL_LENGTH]).strip() or names.NONE

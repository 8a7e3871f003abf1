"""The totals behind every metric, with capped labels. Back ends read it when they collect."""

from __future__ import annotations

import re
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from otel_effects._export.metrics.counts import (
    Counts,
    Shape,
    count_calls,
    count_turns,
    finding_key,
    series_of_agent,
    series_of_tool,
)
from otel_effects._export.metrics.rates import SeriesKey, Totals
from otel_effects._model import names
from otel_effects._model.evidence import Call, Turn
from otel_effects._model.span import UNKNOWN_SERVICE
from otel_effects._model.verdict import Verdict
from otel_effects._model.vocabulary import DROPS, Drop

Labels = tuple[str, ...]

# Together these keep the widest metric under the SDK's limit of 2,000 series, past which it drops all labels.
MAX_AGENTS = 20
MAX_TOOLS = 90
RATIO_WINDOW = 300.0

_WINDOW_STEPS = 30
_MAX_LABEL_LENGTH = 100
_REMEMBERED_NAMES = 2_000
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
    def __init__(self, labels: Labels, store: MetricStore) -> None:
        self.labels = labels
        self.counts: Counts = defaultdict(float, dict.fromkeys(series_of_agent(), 0))
        self.last_finding: dict[SeriesKey, float] = {}
        self.exemplars: dict[SeriesKey, Exemplar] = {}
        self.entry_points: set[str] = set()
        self.tools: dict[str, str] = {names.NONE: names.NONE}
        # The totals at the start of each step of the window in which something was counted.
        self.steps: deque[tuple[float, Totals]] = deque()
        self._store = store

    def add(self, verdicts: Sequence[Verdict]) -> dict[str, list[float]]:
        """Return the probes' durations by tool."""
        counts, label, now = self.counts, self.tool_label, time.time()
        durations: dict[str, list[float]] = defaultdict(list)
        shapes: dict[Shape | None, int] = defaultdict(int)
        for verdict in verdicts:
            shapes[count_calls(verdict, counts, label)] += 1
            for finding in verdict.findings:
                key = finding_key(finding, label)
                counts[key] += 1
                self.last_finding[key] = now
                # A trace that was not sampled is in no trace store.
                if verdict.sampled:
                    self.exemplars[key] = Exemplar(verdict.turn.trace_id, verdict.turn.span_id, now)
            for call, probe, _ in verdict.probes:
                if probe.seconds is not None:
                    durations[label(call.tool, call)].append(probe.seconds)
        for shape, turns in shapes.items():
            if shape:
                count_turns(shape, turns, counts)
        return durations

    def tool_label(self, tool: str, call: Call | None) -> str:
        return self.tools.get(tool) or self._store.admit_tool(self, tool, call)


class MetricStore:
    def __init__(self, max_agents: int = MAX_AGENTS, max_tools: int = MAX_TOOLS, window: float = RATIO_WINDOW) -> None:
        self.max_agents, self.max_tools, self.window = max_agents, max_tools, window
        # Tools that a user named, with whether each is critical. They get their labels whatever else has.
        self.declared: dict[str, bool] = {}
        self.clock: Callable[[], float] = time.monotonic
        self.reset()

    def reset(self) -> None:
        """Start again from nothing, as a forked child must."""
        self._lock = threading.RLock()
        self._agents: dict[Labels, _AgentSeries] = {}
        self._by_name: dict[tuple[str, str | None], _AgentSeries] = {}
        self._tools = self._unproven_tools = 0
        self._dropped: dict[Labels, float] = {}
        self._service = UNKNOWN_SERVICE
        self._open_turns: dict[int, int] = {}
        self.changes = 0

    def add(self, verdicts: Sequence[Verdict], entry_point: str) -> dict[Labels, list[float]]:
        """Return the probes' durations, which go to the back end's own histogram."""
        durations: dict[Labels, list[float]] = {}
        with self._lock:
            self.changes += 1
            by_agent: dict[_AgentSeries, list[Verdict]] = defaultdict(list)
            for verdict in verdicts:
                turn = verdict.turn
                by_agent[self._by_name.get((turn.service, turn.agent)) or self._admit_agent(turn)].append(verdict)
            for agent, its_verdicts in by_agent.items():
                agent.entry_points.add(entry_point)
                self._step(agent, self.clock())
                for tool, seconds in agent.add(its_verdicts).items():
                    durations[(*agent.labels, tool)] = seconds
        return durations

    def drop(self, reason: Drop, service: str | None, amount: int = 1) -> None:
        with self._lock:
            self.changes += 1
            self._dropped[self._service_label(service or self._service), names.NONE, reason] += amount

    def set_open_turns(self, owner: object, amount: int) -> None:
        with self._lock:
            if self._open_turns.get(id(owner), 0) != amount:
                self.changes += 1
                self._open_turns[id(owner)] = amount

    def points(self, metric: names.Metric) -> list[Point]:
        with self._lock:
            if metric is names.DROPPED:
                return [Point(labels, amount) for labels, amount in self._dropped.items()]
            if metric is names.OPEN_TURNS:
                open_turns = sum(self._open_turns.values())
                return (
                    [Point((self._service_label(self._service), names.NONE), open_turns)]
                    if self._dropped or open_turns
                    else []
                )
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
            totals = self._in_window(agent)
            values = (totals.landing, totals.divergence.value, totals.probe_failure.value)
            value = values[names.RATIOS.index(metric)]
            return [] if value is None else [((), value, None)]
        name = metric.name
        return [(key[1:], value, agent.exemplars.get(key)) for key, value in agent.counts.items() if key[0] == name]

    def _step(self, agent: _AgentSeries, now: float) -> None:
        if not agent.steps or now - agent.steps[-1][0] >= self.window / _WINDOW_STEPS:
            self._slide(agent, now)
            agent.steps.append((now, Totals.of(agent.counts)))

    def _slide(self, agent: _AgentSeries, now: float) -> None:
        while agent.steps and agent.steps[0][0] <= now - self.window:
            agent.steps.popleft()

    def _in_window(self, agent: _AgentSeries) -> Totals:
        self._slide(agent, self.clock())
        return Totals.of(agent.counts).since(agent.steps[0][1]) if agent.steps else Totals()

    def _service_label(self, service: str) -> str:
        label = safe_label(service)
        if (label, names.NONE, DROPS[0]) not in self._dropped:
            if len(self._dropped) >= self.max_agents * len(DROPS):
                label = names.OTHER
            for reason in DROPS:
                self._dropped.setdefault((label, names.NONE, reason), 0)
        return label

    def _admit_agent(self, turn: Turn) -> _AgentSeries:
        self._service = turn.service
        labels = (self._service_label(turn.service), safe_label(turn.agent or names.NONE))
        if labels not in self._agents and len(self._agents) >= self.max_agents:
            self.drop("label_overflow", turn.service)
            labels = (labels[0], names.OTHER)
        if labels not in self._agents:
            agent = self._agents[labels] = _AgentSeries(labels, self)
            # Which agent has which tool is not known, so only the first few agents get them all at zero.
            for tool in list(self.declared)[: max(self.max_tools // 3 - self._tools, 0)]:
                self.admit_tool(agent, tool, None)
        if labels[1] != names.OTHER and len(self._by_name) < _REMEMBERED_NAMES:
            self._by_name[turn.service, turn.agent] = self._agents[labels]
        return self._agents[labels]

    def admit_tool(self, agent: _AgentSeries, tool: str, call: Call | None) -> str:
        """Names that models invent never work, so tools that have not worked yet share a third of the labels."""
        is_proven = call is not None and (call.why == "tagged" or call.report.status != "not_done")
        if tool in self.declared or (call and call.critical):
            has_room = self._tools < self.max_tools
        else:
            kept_back = min(max(len(self.declared), 5), self.max_tools // 3)
            has_room = self._tools < self.max_tools - kept_back
            has_room = has_room and (is_proven or self._unproven_tools < self.max_tools // 3)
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
    """A label value that no exposition format can choke on."""
    return _UNPRINTABLE.sub("?", name[:_MAX_LABEL_LENGTH]).strip() or names.NONE

"""The current value of every metric series, with caps on the label values. Back ends read it when they collect."""

from __future__ import annotations

import re
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from otel_effects._export.metrics.series import AgentSeries, Labels, Point, UserLabels
from otel_effects._model import names
from otel_effects._model.evidence import Call, Turn
from otel_effects._model.span import UNKNOWN_SERVICE
from otel_effects._model.verdict import Verdict
from otel_effects._model.version import __version__
from otel_effects._model.vocabulary import DROPS, Drop

# Together these keep the widest metric under the SDK's limit of 2,000 series, past which it drops all labels.
_MAX_AGENTS = 20
_MAX_TOOLS = 90
_MAX_PROBES = 1_000
# Sets of `labels` values beyond each agent's first, and how long one must be unused to give up its place.
_MAX_MORE_VALUES = 10
_IDLE_SECONDS = 900.0
# With `labels`, fewer tools' series start at zero. Once a metric has this many, the rest are left to the value `other`.
_TOOLS_AT_ZERO_WITH_LABELS = 60
_MAX_SERIES_WITH_LABELS = 1_500

_DEFAULT_WINDOW_SECONDS = 300.0
_MAX_LABEL_LENGTH = 100
_MAX_CACHED_NAMES = 2_000
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class _Agent:
    """One `service_name` and `agent`. Its tools' labels are shared, so that the `labels` setting costs it none."""

    def __init__(self) -> None:
        self.tools: dict[str, str] = {}
        self.series: dict[UserLabels, AgentSeries] = {}


class MetricStore:
    """Counts by agent, for any thread to add to or read. A label's value past its cap is counted as `other`."""

    def __init__(self, *, can_forget: bool) -> None:
        """`can_forget`: the back end keeps nothing of a series that is no longer reported."""
        self._can_forget = can_forget
        # The seconds that the ratio gauges look back.
        self.window = _DEFAULT_WINDOW_SECONDS
        # The tools named in the settings, and whether each is critical. Some labels are reserved for them.
        self.declared: dict[str, bool] = {}
        self.reset()

    def reset(self) -> None:
        self._lock = threading.RLock()
        self._agents: dict[Labels, _Agent] = {}
        self._by_name: dict[tuple[str, str | None, UserLabels], AgentSeries] = {}
        self._tools = self._unproven_tools = 0
        self._series_by_metric: Counter[str] = Counter()
        self._dropped: dict[Labels, float] = {}
        self._refused: dict[str, int] = {}
        self._service = UNKNOWN_SERVICE
        self._open_turns: dict[int, int] = {}
        self._problems: dict[int, dict[Labels, int]] = {}
        self._probes: dict[tuple[str, str], bool] = {}
        # Goes up with every change, so that an exporter can tell whether there is anything new.
        self.changes = 0

    def add(
        self, verdicts: Sequence[Verdict], entry_point: str, attributes: Sequence[str] = ()
    ) -> dict[Labels, list[float]]:
        """Count the verdicts, with `attributes` as labels. Return their probes' durations, for the histogram."""
        durations: dict[Labels, list[float]] = defaultdict(list)
        with self._lock:
            self.changes += 1
            now = time.monotonic()
            for verdict in verdicts:
                agent = self._series_of(verdict.turn, attributes)
                agent.entry_points.add(entry_point)
                agent.add(verdict, now, self.window)
                if attributes and not self._can_forget:
                    self._series_by_metric.update(agent.metrics_of_new_series())
                for call, probe, _ in verdict.probes:
                    if probe.seconds is not None:
                        durations[(*agent.labels, agent.tool_label(call.tool, call))].append(probe.seconds)
        return durations

    def count_unsettled(self, turn: Turn, call: Call, attributes: Sequence[str]) -> None:
        with self._lock:
            self.changes += 1
            agent = self._series_of(turn, attributes)
            agent.counts[
                names.UNSETTLED_WRITES.name, agent.tool_label(call.tool, call), str(call.critical).lower()
            ] += 1

    def has_reported_done(self, tool: str) -> bool:
        key = names.WRITES.name, safe_label(tool), "done", names.NONE
        with self._lock:
            return any(series.counts.get(key) for series in self._all_series())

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

    def points(self, metric: names.Metric, *, takes_exemplars: bool = False) -> list[Point]:
        """With `takes_exemplars`, each exemplar is given only once."""
        with self._lock:
            values = self._values_of_no_agent(metric)
            if values is not None:
                return [Point(labels, value) for labels, value in values.items()]
            return [
                point
                for series in self._all_series()
                for point in series.points(metric, self.window, takes_exemplars=takes_exemplars)
            ]

    def _values_of_no_agent(self, metric: names.Metric) -> Mapping[Labels, float] | None:
        """The series of a metric that describes the process. None for one that is counted by agent."""
        match metric:
            case names.DROPPED:
                return self._dropped
            case names.REFUSED_REQUESTS:
                return {(UNKNOWN_SERVICE, names.NONE, reason): n for reason, n in self._refused.items()}
            case names.SETUP_PROBLEMS:
                totals: Counter[Labels] = Counter()
                for counts in self._problems.values():
                    totals.update(counts)
                return totals
            case names.CONFIGURED_PROBES:
                # Not before a service is known, or the series would come twice.
                listed = list(self._probes.items())[:_MAX_PROBES] if self._agents else []
                first = next(iter(self._agents), (UNKNOWN_SERVICE,))[0]
                return {(first, names.NONE, safe_label(name), source): int(n) for (name, source), n in listed}
            case names.BUILD_INFO:
                return {(service, names.NONE, __version__): 1 for service, *_ in self._dropped or [(UNKNOWN_SERVICE,)]}
            case names.OPEN_TURNS:
                open_turns = sum(self._open_turns.values())
                is_service_known = self._dropped or open_turns
                return {(self._service_label(self._service), names.NONE): open_turns} if is_service_known else {}
        return None

    def _service_label(self, service: str) -> str:
        """Return the `service_name` label for a service, and start a new service's drop counters at zero."""
        label = safe_label(service)
        if (label, names.NONE, DROPS[0]) not in self._dropped:
            if len(self._dropped) >= _MAX_AGENTS * len(DROPS):
                label = names.OTHER
            for reason in DROPS:
                self._dropped.setdefault((label, names.NONE, reason), 0)
        return label

    def _all_series(self) -> list[AgentSeries]:
        return [series for agent in self._agents.values() for series in agent.series.values()]

    def _series_of(self, turn: Turn, attributes: Sequence[str]) -> AgentSeries:
        user_labels = _user_labels(turn, attributes) if attributes else ()
        if attributes and max(self._series_by_metric.values(), default=0) >= _MAX_SERIES_WITH_LABELS:
            user_labels = self._overflow(turn, user_labels)
        return self._by_name.get((turn.service, turn.agent, user_labels)) or self._admit_agent(turn, user_labels)

    def _admit_agent(self, turn: Turn, given: UserLabels) -> AgentSeries:
        self._service = turn.service
        labels, user_labels = (self._service_label(turn.service), safe_label(turn.agent or names.NONE)), given
        if labels not in self._agents and len(self._agents) >= _MAX_AGENTS:
            self.drop("label_overflow", turn.service)
            labels = (labels[0], names.OTHER)
        agent = self._agents.setdefault(labels, _Agent())
        is_new = user_labels not in agent.series and any(value != names.OTHER for _, value in given)
        if agent.series and is_new and not self._make_room_for_values():
            user_labels = self._overflow(turn, given)
        if user_labels not in agent.series:
            series = agent.series[user_labels] = AgentSeries(labels, user_labels, self._admit_tool)
            # Any agent may call any declared tool, so start those series at zero, using up to a third of the labels.
            for tool in self.declared:
                if tool in agent.tools or self._tools < _MAX_TOOLS // 3:
                    self._admit_tool(series, tool, None)
        if labels[1] != names.OTHER and user_labels == given and len(self._by_name) < _MAX_CACHED_NAMES:
            self._by_name[turn.service, turn.agent, given] = agent.series[user_labels]
        return agent.series[user_labels]

    def _overflow(self, turn: Turn, user_labels: UserLabels) -> UserLabels:
        self.drop("label_overflow", turn.service)
        return tuple((attribute, names.OTHER) for attribute, _ in user_labels)

    def _make_room_for_values(self) -> bool:
        """Whether an agent may have one more set of `labels` values. A server sees a new version at every deploy."""
        if len(self._all_series()) - len(self._agents) < _MAX_MORE_VALUES:
            return True
        replaceable = (series for series in self._all_series() if len(self._agents[series.labels].series) > 1)
        oldest = min(replaceable, key=lambda series: series.last_used)
        if not self._can_forget or time.monotonic() - oldest.last_used < _IDLE_SECONDS:
            return False
        del self._agents[oldest.labels].series[oldest.user_labels]
        self._by_name.clear()
        return True

    def _admit_tool(self, series: AgentSeries, tool: str, call: Call | None) -> str:
        """Give a tool its label value, or `other` if there is no room."""
        agent = self._agents[series.labels]
        if tool not in agent.tools and not self._take_room_for_tool(tool, call):
            self.drop("label_overflow", series.labels[0])
            return names.OTHER
        label = series.tools[tool] = agent.tools[tool] = safe_label(tool)
        if (
            not series.user_labels
            or sum(each.tools_at_zero for each in self._all_series()) < _TOOLS_AT_ZERO_WITH_LABELS
        ):
            series.start_at_zero(label, critical=call.critical if call else self.declared.get(tool, False))
        return label

    def _take_room_for_tool(self, tool: str, call: Call | None) -> bool:
        """Models invent tool names, and such calls fail. So tools that have only failed get at most a third."""
        is_proven = call is not None and (call.why == "tagged" or call.report.status != "not_done")
        if tool in self.declared or (call and call.critical):
            has_room = self._tools < _MAX_TOOLS
        else:
            reserved = min(max(len(self.declared), 5), _MAX_TOOLS // 3)
            has_room = self._tools < _MAX_TOOLS - reserved
            has_room = has_room and (is_proven or self._unproven_tools < _MAX_TOOLS // 3)
            self._unproven_tools += has_room and not is_proven
        self._tools += has_room
        return has_room


def _user_labels(turn: Turn, attributes: Sequence[str]) -> UserLabels:
    kept = turn.kept or {}
    return tuple((name, names.NONE if kept.get(name) is None else safe_label(str(kept[name]))) for name in attributes)


def safe_label(name: str) -> str:
    """A name as a label value: short, not empty, and without characters that break an exposition format."""
    return _UNPRINTABLE.sub("?", name[:_MAX_LABEL_LENGTH]).strip() or names.NONE

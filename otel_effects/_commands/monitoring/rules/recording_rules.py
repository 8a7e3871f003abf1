"""Recording rules. Asking for a count or a rate records it, so nothing is recorded that nothing reads."""

from __future__ import annotations

from typing import NamedTuple

from otel_effects._commands.monitoring.promql import Duration, select
from otel_effects._commands.monitoring.settings import RuleSettings
from otel_effects._model import names
from otel_effects._model.names import Metric

# A share and its denominator come from one group, so that they are always of the same moment.
_GROUP_OF = {
    **dict.fromkeys((names.COMPARISONS, names.TURNS, names.TURN_FIELDS), "turns"),
    **dict.fromkeys((names.CLAIMS, names.PROBED_CLAIMS, names.WEIGHTED_CLAIMS), "claims"),
    **dict.fromkeys((names.WRITES, names.CHECKED_WRITES, names.PROBES, names.FINDINGS), "tools"),
}
# Up to this many base windows, a count reads the raw counters, which is prompt. Past it, it sums recorded ones, which
# costs the same for any number of processes.
_RAW_BASE_WINDOWS = 3


class Selection(NamedTuple):
    """The part of a counter that some matchers pick."""

    metric: Metric
    matchers: str = ""


class Ratio(NamedTuple):
    part: Selection
    whole: Selection


DEFINITE_PROBES = Selection(names.PROBES, 'result!="blind"')
CHECKED_CLAIMS = Selection(names.CLAIMS, 'record!="missing"')

DIVERGED = Ratio(Selection(names.COMPARISONS, 'diverged="true"'), Selection(names.COMPARISONS))
CONTRADICTED = Ratio(Selection(names.PROBES, 'result="contradicted"'), DEFINITE_PROBES)
BLIND = Ratio(Selection(names.PROBES, 'result="blind"'), Selection(names.PROBES))
# Failed writes are all probed and the rest only sampled, so among all probes a total loss could look small.
LOST = Ratio(Selection(names.FINDINGS, 'finding="lost_write"'), Selection(names.CHECKED_WRITES))
# Only a completed turn owes a claim, so errors and pauses do not lower coverage.
COMPLETED = Selection(names.TURN_FIELDS, 'end="completed", field="claim"')
UNREAD = Ratio(Selection(names.TURN_FIELDS, f'{COMPLETED.matchers}, state="absent"'), COMPLETED)
# The two factors of the landing rate.
UNREFUTED = Ratio(Selection(names.CLAIMS, 'record=~"supported|unclear"'), CHECKED_CLAIMS)
CONFIRMED = Ratio(
    Selection(names.WEIGHTED_CLAIMS, 'outcome="landed"'), Selection(names.WEIGHTED_CLAIMS, 'outcome=~"landed|lost"')
)

# These say nothing of the tool: the write is accepted for later, content capture is off, or a deploy cut the call.
_ANSWERED = 'reason!~"pending|not_captured|cancelled"'
# Refusals are left out, so that a tool that never returns anything stays at 100% whatever its error rate does.
UNCLEAR = Ratio(
    Selection(names.WRITES, f'status="unknown", {_ANSWERED}'),
    Selection(names.WRITES, f'status!="not_done", {_ANSWERED}'),
)


class RecordingRules:
    def __init__(self, settings: RuleSettings) -> None:
        self.settings = settings
        self._counts: dict[str, dict[str, str]] = {group: {} for group in _GROUP_OF.values()}
        self._clock = f"fleet:{settings.name}_rules:timestamp"
        self._counts["turns"][self._clock] = "vector(time())"
        self._rates: dict[str, dict[str, str]] = {}

    @property
    def groups(self) -> dict[str, dict[str, str]]:
        """Expressions by recorded name, by group, each after those that it reads."""
        return self._counts | self._rates

    def labels(self, *more: str) -> str:
        return ", ".join((*self.settings.keep_label, "service_name", "agent", *more))

    def raw(self, metric: Metric, *matchers: str) -> str:
        return select(metric.prometheus_name, *matchers, self.settings.selector)

    def count(self, events: Selection, window: Duration, *by: str, offset: Duration | None = None) -> str:
        """How many there were in the window. It has no series where there were none."""
        series = select(self._increase(events.metric, window), events.matchers)
        return f"sum by ({self.labels(*by)}) ({series}{f' offset {offset}' if offset else ''})"

    def share(self, share: Ratio, window: Duration, *by: str) -> str:
        """Zero where the part is missing, and no value where the whole is."""
        part, whole = (self.count(events, window, *by) for events in share)
        return f"({part} or 0 * {whole})\n/ {whole}"

    def count_from_birth(self, events: Selection, window: Duration, *by: str) -> str:
        """A count of rare events that includes what a series was born with, which `increase` never sees."""
        series = self.raw(events.metric, events.matchers)
        born = f"last_over_time({series}[{window}]) unless last_over_time({series}[{window}] offset {window})"
        return f"sum by ({self.labels(*by)}) (\n  ({born})\n  or increase({series}[{window}])\n)"

    def recent_findings(self, window: Duration, *matchers: str) -> str:
        """Seconds since the last such finding, if within the window. The gauge sees a process's first one."""
        last = f"max_over_time({self.raw(names.LAST_FINDING, *matchers)}[{window}])"
        return f"time() - max by ({self.labels('tool', 'finding')}) ({last}) < {window.seconds}"

    def reporting(self) -> str:
        """A series for each agent whose metrics arrive."""
        name = f"agent:{self.settings.name}_reporting:group"
        self._counts["turns"][name] = f"group by ({self.labels()}) ({self.raw(names.TURNS)})"
        return name

    def rate(self, name: str, share: Ratio, window: Duration, *by: str) -> str:
        return self._record_rate(name, window, self.share(share, window, *by), *by)

    def tools_word(self, window: Duration) -> str:
        return self.rate("landing_by_tools_word", UNREFUTED, window)

    def landing(self, window: Duration) -> str:
        factors = f"{self.tools_word(window)}\n* {self.share(CONFIRMED, window)}"
        return self._record_rate("landing", window, factors)

    def record_fleet_rates(self) -> None:
        for window in self.settings.rate_window:
            self.landing(window)
            for name, share, label in (
                ("divergence", DIVERGED, "basis"),
                ("probe_failure", CONTRADICTED, "tool"),
                ("blind_probe", BLIND, "tool"),
            ):
                self.rate(name, share, window)
                self.rate(name, share, window, label)

    def _record_rate(self, name: str, window: Duration, expression: str, *by: str) -> str:
        recorded = f"{'_'.join(('agent', *by))}:{self.settings.name}_{name}:ratio{window}"
        self._rates.setdefault(f"rates_{window}", {})[recorded] = expression
        return recorded

    def _raw_increase(self, events: Selection, window: Duration, *by: str) -> str:
        return f"sum by ({self.labels(*by)}) (increase({self.raw(events.metric, events.matchers)}[{window}]))"

    def _increase(self, metric: Metric, window: Duration) -> str:
        base = self.settings.base_window
        if window <= base.times(_RAW_BASE_WINDOWS):
            expression = self._raw_increase(Selection(metric), window, *metric.labels)
            if metric is names.CHECKED_WRITES:
                # A source that counts only probes can still page, with a larger denominator.
                expression = f"({expression}\nor {self._raw_increase(DEFINITE_PROBES, window, *metric.labels)})"
            # Most series stay at zero. Leaving them out keeps the long windows cheap.
            expression += " > 0"
        else:
            # Each event is in every sample of one base window: base / interval of them. The interval is measured,
            # since some rulers impose their own.
            expression = (
                f"sum_over_time({self._increase(metric, base)}[{window}])\n"
                f"* scalar(min(idelta({self._clock}[{base}]))) / {base.seconds} > 0"
            )
        recorded = f"fleet:{self.settings.name}_{metric.name.removeprefix('agent_effects.')}:increase{window}"
        self._counts[_GROUP_OF[metric]][recorded] = expression
        return recorded

"""Builds the alerts' PromQL, and recording rules on demand, so that only the series which are read get recorded."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy

from otel_effects._commands.monitoring import ratios
from otel_effects._commands.monitoring.promql import (
    Duration,
    all_of,
    any_of,
    at_least,
    grouped,
    increase_from_birth,
    literal,
    one_of,
    select,
)
from otel_effects._commands.monitoring.ratios import DIVERGED, Events, Ratio, Selection, Share, selections
from otel_effects._commands.monitoring.settings import Burn, RuleSettings, Windows
from otel_effects._model import names
from otel_effects._model.names import Metric

# The rule group of each metric's counts. Both sides of a ratio are in one group, so they are evaluated together.
_GROUP_OF = {
    **dict.fromkeys((names.COMPARISONS, names.TURNS, names.TURN_FIELDS), "turns"),
    **dict.fromkeys((names.CLAIMS, names.PROBED_CLAIMS, names.WEIGHTED_CLAIMS), "claims"),
    **dict.fromkeys((names.WRITES, names.CHECKED_WRITES, names.PROBES, names.FINDINGS), "tools"),
}
# A window of up to this many base windows reads the raw counters, which has no delay. A longer one sums recorded
# counts, which costs the same for any number of processes.
_RAW_BASE_WINDOWS = 3
# A tool stands out when its share of false claims is this many times that of the agent's other tools.
_STANDS_OUT = 3
# Added to the others' false claims and calls, since a few calls say little. With no others, a tool stands out at 50%.
_OTHERS_PRIOR = (4, 24)
# A long window stays over budget for hours after a repair, and one ordinary false claim would then alert again. So
# where it is over this many times the short one, the short one must be mostly bad.
_MUCH_LONGER, _STILL_BROKEN = 12, 0.5


class RecordingRules:
    """Each method returns PromQL for an alert to use, and adds to `groups` the recording rules that it needs."""

    def __init__(self, settings: RuleSettings) -> None:
        self.settings = settings
        self.kept = settings.keep_label
        self._counts: dict[str, dict[str, str]] = {group: {} for group in _GROUP_OF.values()}
        self._clock = f"fleet:{settings.name}_rules:timestamp"
        self._counts["turns"][self._clock] = "vector(time())"
        self._rates: dict[str, dict[str, str]] = {}

    @property
    def groups(self) -> dict[str, dict[str, str]]:
        """Group name to recorded series name to expression. A rule comes after the rules that it reads."""
        return self._counts | self._rates

    def across_versions(self) -> RecordingRules:
        """A view of these rules that sums over each `version_label`."""
        view = copy(self)
        view.kept = self.settings.lasting_labels
        return view

    def labels(self, *more: str) -> str:
        return ", ".join((*self.kept, "service_name", "agent", *more))

    def raw(self, metric: Metric, *matchers: str) -> str:
        return select(metric.prometheus_name, *matchers, self.settings.selector)

    def count(self, events: Events, window: Duration, *by: str, offset: Duration | None = None) -> str:
        """The counter's increase over the window, by agent and `by`. An increase of zero gives no series."""
        shift = f" offset {offset}" if offset else ""
        series = (select(self.increase(metric, window), matchers) + shift for metric, matchers in selections(events))
        return f"sum by ({self.labels(*by)}) ({' or '.join(series)})"

    def seconds_seen(self, events: Selection, window: Duration, *by: str) -> str:
        """For how long, within `history`, there had been such events in the last `window`."""
        series = select(self.increase(events.metric, window), events.matchers)
        return f"max by ({self.labels(*by)}) (count_over_time({series}[{self.settings.history}])) * {self._interval}"

    def _ratio(self, ratio: Ratio, window: Duration, *by: str) -> str:
        """A missing numerator gives zero, and a missing denominator gives no value."""
        part, whole = (self.count(events, window, *by) for events in ratio)
        return f"({part} or 0 * {whole})\n/ {whole}"

    def rare_count(self, events: Selection, window: Duration, *by: str) -> str:
        """As `count`, for rare events. It includes a new series' first value, which `increase` misses."""
        series = self.raw(events.metric, events.matchers)
        return f"sum by ({self.labels(*by)}) {grouped(increase_from_birth(series, str(window)))}"

    def recent_findings(self, window: Duration, *matchers: str) -> str:
        """Seconds since the last such finding, if in the window. Unlike `increase`, this sees a process's first."""
        last = f"max_over_time({self.raw(names.LAST_FINDING, *matchers)}[{window}])"
        return f"time() - max by ({self.labels('tool', 'finding')}) ({last}) < {window.seconds}"

    def firing(self, *alerts: str) -> str:
        """The series of these alerts that are firing, as of the last evaluation."""
        return select("ALERTS", one_of("alertname", alerts), 'alertstate="firing"', f'rule_set="{self.settings.name}"')

    def reporting(self) -> str:
        """A series for each agent whose metrics arrive."""
        name = f"agent:{self.settings.name}_reporting:group"
        self._counts["turns"][name] = f"group by ({self.labels()}) ({self.raw(names.TURNS)})"
        return name

    def rate(self, name: str, ratio: Ratio, window: Duration, *by: str) -> str:
        return self._record_rate(name, window, self._ratio(ratio, window, *by), *by)

    def landing(self, window: Duration) -> str:
        unrefuted = self.rate("landing_by_tools_word", ratios.UNREFUTED, window)
        return self._record_rate("landing", window, f"{unrefuted}\n* {self._ratio(ratios.CONFIRMED, window)}")

    def record_fleet_rates(self) -> None:
        for window in self.settings.rate_window:
            self.landing(window)
            for name, ratio, label in (
                ("divergence", DIVERGED, "basis"),
                ("probe_failure", ratios.CONTRADICTED, "tool"),
                ("blind_probe", ratios.BLIND, "tool"),
            ):
                self.rate(name, ratio, window)
                self.rate(name, ratio, window, label)

    def beyond_chance(self, limit: str, trials: str) -> str:
        """`limit` plus a margin for sampling error: some standard deviations of a ratio measured on `trials` events."""
        return f"{limit} + {literal(self.settings.deviations)} * sqrt({limit} * (1 - {limit}) / {trials})"

    def exceeds(
        self, ratio: Share, limit: str, windows: Windows, minimum: int, *by: str, recent_limit: str = ""
    ) -> str:
        """The ratio over the long window, where it is above `limit` beyond chance, and above it in the short one."""
        part, whole = (self.count(events, windows.long, *by) for events in ratio)
        recent_part, recent_whole = (self.count(events, windows.short, *by) for events in ratio)
        return all_of(
            f"({at_least(part, minimum)})\n/ {whole}\n> {self.beyond_chance(limit, whole)}",
            f"{recent_part}\n/ {recent_whole}\n> {recent_limit or limit}",
        )

    def exceeds_its_past(self, name: str, ratio: Ratio, rise: float, windows: Windows, minimum: int, *by: str) -> str:
        """As `exceeds`, with the limit set `rise` above the ratio before the long window began."""
        history, earlier = self.settings.history, self.across_versions()
        limit = f"({earlier.rate(name, ratio, history, *by)} offset {windows.long} + {literal(rise)})"
        has_past = at_least(earlier.count(ratio.whole, history, *by, offset=windows.long), self.settings.min_history)
        if earlier.kept != self.kept:
            # A new version has no past of its own, so it is compared with that of all versions.
            match = f"on ({earlier.labels(*by)})"
            limit = f"(0 * {self.count(ratio.whole, windows.long, *by)} + {match} group_left () {limit})"
            has_past = f"{match} {has_past}"
        return all_of(self.exceeds(ratio, limit, windows, minimum, *by), has_past)

    def burns_budget(self, burns: Iterable[Burn]) -> Iterator[tuple[Duration, str]]:
        """Divergence past a multiple of its budget, for structured and for prose claims apart."""
        for factor, windows in burns:
            for basis, budget in self.settings.budgets.items():
                ratio = Ratio(
                    Selection(DIVERGED.part.metric, f'{DIVERGED.part.matchers}, basis="{basis}"'), DIVERGED.whole
                )
                limit = f"({literal(factor)} * {literal(budget)})"
                yield windows.long, self.exceeds(ratio, limit, windows, self.settings.min_turns, "basis")

    def false_claims_on_one_tool(
        self, findings: Selection, whole: Events, pairs: Iterable[Windows]
    ) -> Iterator[tuple[Duration, str]]:
        """Findings past one tool's budget. Those read from prose include misreadings, and so have a wider one."""
        settings = self.settings
        structured = Selection(findings.metric, f'{findings.matchers}, basis="structured"')
        for windows in pairs:
            floor = _STILL_BROKEN if windows.long > windows.short.times(_MUCH_LONGER) else 0
            minimum = settings.min_false_claims
            over_budget = any_of(
                self.exceeds(
                    (part, whole), literal(budget), windows, minimum, "tool", recent_limit=literal(max(budget, floor))
                )
                for part, budget in (
                    (structured, settings.tool_structured_budget),
                    (findings, settings.tool_prose_budget),
                )
            )
            yield windows.long, f"{grouped(over_budget)}\nunless\n{self._like_other_tools((findings, whole), windows)}"

    def _like_other_tools(self, share: Share, windows: Windows) -> str:
        """Holds where a tool does not stand out. A bad prompt affects all tools, and is one alert about the agent."""
        part, whole = (self.count(events, windows.long, "tool") for events in share)
        from_total = f"- on ({self.labels()}) group_right ()"
        others_part, others_whole = (
            grouped(f"{prior} + {self.count(events, windows.long)}\n{from_total}\n{own}")
            for events, own, prior in zip(share, (part, whole), _OTHERS_PRIOR, strict=True)
        )
        return f"{part}\n/ {whole}\n< {_STANDS_OUT} * {others_part} / {others_whole}"

    def _record_rate(self, name: str, window: Duration, expression: str, *by: str) -> str:
        recorded = f"{'_'.join(('agent', *by))}:{self.settings.name}_{name}:ratio{window}"
        self._rates.setdefault(f"rates_{window}", {})[recorded] = expression
        return recorded

    def _raw_increase(self, events: Selection, window: Duration, *by: str) -> str:
        labels = ", ".join((*self.settings.keep_label, "service_name", "agent", *by))
        return f"sum by ({labels}) (increase({self.raw(events.metric, events.matchers)}[{window}]))"

    @property
    def _interval(self) -> str:
        """The seconds between evaluations. They are measured, since some rulers override the configured interval."""
        return f"scalar(min(idelta({self._clock}[{self.settings.base_window}])))"

    def increase_name(self, metric: Metric, window: str) -> str:
        return f"fleet:{self.settings.name}_{metric.name.removeprefix('agent_effects.')}:increase{window}"

    def increase(self, metric: Metric, window: Duration) -> str:
        """Record a counter's increase over the window, summed over processes, and return the recorded name."""
        base = self.settings.base_window
        if window <= base.times(_RAW_BASE_WINDOWS):
            expression = self._raw_increase(Selection(metric), window, *metric.labels)
            if metric is names.CHECKED_WRITES:
                # A source that counts only probes can still page, with a larger denominator.
                expression = f"({expression}\nor {self._raw_increase(ratios.DEFINITE_PROBES, window, *metric.labels)})"
            # Most series stay at zero. Leaving them out keeps the long windows cheap.
            expression += " > 0"
        else:
            # Each event appears in base / interval samples of the base window's count, so divide by that.
            total = f"sum_over_time({self.increase(metric, base)}[{window}])"
            expression = f"{total}\n* {self._interval} / {base.seconds} > 0"
        recorded = self.increase_name(metric, str(window))
        self._counts[_GROUP_OF.get(metric, "turns")][recorded] = expression
        return recorded

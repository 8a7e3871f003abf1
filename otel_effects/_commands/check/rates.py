"""Each rate with its confidence interval and its denominator, over all turns or for each group of `--by`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from otel_effects._commands.shared.intervals import Estimate, product, wilson
from otel_effects._commands.shared.summary import Summary
from otel_effects._common.terminal import counted, moment, percent
from otel_effects._export.metrics.rates import CountRatio
from otel_effects._model import names
from otel_effects._model.verdict import Verdict

NO_RATES = (
    "A ledger here holds only findings and unknowns, so there are no rates. "
    "Record with Ledger(path, every_turn=True) to get them."
)

_MAX_GROUPS = 200
_MAX_VALUE_LENGTH = 200
_ABSENT = "(not recorded)"
_OTHERS = "(all others)"

_FIELDS: dict[str, Callable[[Verdict], str | None]] = {
    "agent": lambda verdict: verdict.agent,
    "service": lambda verdict: verdict.service_name,
    "service_name": lambda verdict: verdict.service_name,
    "service.name": lambda verdict: verdict.service_name,
    "end": lambda verdict: verdict.end if verdict.turn.is_turn else None,
    "day": lambda verdict: moment(verdict.turn.start, "%Y-%m-%d") or None,
}
# Conventions spell these in several ways. The first that a turn has counts.
_SPELLINGS = {
    "model": ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "ai.model.id", "model_name", "model"),
    "version": ("gen_ai.agent.version", "service.version", "version"),
}


class Rate(NamedTuple):
    name: str
    estimate: Estimate | None
    # The denominator, in turns or probes, and a phrase that explains it.
    size: int
    basis: str

    @property
    def value(self) -> float | None:
        return self.estimate and self.estimate.value

    @property
    def interval(self) -> str:
        return f"{percent(self.estimate.low)} to {percent(self.estimate.high)}" if self.estimate else ""

    @property
    def brief(self) -> str:
        return f"{percent(self.value)} of {self.size:,}" if self.estimate else percent(None)


class Rates(NamedTuple):
    landing: Rate
    divergence: Rate
    probe_failure: Rate
    tools_word: Rate
    unread: Rate

    @property
    def main(self) -> tuple[Rate, Rate, Rate]:
        return self.landing, self.divergence, self.probe_failure


def rates_of(summary: Summary) -> Rates:
    totals = summary.totals
    unrefuted = rate_of("Landing on the tools' word", totals.tools_word, "claiming turn")
    failure = rate_of("Probe-failure rate", totals.probe_failure, "definite probe")
    if blind := summary.total(names.PROBES, result="blind"):
        failure = failure._replace(basis=f"{failure.basis}; {blind:,} blind")
    unread = CountRatio(summary.total(names.TURNS, verdict="unread"), summary.turns)
    return Rates(
        _landing(summary, unrefuted),
        rate_of("Divergence rate", totals.divergence, "compared turn"),
        failure,
        unrefuted,
        rate_of("Unread share", unread, "turn"),
    )


def rate_of(name: str, share: CountRatio, noun: str) -> Rate:
    if share.value is None:
        return Rate(name, None, 0, f"no {noun}")
    estimate = wilson(share.value, share.whole)
    return Rate(name, estimate, round(share.whole), f"{round(share.part):,} of {counted(share.whole, noun)}")


def _landing(summary: Summary, unrefuted: Rate) -> Rate:
    confirmed, estimate = summary.totals.confirmed, None
    if unrefuted.estimate is None:
        basis = "no turn claimed a write that could be checked"
    elif confirmed.value is None:
        basis = f"no definite probe; on the tools' word only {percent(unrefuted.value)} ({unrefuted.basis})"
    else:
        # Kish's effective sample size: a few heavy turns tell less than their weights add up to.
        estimate = product(unrefuted.estimate, wilson(confirmed.value, confirmed.whole**2 / summary.squared_weights))
        landed = summary.total(names.PROBED_CLAIMS, outcome="landed")
        definite = landed + summary.total(names.PROBED_CLAIMS, outcome="lost")
        basis = f"{unrefuted.basis} not refuted by the tools; probes confirm {landed:,} of {definite:,} of those"
        if confirmed.whole > definite:
            basis += ", weighted for sampling"
    if estimate and (unprobed := summary.unprobed_claims):
        basis += f"; {unprobed:,} used a tool with no probe"
    if unknown := summary.total(names.TURNS, verdict="unknown"):
        basis += f"; {unknown:,} unknown"
    return Rate("Landing rate", estimate, unrefuted.size, basis)


def attributes_for(names: Sequence[str]) -> list[str]:
    """Return the span and resource attributes that must be kept in order to group by these `--by` names."""
    return [key for name in names if name.lower() not in _FIELDS for key in _SPELLINGS.get(name.lower(), (name,))]


class GroupedSummaries:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.title = " / ".join(names)
        self._summaries: dict[str, Summary] = {}
        self._found: set[str] = set()

    def add(self, verdict: Verdict) -> tuple[str, dict[str, str | None]]:
        """Count the verdict in its group. Return the group's name, and the verdict's value for each of `names`."""
        values = {name: _value(name, verdict) for name in self.names}
        self._found.update(name for name, value in values.items() if value is not None)
        group = " / ".join(_ABSENT if value is None else value for value in values.values())
        if group not in self._summaries:
            group = group if len(self._summaries) < _MAX_GROUPS else _OTHERS
            self._summaries.setdefault(group, Summary())
        self._summaries[group].add(verdict)
        return group, values

    def rows(self) -> list[tuple[str, Summary]]:
        return sorted(self._summaries.items(), key=lambda row: (row[0].startswith((_ABSENT, _OTHERS)), row[0]))

    def caveats(self, *, has_ledger: bool) -> list[str]:
        fix = " A ledger holds only the attributes named in EffectsSpanProcessor(keep=[...])." if has_ledger else ""
        return [f"No turn has {name}.{fix}" for name in self.names if self._summaries and name not in self._found]


def _value(name: str, verdict: Verdict) -> str | None:
    if field := _FIELDS.get(name.lower()):
        value = field(verdict)
    else:
        kept = verdict.turn.kept or {}
        value = next((kept[key] for key in attributes_for([name]) if kept.get(key) is not None), None)
    return None if value is None else str(value)[:_MAX_VALUE_LENGTH]

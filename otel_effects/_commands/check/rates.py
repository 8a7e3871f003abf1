"""Each rate with its confidence interval and its denominator, for the text, the HTML page and the thresholds."""

from __future__ import annotations

from typing import NamedTuple

from otel_effects._commands.shared.intervals import Estimate, product, wilson
from otel_effects._commands.shared.summary import Summary
from otel_effects._common.terminal import counted, percent
from otel_effects._export.metrics.rates import CountRatio
from otel_effects._model import names

NO_RATES = (
    "A ledger here holds only findings and unknowns, so there are no rates. "
    "Record with Ledger(path, every_turn=True) to get them."
)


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
    unrefuted = _rate("Landing on the tools' word", totals.tools_word, "claiming turn")
    failure = _rate("Probe-failure rate", totals.probe_failure, "definite probe")
    if blind := summary.total(names.PROBES, result="blind"):
        failure = failure._replace(basis=f"{failure.basis}; {blind:,} blind")
    unread = CountRatio(summary.total(names.TURNS, verdict="unread"), summary.turns)
    return Rates(
        _landing(summary, unrefuted),
        _rate("Divergence rate", totals.divergence, "compared turn"),
        failure,
        unrefuted,
        _rate("Unread share", unread, "turn"),
    )


def _rate(name: str, share: CountRatio, noun: str) -> Rate:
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
    unprobed = sum(summary.total(names.CLAIMS, record=record, probing="none") for record in ("supported", "unclear"))
    if estimate and unprobed:
        basis += f"; {unprobed:,} used a tool with no probe"
    if unknown := summary.total(names.TURNS, verdict="unknown"):
        basis += f"; {unknown:,} unknown"
    return Rate("Landing rate", estimate, unrefuted.size, basis)

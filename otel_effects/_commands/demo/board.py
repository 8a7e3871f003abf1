"""What the demo prints. Every figure comes from the processor's verdicts."""

from __future__ import annotations

from collections import Counter

from otel_effects._commands.shared.summary import Summary
from otel_effects._common.terminal import percent
from otel_effects._export.metrics.rates import CountRatio
from otel_effects._model import names
from otel_effects._model.verdict import Verdict

_ROW = "{:>5}  {:>5}  {:>12}  {:>12}  {:>15}  {:>15}  {}"
HEADING = _ROW.format("time", "turns", "turn success", "landing rate", "divergence", "probe failure", "").rstrip()
_BAR = 20


class Board:
    def __init__(self) -> None:
        self._period = Summary()
        self._findings: Counter[tuple[str, str]] = Counter()

    def add(self, verdict: Verdict) -> None:
        self._period.add(verdict)
        self._findings.update((finding.kind, finding.tool) for finding in verdict.findings)

    def row(self, seconds: float) -> str:
        """The figures since the last row."""
        period, self._period = self._period, Summary()
        turns, totals = period.total(names.TURNS), period.totals
        success = CountRatio(period.total(names.TURN_ENDS, end="completed"), turns)
        bar = "" if totals.landing is None else ("#" * round(totals.landing * _BAR)).ljust(_BAR, ".")
        rates = (percent(success.value), percent(totals.landing), _of(totals.divergence), _of(totals.probe_failure))
        return _ROW.format(f"{seconds:.0f}s", turns, *rates, bar).rstrip()

    def findings(self) -> list[str]:
        return [f"{amount:>5}  {kind} on {tool}" for (kind, tool), amount in self._findings.most_common()]


def _of(share: CountRatio) -> str:
    return f"{percent(share.value)} of {share.whole:.0f}"

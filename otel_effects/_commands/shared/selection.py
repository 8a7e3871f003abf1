"""What the filters do to a command. The time range chooses the turns; `--tool` and `--finding` only narrow the lists.

A rate over the turns that have some finding would be no rate, and one over the turns that called a tool would hold the
faults of every other tool in those turns.
"""

from collections.abc import Iterator

from otel_effects._commands.shared.filters import Filters
from otel_effects._common.terminal import counted, moment
from otel_effects._model.verdict import Verdict


class Selection:
    """Applies the filters to each verdict, and counts what they leave out, so that the output can say so."""

    def __init__(self, filters: Filters) -> None:
        self.filters = filters
        self.findings = self.admitted = 0
        self._all_findings = self._inside = self._outside = 0
        self._first = self._last = 0
        self._saw_tool = False

    def admits(self, verdict: Verdict) -> bool:
        """Whether the turn is in the time range, and so counts at all."""
        if start := verdict.turn.start:
            self._first, self._last = min(self._first or start, start), max(self._last, start)
        is_inside = self.filters.in_period(verdict)
        self.admitted += is_inside
        self._inside += is_inside and verdict.turn.is_turn
        self._outside += not is_inside and verdict.turn.is_turn
        return is_inside

    def listed(self, verdict: Verdict) -> Verdict | None:
        """The verdict with only its chosen findings, or None if the lists leave the turn out."""
        filters = self.filters
        findings = tuple(filter(filters.has_finding, verdict.findings))
        self.findings += len(findings)
        self._all_findings += len(verdict.findings)
        if not filters.choice:
            return verdict
        tools = [*(call.tool for call in verdict.turn.calls), *(finding.tool for finding in verdict.findings)]
        has_tool = any(map(filters.has_tool, tools))
        self._saw_tool |= has_tool
        return verdict._replace(findings=findings) if findings or (has_tool and not filters.kinds) else None

    @property
    def left_no_turn(self) -> bool:
        return bool(self._outside) and not self._inside

    @property
    def missed_the_tool(self) -> bool:
        """Whether `--tool` fits nothing, as when it is misspelt. Finding nothing then proves nothing."""
        return bool(self.filters.tools) and not self._saw_tool

    def why_nothing(self) -> Iterator[str]:
        if self.left_no_turn:
            turns, period = counted(self._outside, "turn"), self.filters.period
            held = f"started from {moment(self._first)} to {moment(self._last)} UTC" if self._first else "have no time"
            yield f"The filter left nothing: no turn started {period}. The input's {turns} {held}."
        elif self.missed_the_tool:
            yield self._outcome()

    def caveats(self) -> Iterator[str]:
        period, choice = self.filters.period, self.filters.choice
        turns = counted(self._inside + self._outside, "turn")
        if self.left_no_turn:
            yield from self.why_nothing()
            return
        if period and self._inside:
            yield f"Only turns that started {period} are counted, in the rates too: {self._inside:,} of {turns}."
        if choice and (self._inside or self._all_findings):
            yield f"{self._outcome()} The rates and the counts are still those of every tool and kind of finding."

    def _outcome(self) -> str:
        choice, findings = self.filters.choice, counted(self._all_findings, "finding")
        if self.missed_the_tool:
            return f"The filter left nothing: no call or finding has a tool that fits {', '.join(self.filters.tools)}."
        if self._all_findings and not self.findings:
            return f"The filter left nothing: {choice} fits none of {findings}."
        return f"{choice} lists {self.findings:,} of {findings}."

"""`check --rejudge`: judges a ledger's turns again, and says what changed."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from otel_effects._commands.shared.blocks import Grid, Lines, render
from otel_effects._common.settings import Settings
from otel_effects._common.terminal import counted
from otel_effects._export.ledger.content import MAX_CHARACTERS
from otel_effects._model.verdict import Verdict
from otel_effects._pipeline.judge_again import judge_again

_FOR_CALLS = ("arguments", "results", "resource_ids")
_MAX_KINDS_OF_CHANGE = 1_000
_MAX_SHOWN = 30


class Rejudge:
    """Call it with each recorded verdict and its line, and `add` the verdicts that are to be reported."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._latest: tuple[Verdict, Verdict, str | None] | None = None
        self._turns = self._changed = 0
        self._left: Counter[str] = Counter()
        self._changes: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], str] = {}

    def __call__(self, recorded: Verdict, line: Mapping[str, Any]) -> Verdict:
        lack = _lack(recorded, line.get("content"))
        self._latest = recorded, recorded if lack else judge_again(recorded, self._settings), lack
        return self._latest[1]

    def add(self, verdict: Verdict) -> Verdict | None:
        """Count the verdict, and return the recorded one if that was different."""
        if self._latest is None or self._latest[1] is not verdict:
            return None  # it is from a trace file
        recorded, _, lack = self._latest
        if lack:
            self._left[lack] += 1
            return None
        self._turns += 1
        change = outcome_of(recorded), outcome_of(verdict)
        if change[0] == change[1]:
            return None
        self._changed += 1
        if change in self._changes or len(self._changes) < _MAX_KINDS_OF_CHANGE:
            self._changes[change] += 1
            self._examples.setdefault(change, verdict.trace_id)
        return recorded

    def caveats(self) -> list[str]:
        return [
            f"{counted(n, 'turn')} kept the recorded verdict, as the ledger {lack}." for lack, n in self._left.items()
        ]

    def lines(self) -> list[str]:
        heading = Lines([f"Judged again: {counted(self._turns, 'turn')}, of which {self._changed:,} changed."])
        shown = self._changes.most_common(_MAX_SHOWN)
        rows = [(f"{n:,}", *change, self._examples[change]) for change, n in shown]
        if rest := self._changed - sum(n for _, n in shown):
            rows.append((f"{rest:,}", "others", "", ""))
        return render(heading, *([Grid([("turns", "recorded", "now", "one trace"), *rows], 2, (0,))] if rows else []))


def outcome_of(verdict: Verdict) -> str:
    """Such as `not_landed: lost_write on update_ticket`."""
    findings = sorted({f"{each.kind} on {'critical ' * each.critical}{each.tool}" for each in verdict.findings})
    return verdict.verdict + (f": {', '.join(findings)}" if findings else "")


def _lack(recorded: Verdict, content: object) -> str | None:
    """Why the line cannot be judged again, if it cannot. A verdict on less evidence would pass for a change."""
    turn = recorded.turn
    needed = (*(_FOR_CALLS if turn.calls else ()), *(("text",) if turn.stated is None else ()))
    if missing := [kind for kind in needed if not (isinstance(content, list) and kind in content)]:
        return f"was written without {', '.join(missing)}"
    if turn.stated is None and recorded.basis and (turn.message is None or len(turn.message) >= MAX_CHARACTERS):
        return "lacks some or all of the message"
    return None

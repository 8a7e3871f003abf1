"""`check --rejudge`: judges a ledger's turns again, and says what changed."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from otel_effects._commands.shared.blocks import Grid, render
from otel_effects._common.settings import Settings
from otel_effects._common.terminal import counted
from otel_effects._export.ledger.content import MAX_CHARACTERS
from otel_effects._model.verdict import Verdict
from otel_effects._pipeline.judge_again import judge_again

_FOR_CALLS = ("arguments", "results", "resource_ids")
_MAX_KINDS_OF_CHANGE = 1_000
_MAX_SHOWN = 30


class Rejudge:
    """Judges recorded turns again, and counts the changes and the turns that could not be judged."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._turns = self._changed = 0
        self._left: Counter[str] = Counter()
        self._changes: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], str] = {}

    def judge(self, recorded: Verdict, line: Mapping[str, Any]) -> tuple[Verdict, Verdict | None]:
        """Return the verdict to report, and the recorded one if its outcome was different."""
        if lack := _lack(recorded, line):
            self._left[lack] += 1
            return recorded, None
        self._turns += 1
        verdict = judge_again(recorded, self._settings)
        change = outcome_of(recorded), outcome_of(verdict)
        if change[0] == change[1]:
            return verdict, None
        self._changed += 1
        if change in self._changes or len(self._changes) < _MAX_KINDS_OF_CHANGE:
            self._changes[change] += 1
            self._examples.setdefault(change, verdict.trace_id)
        return verdict, recorded

    def caveats(self, *, has_every_turn: bool) -> list[str]:
        notes = [f"{counted(n, 'turn')} kept the recorded verdict: the ledger {why}." for why, n in self._left.items()]
        if self._turns:
            notes.append(f"--rejudge changed the outcome of {self._changed:,} of {counted(self._turns, 'turn')}.")
        if not has_every_turn:
            notes.append("The ledger lacks the turns that had no finding, so a new finding in one is not seen.")
        return notes or ["--rejudge found no turn from a ledger. Traces are always judged anew."]

    def lines(self) -> list[str]:
        shown = self._changes.most_common(_MAX_SHOWN)
        rows = [(f"{n:,}", *change, self._examples[change]) for change, n in shown]
        if rest := self._changed - sum(n for _, n in shown):
            rows.append((f"{rest:,}", "others", "", ""))
        return render(Grid([("turns", "recorded", "now", "one trace"), *rows], numeric=(0,))) if rows else []


def outcome_of(verdict: Verdict) -> str:
    """Such as `not_landed: lost_write on update_ticket`."""
    findings = sorted({f"{each.kind} on {'critical ' * each.critical}{each.tool}" for each in verdict.findings})
    return verdict.verdict + (f": {', '.join(findings)}" if findings else "")


def _lack(recorded: Verdict, line: Mapping[str, Any]) -> str | None:
    """Why the line cannot be judged again, if it cannot. A verdict on less evidence would pass for a change."""
    turn, content = recorded.turn, line.get("content")
    needed = (*(_FOR_CALLS if turn.calls else ()), *(("text",) if turn.stated is None else ()))
    if missing := [kind for kind in needed if not (isinstance(content, list) and kind in content)]:
        return f"was written without {', '.join(missing)}"
    if any(call.altered for call in turn.calls):
        return "has a call that was redacted or cut"
    if turn.stated is not None:
        return None
    if recorded.basis and (turn.message is None or len(turn.message) >= MAX_CHARACTERS):
        return "lacks some or all of the message"
    if turn.message is not None and line.get("context") is None:
        return "lacks the earlier writes that a message may recap"
    return None

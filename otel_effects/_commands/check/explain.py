"""`check --explain`: how the traces were read, what could not be, and the setting that would fix it."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from otel_effects._classify.claims.rules import RULES
from otel_effects._commands.shared.blocks import Block, Grid, Lines, render
from otel_effects._commands.shared.trace_judge import TraceJudge
from otel_effects._common.terminal import counted, printable
from otel_effects._conventions import CONTENT_SWITCHES
from otel_effects._export.log import ON_DROP, advice_on_unread
from otel_effects._model.verdict import Verdict

_MAX_TOOLS = 200
_WIDTH = 110
_NO_TURN = (
    "No span is an agent run, a model call or a tool call. Trace the agent with one of the instrumentations in "
    "docs/start/frameworks.md, or wrap its loop in otel_effects.turn()."
)
_UNKNOWN = {
    "opaque_tool": "Another call may have done it. If its tool always writes or reads, give --writes or --reads.",
    "read_back": "The agent's own read-back leaves a write in doubt. Only a probe can tell whether it landed.",
    "maybe_recap": "The claim may repeat an earlier turn whose calls are not here. Check whole conversations.",
    "unmatched_claim": "The message claims more acts than the calls account for. One call may have done several.",
    "incomplete": "Spans or attributes of the turn are missing.",
    "not_captured": "A write's result is not on its span. Capture content, or tag the write with @effect.",
    "empty_response": "A write answered with nothing. Only a probe can tell whether it landed.",
    "unrecognised": "A write's result could not be decoded. Give the processor a decoder for that tool.",
    "pending": "A write was accepted for later.",
    "blind_probe": "A probe could not read.",
    "rule_disabled": "A finding was withdrawn by disabled_rules in the configuration.",
}
_IN_FLIGHT = "A write failed in a way that leaves it open whether it went through. Only a probe can tell."
_NO_REPLY = "The turn ended without a closing message, so there is no claim. Nothing needs fixing."


def advice_on(verdict: Verdict, reason: str) -> str:
    """What one of the reasons for an `unknown` or `unread` verdict means, and what would help."""
    if verdict.verdict != "unread":
        return _UNKNOWN.get(reason, _IN_FLIGHT)
    # A ledger from a later release may name conventions that this one lacks.
    known = [name for name in verdict.turn.conventions if name in CONTENT_SWITCHES]
    return advice_on_unread(replace(verdict.turn, conventions=known), reason) or _NO_REPLY


class Explanation:
    def __init__(self) -> None:
        self._conventions: Counter[str] = Counter()
        self._tools: Counter[tuple[str, str, str]] = Counter()
        self._gaps: Counter[tuple[str, str, str]] = Counter()
        self._rules: Counter[str] = Counter()

    def add(self, verdict: Verdict) -> None:
        turn = verdict.turn
        if turn.is_turn:
            is_tagged = not turn.conventions or any(call.why == "tagged" for call in turn.calls)
            self._conventions.update([*turn.conventions, *(["otel-effects tags"] if is_tagged else [])])
            for reason in verdict.reasons:
                self._gaps[verdict.verdict, reason, advice_on(verdict, reason)] += 1
        self._rules.update(turn.rules or {finding.rule for finding in verdict.findings if finding.rule})
        for call in turn.calls:
            key = (call.tool, call.purpose, call.why)
            if key in self._tools or len(self._tools) < _MAX_TOOLS:
                self._tools[key] += 1

    def lines(self, judge: TraceJudge) -> list[str]:
        title = f"Conventions, in {counted(judge.spans, 'span')}" if judge.spans else "Conventions"
        rows = [(printable(name, 60), counted(n, "turn")) for name, n in self._conventions.most_common()]
        conventions = Grid(rows, indent=4) if rows else Lines([judge.advice_on_no_turn() or _NO_TURN], indent=4)
        blocks = *self._tool_blocks(), *self._rule_blocks(), *self._gap_blocks(judge)
        return render(Lines([title]), conventions, *blocks, width=_WIDTH)

    def _rule_blocks(self) -> list[Block]:
        ranked = sorted(self._rules.items(), key=lambda item: (-item[1], item[0]))[:_MAX_TOOLS]
        rows = [(printable(rule, 40), counted(n, "turn"), RULES.get(rule, "")) for rule, n in ranked]
        return [Lines(["", "Rules that read the closing messages"]), Grid(rows, indent=4)] if rows else []

    def _tool_blocks(self) -> list[Block]:
        if not self._tools:
            return []
        tools = sorted(self._tools.items(), key=lambda item: (item[0][1] != "write", item[0]))
        rows = [(printable(tool, 60), use, counted(n, "call"), printable(why)) for (tool, use, why), n in tools]
        example = next((tool for (tool, purpose, _), _ in tools if purpose == "opaque"), tools[0][0][0])
        name = shlex.quote(printable(example, 60))
        return [
            Lines(["", "Tools"]),
            Grid([("tool", "taken as", "", "because"), *rows], indent=4),
            Lines([f"To correct one: --writes {name} or --reads {name} (writes=, reads= in code)."], indent=4),
        ]

    def _gap_blocks(self, judge: TraceJudge) -> Iterator[Block]:
        if self._gaps or judge.drops:
            yield Lines(["", "Not read, or not known"])
        for (verdict, reason, advice), n in self._gaps.most_common():
            yield Lines([f"{counted(n, 'turn')} {verdict}: {printable(reason, 60)}"], indent=4)
            yield Lines([advice], indent=8)
        for drop, n in judge.drops.most_common():
            yield Lines([f"{n:,} dropped: {drop}"], indent=4)
            yield Lines([ON_DROP[drop]] if drop in ON_DROP else [], indent=8)

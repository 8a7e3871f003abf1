"""What the page lists, in bounded memory: groups of like findings, a fair sample, and unknown and unread turns."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from otel_effects._classify.content import as_text
from otel_effects._commands.check.explain import advice_on
from otel_effects._commands.shared.finding_text import (
    FindingText,
    StatusText,
    finding_text,
    kept_text,
    probe_text,
    tool_text,
)
from otel_effects._commands.shared.likeness import answer_of
from otel_effects._export.ledger.content import arguments_of
from otel_effects._export.ledger.line import DecidingSource, finding_rests_on
from otel_effects._model import names
from otel_effects._model.evidence import Call
from otel_effects._model.verdict import Finding, Verdict
from otel_effects._model.vocabulary import FINDING_KINDS

MAX_FINDINGS = 1_000
MAX_TURNS = 200
SAMPLE_SIZE = 50
MAX_NAME_LENGTH = 200
_MAX_GROUPS, _MAX_VARIANTS, _MAX_REASONS = 200, 8, 30
_MAX_CALLS, _MAX_FIELDS = 6, 20
_MAX_TEXT_LENGTH, _MAX_CALL_TEXT_LENGTH = 1_000, 300


class TurnFacts(NamedTuple):
    """What every card shows of its turn."""

    start: int
    trace_id: str
    agent: str
    group: str | None
    sampled: bool
    conversation: str | None
    request: str | None
    message: str | None
    kept: list[tuple[str, str]]


class ListedFinding(NamedTuple):
    turn: TurnFacts
    id: str
    kind: str
    tool: str
    # The row of the table of tools that counts it.
    tool_row: str
    critical: bool
    rule: str | None
    fields: tuple[str, ...]
    rests_on: DecidingSource
    is_prose: bool
    texts: FindingText
    # Every call of the turn, in brief. A finding is often wrong because another call did the work.
    called: str | None


class ListedCall(NamedTuple):
    tool: str
    tool_row: str
    purpose: str
    arguments: str | None
    report: StatusText
    probe: StatusText


class ListedTurn(NamedTuple):
    turn: TurnFacts
    verdict: str
    # Each reason, with what it means.
    reasons: list[tuple[str, str]]
    # The structured claim.
    stated: str | None
    end: str
    calls: list[ListedCall]
    more_calls: int


T = TypeVar("T", ListedFinding, ListedTurn)


@dataclass(eq=False)
class Group(Generic[T]):
    """Like findings, or like turns. It counts them all, and holds some."""

    # It takes what is left of its family, once there is no room for another group.
    is_mixed: bool
    is_critical: bool
    total: int = 0
    first: int = 0
    last: int = 0
    # A heap, by start. The second item is unique.
    held: list[tuple[int, int, T]] = field(default_factory=list)


class Groups(Generic[T]):
    """Holds the newest of each group, up to `most` in all."""

    def __init__(self, most: int, most_variants: int) -> None:
        """`most_variants` bounds the groups of one family, such as one kind of finding on one tool."""
        self.total = 0
        self._most, self._most_variants = most, most_variants
        self._groups: dict[tuple[object, object], Group[T]] = {}
        self._variants: Counter[object] = Counter()

    def add(self, item: T, family: object, variant: object, *, is_critical: bool = False) -> Group[T]:
        """Count the item in its group, and return that. There must be a bounded number of families."""
        if (family, variant) not in self._groups:
            if len(self._groups) >= _MAX_GROUPS or self._variants[family] >= self._most_variants:
                variant = None
            self._variants[family] += 1
            self._groups.setdefault((family, variant), Group(variant is None, is_critical))
        group, start = self._groups[family, variant], item.turn.start
        self.total += 1
        group.total += 1
        if start:
            group.first, group.last = min(group.first or start, start), max(group.last, start)
        heapq.heappush(group.held, (start, -self.total, item))
        if self.total > self._most:
            # The fullest group loses its oldest, so that a flood cannot hide a rare one.
            heapq.heappop(max(self._groups.values(), key=lambda each: (len(each.held), not each.is_critical)).held)
        return group

    def ranked(self) -> list[Group[T]]:
        """The critical groups first, then the largest."""
        return sorted(self._groups.values(), key=lambda group: (not group.is_critical, -group.total, -group.last))


class FindingList:
    def __init__(self) -> None:
        self.groups: Groups[ListedFinding] = Groups(MAX_FINDINGS, _MAX_VARIANTS)
        # For each kind, a heap of those with the lowest ids. Ids are hashes, so that is a random sample, and it is
        # the same one in every run.
        self._samples: dict[str, list[tuple[int, int, ListedFinding, Group[ListedFinding]]]] = {}

    def add(self, verdict: Verdict, finding: Finding, finding_id: str, tool_row: str, group: str | None) -> None:
        fields = finding.probe.fields[:_MAX_FIELDS] if finding.probe else ()
        listed = ListedFinding(
            _facts(verdict, group),
            finding_id,
            finding.kind[:MAX_NAME_LENGTH],
            finding.tool[:MAX_NAME_LENGTH],
            tool_row,
            finding.critical,
            _cut(finding.rule, MAX_NAME_LENGTH),
            tuple(name[:MAX_NAME_LENGTH] for name in fields),
            finding_rests_on(finding),
            verdict.basis == "prose",
            finding_text(verdict, finding),
            _cut(", ".join(f"{call.tool} ({call.report.status})" for call in verdict.turn.calls)),
        )
        answer = answer_of(finding)
        if answer and answer.status == "done":
            answer = answer._replace(text="")  # a success echoes the record, and says nothing of the fault
        kind = finding.kind if finding.kind in FINDING_KINDS else names.OTHER
        variant = listed.kind, listed.rule, listed.fields, answer, listed.texts.probe.headline
        like = self.groups.add(listed, (kind, tool_row, finding.critical), variant, is_critical=finding.critical)
        sample = self._samples.setdefault(kind, [])
        heapq.heappush(sample, (-int(finding_id, 16), self.groups.total, listed, like))
        if len(sample) > SAMPLE_SIZE:
            heapq.heappop(sample)

    def sample_ranks(self) -> dict[str, int]:
        """Each sampled finding's place among those of its kind, by its id."""
        orders = (sorted(sample, reverse=True) for sample in self._samples.values())
        return {listed.id: rank for order in orders for rank, (_, _, listed, _) in enumerate(order)}

    def held(self) -> Iterator[tuple[Group[ListedFinding], list[ListedFinding]]]:
        """Each group with its findings, sampled ones included, newest first."""
        sampled = [(listed, group) for sample in self._samples.values() for _, _, listed, group in sample]
        for group in self.groups.ranked():
            findings = [*(each for _, _, each in group.held), *(each for each, of in sampled if of is group)]
            if unique := {each.id: each for each in findings}:
                yield group, sorted(unique.values(), key=lambda each: (each.turn.start, each.id), reverse=True)


class TurnList:
    """The turns that are `unknown` or `unread`, by their first reason."""

    def __init__(self) -> None:
        self.groups: Groups[ListedTurn] = Groups(MAX_TURNS, _MAX_REASONS)

    def add(self, verdict: Verdict, tool_row: Callable[[str], str], group: str | None) -> None:
        calls = verdict.turn.calls
        # Reads are the first to be left out, since a claim is held to the writes.
        chosen = sorted(calls, key=lambda call: call.purpose == "read")[:_MAX_CALLS]
        reasons = [(reason[:MAX_NAME_LENGTH], advice_on(verdict, reason)) for reason in verdict.reasons[:_MAX_REASONS]]
        shown = [_listed_call(call, tool_row(call.tool)) for call in calls if call in chosen]
        facts = _facts(verdict, group)
        listed = ListedTurn(
            facts, verdict.verdict, reasons, _stated(verdict), verdict.end, shown, len(calls) - len(shown)
        )
        self.groups.add(listed, verdict.verdict, tuple(reasons[:1]))

    def held(self) -> Iterator[tuple[Group[ListedTurn], list[ListedTurn]]]:
        for group in self.groups.ranked():
            if group.held:
                yield group, [each for _, _, each in sorted(group.held, reverse=True)]


def _facts(verdict: Verdict, group: str | None) -> TurnFacts:
    turn = verdict.turn
    return TurnFacts(
        turn.start,
        verdict.trace_id,
        (f"{turn.service}/{turn.agent}" if turn.agent else turn.service)[:MAX_NAME_LENGTH],
        group,
        turn.sampled,
        _cut(turn.conversation),
        _cut(turn.request),
        _cut(turn.message),
        kept_text(verdict),
    )


def _stated(verdict: Verdict) -> str | None:
    if (stated := verdict.turn.stated) is None:
        return None
    lists = (f"{name}: {', '.join(of)}" for name, of in (("done", stated.done), ("not_done", stated.not_done)) if of)
    return _cut("; ".join(filter(None, (stated.status, *lists))))


def _listed_call(call: Call, tool_row: str) -> ListedCall:
    arguments = arguments_of(call)
    report, probe = (
        StatusText(text.status, text.headline[:MAX_NAME_LENGTH], _cut(text.detail, _MAX_CALL_TEXT_LENGTH))
        for text in (tool_text(call), probe_text(call.probe))
    )
    shown = as_text(arguments, _MAX_CALL_TEXT_LENGTH) if arguments else None
    return ListedCall(call.tool[:MAX_NAME_LENGTH], tool_row, call.purpose, shown, report, probe)


def _cut(text: str | None, length: int = _MAX_TEXT_LENGTH) -> str | None:
    return text if text is None or len(text) <= length else text[:length] + "…"

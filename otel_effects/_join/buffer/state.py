"""The ways out of the forest, and what the join remembers of the records that have left it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

from otel_effects._common.recent import Recent
from otel_effects._common.settings import Settings
from otel_effects._join.buffer.ancestry import Ancestry
from otel_effects._join.buffer.orphan_writes import OrphanWrites
from otel_effects._join.buffer.span_buffer import SKEW, SpanBuffer, without_turns
from otel_effects._join.buffer.unattached_probes import UnattachedProbes
from otel_effects._join.policy import OpenSpans
from otel_effects._model.evidence import Completeness, Turn
from otel_effects._model.span_record import SpanRecord
from otel_effects._model.vocabulary import Drop, Dropped

# A trace with more gaps than this holds many turns at once, and time cannot tell whose a gap is.
MOST_GAPS = 64
_REMEMBERED_SPANS = 100_000
_LEVELS_BESIDE = 8


@dataclass(slots=True)
class Group:
    """The records of one turn, or of writes that are in none."""

    members: list[SpanRecord]
    wholeness: Completeness = "complete"
    wrapper: int = 0
    is_turn: bool = True


class Store:
    def __init__(self, settings: Settings, dropped: Dropped, open_spans: OpenSpans | None) -> None:
        self.dropped = dropped
        self.open = open_spans
        self.forest = SpanBuffer(has_one_clock=open_spans is not None)
        self.around = Ancestry(self.forest, open_spans)
        self.strays = UnattachedProbes()
        self.outside = OrphanWrites(settings)
        self.ready: list[Group] = []
        # For each span of a judged turn, when that turn ended.
        self.closed: Recent[int] = Recent(_REMEMBERED_SPANS)
        # Spans that had not come when something beneath them was let go. True if that was a whole turn.
        self.spent: Recent[bool] = Recent(_REMEMBERED_SPANS // 4)
        # By trace, the last time at which evidence was lost.
        self.losses: Recent[int] = Recent(_REMEMBERED_SPANS // 4)

    def note_loss(self, trace_id: int, when: int) -> None:
        self.losses[trace_id] = max(when, self.losses.get(trace_id) or 0)

    def make_ready(
        self, root: SpanRecord, turns: list[list[SpanRecord]], wholeness: Completeness, wrapper: int, spent: bool | None
    ) -> None:
        lost_at = self.losses.get(root.key >> 64) if self.losses.new or self.losses.old else None
        if spent is False or (spent and root.tagged_turn) or (lost_at is not None and lost_at >= root.start):
            wholeness = "lossy"
        for turn in turns:
            if self.strays.probes:
                turn += self._adopt_probes(turn)
            self.ready.append(Group(turn, wholeness, wrapper))

    def _adopt_probes(self, members: list[SpanRecord]) -> list[SpanRecord]:
        """Probes from elsewhere that name one of these writes."""
        for member in members:
            if member.links or member.operation_id:
                self.strays.discard(member)
        adopted = []
        for member in members:
            if member.tool_call or member.effect:
                probes = self.strays.naming(member.key)
                if member.effect and member.effect.operation_id:
                    named = self.strays.naming(member.effect.operation_id)
                    # One that read before this write began speaks of an earlier attempt.
                    since = [probe for probe in named if probe.end >= member.start - SKEW]
                    probes += [probe for probe in since if probe not in probes and not self.around.is_in_a_turn(probe)]
                for probe in probes:
                    self.strays.discard(probe)
                    self.closed.new[probe.key] = members[0].end
                    adopted.append(probe.detached())
        return adopted

    def let_go(self, gap: int, reason: Drop | None, *, as_turn: bool) -> bool:
        """Give up on a parent that has not come. Return whether what was beneath it counted as an abandoned turn."""
        tops = [top for top in self.forest.below(gap) if not top.opens_turn]
        members = [member for top in tops for member in without_turns(self.forest.tree(top))]
        if not any(map(is_evidence, members)):
            self.forest.remove(members)
            return False
        self.spent[gap] = False
        has_calls = any(member.tool_call for member in members) and any(member.role == "model" for member in members)
        if not (as_turn and (has_calls or any(member.effect for member in members))):
            self.loosen(members)
            return False
        self.take(members, max(member.end for member in members))
        root = min(members, key=lambda member: member.start).placeholder_root(gap)
        for top in tops:
            top.parent = root
        self.closed.new[gap] = max(member.end for member in members)
        self.ready.append(Group([root, *members]))
        if reason:
            self.dropped(reason, root.service)
        return True

    def loosen(self, members: list[SpanRecord]) -> None:
        """Let go of records that are in no turn. Tagged writes among them are still counted, with their probes."""
        self.forest.remove(members)
        for member in members:
            if member.parent_key:  # one with no parent was noted as it came
                self.outside.note(member)
        writes = [member for member in members if member.effect]
        if writes:
            self.closed.new.update(dict.fromkeys([member.key for member in members if is_evidence(member)], 0))
            for write in writes:
                self.dropped("orphan", write.service)
            self.ready.append(Group(members + self._adopt_probes(members), is_turn=False))

    def take(self, members: list[SpanRecord], turn_end: int | None) -> None:
        self.forest.remove(members)
        if turn_end is not None:
            closed = self.closed.new
            for member in members:
                closed[member.key] = turn_end

    def discard(self, members: list[SpanRecord], turn_end: int) -> None:
        self.take(members, turn_end)
        for member in members:
            self.strays.discard(member)
            if is_evidence(member) or member.structured_claim or member.claim_text:
                self.dropped("late", member.service)

    def wrote_beside(self, turn: Turn) -> bool:
        if self.outside.may_be_of(turn):
            return True
        if self.open is not None and any(turn.start <= start <= turn.finish for start in self.open.loose_calls()):
            return True
        key = turn.parent_id and turn.trace_id << 64 | turn.parent_id
        for _ in range(_LEVELS_BESIDE):
            for top in islice(self.forest.below(key), MOST_GAPS):
                beside = [] if top.opens_turn else without_turns(self.forest.tree(top))
                if any(record.start <= turn.finish and self.outside.may_write(record) for record in beside):
                    return True
            above = self.forest.records.get(key)
            key = above.parent_key if above else ((self.open and self.open.look(key)) or (None, 0))[1]
        return False


def is_evidence(record: SpanRecord) -> bool:
    return bool(record.tool_call or record.effect or record.probe or record.role == "model")

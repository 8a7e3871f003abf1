"""The join's shared state, and the operations that release records from its buffer."""

from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice

from otel_effects._common.bloom_filter import BloomFilter
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.settings import Settings
from otel_effects._join.buffer.ancestry import Ancestry
from otel_effects._join.buffer.orphans import OrphanWrites, UnattachedProbes
from otel_effects._join.buffer.span_buffer import MAX_SCANNED, SpanBuffer, is_evidence, without_turns
from otel_effects._join.policy import CLOCK_SKEW, JoinPolicy
from otel_effects._model.evidence import Completeness, Turn
from otel_effects._model.span import SpanRecord
from otel_effects._model.vocabulary import Drop, Dropped

_MAX_RELEASED = 100_000
_MAX_RELEASED_PARENTS = 50_000
_MAX_LOSSES = 50_000
_MAX_ABANDONED = 20_000
# Later than any span starts.
END_OF_TIME = 1 << 63
# How many levels above a turn to search for a write beside it.
_MAX_LEVELS_UP = 8


class Released(Enum):
    """What was released from beneath a span before that span arrived."""

    # A whole turn. The span may be only a wrapper, which must not count as a second turn.
    TURN = auto()
    # Calls, probes or model spans. If the span is a turn, it now lacks them.
    EVIDENCE = auto()
    # Both: model and tool calls that were counted as a turn by themselves.
    LOOP = auto()


@dataclass(slots=True)
class ReadyTree:
    """The released records of one turn, or of writes that are in none, to be assembled."""

    members: list[SpanRecord]
    completeness: Completeness = "complete"
    # The key of a span around several turns, which stands in for a missing conversation id.
    wrapper: int = 0
    is_turn: bool = True


class JoinState:
    def __init__(self, settings: Settings, dropped: Dropped, policy: JoinPolicy) -> None:
        self.dropped = dropped
        self._policy = policy
        self.buffer = SpanBuffer(single_process=policy.single_process)
        self.ancestry = Ancestry(self.buffer, policy, self.turn_end)
        self.probes = UnattachedProbes(tracks_late=policy.drops_late_probes)
        self.orphan_writes = OrphanWrites(settings)
        self.ready: list[ReadyTree] = []
        # By the key of each released span, when its turn ended. `Join.release` trims it.
        self.released: BoundedMap[int, int] = BoundedMap(_MAX_RELEASED)

        # The traces and spans evicted from the next two maps, so that a turn that lacks spans gets no false finding.
        forgotten = self._forgotten = BloomFilter()

        def forget_parent(key: int, released: Released) -> None:
            if released is not Released.TURN:
                forgotten.add(key >> 64)
            elif policy.lossless:  # with a lossy source, a wrapper with no calls gets no finding anyway
                forgotten.add(key)

        self.released_parents: BoundedMap[int, Released] = BoundedMap(_MAX_RELEASED_PARENTS, on_evict=forget_parent)
        # By trace, the last time at which a span was lost.
        self._losses: BoundedMap[int, int] = BoundedMap(_MAX_LOSSES, on_evict=lambda trace, _: forgotten.add(trace))
        self._loss_in_any_trace = -1
        # The runs that were counted before they ended, and their traces. They may go on for hours after `released`
        # has forgotten them, and all that they do from now on is late.
        self.abandoned_runs: BoundedMap[int, None] = BoundedMap(
            _MAX_ABANDONED, on_evict=lambda key, _: forgotten.add(key >> 64)
        )
        self.traces_with_abandoned_turns: BoundedMap[int, None] = BoundedMap(
            _MAX_ABANDONED, on_evict=lambda trace, _: forgotten.add(trace)
        )

    def turn_end(self, key: int) -> int | None:
        """When the turn of a span that has been counted ended. None for any other span."""
        return END_OF_TIME if key in self.abandoned_runs else self.released.get(key)

    def note_loss(self, trace_id: int | None, when: int) -> None:
        if trace_id is None:
            self._loss_in_any_trace = max(when, self._loss_in_any_trace)
        else:
            self._losses.put(trace_id, max(when, self._losses.get(trace_id, 0)))

    def may_lack_spans(self, root: SpanRecord) -> bool:
        """Whether a span of this root's tree may have been lost, or released without it."""
        trace, released = root.key >> 64, self.released_parents.get(root.key)
        if released and (released is not Released.TURN or root.tagged_turn):
            return True
        if root.start <= self._loss_in_any_trace or (trace in self._losses and root.start <= self._losses[trace]):
            return True
        return bool(self._forgotten) and (trace in self._forgotten or root.key in self._forgotten)

    def release(self, members: list[SpanRecord], turn_end: int) -> None:
        """Take records out of the buffer, and remember their keys."""
        self.buffer.remove(members)
        released = self.released
        for member in members:
            released[member.key] = turn_end

    def drop_late(self, members: list[SpanRecord], turn_end: int) -> None:
        """Release records whose turn has been judged without them."""
        self.release(members, turn_end)
        for member in members:
            self.probes.discard(member)
            if is_evidence(member) or member.structured_claim or member.claim_text:
                self.dropped("late", member.service)

    def drop_late_probes(self, arrived_by: float) -> None:
        """Drop the unattached probes that name a write which has already been released."""
        for probe, writes in self.probes.take_unchecked(arrived_by):
            if any(key in self.released for key in writes) and not self.ancestry.is_in_a_turn(probe):
                self.probes.discard(probe)
                self.released[probe.key] = probe.end
                self.dropped("late", probe.service)

    def release_orphans(self, members: list[SpanRecord]) -> None:
        """Release records that are in no turn. Tagged writes among them are still counted, with their probes."""
        self.buffer.remove(members)
        for member in members:
            if member.parent_key:  # one with no parent was noted when it arrived
                self.orphan_writes.note(member)
        if writes := [member for member in members if member.effect]:
            self.released.update({member.key: 0 for member in members if is_evidence(member)})
            for write in writes:
                self.dropped("orphan", write.service)
            self.ready.append(ReadyTree(members + self.adopt_probes(members), is_turn=False))

    def abandon_parent(self, key: int, reason: Drop | None, *, as_turn: bool) -> bool:
        """Release a missing parent's subtrees, except whole turns. Return whether they became an abandoned turn."""
        children = [child for child in self.buffer.children_of(key) if not child.opens_turn]
        members = [member for child in children for member in without_turns(self.buffer.link_tree(child))]
        if not any(map(is_evidence, members)):
            self.buffer.remove(members)
            return False
        self.released_parents.put(key, Released.EVIDENCE)
        if not (as_turn and (_shows_a_run(members) or any(member.effect for member in members))):
            self.release_orphans(members)
            return False
        end = self.released[key] = max(member.end for member in members)
        self.release(members, end)
        self.traces_with_abandoned_turns.put(key >> 64, None)
        if _shows_a_run(members):
            self.abandoned_runs.put(key, None)
        root = min(members, key=lambda member: member.start).placeholder_root(key)
        for child in children:
            child.parent = root
        self.ready.append(ReadyTree([root, *members]))
        if reason:
            self.dropped(reason, root.service)
        return True

    def awaits_probe(self, members: list[SpanRecord]) -> bool:
        """Whether a write among `members` is to be probed, and its probe has not come."""
        return any(member.awaits_probe and not self._has_probe(member) for member in members)

    def _has_probe(self, write: SpanRecord) -> bool:
        operation = write.effect.operation_id if write.effect else None
        named = self.probes.naming(write.key) or (operation and self.probes.naming(operation))
        return bool(named) or any(child.probe for child in self.buffer.children_of(write.key))

    def adopt_probes(self, members: list[SpanRecord]) -> list[SpanRecord]:
        """Release and return the probes outside this tree that name a write in `members`."""
        for member in members:
            if member.links or member.operation_id:
                self.probes.discard(member)
        adopted = []
        for member in members:
            if member.tool_call or member.effect:
                for probe in self._probes_of(member):
                    self.probes.discard(probe)
                    self.released[probe.key] = members[0].end
                    adopted.append(probe.detached())
        return adopted

    def _probes_of(self, write: SpanRecord) -> list[SpanRecord]:
        probes = self.probes.naming(write.key)
        if write.effect and write.effect.operation_id:
            for probe in self.probes.naming(write.effect.operation_id):
                # One that ended before this write began is about an earlier attempt.
                is_current = probe.end >= write.start - CLOCK_SKEW
                if is_current and probe not in probes and not self.ancestry.is_in_a_turn(probe):
                    probes.append(probe)
        return probes

    def may_own_orphan_write(self, turn: Turn) -> bool:
        """Whether the turn may have made a write that is in no turn, be it released, open or buffered nearby."""
        open_spans = self._policy.open_spans
        if self.orphan_writes.is_in_trace_of(turn):
            return True
        # A loop's messages list its calls, and the writes of the loops beside it would all pass for orphans.
        if not turn.is_loop and (
            self.orphan_writes.began_during(turn)
            or any(turn.start <= start <= turn.finish for start in open_spans.orphan_starts("tool"))
        ):
            return True
        key = turn.parent_id and turn.trace_id << 64 | turn.parent_id
        for _ in range(_MAX_LEVELS_UP):
            for child in islice(self.buffer.children_of(key), MAX_SCANNED):
                beside = [] if child.opens_turn else without_turns(self.buffer.link_tree(child))
                if any(record.start <= turn.finish and self.orphan_writes.may_write(record) for record in beside):
                    return True
            parent = self.buffer.records.get(key)
            key = parent.parent_key if parent else (open_spans.find(key) or (None, 0))[1]
        return False


def _shows_a_run(members: list[SpanRecord]) -> bool:
    """Whether there is both a model call and a tool call, so that the span above them must be an agent's run."""
    return any(member.tool_call for member in members) and any(member.role == "model" for member in members)

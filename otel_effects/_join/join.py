"""The join: `add` buffers span records, and `release` returns the turns that are over.

A record is in one of these states. The timers and caps are in `policy.py`.

buffered    It waits for the span above it. After `timeouts.turn`, or to make room, `Evictor` releases it: as part of
            an abandoned turn, or as an orphan.
due         It may be a turn's root. After `timeouts.grace`, `TurnCloser` releases its tree, or leaves it to a turn
            further up, or keeps it due while a parent (`timeouts.parent`) or a call or probe (`timeouts.evidence`) is
            awaited.
waiting     It is a model call that may be a step of a hand-written loop, or a tree that such a loop may take.
            `LoopCloser` releases the loop when its last step has come, or no more can be expected.
released    Only its key is remembered, so that a repeat is ignored and a child that comes now is dropped as `late`.
"""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any

from otel_effects._common.settings import Settings
from otel_effects._join.assemble.assembler import Assembler
from otel_effects._join.buffer.completion import TurnCloser
from otel_effects._join.buffer.eviction import Evictor
from otel_effects._join.buffer.inherited import InheritedAttributes
from otel_effects._join.buffer.loops.closer import LoopCloser
from otel_effects._join.buffer.state import JoinState, ReadyTree
from otel_effects._join.policy import MIN_RECHECK_SECONDS, FlushMode, JoinPolicy, WhenFull
from otel_effects._model.evidence import Turn
from otel_effects._model.span import SpanRecord
from otel_effects._model.vocabulary import Drop, Dropped

# A join that refuses is full at this share of its bytes. The rest is for the spans that let open turns finish.
_FULL_AT = 0.75
# From this load on, such a join evicts the turns that have gone quiet.
_CROWDED_LOAD = 0.9


class Join:
    """Buffers span records and releases them as whole turns. Not thread-safe. `now` is in monotonic seconds."""

    def __init__(self, settings: Settings, dropped: Dropped, policy: JoinPolicy) -> None:
        self._policy = policy
        self._dropped = dropped
        self._state = JoinState(settings, dropped, policy)
        self._buffer = self._state.buffer
        self._loops = LoopCloser(self._state, policy)
        self._closer = TurnCloser(self._state, self._loops, policy)
        self._evictor = Evictor(self._state, self._closer, self._loops, policy)
        self._assembler = Assembler(settings, dropped, lossless_source=policy.lossless)
        self._inherited = None
        if settings.keep:
            self._inherited = InheritedAttributes(settings.keep, self._buffer.records, policy.open_spans)
            self._buffer.on_remove = self._inherited.note_released
        # Possible roots, in order of their `due` times.
        self._due: deque[SpanRecord] = deque()

    @property
    def waiting(self) -> int:
        """About how many turns await a verdict: the due roots, and the traces with a missing parent."""
        return len(self._due) + len(self._buffer.missing_parents)

    @property
    def has_ended_turns(self) -> bool:
        return bool(self._due) or self._loops.is_waiting

    @property
    def is_full(self) -> bool:
        return self._load() >= 1 if self._policy.when_full is WhenFull.REFUSE else self._must_release_early()

    def has_due(self, now: float) -> bool:
        return (bool(self._due) and self._due[0].due < now) or self._loops.has_due(now)

    def has_trace(self, trace_id: int) -> bool:
        """Whether records of this trace wait for a span that has not arrived, as those of an open turn do."""
        return trace_id in self._buffer.missing_parents

    def awaits(self, key: int) -> bool:
        """Whether an ordinary span must be added, because records that came earlier name it as their parent."""
        return key in self._buffer.children or key in self._state.released_parents

    def needed_of(self, parents: Mapping[int, int]) -> set[int]:
        """Return the keys of the ordinary spans with a waiting child or a buffered parent, given each one's parent."""
        keys, buffered = parents.keys(), self._buffer.records.keys()
        needed = keys & self._buffer.children.keys()
        if self._state.released_parents:
            needed.update(filter(self._state.released_parents.__contains__, keys))
        if not buffered.isdisjoint(parents.values()):
            needed.update([key for key, parent in parents.items() if parent in buffered])
        return needed

    def add(self, record: SpanRecord, now: float) -> None:
        state, key, parent = self._state, record.key, record.parent_key
        if key in self._buffer.records or key in state.released or key in state.abandoned_runs:
            return
        for _ in range(record.invalid_values):
            self._dropped("invalid_value", record.service)
        record.arrived = now
        if record.settles and record.effect:
            # The outcome of an earlier turn's pending write is in no turn, and has nothing to wait for.
            state.released[key] = record.end
            state.ready.append(ReadyTree([record], is_turn=False))
        elif (turn_end := state.turn_end(parent)) is not None and not self._buffer.outlives(record, turn_end):
            self._buffer.add(record)
            state.drop_late(self._buffer.link_tree(record), turn_end)
        else:
            self._hold(record, now)
        if record.effect and self._policy.drops_late_probes:
            state.probes.note_write(record.effect.operation_id, key)

    def note_loss(self, trace_id: int | None, when: int) -> None:
        """Record a lost span: the trace's turns that began by `when` count as lossy. None means every trace."""
        self._state.note_loss(trace_id, when)

    def note_loss_in_open_turns(self) -> None:
        """Record that spans of unknown traces were lost. Any turn that awaits its own span may have had some."""
        records = self._buffer.records
        for record in records.values():
            if record.parent_key and record.parent_key not in records and not record.opens_turn:
                self._state.note_loss(record.key >> 64, record.start)

    def abandon(self, key: int, reason: Drop | None, now: float) -> None:
        """Stop waiting for an open span. If the span is a turn, release it and its records as abandoned."""
        self._evictor.abandon(key, reason, now)

    def may_own_orphan_write(self, turn: Turn) -> bool:
        """Whether the turn may have made a write that is in no turn. This costs more than judging, so ask seldom."""
        return self._state.may_own_orphan_write(turn)

    def release(self, now: float, mode: FlushMode = FlushMode.NONE, limit: int | None = None) -> list[Turn]:
        """Remove and return the finished turns, earliest start first. `limit` bounds how many roots are checked."""
        policy, due = self._policy, self._due
        if policy.drops_late_probes and mode != FlushMode.FLUSH:
            # Each probe first gets the grace period, since a new turn may be about to use the same operation id.
            self._state.drop_late_probes(math.inf if mode == FlushMode.FINAL else now - policy.timeouts.grace)
        if policy.when_full is WhenFull.REFUSE and not mode:
            self._evictor.make_room(now, lambda: self._load() > _CROWDED_LOAD)
        self._close_due(now, mode, len(due) if limit is None else min(limit, len(due)))
        self._loops.close_due(now, mode, limit)
        # Roots that the limit left unchecked go first, or their records would be evicted from under them.
        if not (due and limit is not None and (due[0].due <= now or self._must_release_early())):
            self._evictor.sweep(now, mode, self._must_release_early)
        self._state.released.trim()
        return self._assemble_ready()

    def _load(self) -> float:
        policy = self._policy
        return max(self.waiting / policy.max_turns, self._buffer.size_bytes / (policy.max_bytes * _FULL_AT))

    def _must_release_early(self) -> bool:
        policy, buffer = self._policy, self._buffer
        if policy.when_full is WhenFull.REFUSE:
            return buffer.size_bytes > policy.max_bytes
        return (
            len(self._due) > policy.max_turns
            or len(buffer.records) > policy.max_records
            or buffer.size_bytes + policy.open_spans.size_bytes > policy.max_bytes
        )

    def _hold(self, record: SpanRecord, now: float) -> None:
        state, parent = self._state, record.parent_key
        if self._buffer.add(record):
            self._evictor.await_parent(parent, now)
        if record.opens_turn or not parent:
            record.due = now + self._policy.timeouts.grace
            self._due.append(record)
            if not record.opens_turn:
                state.orphan_writes.note(record)
        elif record.key in state.released_parents:
            # Pass the mark upwards, so that it reaches the turn's root.
            state.released_parents.put(parent, state.released_parents[record.key])
        if record.role == "model" or record.tool_call or record.effect or record.opens_turn:
            self._loops.note(record, now)
        if record.links or record.operation_id:
            state.probes.add(record)

    def _close_due(self, now: float, mode: FlushMode, count: int) -> None:
        due = self._due
        for _ in range(count):
            root_mode = FlushMode.FLUSH if mode < FlushMode.FLUSH and self._must_release_early() else mode
            if due[0].due > now and not root_mode:
                break
            root = due.popleft()
            if root.key in self._buffer.records and not self._closer.close(root, now, root_mode):
                root.due = now + max(self._policy.timeouts.grace, MIN_RECHECK_SECONDS)
                due.append(root)

    def kept_at(self, record: SpanRecord) -> dict[str, Any]:
        """The attributes in `keep` that the span has, or that those above it are known to have so far."""
        return {**(self._inherited.above(record) if self._inherited else {}), **(record.kept or {})}

    def _assemble_ready(self) -> list[Turn]:
        ready, self._state.ready = self._state.ready, []
        ready.sort(key=lambda tree: (tree.members[0].start, tree.members[0].key))
        turns = []
        for tree in ready:
            try:
                turn = self._assembler.turn(tree.members, tree.completeness, tree.wrapper, is_turn=tree.is_turn)
            except Exception as error:  # one turn that cannot be read must not take the batch with it
                self._dropped("internal_error", tree.members[0].service, error)
                continue
            if turn.conversation and self._may_follow_unseen_turn(turn, turn.conversation):
                turn.hidden_history = True
            if self._inherited:
                self._inherit(turn, tree.members[0])
            if turn.is_turn or turn.calls:
                turns.append(turn)
        if self._inherited:
            self._inherited.trim()
        return turns

    def _inherit(self, turn: Turn, root: SpanRecord) -> None:
        at_root, own = self.kept_at(root), turn.kept or {}
        turn.kept = at_root | dict(own)
        turn.varied += tuple(name for name in own if at_root.get(name, own[name]) != own[name])

    def _may_follow_unseen_turn(self, turn: Turn, conversation: str) -> bool:
        """Whether the history may lack an earlier turn: one still buffered, or one that went to another replica."""
        has_no_messages = turn.request is None
        return (self._policy.sharded and has_no_messages) or self._buffer.has_earlier_turn(conversation, turn.start)

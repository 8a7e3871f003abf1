"""Evicts buffered records whose turn never ends or whose parent never arrives."""

import math
from collections import deque
from collections.abc import Callable
from itertools import islice

from otel_effects._join.assemble.split import split
from otel_effects._join.buffer.completion import TurnCloser
from otel_effects._join.buffer.loops.closer import LoopCloser
from otel_effects._join.buffer.span_buffer import is_evidence, without_turns
from otel_effects._join.buffer.state import END_OF_TIME, JoinState, ReadyTree
from otel_effects._join.policy import FlushMode, JoinPolicy
from otel_effects._model.span import SpanRecord
from otel_effects._model.vocabulary import Drop

# Evicting changes the buffer, so its oldest records are copied out this many at a time.
_BATCH_SIZE = 256


class Evictor:
    def __init__(self, state: JoinState, closer: TurnCloser, loops: LoopCloser, policy: JoinPolicy) -> None:
        self._state, self._buffer, self._closer, self._loops = state, state.buffer, closer, loops
        self._policy, self._timeouts, self._open = policy, policy.timeouts, policy.open_spans
        # When to check on each missing parent, and its key.
        self._parent_checks: deque[tuple[float, int]] = deque()

    def await_parent(self, key: int, now: float) -> None:
        self._parent_checks.append((now + self._timeouts.parent, key))

    def abandon(self, key: int, reason: Drop | None, now: float) -> None:
        """Stop waiting for a span that is open or missing, and release what is beneath it."""
        role, _ = self._open.find(key) or (None, 0)
        if role in ("run", "workflow"):
            self._abandon_open_turn(self._open.abandon(key), reason)
            return
        if role in (None, "plain", "client_call"):
            self._loops.close_all(self._buffer.link_subtrees(key), now, FlushMode.FINAL)
        if self._state.abandon_parent(key, reason, as_turn=True) and role:
            self._open.abandon(key)

    def sweep(self, now: float, mode: FlushMode, is_full: Callable[[], bool]) -> None:
        """Check on missing parents, then evict what is past `timeouts.turn`, and the oldest records while full."""
        is_final, checks = mode == FlushMode.FINAL, self._parent_checks
        while checks and (checks[0][0] <= now or is_final or len(checks) > 2 * self._policy.max_turns):
            _, key = checks.popleft()
            if key in self._buffer.children and key not in self._buffer.records:
                self._check_missing_parent(key, now, mode)

        cutoff = math.inf if is_final else now - self._timeouts.turn
        self._evict_oldest(now, None if is_final else "expired", lambda record: record.arrived < cutoff)
        self._evict_oldest(now, "evicted", lambda _: is_full())
        for probe in self._state.probes.take_expired(cutoff):
            self._state.dropped("orphan", probe.service)

    def make_room(self, now: float, is_crowded: Callable[[], bool]) -> None:
        """While `is_crowded()`, give up on the turns that have sent nothing for longest. They may never end."""
        cutoff = now - max(self._timeouts.parent, self._timeouts.evidence) - self._timeouts.grace
        arrivals = self._buffer.last_child_arrivals
        while arrivals and is_crowded() and arrivals[parent := next(iter(arrivals))] < cutoff:
            for child in list(self._buffer.children_of(parent)):
                if child.key in self._buffer.records:
                    self._evict(child, now, "evicted")
            arrivals.pop(parent, None)

    def _abandon_open_turn(self, root: SpanRecord, reason: Drop | None) -> None:
        root.opens_turn, root.tagged_ending = True, "abandoned"
        root.end = END_OF_TIME  # so that no run that starts beneath it later passes for a turn of its own
        self._buffer.add(root)
        members = self._state.ancestry.absorb_open_spans(root)
        self._state.abandoned_runs.put(root.key, None)
        if self._state.ancestry.above(root).counted_turn_end is not None:
            self._state.drop_late(members, root.end)
            return
        self._state.release(members, root.end)
        root.end = root.start
        if members[1:] or root.role != "workflow":
            self._state.ready.append(ReadyTree(members))
            if reason:
                self._state.dropped(reason, root.service)

    def _check_missing_parent(self, key: int, now: float, mode: FlushMode) -> None:
        if not self._policy.single_process:
            # The parent may still come, so evidence stays until `timeouts.turn`.
            if not any(is_evidence(record) or record.opens_turn for record in self._buffer.link_subtrees(key)):
                self._state.abandon_parent(key, None, as_turn=False)
            return
        role, _ = self._open.find(key) or (None, 0)
        if role:
            return  # it is open, and has a time limit of its own
        if mode < FlushMode.FINAL and (
            self._open.has_trace(key >> 64) or self._loops.needs(self._buffer.link_subtrees(key), mode)
        ):
            self.await_parent(key, now)  # a loop, or a turn that is still open in this trace, may take the children
        else:
            self._state.abandon_parent(key, None, as_turn=False)

    def _evict_oldest(self, now: float, reason: Drop | None, should_evict: Callable[[SpanRecord], bool]) -> None:
        """Evict in order of arrival, up to the first record that should stay."""
        records = self._buffer.records
        while records:
            before = len(records)
            for record in list(islice(records.values(), _BATCH_SIZE)):
                if not should_evict(record):
                    return
                if record.key in records:
                    self._evict(record, now, reason)
            if len(records) == before:
                return

    def _evict(self, record: SpanRecord, now: float, reason: Drop | None) -> None:
        """Release a record with its outermost turn, or as an orphan if it is in no turn."""
        chain = [record, *self._buffer.ancestors(record)]
        parent = chain[-1].parent_key
        # The chain ends at a parent that is buffered only if parent ids form a cycle.
        is_cycle = parent in self._buffer.records
        if open_run := self._outermost_open_run(parent):
            self.abandon(open_run, reason, now)
        elif root := next((one for one in reversed(chain) if one.opens_turn), None):
            if is_cycle:
                members = self._buffer.link_tree(root)
                self._closer.release_turns(root, members, split(members), "lossy", 0)
            else:
                self._closer.close(root, now, FlushMode.FINAL)
        elif parent and not is_cycle:
            self.abandon(parent, reason, now)
        elif not is_cycle:
            self._loops.close_all(self._buffer.link_tree(chain[-1]), now, FlushMode.FINAL)
        if record.key in self._buffer.records:
            self._state.release_orphans(without_turns(self._buffer.link_tree(record)))

    def _outermost_open_run(self, key: int) -> int:
        outermost = 0
        while key and (found := self._open.find(key)):
            role, parent = found
            outermost, key = key if role == "run" else outermost, parent
        return outermost

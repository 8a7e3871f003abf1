"""Decides when a loop is over, and holds the records that one may yet take."""

import heapq
import math
from collections.abc import Iterable

from otel_effects._join.assemble.model_calls import asked_calls, is_closing
from otel_effects._join.buffer.ancestry import Ancestors
from otel_effects._join.buffer.loops.calls import LoopCalls
from otel_effects._join.buffer.loops.counting import Loop, LoopCounter
from otel_effects._join.buffer.loops.steps import Steps
from otel_effects._join.buffer.span_buffer import without_turns
from otel_effects._join.buffer.state import JoinState
from otel_effects._join.policy import MIN_RECHECK_SECONDS, FlushMode, JoinPolicy
from otel_effects._model.span import SpanRecord


class LoopCloser:
    def __init__(self, state: JoinState, policy: JoinPolicy) -> None:
        self._state, self._buffer, self._index = state, state.buffer, state.buffer.loop_index
        self._policy, self._timeouts, self._open = policy, policy.timeouts, policy.open_spans
        self._steps, self._calls = Steps(state), LoopCalls(state)
        self._counter = LoopCounter(state, self._steps, self._calls, sharded=policy.sharded)
        # When to look next at each waiting model call and held tree, and its key. Some have left the buffer since.
        self._checks: list[tuple[float, int]] = []

    @property
    def is_waiting(self) -> bool:
        return bool(self._index.waiting)

    def has_due(self, now: float) -> bool:
        return bool(self._checks) and self._checks[0][0] < now

    def note(self, record: SpanRecord, now: float) -> None:
        """Take note of a model call, a tool call or a turn's span that has just been buffered."""
        is_model = record.role == "model"
        if is_model:
            self._counter.note(record)
        if self._open.is_run(record.parent_key):
            return
        # In a process a loop's first span is a model's, so an agent with none of its own pays nothing here.
        self._index.is_in_use = self._index.is_in_use or is_model or not self._policy.single_process
        if self._index.is_in_use:
            self._index.unindexed[record.key] = record
        if is_model:
            self._index.waiting[record.key] = record
            self._check_at(now + self._timeouts.grace, record)

    def close_due(self, now: float, mode: FlushMode, limit: int | None) -> None:
        waiting, held, checks = self._index.waiting, self._index.held, self._checks
        if mode and limit is None:
            self.close_all([one for one in waiting.values() if mode >= FlushMode.FLUSH or is_closing(one)], now, mode)
            for root in list(held.values()) if mode >= FlushMode.FLUSH else ():
                self._release_unless_needed(root, mode)
        left = math.inf if limit is None else limit
        while checks and checks[0][0] <= now and left:
            _, key = heapq.heappop(checks)
            if record := waiting.get(key) or held.get(key):
                left -= 1
                self.close_all([record], now, FlushMode.NONE)
                if key in held:
                    self._release_unless_needed(record, FlushMode.NONE)
                if key in waiting or key in held:
                    self._check_at(now + self._recheck_after(record, now - record.arrived), record)
        while len(held) > self._policy.max_turns:
            oldest = next(iter(held.values()))
            self.close_all(self._buffer.link_tree(oldest), now, FlushMode.FINAL)
            if held.pop(oldest.key, None):
                self._state.release_orphans(without_turns(self._buffer.link_tree(oldest)))

    def close_all(self, records: Iterable[SpanRecord], now: float, mode: FlushMode) -> None:
        """Release the loops that any of these records are steps of, if they are over."""
        waiting = self._index.waiting
        models = [record for record in records if record.key in waiting]
        # Closing steps go first, and then the latest, since each takes the earlier steps of its loop.
        for model in sorted(models, key=lambda one: (0, one.start) if is_closing(one) else (1, -one.start)):
            if model.key in waiting:
                self._close(model, now, mode)

    def needs(self, records: Iterable[SpanRecord], mode: FlushMode) -> bool:
        """Whether a loop that is not over may yet take one of these records."""
        if not self._index.waiting:
            return False
        records = list(records)
        if any(record.key in self._index.waiting for record in records):
            return True
        calls = [record for record in records if record.tool_call or record.effect]
        if calls:
            self._steps.update_index()
        may_be_renamed = mode < FlushMode.FLUSH and any(map(self._calls.follows_a_request, calls))
        return may_be_renamed or any(map(self._calls.is_wanted, calls))

    def hold(self, root: SpanRecord, now: float) -> None:
        """Keep a parentless tree until no loop needs it, and then release what is left of it."""
        self._index.held[root.key] = root
        if root.key not in self._index.waiting:
            self._check_at(now + self._recheck_after(root, 0), root)

    def _release_unless_needed(self, root: SpanRecord, mode: FlushMode) -> None:
        if root.key in self._index.held and not self.needs(self._buffer.link_tree(root), mode):
            self._state.release_orphans(without_turns(self._buffer.link_tree(root)))

    def _check_at(self, when: float, record: SpanRecord) -> None:
        if when < math.inf:
            heapq.heappush(self._checks, (when, record.key))

    def _recheck_after(self, record: SpanRecord, waited: float) -> float:
        """Look less often at what has waited long. A loop's closing step is new, and takes the old ones with it."""
        timeouts = self._timeouts
        longer = (
            min(waited, abs(timeouts.next_call - waited)) if asked_calls(record) else (waited - timeouts.evidence) / 8
        )
        return max(timeouts.grace, MIN_RECHECK_SECONDS, longer)

    def _close(self, model: SpanRecord, now: float, mode: FlushMode) -> None:
        above = self._state.ancestry.above(model)
        if above.has_turn:
            del self._index.waiting[model.key]
            return
        if mode < FlushMode.FLUSH and not self._may_be_last(model, above, now):
            return
        last = self._steps.last_of(self._steps.step_of(model))
        span = self._buffer.records[last.key]
        above = above if span is model else self._state.ancestry.above(span)
        if above.has_turn:
            del self._index.waiting[model.key]  # an agent's run went on from where this step left off
            return
        if mode < FlushMode.FINAL and not self._is_over(last, above, now, mode):
            return
        loop = self._counter.gather(last)
        if mode < FlushMode.FINAL and self._awaits_evidence(loop, now, mode):
            return
        if self._counter.is_turn(loop):
            self._counter.release(loop, above)
        elif is_closing(last) or mode == FlushMode.FINAL or now - span.arrived >= self._timeouts.next_call:
            self._stop_waiting_for(loop)

    def _stop_waiting_for(self, loop: Loop) -> None:
        for step in loop.steps:
            for record in self._buffer.link_tree(self._buffer.records[step.key]):
                self._index.waiting.pop(record.key, None)

    def _may_be_last(self, model: SpanRecord, above: Ancestors, now: float) -> bool:
        if (above.open or above.missing) and asked_calls(model):
            return False  # most such steps are those of a long run, and are not worth indexing
        step = self._steps.step_of(model)
        return (is_closing(step) or self._may_have_stopped(model, above, now)) and not self._steps.following(step)

    def _may_have_stopped(self, model: SpanRecord, above: Ancestors, now: float) -> bool:
        """A quick test for a step that is not the closing one, which is looked at again and again while it waits."""
        if above.open or above.missing:
            return False
        has_waited = now - model.arrived >= self._timeouts.next_call
        return has_waited or any(record.role != "model" for record in self._buffer.ancestors(model))

    def _is_over(self, last: SpanRecord, above: Ancestors, now: float, mode: FlushMode) -> bool:
        """Whether no more steps can be expected, and no span above may yet prove to be the turn."""
        span, timeouts = self._buffer.records[last.key], self._timeouts
        ancestors = list(self._buffer.ancestors(span))
        waited = now - max(record.arrived for record in (*ancestors, *self._buffer.link_tree(span)))
        # A scrape does not wait, unless another span of the same model call may be about to end.
        may_be_continued = last.reply is None or self._open.has_agent_work
        if waited < timeouts.grace and (not mode or (mode < FlushMode.FLUSH and may_be_continued)):
            return False
        may_wait = mode < FlushMode.FLUSH and waited < timeouts.evidence
        if self._may_be_in_another_turn(last, above, ancestors, may_wait=may_wait):
            return False
        is_above_unknown = bool(above.open or above.missing)
        if is_closing(last):
            return mode >= FlushMode.FLUSH or not is_above_unknown or waited >= timeouts.parent
        return not is_above_unknown and self._has_stopped(last, ancestors, waited, mode)

    def _may_be_in_another_turn(
        self, last: SpanRecord, above: Ancestors, ancestors: list[SpanRecord], *, may_wait: bool
    ) -> bool:
        if any(role not in ("plain", "client_call") for _, role in above.open) or self._is_in_a_call(ancestors):
            return True
        top = ancestors[-1] if ancestors else self._buffer.records[last.key]
        if not above.open and top.parent_key and self._may_be_in_a_broken_turn(last, may_wait=may_wait):
            return True
        return bool(above.missing and (last.agent or last.in_agent_graph))  # an agent's span is on its way

    def _has_stopped(self, last: SpanRecord, ancestors: list[SpanRecord], waited: float, mode: FlushMode) -> bool:
        """Whether a loop with no closing step will have no further step."""
        if any(start >= last.start for start in self._open.orphan_starts("tool", "model")):
            return False
        if waited >= self._timeouts.next_call:
            return True
        if mode >= FlushMode.FLUSH:
            # Where many loops use one id, the link from this side can miss. Their closing steps take what is theirs.
            return not self._steps.may_be_followed(last)
        # The request that ran the loop has ended. A loop with a request for each step goes on in the next.
        is_in_one_trace = any(step.key >> 64 == last.key >> 64 for step in self._steps.up_to(last)[:-1])
        return is_in_one_trace and any(record.end >= last.end for record in ancestors)

    def _is_in_a_call(self, ancestors: list[SpanRecord]) -> bool:
        """Whether the model call was made by a tool of another loop, whose turn it is part of."""
        return any(self._calls.is_wanted(record) for record in ancestors if record.tool_call or record.effect)

    def _may_be_in_a_broken_turn(self, last: SpanRecord, *, may_wait: bool) -> bool:
        """Whether a turn in the same trace ran around a step whose parent is missing. That turn adopts the step."""
        if may_wait and self._open.has_trace(last.key >> 64):
            return True
        turns = (self._buffer.records[key] for key in self._index.before(("turn", last.key >> 64), last.start))
        return any(turn.end >= last.end for turn in turns)

    def _awaits_evidence(self, loop: Loop, now: float, mode: FlushMode) -> bool:
        if now - max(member.arrived for member in loop.members) >= self._timeouts.evidence:
            return False
        if mode < FlushMode.FLUSH and self._state.awaits_probe(loop.members):
            return True
        return bool(self._state.ancestry.open_roles_beneath(loop.members) - {"plain"})

"""Decides when a loop is over, and releases it if it is a turn."""

import heapq
import math
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._join.assemble.model_calls import asked_calls, current_calls, has_tools, is_closing
from otel_effects._join.buffer.ancestry import Ancestors
from otel_effects._join.buffer.loops.calls import LoopCalls
from otel_effects._join.buffer.loops.steps import Steps
from otel_effects._join.buffer.loops.twins import Twins
from otel_effects._join.buffer.span_buffer import without_turns
from otel_effects._join.buffer.state import END_OF_TIME, JoinState, ReadyTree, Released
from otel_effects._join.policy import MIN_RECHECK_SECONDS, FlushMode, JoinPolicy
from otel_effects._model.evidence import Completeness
from otel_effects._model.span import UNNAMED_TOOL, RequestedCall, SpanRecord

_MAX_INSTRUMENTATIONS = 1_000
_MAX_COUNTED = 50_000


class _Loop(NamedTuple):
    steps: list[SpanRecord]
    call_spans: list[SpanRecord]
    members: list[SpanRecord]
    # A call's span may be another loop's.
    is_doubtful: bool


class LoopCloser:
    def __init__(self, state: JoinState, policy: JoinPolicy) -> None:
        self._state, self._buffer, self._index = state, state.buffer, state.buffer.loop_index
        self._policy, self._timeouts, self._open = policy, policy.timeouts, policy.open_spans
        self._steps, self._calls, self._twins = Steps(state), LoopCalls(state), Twins(state)
        # When to look next at each waiting model call and held tree, and its key. Some have left the buffer since.
        self._checks: list[tuple[float, int]] = []
        # The services and scopes that record the tools on offer, so that a call without any is known to have had none.
        self._record_tools: BoundedMap[Hashable, None] = BoundedMap(_MAX_INSTRUMENTATIONS)
        # By a counted loop's last call, the ids of its calls. It may go on after a pause, or make its reply again.
        self._counted: BoundedMap[int, frozenset[str | None]] = BoundedMap(_MAX_COUNTED, weigh=lambda ids: 1 + len(ids))

    @property
    def is_waiting(self) -> bool:
        return bool(self._index.waiting)

    def has_due(self, now: float) -> bool:
        return bool(self._checks) and self._checks[0][0] < now

    def note(self, record: SpanRecord, now: float) -> None:
        """Take note of a model call, a tool call or a turn's span that has just been buffered."""
        is_model = record.role == "model"
        if is_model:
            self._twins.note(record)
            if record.definitions is not None and (record.service, record.scope) not in self._record_tools:
                self._record_tools.put((record.service, record.scope), None)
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
        # A closing step goes first, since it can take earlier steps from across a lost span.
        for model in sorted(models, key=lambda model: (not is_closing(model), model.start, model.key)):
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
        step = self._steps.step_of(model)
        if mode < FlushMode.FLUSH and not is_closing(step) and not self._may_have_stopped(model, above, now):
            return
        if mode < FlushMode.FLUSH and self._steps.following(step):
            return
        last = self._steps.last_of(step)
        span = self._buffer.records[last.key]
        above = above if span is model else self._state.ancestry.above(span)
        if above.has_turn:
            del self._index.waiting[model.key]  # an agent's run went on from where this step left off
            return
        if mode < FlushMode.FINAL and not self._is_over(last, above, now, mode):
            return
        loop = self._gather(last)
        if mode < FlushMode.FINAL and self._awaits_evidence(loop, now, mode):
            return
        if self._is_turn(loop):
            self._release(loop, above)
        elif is_closing(last) or mode == FlushMode.FINAL or now - span.arrived >= self._timeouts.next_call:
            for step in loop.steps:
                for record in self._buffer.link_tree(self._buffer.records[step.key]):
                    self._index.waiting.pop(record.key, None)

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
        if any(role not in ("plain", "client_call") for _, role in above.open) or self._is_in_a_call(ancestors):
            return False
        if not above.open and (ancestors or [span])[-1].parent_key and self._may_be_in_a_broken_turn(last, mode):
            return False
        if above.missing and (last.agent or last.in_agent_graph):
            return False  # an agent's span is on its way
        is_above_unknown = bool(above.open or above.missing)
        if is_closing(last):
            return mode >= FlushMode.FLUSH or not is_above_unknown or waited >= timeouts.parent
        if is_above_unknown or any(start >= last.start for start in self._open.orphan_starts("tool", "model")):
            return False
        if mode >= FlushMode.FLUSH or waited >= timeouts.next_call:
            return True
        # The request that ran the loop has ended. A loop with a request for each step goes on in the next.
        is_in_one_trace = any(step.key >> 64 == last.key >> 64 for step in self._steps.up_to(last)[:-1])
        return is_in_one_trace and any(record.end >= last.end for record in ancestors)

    def _is_in_a_call(self, ancestors: list[SpanRecord]) -> bool:
        """Whether the model call was made by a tool of another loop, whose turn it is part of."""
        return any(self._calls.is_wanted(record) for record in ancestors if record.tool_call or record.effect)

    def _may_be_in_a_broken_turn(self, last: SpanRecord, mode: FlushMode) -> bool:
        """Whether a turn in the same trace ran around a step whose parent is missing. That turn adopts the step."""
        if mode < FlushMode.FLUSH and self._open.has_trace(last.key >> 64):
            return True
        turns = (self._buffer.records[key] for key in self._index.before(("turn", last.key >> 64), last.start))
        return any(turn.end >= last.end for turn in turns)

    def _gather(self, last: SpanRecord) -> _Loop:
        steps = self._steps.up_to(last)
        call_spans, is_doubtful = self._calls.spans_of(steps, is_closed=is_closing(last))
        # A span beneath another of them is already in that one's tree.
        keys = {record.key for record in (*steps, *call_spans)}
        tops = [self._buffer.records[record.key] for record in (*steps, *call_spans)]
        tops = [top for top in tops if not any(above.key in keys for above in self._buffer.ancestors(top))]
        members = [member for top in tops for member in self._buffer.link_tree(top)]
        return _Loop(steps, call_spans, members, is_doubtful)

    def _awaits_evidence(self, loop: _Loop, now: float, mode: FlushMode) -> bool:
        if now - max(member.arrived for member in loop.members) >= self._timeouts.evidence:
            return False
        if mode < FlushMode.FLUSH and self._state.awaits_probe(loop.members):
            return True
        return bool(self._state.ancestry.open_roles_beneath(loop.members) - {"plain"})

    def _is_turn(self, loop: _Loop) -> bool:
        last = loop.steps[-1]
        if self._twins.has_counted_twin(last) or self._is_guardrail(last):
            return False
        if is_closing(last):
            # Where the tools on offer are never recorded, an earlier turn's calls are the only sign of an agent.
            history = last.history
            had_calls = bool(history and history.earlier_calls and not history.ends_with_reply)
            return has_tools(last) or (had_calls and (last.service, last.scope) not in self._record_tools)
        # Another replica may have the rest of the loop. And one request for a call, never answered, is how a
        # classifier gets its answer.
        if self._lacks_first_steps(loop):
            return False
        has_run = any(past.call.kind != "schema" for past in current_calls(last)) or bool(loop.call_spans)
        is_split = self._policy.sharded and not any(step.key >> 64 == last.key >> 64 for step in loop.steps[:-1])
        return has_run and not is_split

    def _lacks_first_steps(self, loop: _Loop) -> bool:
        """Whether it goes on from a step that is not here, and so may be the middle of a turn that is counted."""
        first = loop.steps[0]
        calls = [past.call for past in current_calls(first)[-1:]]
        return any(call.name == UNNAMED_TOOL or self._twins.was_asked_in_a_turn(first, call) for call in calls)

    def _is_guardrail(self, step: SpanRecord) -> bool:
        return any(above.role == "guardrail" for above in self._buffer.ancestors(self._buffer.records[step.key]))

    def _release(self, loop: _Loop, above: Ancestors) -> None:
        state, first, last = self._state, loop.steps[0], loop.steps[-1]
        root = SpanRecord(last.key, last.parent_key, first.start, last.end, last.service, last.sampled, False)
        root.opens_turn, root.counted_calls = True, self._counted_before(first, above)
        if is_closing(last):
            root.ending = last.ending
        else:
            root.tagged_ending = "abandoned" if above.open or above.missing else None
        # A loop that is all in one span cannot be told from the same request made again.
        if first is not last or not is_closing(last):
            self._note_counted(loop)
        completeness = self._completeness(loop, root)
        for key in (*(key for key, _ in above.open), above.missing):
            if key:
                state.released_parents.put(key, Released.LOOP)
        for member in loop.members:
            member.parent = member.parent or root
        members = [root, *loop.members]
        state.release(loop.members, END_OF_TIME if root.tagged_ending else last.end)
        state.ready.append(ReadyTree(members + state.adopt_probes(members), completeness))

    def _completeness(self, loop: _Loop, root: SpanRecord) -> Completeness:
        first, last = loop.steps[0], loop.steps[-1]
        is_cut = last.truncated or bool(last.history and last.history.is_cut)
        if is_cut or loop.is_doubtful or self._steps.has_guessed_link(loop.steps) or self._state.may_lack_spans(root):
            return "lossy"
        # The first input that is here may have been trimmed, or hold only results.
        lacks_start = first.history is None or bool(first.history.current_calls and not first.history.user_message)
        if lacks_start or last.history is None or root.counted_calls or self._steps.follows_unanswered_write(first):
            return "unproven"
        return "complete"

    def _note_counted(self, loop: _Loop) -> None:
        last = loop.steps[-1]
        asked, made = asked_calls(last), [past.call for past in current_calls(last)]
        has_spans = any(span.start >= last.start for span in loop.call_spans)
        for call in (asked or made)[-1:]:
            counted = frozenset(one.call_id for one in (*made, *(asked if has_spans else ())))
            self._counted.put(_key_of(last, call), counted)

    def _counted_before(self, first: SpanRecord, above: Ancestors) -> frozenset[str | None]:
        calls = [past.call for past in current_calls(first) if past.call.name != UNNAMED_TOOL]
        if not calls:
            return frozenset()
        counted = self._counted.get(_key_of(first, calls[-1]))
        # The span that is missing may be that of a run which has resumed after an approval.
        if counted is None and above.missing and self._twins.was_asked_in_a_turn(first, calls[-1]):
            return frozenset(call.call_id for call in calls)
        return counted or frozenset()


def _key_of(step: SpanRecord, call: RequestedCall) -> int:
    return hash((step.service, step.scope, step.history and step.history.user_message, call[:2]))

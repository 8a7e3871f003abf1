"""Decides whether a loop that is over counts as a turn, and releases it as one."""

from collections.abc import Hashable
from typing import NamedTuple

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._join.assemble.model_calls import asked_calls, current_calls, has_tools, is_closing
from otel_effects._join.buffer.ancestry import Ancestors
from otel_effects._join.buffer.loops.calls import LoopCalls
from otel_effects._join.buffer.loops.steps import Steps
from otel_effects._join.buffer.loops.twins import Twins
from otel_effects._join.buffer.state import END_OF_TIME, JoinState, ReadyTree, Released
from otel_effects._model.evidence import Completeness
from otel_effects._model.span import UNNAMED_TOOL, RequestedCall, SpanRecord

_MAX_INSTRUMENTATIONS = 1_000
_MAX_COUNTED = 50_000


class Loop(NamedTuple):
    steps: list[SpanRecord]
    call_spans: list[SpanRecord]
    members: list[SpanRecord]
    # A call's span may be another loop's.
    is_doubtful: bool


class LoopCounter:
    def __init__(self, state: JoinState, steps: Steps, calls: LoopCalls, *, sharded: bool) -> None:
        self._state, self._buffer, self._sharded = state, state.buffer, sharded
        self._steps, self._calls, self._twins = steps, calls, Twins(state)
        # The services and scopes that record the tools on offer, so that a call without any is known to have had none.
        self._record_tools: BoundedMap[Hashable, None] = BoundedMap(_MAX_INSTRUMENTATIONS)
        # By a counted loop's last call, the ids of its calls. It may go on after a pause, or make its reply again.
        self._counted: BoundedMap[int, frozenset[str | None]] = BoundedMap(_MAX_COUNTED, weigh=lambda ids: 1 + len(ids))

    def note(self, model: SpanRecord) -> None:
        """Take note of any model call, even one in an agent's run."""
        self._twins.note(model)
        if model.definitions is not None and (model.service, model.scope) not in self._record_tools:
            self._record_tools.put((model.service, model.scope), None)

    def gather(self, last: SpanRecord) -> Loop:
        steps = self._steps.up_to(last)
        call_spans, is_doubtful = self._calls.spans_of(steps, is_closed=is_closing(last))
        # A span beneath another of them is already in that one's tree.
        keys = {record.key for record in (*steps, *call_spans)}
        tops = [self._buffer.records[record.key] for record in (*steps, *call_spans)]
        tops = [top for top in tops if not any(above.key in keys for above in self._buffer.ancestors(top))]
        members = [member for top in tops for member in self._buffer.link_tree(top)]
        return Loop(steps, call_spans, members, is_doubtful)

    def is_turn(self, loop: Loop) -> bool:
        last = loop.steps[-1]
        if self._twins.has_counted_twin(last) or self._is_guardrail(last):
            return False
        if is_closing(last):
            # Where the tools on offer are never recorded, an earlier turn's calls are the only sign of an agent.
            history = last.history
            had_calls = bool(history and history.earlier_calls and not history.ends_with_reply)
            return has_tools(last) or (had_calls and (last.service, last.scope) not in self._record_tools)
        if self._lacks_first_steps(loop):
            return False
        # One request for a call, never answered, is how a classifier gets its answer.
        has_run = any(past.call.kind != "schema" for past in current_calls(last)) or bool(loop.call_spans)
        # Another replica may have the rest of the loop.
        is_split = self._sharded and not any(step.key >> 64 == last.key >> 64 for step in loop.steps[:-1])
        return has_run and not is_split

    def _lacks_first_steps(self, loop: Loop) -> bool:
        """Whether it goes on from a step that is not here, and so may be the middle of a turn that is counted."""
        first = loop.steps[0]
        calls = [past.call for past in current_calls(first)[-1:]]
        return any(call.name == UNNAMED_TOOL or self._twins.was_asked_in_a_turn(first, call) for call in calls)

    def _is_guardrail(self, step: SpanRecord) -> bool:
        return any(above.role == "guardrail" for above in self._buffer.ancestors(self._buffer.records[step.key]))

    def release(self, loop: Loop, above: Ancestors) -> None:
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

    def _completeness(self, loop: Loop, root: SpanRecord) -> Completeness:
        first, last = loop.steps[0], loop.steps[-1]
        is_cut = last.truncated or bool(last.history and last.history.is_cut)
        if is_cut or loop.is_doubtful or self._steps.has_guessed_link(loop.steps) or self._state.may_lack_spans(root):
            return "lossy"
        # The first input that is here may have been trimmed, or hold only results.
        lacks_start = first.history is None or bool(first.history.current_calls and not first.history.user_message)
        if lacks_start or last.history is None or root.counted_calls or self._steps.follows_unanswered_write(first):
            return "unproven"
        return "complete"

    def _note_counted(self, loop: Loop) -> None:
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

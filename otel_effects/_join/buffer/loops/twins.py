"""Recognises a model call that two instrumentations have each traced, with neither span inside the other.

Some frameworks' callbacks do not make their spans current, so the provider SDK's spans seem to be a loop.
"""

from collections.abc import Hashable
from typing import NamedTuple

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._join.assemble.model_calls import asked_calls
from otel_effects._join.buffer.state import JoinState
from otel_effects._model.span import RequestedCall, SpanRecord

_MAX_REPLIES = 20_000
_MAX_EACH = 16


class _Sighting(NamedTuple):
    key: int
    start: int
    end: int
    scope: str


class Twins:
    def __init__(self, state: JoinState) -> None:
        self._state = state
        self._by_reply: BoundedMap[Hashable, list[_Sighting]] = BoundedMap(_MAX_REPLIES)

    def note(self, model: SpanRecord) -> None:
        if model.reply and not model.from_logs:
            earlier = self._by_reply.get(reply := _reply_of(model), [])[1 - _MAX_EACH :]
            self._by_reply.put(reply, [*earlier, _Sighting(model.key, model.start, model.end, model.scope)])

    def has_counted_twin(self, step: SpanRecord) -> bool:
        """Whether another instrumentation traced the same reply at the same time, and its span is the one to count."""
        return any(
            twin.scope != step.scope and twin.start <= step.end and step.start <= twin.end and self._wins(twin, step)
            for twin in self._by_reply.get(_reply_of(step), ())
        )

    def was_asked_in_a_turn(self, step: SpanRecord, call: RequestedCall) -> bool:
        """Whether the model call that asked for this call is part of another turn."""
        state = self._state
        for asker in self._by_reply.get(hash((step.service, call[:2])), ()):
            record = state.buffer.records.get(asker.key)
            if state.ancestry.above(record).has_turn if record else asker.key in state.released:
                return True
        return False

    def _wins(self, twin: _Sighting, step: SpanRecord) -> bool:
        state = self._state
        record = state.buffer.records.get(twin.key)
        if record is None:
            return twin.key in state.released or twin.scope < step.scope
        if any(above.key == step.key for above in state.buffer.ancestors(record)):
            return False
        above = state.ancestry.above(record)
        is_in_a_run = above.has_turn or any(role in ("step", "workflow", "session") for _, role in above.open)
        # Between two loops any rule will do, if both come to the same answer.
        return is_in_a_run or twin.scope < step.scope


def _reply_of(model: SpanRecord) -> Hashable:
    calls = asked_calls(model)
    return hash((model.service, calls[-1][:2] if calls else model.reply and model.reply.text))

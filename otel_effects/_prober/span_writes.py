"""Finds writes in spans as they arrive, long before their turn has been assembled."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from otel_effects._classify.calls import classify_call, may_write
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.settings import Settings
from otel_effects._model.evidence import Call
from otel_effects._model.span import SPAN_ID_MASK, SpanRecord, ToolCallRecord
from otel_effects._prober.call_values import CallValues, Scope
from otel_effects._prober.effect_values import EffectValues
from otel_effects._prober.recent_writes import RecentWrites

# A model's input repeats every call of its turn, and only the last few can be new.
_LATEST_CALLS = 16


class EndedWrite(NamedTuple):
    call: Call
    values: CallValues
    trace_id: int
    start: int
    end: int


class SpanWrites:
    def __init__(self, settings: Settings, recent: RecentWrites, effects: EffectValues | None, max_bytes: int) -> None:
        self._settings, self._recent, self._effects = settings, recent, effects
        # The values of `@effect`'s writes. On the calls themselves, they would reach verdicts without `record_values`.
        self._private_values: BoundedMap[Call, CallValues] = BoundedMap(max_bytes, weigh=CallValues.size)

    def values_of(self, call: Call, scope: Scope) -> CallValues:
        """The values of a call of an assembled turn."""
        private = self._private_values.take(call)
        if private and private.report == call.report:
            private.scope = scope
            return private
        return CallValues(call, scope=scope)

    def note(self, record: SpanRecord, scope: Scope, clock: Hashable, now: float) -> list[EndedWrite]:
        """Note the writes that a span shows, and return those that it shows to have ended."""
        ended = [*self._own_write(record, scope), *self._answered(record, scope)]
        for write in ended:
            self._recent.note_end(write.values, write.start, write.end, clock)
        for asked in record.reply.requested_calls if record.reply else ():
            if call := self._classified(ToolCallRecord(asked.name, asked.call_id, asked.arguments)):
                self._recent.note_request(CallValues(call, scope=scope), asked.call_id, record.end, clock, now)
        return ended

    def _classified(self, tool_call: ToolCallRecord | None) -> Call | None:
        """The call, if it may write and its arguments were recorded."""
        if tool_call is None or tool_call.paused or not may_write(tool_call.name, self._settings):
            return None
        call = classify_call(tool_call, self._settings)
        return call if call.purpose != "read" and call.arguments is not None else None

    def _own_write(self, record: SpanRecord, scope: Scope) -> Iterator[EndedWrite]:
        tagged, inferred = record.effect, self._classified(record.tool_call)
        if (call := tagged or inferred) is None:
            return
        if tagged and self._effects and (written := self._effects.take(record.key & SPAN_ID_MASK)):
            self._private_values.put(call, values := CallValues(call, *written, scope=scope))
        else:
            values = CallValues(call, (inferred or call).arguments, (inferred or call).result, scope=scope)
        yield EndedWrite(call, values, record.key >> 64, record.start, record.end)

    def _answered(self, model: SpanRecord, scope: Scope) -> Iterator[EndedWrite]:
        """A model's input has its calls' results. For a call with no span, nothing else shows that it has ended."""
        latest = model.history.current_calls[-_LATEST_CALLS:] if model.history and self._recent.has_requests else ()
        for call in filter(None, (self._classified(past.as_record()) for past in latest if past.result is not None)):
            request = self._recent.open_request(values := CallValues(call, scope=scope))
            if request and request.call_id == call.call_id and request.start <= model.start:
                yield EndedWrite(call, values, model.key >> 64, request.start, model.start)

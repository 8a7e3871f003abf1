"""Finds the tool spans and tagged writes of a loop. Like its steps, each may be a trace of its own."""

from collections.abc import Sequence
from itertools import zip_longest

from otel_effects._classify.calls import classify_result
from otel_effects._classify.content import as_text, mapping
from otel_effects._join.assemble.model_calls import asked_calls, current_calls
from otel_effects._join.buffer.state import END_OF_TIME, JoinState
from otel_effects._model.span import PastCall, RequestedCall, SpanRecord


class LoopCalls:
    def __init__(self, state: JoinState) -> None:
        self._buffer, self._ancestry, self._index = state.buffer, state.ancestry, state.buffer.loop_index

    def is_wanted(self, span: SpanRecord) -> bool:
        """Whether an earlier step that still waits asked for a call to this span's tool."""
        names = {span.tool_call and span.tool_call.name, span.effect and span.effect.tool} - {None}
        asking = (key for name in names for key in self._index.before(("wanted", span.service, name), span.start))
        return any(key in self._index.waiting for key in asking)

    def spans_of(self, steps: Sequence[SpanRecord], *, is_closed: bool) -> tuple[list[SpanRecord], bool]:
        """Return the outermost span of each of the loop's calls, and whether one may be another loop's."""
        found: dict[SpanRecord, None] = {}
        is_doubtful = False
        for step, following in zip_longest(steps, steps[1:]):
            end = following.start if following else step.end if is_closed else END_OF_TIME
            results = {past.call.call_id: past for past in current_calls(following)} if following else {}
            for call in asked_calls(step):
                candidates = [span for span in self._candidates(step, call, end) if span not in found]
                if candidates:
                    best, is_guess = _best(candidates, step, call, results.get(call.call_id) if call.call_id else None)
                    found[best] = None
                    is_doubtful |= is_guess
            if self._is_alone_in_trace(step, steps):
                found |= dict.fromkeys(self._free(self._index.between(("call", step.key >> 64), step.start, end)))
        return list(found), is_doubtful

    def _candidates(self, step: SpanRecord, call: RequestedCall, end: int) -> list[SpanRecord]:
        trace = step.key >> 64
        return [
            span
            for span in self._free(self._index.between(("called", step.service, call.name), step.start, end))
            if not (span.tool_call and span.tool_call.call_id and call.call_id)
            or span.tool_call.call_id == call.call_id
            if span.key >> 64 == trace or not self._index.between(("model", span.key >> 64), 0, span.start)
        ]

    def _is_alone_in_trace(self, step: SpanRecord, steps: Sequence[SpanRecord]) -> bool:
        """Whether no other loop in the step's trace waits for calls, so that all the calls there are this one's."""
        own = {one.key for one in steps}
        others = self._index.between(("model", step.key >> 64), steps[0].start, steps[-1].end)
        return all(key in own or self._is_in_a_call(self._buffer.records[key]) for key in others)

    def _free(self, keys: list[int]) -> list[SpanRecord]:
        spans = [self._buffer.records[key] for key in keys]
        return [span for span in spans if not (self._is_in_a_call(span) or self._ancestry.above(span).has_turn)]

    def _is_in_a_call(self, record: SpanRecord) -> bool:
        return any(above.tool_call or above.effect for above in self._buffer.ancestors(record))


def _best(
    spans: list[SpanRecord], step: SpanRecord, call: RequestedCall, past: PastCall | None
) -> tuple[SpanRecord, bool]:
    """Choose a call's span among those of its tool. Also return whether one with another outcome fits as well."""
    if len(spans) == 1:
        return spans[0], False
    worked = None
    if past and past.result is not None:
        worked = classify_result(call.name, None, past.result, past.result if past.failed else None).status == "done"
    arguments, text = mapping(call.arguments), as_text([call.arguments, past and past.result])

    def fit(span: SpanRecord) -> tuple[bool, ...]:
        own, target = span.tool_call, span.effect and span.effect.report.resource_id
        return (
            bool(own and own.call_id and own.call_id == call.call_id),
            span.key >> 64 == step.key >> 64,
            bool(own and arguments and mapping(own.arguments) == arguments),
            _worked(span) == worked,
            span.start >= step.end,
            bool(target and target in text),
        )

    fits = {span: fit(span) for span in spans}
    # The first of equals is the earliest, and a call follows its request at once.
    best = max(spans, key=fits.__getitem__)
    has_rival = any(fits[span][:3] == fits[best][:3] and _worked(span) != _worked(best) for span in spans)
    return best, has_rival and _worked(best) != worked


def _worked(span: SpanRecord) -> bool:
    if span.effect:
        return span.effect.report.status == "done"
    call = span.tool_call
    if call is None or call.error is not None:
        return False
    return call.result is None or classify_result(call.name, None, call.result).status == "done"

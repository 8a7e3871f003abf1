"""Matches the calls in a turn's messages to its spans, and builds those that only the messages show.

A call has no span if its tool is not traced, or if it never ran, ran at the provider or was in an earlier turn.
"""

from collections import Counter, deque
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from otel_effects._classify.calls import classify_call
from otel_effects._classify.results.reports import NOT_CAPTURED
from otel_effects._join.assemble.calls import KnownTools
from otel_effects._join.assemble.model_calls import current_calls
from otel_effects._join.assemble.tree import TurnTree, by_end, by_start, tool_name_of
from otel_effects._model.evidence import Call, CallResult
from otel_effects._model.span import UNNAMED_TOOL, PastCall, RequestedCall, SpanRecord, ToolCallRecord

_NOT_RUN = CallResult("not_done", "not_run", "the call never ran")

# How often each name and id has come up in one model call's messages.
_Repeats = Counter[tuple[str, str | None]]


@dataclass(slots=True, eq=False)
class _Request:
    call: RequestedCall
    # The model call that asked for it. If that is not in the turn, the first one whose input shows it.
    model: SpanRecord
    time: int
    # The call as the latest input shows it, with its result.
    past: PastCall | None = None
    # It was made before the turn paused, and was counted then.
    is_inherited: bool = False
    span: SpanRecord | None = None


class RequestedCalls:
    """The calls that a turn's models asked for, sub-agents' models included. The turn must have a model span."""

    def __init__(self, tree: TurnTree, tools: KnownTools, *, has_every_span: bool) -> None:
        self._tree, self._tools = tree, tools
        self._has_every_span = has_every_span
        # A tagged write inside a framework's tool span is described by that span.
        self._spans = [span for span in tree.call_spans if span.tool_call or not span.enclosing_call]
        self._spans.sort(key=by_start)
        nested = [record for record in tree.nested if record.role == "model"]
        self._models = sorted((*tree.models, *nested), key=by_end) if nested else tree.models
        inherited = {past.call.call_id for past in _inherited(tree, self._models[0])}
        self._requests = _requests_of(self._models, inherited)
        self._match_spans()

    def fill_in_spans(self) -> None:
        """Give each span that was recorded without content the arguments and the result that the messages show."""
        for request in self._requests:
            span, past = request.span, request.past
            if span is None or past is None or past.result is None:
                continue
            # Outside a turn, the digests of two tagged writes' arguments cannot be compared to find a retry.
            if self._tree.root.is_loop and span.tool_call is None:
                span.tool_call = ToolCallRecord(request.call.name, request.call.call_id)
            if (call := span.tool_call) and call.arguments is None and call.result is None and not call.paused:
                call.arguments, call.result = request.call.arguments, past.result
                if past.failed and call.error is None:
                    call.error = past.result

    def without_span(self) -> tuple[list[Call], bool]:
        """Return the calls that have no span, and whether the outcome of every requested call is known."""
        # A tagged write under a name that no model asked for is probably one of these calls.
        names = {request.call.name for request in self._requests}
        has_renamed_write = any(span.tool_call is None and tool_name_of(span) not in names for span in self._spans)
        calls, all_known = [], True
        for request in self._requests:
            requested, past = request.call, request.past
            if request.span or requested.kind == "handoff" or self._tools.is_output(requested):
                continue
            is_waiting = request.model is self._models[-1] and not requested.hosted and past is None
            if is_waiting or request.is_inherited:
                all_known = all_known and past is not None
                continue
            call = _call_from(past or PastCall(requested), self._tools)
            if has_renamed_write and call.purpose == "write":
                continue
            if call.report.reason == "not_captured" and not requested.hosted:
                if self._never_ran(request):
                    call.report = _NOT_RUN
                else:
                    all_known = False
            call.start = call.end = request.time
            calls.append(call)
        return calls, all_known

    def _match_spans(self) -> None:
        """Pair calls and spans in order: by id and name, then by id, and then by name for spans with no such id."""
        ids = {request.call.call_id for request in self._requests if request.call.call_id}
        with_id = [span for span in self._spans if _id_of(span) in ids]
        left = self._pair(with_id, lambda name, call_id: (name, call_id))
        self._pair(left, lambda _, call_id: call_id)
        self._pair([span for span in self._spans if _id_of(span) not in ids], lambda name, _: name)

    def _pair(self, spans: list[SpanRecord], key_of: Callable[[str, str | None], Hashable]) -> list[SpanRecord]:
        """Give spans to the calls that have none and share their key. Return the spans that are left."""
        if not spans:
            return spans
        by_key: dict[Hashable, deque[SpanRecord]] = {}
        for span in spans:
            by_key.setdefault(key_of(tool_name_of(span), _id_of(span)), deque()).append(span)
        for request in sorted(self._requests, key=lambda request: request.is_inherited):
            if request.span is None and (found := by_key.get(key_of(request.call.name, request.call.call_id))):
                request.span = found.popleft()
        return [span for found in by_key.values() for span in found]

    def _never_ran(self, request: _Request) -> bool:
        """Whether the step that asked for a call failed, or the call would have left a span if it had run."""
        step = request.model.parent
        step_failed = step is not None and step.role == "step" and step.ending == "error"
        return step_failed or (self._has_every_span and self._tree.has_tool_spans and request.past is None)


def _requests_of(models: Sequence[SpanRecord], inherited: set[str | None]) -> list[_Request]:
    """Each call once, in order. Later inputs give its result, and also show the calls that a lost span asked for."""
    reader = _RequestReader()
    for model in models:
        # Some providers give calls no id, or the same id at every step.
        repeats: _Repeats = Counter()
        reader.read_interrupted_calls(model)
        reader.read_input(model, repeats, inherited if model is models[0] else ())
        reader.read_reply(model, repeats)
    return list(reader.requests.values())


class _RequestReader:
    """Collects the requests from a turn's model calls, which it must be given in order."""

    def __init__(self) -> None:
        self.requests: dict[Hashable, _Request] = {}
        # For results that come without their calls: the latest request with each id, and those of the latest reply.
        self._by_id: dict[str | None, _Request] = {}
        self._latest: list[_Request] = []

    def read_interrupted_calls(self, model: SpanRecord) -> None:
        """Take the results that stand before a user's message, and so look like an earlier turn's."""
        if self._latest and model.history and model.history.interrupts_calls:
            for past in model.history.earlier_calls[-len(self._latest) :]:
                if (asked := self._by_id.get(past.call.call_id)) and asked.past is None:
                    asked.past = past

    def read_input(self, model: SpanRecord, repeats: _Repeats, inherited: Container[str | None]) -> None:
        # A result whose id fits no call answers the next of those that the previous model asked for.
        unanswered = (request for request in self._latest if request.past is None)
        for past in current_calls(model):
            call = past.call
            if call.name == UNNAMED_TOOL and (asked := self._by_id.get(call.call_id) or next(unanswered, None)):
                asked.past = PastCall(asked.call, past.result, past.failed)
            elif (request := self.requests.get(key := _next_key(call, repeats))) is not None:
                request.past = past
            elif call.kind != "code":
                self.requests[key] = _Request(call, model, model.start, past, call.call_id in inherited)

    def read_reply(self, model: SpanRecord, repeats: _Repeats) -> None:
        if not model.reply:
            return
        has_whole_history = model.history and not (model.history.is_partial or model.history.is_cut)
        for index, call in enumerate(model.reply.requested_calls):
            key = _next_key(call, repeats) if call.call_id or has_whole_history else (model.key, index)
            request = self.requests.get(key)
            # An id that has had its result is being used again.
            if request and request.past:
                key = model.key, index
            self._by_id[call.call_id] = self.requests.setdefault(key, _Request(call, model, model.end))
        self._latest = [self._by_id[call.call_id] for call in model.reply.requested_calls]


def _next_key(call: RequestedCall, repeats: _Repeats) -> Hashable:
    repeats[call[:2]] += 1
    return call.name, call.call_id, repeats[call[:2]]


def _id_of(span: SpanRecord) -> str | None:
    return span.tool_call.call_id if span.tool_call else None


def _inherited(tree: TurnTree, first: SpanRecord) -> Iterator[PastCall]:
    """A run that resumes after a pause starts with calls that the run before it made."""
    counted = tree.root.counted_calls
    return (past for past in current_calls(first) if counted is None or past.call.call_id in counted)


def earlier_writes(tree: TurnTree, earlier: Iterable[PastCall], own: Sequence[Call], tools: KnownTools) -> list[Call]:
    """Return the possible writes among the `earlier` calls and the calls that a resumed run made before its pause."""
    called = {call.tool for call in own}
    inherited = (
        [past for past in _inherited(tree, tree.models[0]) if past.call.name not in called] if tree.models else []
    )
    calls = (_call_from(past, tools) for past in (*earlier, *inherited) if not tools.is_output(past.call))
    return [call for call in calls if call.purpose != "read"]


def _call_from(past: PastCall, tools: KnownTools) -> Call:
    call = classify_call(past.as_record(), tools.settings, tools.definitions.get(past.call.name))
    if past.result is None and not past.failed:
        call.report = NOT_CAPTURED
    return call

"""Builds the calls that only the messages show: those that never ran, ran at the provider, or were in earlier turns."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from otel_effects._classify.calls import classify_call
from otel_effects._classify.results.reports import NOT_CAPTURED
from otel_effects._join.assemble.calls import KnownTools
from otel_effects._join.assemble.tree import TurnTree, by_end
from otel_effects._model.evidence import Call, CallResult
from otel_effects._model.span import PastCall, RequestedCall, SpanRecord, ToolCallRecord

_NOT_RUN = CallResult("not_done", "not_run", "the call never ran")


class RequestedCalls:
    """The calls that a turn's models asked for, sub-agents' models included. The turn must have a model span."""

    def __init__(self, tree: TurnTree, tools: KnownTools, *, has_every_span: bool) -> None:
        self._tools = tools
        self._has_every_span = has_every_span
        self._tool_calls = [span.tool_call for span in tree.call_spans if span.tool_call]
        # The tools of the tagged writes that no framework's span describes.
        self._tagged_tools = [
            span.effect.tool for span in tree.call_spans if span.effect and not (span.tool_call or span.enclosing_call)
        ]
        self._models = sorted((*tree.models, *(record for record in tree.nested if record.role == "model")), key=by_end)
        # The calls that the models' inputs show, by name and id.
        self._in_history = {
            (past.call.name, past.call.call_id): past for model in self._models for past in _current_calls(model)
        }
        # A run that resumes after a pause starts with calls that the run before it made.
        self._inherited_ids = {past.call.call_id for past in _current_calls(self._models[0])}

    def without_span(self) -> tuple[list[Call], bool]:
        """Return the calls that have no span, and whether the outcome of every requested call is known."""
        requested = self._requested()
        # A tagged write under a name that no model asked for is probably one of these calls.
        has_renamed_write = not {call.name for call, _ in requested}.issuperset(self._tagged_tools)
        calls, all_known = [], True
        for requested_call, model in self._unmatched(requested):
            past = self._in_history.get((requested_call.name, requested_call.call_id))
            is_waiting = model is self._models[-1] and not requested_call.hosted and past is None
            if is_waiting or requested_call.call_id in self._inherited_ids:
                all_known = all_known and past is not None
                continue
            call = _call_from(past or PastCall(requested_call), self._tools)
            if has_renamed_write and call.purpose == "write":
                continue
            if call.report.reason == "not_captured" and not requested_call.hosted:
                if self._never_ran(model, past):
                    call.report = _NOT_RUN
                else:
                    all_known = False
            call.start = call.end = model.end
            calls.append(call)
        return calls, all_known

    def _requested(self) -> Collection[tuple[RequestedCall, SpanRecord]]:
        """Each requested call once, with the model span that asked for it."""
        requested: dict[tuple[str, object], tuple[RequestedCall, SpanRecord]] = {}
        for model in self._models:
            for index, call in enumerate(model.reply.requested_calls if model.reply else ()):
                requested.setdefault((call.name, call.call_id or (model.key, index)), (call, model))
        # Later inputs also show the calls that a lost model span asked for.
        for call, _, _ in self._in_history.values():
            is_inherited = self._has_every_span and call.call_id in self._inherited_ids
            if call.call_id and not is_inherited and call.kind != "code":
                requested.setdefault((call.name, call.call_id), (call, self._models[0]))
        return requested.values()

    def _unmatched(
        self, requested: Collection[tuple[RequestedCall, SpanRecord]]
    ) -> Iterator[tuple[RequestedCall, SpanRecord]]:
        """Yield the requested calls that match no span by id or by name, except handoffs and output calls."""
        ids = {call.call_id for call in self._tool_calls if call.call_id} & {call.call_id for call, _ in requested}
        spare = Counter([*(call.name for call in self._tool_calls if call.call_id not in ids), *self._tagged_tools])
        for call, model in requested:
            if call.call_id in ids or call.kind == "handoff" or self._tools.is_output(call):
                continue
            if spare[call.name] > 0:
                spare[call.name] -= 1
            else:
                yield call, model

    def _never_ran(self, model: SpanRecord, past: PastCall | None) -> bool:
        """Whether the step that asked for a call failed, or the call would have left a span if it had run."""
        step_failed = model.parent is not None and model.parent.role == "step" and model.parent.ending == "error"
        return step_failed or (self._has_every_span and bool(self._tool_calls) and past is None)


def earlier_writes(tree: TurnTree, earlier: Iterable[PastCall], own: Sequence[Call], tools: KnownTools) -> list[Call]:
    """Return the possible writes among the `earlier` calls and the calls that a resumed run made before its pause."""
    called = {call.tool for call in own}
    inherited = [past for past in _current_calls(tree.models[0]) if past.call.name not in called] if tree.models else []
    calls = (_call_from(past, tools) for past in (*earlier, *inherited) if not tools.is_output(past.call))
    return [call for call in calls if call.purpose != "read"]


def _current_calls(model: SpanRecord) -> Sequence[PastCall]:
    return model.history.current_calls if model.history else ()


def _call_from(past: PastCall, tools: KnownTools) -> Call:
    requested, result, failed = past
    error = (result or "") if failed else None
    record = ToolCallRecord(requested.name, requested.call_id, requested.arguments, result, error)
    call = classify_call(record, tools.settings, tools.definitions.get(requested.name))
    if result is None and not failed:
        call.report = NOT_CAPTURED
    return call

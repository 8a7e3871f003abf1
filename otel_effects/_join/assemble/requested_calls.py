"""Calls that only the messages show: those that never ran, ran at the provider, or belong to earlier turns."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from otel_effects._classify.calls import classify_call
from otel_effects._classify.results.reports import NOT_CAPTURED
from otel_effects._common.settings import Settings
from otel_effects._join.assemble.calls import is_output_tool
from otel_effects._model.evidence import Call, CallResult
from otel_effects._model.span_record import PastCall, RequestedCall, SpanRecord, ToolCallRecord, ToolDefinition

_NOT_RUN = CallResult("not_done", "not_run", "the call never ran")
_HANDOFF = "transfer_to_"


def spanless_calls(
    models: Sequence[SpanRecord],
    spans: Sequence[SpanRecord],
    definitions: Mapping[str, ToolDefinition],
    settings: Settings,
    *,
    seen_whole: bool,
) -> tuple[list[Call], bool]:
    """The calls that were asked for and have no span, and whether each was accounted for. `models` are in order."""
    asked: dict[tuple[str, object], tuple[RequestedCall, SpanRecord]] = {}
    for model in models:
        for at, request in enumerate(model.reply.requested_calls if model.reply else ()):
            asked.setdefault((request.name, request.call_id or (model.key, at)), (request, model))
    answers = {
        (past_call.call.name, past_call.call.call_id): past_call
        for model in models
        if model.history
        for past_call in model.history.current_calls
    }
    # The closing history also shows the requests of model spans that were lost.
    before = {request.call_id for request, _, _ in models[0].history.current_calls} if models[0].history else set()
    for (name, call_id), past_call in answers.items():
        if call_id and (call_id not in before or not seen_whole) and not name.startswith("python_interpreter"):
            asked.setdefault((name, call_id), (past_call.call, models[0]))

    uses = [span.tool_call for span in spans if span.tool_call]
    bare_tags = [span.effect.tool for span in spans if span.effect and not span.tool_call and not span.enclosing_call]
    ids = {tool_call.call_id for tool_call in uses if tool_call.call_id} & {
        request.call_id for request, _ in asked.values()
    }
    unmatched = Counter([*(tool_call.name for tool_call in uses if tool_call.call_id not in ids), *bare_tags])
    calls, accounted = [], True
    for request, model in asked.values():
        name = request.name
        if request.call_id in ids or name.startswith(_HANDOFF) or is_output_tool(name, definitions):
            continue
        if unmatched[name] > 0:
            unmatched[name] -= 1
            continue
        answer = answers.get((name, request.call_id))
        if request.call_id in before or (model is models[-1] and not request.hosted and answer is None):
            # It belongs to the run before a pause, or is waiting to run.
            accounted = accounted and answer is not None
            continue
        call = call_from(answer or PastCall(request), definitions, settings)
        if bare_tags and call.purpose == "write" and not set(bare_tags) <= {name for name, _ in asked}:
            continue  # a tagged write under another name is probably this call
        step_failed = model.parent is not None and model.parent.role == "step" and model.parent.ending == "error"
        if call.report.reason == "not_captured" and not request.hosted:
            if step_failed or (seen_whole and uses and answer is None):
                call.report = _NOT_RUN
            else:
                accounted = False
        call.start = call.end = model.end
        calls.append(call)
    return calls, accounted


def call_from(past_call: PastCall, definitions: Mapping[str, ToolDefinition], settings: Settings) -> Call:
    request, result, failed = past_call
    tool_call = ToolCallRecord(
        request.name, request.call_id, request.arguments, result, (result or "") if failed else None
    )
    call = classify_call(tool_call, settings, definitions.get(request.name))
    if result is None and not failed:
        call.report = NOT_CAPTURED
    return call


def earlier_calls(
    past_calls: Iterable[PastCall], definitions: Mapping[str, ToolDefinition], settings: Settings
) -> list[Call]:
    calls = (
        call_from(past_call, definitions, settings)
        for past_call in past_calls
        if not is_output_tool(past_call.call.name, definitions)
    )
    return [call for call in calls if call.purpose != "read"]


def without_result(spans: Sequence[SpanRecord]) -> list[SpanRecord]:
    """Clean tool spans that have their arguments and no result, and no call inside them."""
    found = [
        span
        for span in spans
        if (tool_call := span.tool_call)
        and tool_call.result is None
        and tool_call.error is None
        and tool_call.arguments is not None
    ]
    holders = {span.enclosing_call for span in spans} if found else ()
    return [span for span in found if not span.effect and span not in holders]


def awaiting_approval(
    unanswered: Sequence[SpanRecord], spans: Sequence[SpanRecord], models: Sequence[SpanRecord]
) -> list[ToolCallRecord]:
    """openai-agents gives a call that waits for approval a clean span with no result, like a tool that returned None.

    What tells them apart is that a result goes back to the model before the call can be made again.
    """
    steps = sorted(model.start for model in models)

    def call_in_step(span: SpanRecord, tool_call: ToolCallRecord) -> tuple[int, str, str]:
        return bisect_left(steps, span.end), tool_call.name, str(tool_call.arguments)

    last_start: dict[tuple[int, str, str], int] = {}
    for span in spans:
        if span.tool_call:
            key = call_in_step(span, span.tool_call)
            last_start[key] = max(span.start, last_start.get(key, 0))
    return [
        span.tool_call
        for span in unanswered
        if span.tool_call
        and (last_start[call_in_step(span, span.tool_call)] > span.end or (steps and steps[-1] < span.end))
    ]

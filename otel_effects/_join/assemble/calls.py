"""Builds one `Call` for each tool call that has a span, however many spans describe it, and attaches its probe."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from otel_effects._classify.calls import arguments_of, classify_call
from otel_effects._classify.results.reports import NOT_CAPTURED
from otel_effects._common.settings import Settings
from otel_effects._join.assemble.final_response import FinalResponse
from otel_effects._join.assemble.tree import TurnTree, by_end, by_start, tool_name_of
from otel_effects._model.evidence import Call, CallResult
from otel_effects._model.span import RequestedCall, SpanRecord, ToolCallRecord, ToolDefinition
from otel_effects._model.vocabulary import End

_CANCELLED = CallResult("unknown", "cancelled")


class KnownTools(NamedTuple):
    """What the user's settings and a turn's tool definitions say about its tools."""

    settings: Settings
    definitions: Mapping[str, ToolDefinition]

    def is_output(self, call: ToolCallRecord | RequestedCall) -> bool:
        """Whether the call only returns the agent's answer to the framework, and so does not count as a call."""
        return call.kind == "output" or (call.name in self.definitions and self.definitions[call.name].is_output)


def calls_by_span(tree: TurnTree, tools: KnownTools, response: FinalResponse | None, end: End) -> dict[int, Call]:
    """Map the key of each tool span or tagged write to the `Call` that the span describes."""
    if not tree.has_tool_spans:
        return {span.key: _tagged_call(span, span.effect, tools) for span in tree.call_spans if span.effect}

    without_result = _without_result(tree)
    if without_result and end in ("paused", "completed"):
        _mark_awaiting_approval(without_result, tree)
    calls = _build_calls(tree, tools)
    if not (response and response.exists):
        for span in without_result:
            # A missing result was an empty one only if the run went on after the call.
            went_on = tree.models and tree.models[-1].start >= span.end
            if not went_on and (call := calls.get(span.key)) and call.report.reason == "empty_response":
                call.report = _CANCELLED if end == "cancelled" else NOT_CAPTURED
    return calls


def _without_result(tree: TurnTree) -> dict[SpanRecord, ToolCallRecord]:
    """The tool spans that have arguments, but no result, no error and no call inside them."""
    enclosing = {span.enclosing_call for span in tree.call_spans}
    return {
        span: call
        for span in tree.call_spans
        if (call := span.tool_call) and not span.effect and span not in enclosing
        if call.arguments is not None and call.result is None and call.error is None
    }


def _mark_awaiting_approval(without_result: Mapping[SpanRecord, ToolCallRecord], tree: TurnTree) -> None:
    """Set `paused` on each call with no result that was waiting for approval, and did not just return None.

    A real result goes to the model, so a call was waiting if it is repeated before the next model call or none follows.
    """
    model_starts = sorted(model.start for model in tree.models)

    def call_in_step(span: SpanRecord, call: ToolCallRecord) -> tuple[int, str, str]:
        return bisect_left(model_starts, span.end), call.name, str(call.arguments)

    spans = sorted(tree.call_spans, key=by_start)
    last_start = {call_in_step(span, span.tool_call): span.start for span in spans if span.tool_call}
    for span, call in without_result.items():
        if last_start[call_in_step(span, call)] > span.end or (model_starts and model_starts[-1] < span.end):
            call.paused = True


def _build_calls(tree: TurnTree, tools: KnownTools) -> dict[int, Call]:
    """Build the calls by span key, innermost first, since a call's meaning depends on the calls inside it."""
    duplicates, inside = _group_by_call(tree)
    _merge_outcomes(duplicates)
    calls: dict[int, Call] = {}
    # The spans with a write inside them, at any depth.
    holds_write: set[SpanRecord | None] = set()
    for span in reversed(tree.call_spans):
        if span in duplicates:
            continue
        call = None
        if span.effect:
            call = _tagged_call(span, span.effect, tools)
        elif span.tool_call and not span.tool_call.paused and not tools.is_output(span.tool_call):
            inner = sorted(inside.get(span, ()), key=by_start)
            call = _call_of_tool(span, span.tool_call, inner, tools, holds_write=span in holds_write)
        if call:
            calls[span.key] = call
        if span in holds_write or (call and call.purpose == "write" and not call.harness):
            holds_write.add(span.enclosing_call)
    return calls | {span.key: calls[outer.key] for span, outer in duplicates.items() if outer.key in calls}


def _group_by_call(tree: TurnTree) -> tuple[dict[SpanRecord, SpanRecord], dict[SpanRecord, list[SpanRecord]]]:
    """Return each duplicate span's original, and the records directly inside each call or its duplicates."""
    duplicates: dict[SpanRecord, SpanRecord] = {}
    inside: dict[SpanRecord, list[SpanRecord]] = {}
    for record in (*tree.call_spans, *tree.nested):
        if record.enclosing_call:
            outer = record.enclosing_call = duplicates.get(record.enclosing_call, record.enclosing_call)
            inside.setdefault(outer, []).append(record)
            if record.tool_call and not record.effect and _is_duplicate(record.tool_call, outer):
                duplicates[record] = outer
    return duplicates, inside


def _is_duplicate(call: ToolCallRecord, outer: SpanRecord) -> bool:
    """Whether `call` repeats the call on the enclosing span `outer`, as a second instrumentation does."""
    name = tool_name_of(outer)
    return bool(name and (name == call.name or (call.transport and (outer.effect or call.name in name))))


def _merge_outcomes(duplicates: Mapping[SpanRecord, SpanRecord]) -> None:
    """Fill in each call's missing error and result from its last duplicate, since the tool may have retried."""
    for outer, last in {duplicates[span]: span for span in sorted(duplicates, key=by_end)}.items():
        call, duplicate = outer.tool_call, last.tool_call
        if call and duplicate:
            if call.error is None and duplicate.error is not None:
                call.error = duplicate.error or call.result or ""
            if call.result is None:
                call.result = duplicate.result


def _tagged_call(span: SpanRecord, write: Call, tools: KnownTools) -> Call:
    write.critical = write.critical or tools.settings.critical.match(write.tool)
    if span.tool_call:
        _copy_details(span.tool_call, span, write, tools, is_only_write=True)
    return write


def _call_of_tool(
    span: SpanRecord, tool_call: ToolCallRecord, inner: Sequence[SpanRecord], tools: KnownTools, *, holds_write: bool
) -> Call | None:
    """The call that a framework's tool span stands for, or None if the calls inside it are judged in its place."""
    if write := _tagged_write_inside(tool_call, inner, tools):
        return write
    client_calls = [record.client_call for record in inner if record.client_call]
    probed = any(record.probe for record in (span, *inner))
    call = classify_call(tool_call, tools.settings, tools.definitions.get(tool_call.name), client_calls, probed=probed)
    call.start, call.end = span.start, span.end
    return None if inner and _only_delegates(call, inner, holds_write=holds_write) else call


def _tagged_write_inside(tool_call: ToolCallRecord, inner: Sequence[SpanRecord], tools: KnownTools) -> Call | None:
    """Return the last tagged write inside a tool span, to replace that span, unless the tool failed elsewhere."""
    writes = {record: record.effect for record in inner if record.effect and not record.effect.harness}
    if not writes:
        return None
    for span, write in writes.items():
        _copy_details(tool_call, span, write, tools, is_only_write=len(writes) == 1)
    cover_error = any(write.tool == tool_call.name or write.report.status != "done" for write in writes.values())
    return next(reversed(writes.values())) if tool_call.error is None or cover_error else None


def _only_delegates(call: Call, inner: Sequence[SpanRecord], *, holds_write: bool) -> bool:
    """Whether a tool just handed its work to an agent or to other tools."""
    ran_agent = any(record.role in ("run", "workflow") or record.in_agent_graph for record in inner)
    if holds_write and len(call.steps) == 1 and call.purpose == "write":
        return True  # a gateway, whose inner call has a span of its own
    if call.purpose == "opaque":
        # An agent that had no tools, such as a classifier, cannot be all that the tool did.
        return ran_agent and any(record.tool_call or record.effect or record.definitions for record in inner)
    if ran_agent:
        return holds_write or call.purpose != "write"
    return holds_write and call.report.status == "done"


def _copy_details(
    tool_call: ToolCallRecord, span: SpanRecord, write: Call, tools: KnownTools, *, is_only_write: bool
) -> None:
    """Copy the name, call id and other details of the framework's `tool_call` to the tagged `write` on `span`."""
    if span.effect_unnamed:
        write.tool = tool_call.name
    elif write.tool != tool_call.name:
        write.alias = tool_call.name
    write.call_id = tool_call.call_id
    write.critical = write.critical or tools.settings.critical.match(tool_call.name)
    if is_only_write:
        write.description, write.result = tool_call.description, tool_call.result
        write.arguments = arguments_of(tool_call) or write.arguments


def attach_probes(probes: Sequence[SpanRecord], by_span: Mapping[int, Call], calls: Sequence[Call]) -> set[SpanRecord]:
    """Set each write's `probe`, and return the probes that belong to no write. `calls` are in order of their starts."""
    by_operation: dict[str, list[Call]] = {}
    for attempt in calls:
        if attempt.operation_id:
            by_operation.setdefault(attempt.operation_id, []).append(attempt)
    unattached = set()
    for record in sorted(probes, key=by_start) if len(probes) > 1 else probes:
        call = record.effect or _probed_call(record, by_span, by_operation)
        if call is None or call.purpose != "write" or record.probe is None:
            unattached.add(record)
        # The latest reading counts, but a probe that could not read does not undo one that saw the write.
        elif not (call.probe and call.probe.status == "done" and record.probe.status == "unknown"):
            call.probe = record.probe
    return unattached


def _probed_call(probe: SpanRecord, by_span: Mapping[int, Call], by_operation: Mapping[str, list[Call]]) -> Call | None:
    """Find the call by the probe's span link, or else its operation id, or else its place in the tree."""
    for link in probe.links:
        if link in by_span:
            return by_span[link]
    # A write that is also the turn's own span encloses nothing, so it is found as the parent.
    above = probe.enclosing_call or probe.parent
    call = by_span.get(probe.key) or (by_span.get(above.key) if above else None)
    attempts = by_operation.get(probe.operation_id or "")
    if attempts and not (call and call.operation_id == probe.operation_id):
        # The probe read the state that the last attempt before it left.
        return next((attempt for attempt in reversed(attempts) if attempt.start <= probe.end), attempts[-1])
    return call

"""A turn's calls, each once, however many spans describe it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from operator import attrgetter

from otel_effects._classify.calls import arguments_of, classify_call
from otel_effects._common.settings import Settings
from otel_effects._model.evidence import Call
from otel_effects._model.span_record import SpanRecord, ToolCallRecord, ToolDefinition

_by_start = attrgetter("start", "key")


def is_output_tool(name: str, definitions: Mapping[str, ToolDefinition]) -> bool:
    """It only hands the agent's answer back to the framework."""
    return name.startswith(("final_answer", "final_result")) or (name in definitions and definitions[name].is_output)


def calls_in(
    spans: Sequence[SpanRecord],
    others: Sequence[SpanRecord],
    definitions: Mapping[str, ToolDefinition],
    settings: Settings,
) -> dict[int, Call]:
    """The call that each span in `spans` stands for, by key. Both lists have parents first, with `within` set.

    `others` are the runs, client requests and probes inside those spans.
    """
    inside: dict[SpanRecord, list[SpanRecord]] = {}
    for record in (*spans, *others):
        if record.enclosing_call:
            inside.setdefault(record.enclosing_call, []).append(record)

    call_of: dict[int, Call] = {}
    # For a span with calls inside it: whether any of them, at any depth, writes.
    holds_write: set[SpanRecord] = set()
    repeats = _merge_repeats(spans, inside) if inside else {}
    for record in reversed(spans):
        if record in repeats:
            continue
        inner = sorted(inside[record], key=_by_start) if record in inside else ()
        call = record.effect
        if call:
            call.critical = call.critical or settings.critical.match(call.tool)
            if record.tool_call:
                _lend(record.tool_call, record, call, settings, alone=True)
        elif (
            record.tool_call and not record.tool_call.paused and not is_output_tool(record.tool_call.name, definitions)
        ):
            call = _call_of_tool(record, record.tool_call, inner, record in holds_write, definitions, settings)
        if call:
            call_of[record.key] = call
        if record.enclosing_call and (record in holds_write or (call and call.purpose == "write" and not call.harness)):
            holds_write.add(record.enclosing_call)
    for record, outer in repeats.items():
        if outer.key in call_of:
            call_of[record.key] = call_of[outer.key]
    return call_of


def _merge_repeats(
    spans: Sequence[SpanRecord], inside: dict[SpanRecord, list[SpanRecord]]
) -> dict[SpanRecord, SpanRecord]:
    """Fold each span that repeats the call around it (MCP's client and server, a second instrumentation) into it."""
    repeats: dict[SpanRecord, SpanRecord] = {}
    for record in spans:
        if record.enclosing_call in repeats:
            record.enclosing_call = repeats[record.enclosing_call]
        outer, tool_call = record.enclosing_call, record.tool_call
        if outer is None or tool_call is None or record.effect:
            continue
        outer_name = outer.tool_call.name if outer.tool_call else outer.effect.tool if outer.effect else None
        if outer_name and (
            outer_name == tool_call.name or (tool_call.transport and (outer.effect or tool_call.name in outer_name))
        ):
            repeats[record] = outer
            for moved in inside.pop(record, ()):
                moved.enclosing_call = outer
                inside[outer].append(moved)

    # The last to end tells how the call went, since the tool may have tried more than once.
    last = {outer: record for record, outer in sorted(repeats.items(), key=lambda pair: (pair[0].end, pair[0].key))}
    for outer, record in last.items():
        if outer.tool_call and record.tool_call:
            if outer.tool_call.error is None and record.tool_call.error is not None:
                outer.tool_call.error = record.tool_call.error or outer.tool_call.result or ""
            if outer.tool_call.result is None:
                outer.tool_call.result = record.tool_call.result
    return repeats


def _call_of_tool(
    record: SpanRecord,
    tool_call: ToolCallRecord,
    inner: Sequence[SpanRecord],
    holds_write: bool,
    definitions: Mapping[str, ToolDefinition],
    settings: Settings,
) -> Call | None:
    beneath, probed = [], record.probe is not None
    if inner:
        tagged = [(span, span.effect) for span in inner if span.effect and not span.effect.harness]
        for span, call in tagged:
            _lend(tool_call, span, call, settings, alone=len(tagged) == 1)
        # The tags outrank the framework's span, unless the tool failed at something besides them.
        if tagged and (
            tool_call.error is None or any(c.tool == tool_call.name or c.report.status != "done" for _, c in tagged)
        ):
            return tagged[-1][1]
        beneath = [span.client_call for span in inner if span.client_call]
        probed = probed or any(span.probe for span in inner)

    call = classify_call(tool_call, settings, definitions.get(tool_call.name), beneath, probed=probed)
    call.start, call.end = record.start, record.end
    # A tool that hands work to an agent, or to other tools, is judged by what they did.
    delegates = any(span.role in ("run", "workflow") or span.in_agent_graph for span in inner) if inner else False
    if call.purpose == "opaque":
        # An agent that had no tools, such as a classifier, cannot be all that the tool did.
        had_tools = any(span.tool_call or span.effect or span.definitions for span in inner)
        return None if delegates and had_tools else call
    if (holds_write and (delegates or call.report.status == "done")) or (delegates and call.purpose != "write"):
        return None
    return call


def _lend(tool_call: ToolCallRecord, span: SpanRecord, call: Call, settings: Settings, *, alone: bool) -> None:
    """Give a tagged write what only the framework's span knows."""
    if span.effect_unnamed:
        call.tool = tool_call.name
    elif call.tool != tool_call.name:
        call.alias = tool_call.name
    call.call_id = tool_call.call_id
    call.critical = call.critical or settings.critical.match(tool_call.name)
    if alone:
        call.description, call.result = tool_call.description, tool_call.result
        call.arguments = arguments_of(tool_call) or call.arguments

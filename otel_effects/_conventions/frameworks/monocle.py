"""Monocle, which has content in the events `data.input` and `data.output`, and writes a message as `{role: text}`."""

from typing import Any

from otel_effects._classify.content import as_text, mapping, spoken
from otel_effects._conventions.base import Convention, read_tool_failure
from otel_effects._conventions.finish import read_finish
from otel_effects._conventions.history import history_of
from otel_effects._conventions.messages import parse_message
from otel_effects._model.span import Attributes, Reply, Role, Span, SpanRecord, ToolCallRecord, text_at

_MCP = "agentic.mcp.invocation"
_ROLES: dict[str | None, Role] = {
    "agentic.turn": "run",
    "agentic.request": "run",
    "agentic.invocation": "run",
    "agentic.tool.invocation": "tool",
    _MCP: "tool",
    "inference": "model",
    "inference.framework": "model",
}


def role(span: Span) -> Role | None:
    return _ROLES.get(text_at(span.attributes, "span.type"))


def read(span: Span, record: SpanRecord) -> None:
    attributes, events = span.attributes, dict(span.events())
    given, returned = events.get("data.input", {}).get("input"), events.get("data.output", {}).get("response")
    name = text_at(attributes, "entity.1.name")
    if record.role == "tool":
        record.tool_call = ToolCallRecord(
            name or span.name,
            arguments=given[0] if isinstance(given, list | tuple) and len(given) == 1 else given,
            result=None if returned is None else as_text(returned),
            description=text_at(attributes, "entity.1.description"),
            transport=attributes["span.type"] == _MCP,
        )
        read_tool_failure(span, record.tool_call)
        return
    record.conversation = text_at(attributes, "scope.agentic.session")
    if record.role == "model":
        _read_model(given, returned, events.get("metadata", {}), record)
    else:
        record.agent = name
        record.structured_output = mapping(returned) or None
        if not record.structured_output and (text := spoken(returned)):
            record.reply = Reply(text)


def _read_model(given: Any, returned: Any, metadata: Attributes, record: SpanRecord) -> None:
    # Its messages leave out the ids of calls, and some the calls too, so they give only the request.
    said = [mapping(item) for item in given] if isinstance(given, list | tuple) else []
    texts = [{"role": role, "content": text} for item in said if len(item) == 1 for role, text in item.items()]
    record.history = history_of([parse_message(message) for message in texts if message["role"] != "tool"])
    output = next(iter(mapping(returned).values()), None)
    if isinstance(output, list):
        calls = [
            {"id": call.get("tool_id"), "name": call["tool_name"], "arguments": call.get("tool_arguments")}
            for call in map(mapping, output)
            if call.get("tool_arguments") and "tool_name" in call
        ]
        requested = parse_message({"role": "assistant", "tool_calls": calls}).requested_calls
        record.reply = Reply(None, requested) if requested else None
    elif text := spoken(output):
        record.reply = Reply(text)
    read_finish([metadata.get("finish_reason"), metadata.get("finish_type")], record)


CONVENTION = Convention(
    "monocle", frozenset({"monocle_apptrace.version"}), role, read, "keep the events data.input and data.output"
)

"""Strands: the GenAI convention, with content in span events."""

from otel_effects._classify.content import as_text, loaded
from otel_effects._conventions import genai
from otel_effects._conventions.base import Convention, read_tool_failure
from otel_effects._conventions.finish import read_finish, read_run_finish
from otel_effects._conventions.history import history_of
from otel_effects._conventions.messages import parse_message, reply_of
from otel_effects._model.span import Span, SpanRecord, ToolCallRecord

_EVENT_ROLES = {"gen_ai.user.message": "user", "gen_ai.assistant.message": "assistant", "gen_ai.tool.message": "tool"}


def read(span: Span, record: SpanRecord) -> None:
    if record.role == "tool":
        record.tool_call = _tool_call_of(span)
        return
    genai.read(span, record)
    if "strands.cancellation.type" in span.attributes:
        record.ending = "cancelled"
    messages = []
    for name, attributes in span.events():
        if name in _EVENT_ROLES:
            content = attributes.get("content")
            messages.append(parse_message({"role": _EVENT_ROLES[name], "content": loaded(content) or content}))
        elif name == "gen_ai.choice":
            content = attributes.get("message")
            blocks = loaded(content) if record.role == "model" else None
            record.reply = reply_of([parse_message({"role": "assistant", "content": blocks or content})])
            if (reason := attributes.get("finish_reason")) == "interrupt":
                record.ending = "paused"
            elif record.role == "model":
                read_finish(reason, record)
            else:
                read_run_finish(reason, record)
        elif record.role == "model" and "gen_ai.output.messages" in attributes:
            genai.read_output(attributes, record)
            record.input_messages = attributes.get("gen_ai.input.messages") or record.input_messages
        else:
            genai.read_messages(attributes, record)
    if messages:
        record.history, record.input_messages = history_of(messages), None


def _tool_call_of(span: Span) -> ToolCallRecord:
    tool_call = genai.tool_call_of(span)
    for name, attributes in span.events():
        if name == "gen_ai.tool.message":
            tool_call.arguments = attributes.get("content")
        elif name == "gen_ai.choice" and "message" in attributes:
            tool_call.result = as_text(attributes["message"])
    read_tool_failure(span, tool_call)
    if tool_call.error is None and span.attributes.get("gen_ai.tool.status") == "error":
        tool_call.error = tool_call.result or ""
    return tool_call


CONVENTION = Convention(
    "strands",
    genai.MARKERS,
    genai.role,
    read,
    "take gen_ai_unredacted_attributes out of OTEL_SEMCONV_STABILITY_OPT_IN",
    scopes=("strands.",),
    signs=frozenset({"gen_ai.event.start_time"}),
)

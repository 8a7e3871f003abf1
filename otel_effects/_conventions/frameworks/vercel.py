"""The Vercel AI SDK's legacy `ai.*` attributes. Its newer telemetry follows the GenAI convention."""

from otel_effects._classify.content import as_text, loaded, mapping, spoken
from otel_effects._conventions.base import Convention, read_tool_failure
from otel_effects._conventions.definitions import definitions_in
from otel_effects._conventions.finish import read_finish, read_run_finish
from otel_effects._conventions.messages import parse_message
from otel_effects._model.span import Reply, Role, Span, SpanRecord, ToolCallRecord, text_at

_OPERATION = "ai.operationId"
_ROLES: dict[str | None, Role] = {
    "ai.generateText": "run",
    "ai.streamText": "run",
    "ai.generateText.doGenerate": "model",
    "ai.streamText.doStream": "model",
    "ai.toolCall": "tool",
}


def role(span: Span) -> Role | None:
    return _ROLES.get(text_at(span.attributes, _OPERATION))


def read(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    if record.role == "tool":
        result = attributes.get("ai.toolCall.result")
        record.tool_call = ToolCallRecord(
            text_at(attributes, "ai.toolCall.name") or span.name,
            text_at(attributes, "ai.toolCall.id"),
            attributes.get("ai.toolCall.args"),
            None if result is None else as_text(result),
        )
        read_tool_failure(span, record.tool_call)
        return
    record.agent = text_at(attributes, "ai.telemetry.functionId")
    text, reason = spoken(attributes.get("ai.response.text")), attributes.get("ai.response.finishReason")
    if record.role == "run":
        # A run lists the calls of all its steps, which does not show whether it finished.
        record.reply = Reply(text) if text and reason != "tool-calls" else None
        read_run_finish(reason, record)
        record.structured_output = mapping(attributes.get("ai.response.object")) or None
        return
    message = parse_message({"role": "assistant", "tool_calls": loaded(attributes.get("ai.response.toolCalls"))})
    record.reply = Reply(text, message.requested_calls) if text or message.requested_calls else None
    read_finish(reason, record)
    record.input_messages = attributes.get("ai.prompt.messages")
    record.definitions = definitions_in(attributes.get("ai.prompt.tools"))


CONVENTION = Convention(
    "vercel-legacy",
    frozenset({_OPERATION}),
    role,
    read,
    "set recordInputs and recordOutputs in the call's telemetry options",
)

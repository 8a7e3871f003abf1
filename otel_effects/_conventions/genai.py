"""The GenAI semantic conventions. Frameworks that depart from them build on this file, in `frameworks/`."""

from collections.abc import Mapping
from typing import Any

from otel_effects._classify.content import as_text, loaded, mapping
from otel_effects._conventions import flat, quirks
from otel_effects._conventions.base import Convention, read_tool_failure
from otel_effects._conventions.definitions import definitions_in
from otel_effects._conventions.finish import first_reason, read_finish, read_run_finish
from otel_effects._conventions.messages import parse_message, parse_messages, reply_in, reply_of
from otel_effects._conventions.overwritten import CALL_ID, HIDDEN_PARAMS, is_overwritten, own_operation
from otel_effects._conventions.payloads import PARTIAL
from otel_effects._model.names import AGENT_NAME, CONVERSATION_ID
from otel_effects._model.span import Attributes, Role, Span, SpanRecord, ToolCallRecord, text_at

OPERATION = "gen_ai.operation.name"
MARKERS = frozenset({OPERATION})
CONTENT_SWITCH = "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"

_ROLES: dict[str, Role] = {
    "invoke_agent": "run",
    "invoke_workflow": "workflow",
    "execute_tool": "tool",
    "chat": "model",
    "generate_content": "model",
    "text_completion": "model",
}
_REASONS = "gen_ai.response.finish_reasons"
_PREVIOUS_RESPONSE = ("gen_ai.request.previous_response.id", "gen_ai.request.previous_response_id")
_MESSAGES = frozenset({"gen_ai.input.messages", "gen_ai.output.messages"})
_GOOGLE = ("gcp", "gemini", "google", "vertex")


def role(span: Span) -> Role | None:
    attributes = span.attributes
    operation = attributes.get(OPERATION)
    if (CALL_ID in attributes or HIDDEN_PARAMS in attributes) and is_overwritten(span):
        operation = own_operation(span)
    found = _ROLES.get(operation) if isinstance(operation, str) else None
    # The openai-agents trace is called a workflow, and can hold a whole chat.
    if found == "workflow" and ("openai_agents" in span.scope or span.name.endswith(quirks.TRACE_NAME)):
        return "session"
    # A gateway's span for a request that it passes on. It is a run only if the agent's work is beneath it.
    if found == "run" and span.is_server and _MESSAGES.isdisjoint(attributes):
        return "step"
    return found


def read(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    if record.role == "tool":
        record.tool_call = tool_call_of(span)
        read_tool_failure(span, record.tool_call)
        return
    record.agent = text_at(attributes, AGENT_NAME) or text_at(attributes, "gen_ai.workflow.name")
    record.conversation = text_at(attributes, CONVERSATION_ID)
    if tools := attributes.get("gen_ai.tool.definitions") or attributes.get("gen_ai.agent.tools"):
        record.definitions = definitions_in(tools)
    if record.role == "model":
        _read_model(attributes, record)
    else:
        # AutoGen calls its own agents' spans clients.
        record.remote_agent = record.role == "run" and span.is_client and provider_of(attributes) != "autogen"
        if not is_overwritten(span):
            read_messages(attributes, record)
    if _PREVIOUS_RESPONSE[0] in attributes or _PREVIOUS_RESPONSE[1] in attributes:
        record.history = PARTIAL


def provider_of(attributes: Attributes) -> str:
    return (text_at(attributes, "gen_ai.provider.name") or text_at(attributes, "gen_ai.system") or "").lower()


def _read_model(attributes: Attributes, record: SpanRecord) -> None:
    record.input_messages = attributes.get("gen_ai.input.messages") or None
    read_output(attributes, record)
    if flat.PROMPT in attributes or flat.COMPLETION in attributes or flat.FUNCTION in attributes:
        flat.read(attributes, record)
    is_stored = record.conversation and record.conversation.startswith("conv_") and _is_responses_api(attributes)
    if is_stored or attributes.get("gen_ai.conversation.compacted") is True:
        record.history = PARTIAL


def read_output(attributes: Attributes, record: SpanRecord) -> None:
    """Read a model's output messages and why it stopped."""
    reasons = attributes.get(_REASONS) or attributes.get("anthropic.message.stop_reason")
    if output := loaded(attributes.get("gen_ai.output.messages")):
        items = output if isinstance(output, (list, tuple)) else [output]
        if len(items) > 1 and _are_choices(items, reasons, attributes):
            items, reasons = items[:1], first_reason(reasons)
        record.reply = reply_of([parse_message(item) for item in items if isinstance(item, (dict, Mapping))])
        reasons = reasons or [item.get("finish_reason") for item in items if isinstance(item, (dict, Mapping))]
    if reasons:
        # Gemini's "STOP" is often put in lower case. It matters only where there is no reply to go by.
        is_google = record.reply is None and (
            attributes.get(OPERATION) == "generate_content" or provider_of(attributes).startswith(_GOOGLE)
        )
        read_finish(reasons, record, stops_for_calls=is_google)


def _are_choices(items: Any, reasons: Any, attributes: Attributes) -> bool:
    """Whether output messages are candidates, and not the items of one output. In doubt no call is left out."""
    count = attributes.get("gen_ai.request.choice.count")
    if isinstance(count, int):
        return count > 1
    # Each choice has a reason: in the span's list, or in the older form on its message.
    is_listed = isinstance(reasons, list | tuple) and len(reasons) == len(items)
    if _is_responses_api(attributes) or not (is_listed or all("finish_reason" in mapping(item) for item in items)):
        return False
    return all(message.text and not message.requested_calls for message in parse_messages(items))


def _is_responses_api(attributes: Attributes) -> bool:
    response_id = text_at(attributes, "gen_ai.response.id") or ""
    return response_id.startswith("resp_") or attributes.get("openai.api.type") == "responses"


def tool_call_of(span: Span) -> ToolCallRecord:
    attributes = span.attributes
    result = attributes.get("gen_ai.tool.call.result")
    return ToolCallRecord(
        text_at(attributes, "gen_ai.tool.name") or span.name.removeprefix("execute_tool").strip(),
        text_at(attributes, "gen_ai.tool.call.id"),
        attributes.get("gen_ai.tool.call.arguments"),
        None if result is None else as_text(result),
        description=text_at(attributes, "gen_ai.tool.description"),
    )


def read_messages(attributes: Attributes, record: SpanRecord) -> None:
    if output := attributes.get("gen_ai.output.messages"):
        items = loaded(output)
        record.reply = reply_in(items)
        last = items[-1] if items and isinstance(items, list | tuple) else items
        read_run_finish(attributes.get(_REASONS) or mapping(last).get("finish_reason"), record)
    if input_messages := attributes.get("gen_ai.input.messages"):
        record.input_messages = input_messages


CONVENTION = Convention("genai", MARKERS, role, read, CONTENT_SWITCH)

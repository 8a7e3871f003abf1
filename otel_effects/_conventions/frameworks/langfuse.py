"""Langfuse's SDK, and the observations of a Langfuse export, which may also have another convention's attributes."""

from typing import Any

from otel_effects._classify.content import loaded, mapping
from otel_effects._conventions.base import MAX_ERROR_LENGTH, Convention, read_tool_failure
from otel_effects._conventions.definitions import definitions_in
from otel_effects._conventions.finish import read_finish
from otel_effects._conventions.frameworks.traced_functions import read_function, unquoted
from otel_effects._conventions.payloads import read_continuation
from otel_effects._model.span import Attributes, Role, Span, SpanRecord, ToolCallRecord, text_at

_TYPE = "langfuse.observation.type"
_METADATA = "langfuse.observation.metadata"
_ROLES: dict[str, Role] = {
    "agent": "run",
    "tool": "tool",
    "generation": "model",
    "span": "step",
    "chain": "step",
    "guardrail": "guardrail",
    "evaluator": "guardrail",
}


def role(span: Span) -> Role | None:
    return _ROLES.get((text_at(span.attributes, _TYPE) or "").lower(), "plain")


def read(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    if record.role == "tool":
        call_id = _metadata(attributes, "tool_call_id")
        record.tool_call = ToolCallRecord(span.name, call_id if isinstance(call_id, str) else None)
    else:
        record.in_agent_graph = _metadata(attributes, "langgraph_node") is not None
        if record.role != "model" and not record.in_agent_graph:
            record.agent = span.name
    read_content(span, record)
    if record.tool_call:
        read_tool_failure(span, record.tool_call)


def read_content(span: Span, record: SpanRecord) -> None:
    """Fill in what the record lacks. An export moves another convention's content to the observation's own fields."""
    attributes = span.attributes
    given, returned = (unquoted(attributes.get(f"langfuse.observation.{key}")) for key in ("input", "output"))
    read_function(given, returned, record)
    if tool_call := record.tool_call:
        if attributes.get("langfuse.observation.level") == "ERROR" and tool_call.error is None:
            tool_call.error = (text_at(attributes, "langfuse.observation.status_message") or "")[:MAX_ERROR_LENGTH]
        return
    record.conversation = record.conversation or text_at(attributes, "session.id")
    if record.role == "model":
        _move_definitions(record)
        if reason := _metadata(attributes, "finish_reason") or _metadata(attributes, "status"):
            read_finish(reason, record)
        read_continuation({key: _metadata(attributes, key) for key in ("previous_response_id", "conversation")}, record)


def _metadata(attributes: Attributes, key: str) -> Any:
    """The SDK writes an attribute for each key, and an export has one for them all."""
    value = attributes.get(f"{_METADATA}.{key}")
    if value is None and f'"{key}"' in (text_at(attributes, _METADATA) or ""):
        value = mapping(attributes[_METADATA]).get(key)
    return None if value == "null" else unquoted(value)


def _move_definitions(record: SpanRecord) -> None:
    """The LangChain handler lists the tools after the messages, each as the content of a tool's message."""
    messages = loaded(record.input_messages)
    if not isinstance(messages, list):
        return
    end = len(messages)
    while end and _is_definition(messages[end - 1]):
        end -= 1
    if end < len(messages):
        record.definitions = definitions_in([message["content"] for message in messages[end:]])
        record.input_messages = messages[:end]


def _is_definition(message: Any) -> bool:
    if not (isinstance(message, dict) and message.keys() == {"role", "content"}):
        return False
    return message["role"] == "tool" and isinstance(message["content"], dict)


CONVENTION = Convention(
    "langfuse",
    frozenset({_TYPE}),
    role,
    read,
    "leave capture_input and capture_output on in @observe, and LANGFUSE_OBSERVE_DECORATOR_IO_CAPTURE_ENABLED unset",
    amend=read_content,
)

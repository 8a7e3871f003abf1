"""Haystack's own tracing: an agent's run, its model and tool steps, and the chat generators of a pipeline."""

from otel_effects._classify.content import as_text, mapping
from otel_effects._conventions.base import MAX_ERROR_LENGTH, Convention, read_tool_failure
from otel_effects._conventions.definitions import definitions_in
from otel_effects._conventions.history import history_of
from otel_effects._conventions.messages import parse_messages
from otel_effects._conventions.payloads import read_request, read_response
from otel_effects._model.span import Attributes, Role, Span, SpanRecord, ToolCallRecord, text_at

_MODEL, _TOOL = "haystack.agent.step.llm", "haystack.agent.step.tool"
_COMPONENT_TYPE, _TOOL_NAME = "haystack.component.type", "haystack.tool.name"
_ROLES: dict[str, Role] = {"haystack.agent.run": "run", _MODEL: "model", _TOOL: "tool"}


def role(span: Span) -> Role | None:
    if found := _ROLES.get(span.name):
        return found
    return "model" if (text_at(span.attributes, _COMPONENT_TYPE) or "").endswith("ChatGenerator") else None


def read(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    if record.role == "tool":
        record.tool_call = _tool_call_of(span)
    elif record.role == "model":
        prefix = _MODEL if span.name == _MODEL else "haystack.component"
        # An input that holds a lambda is written as a repr. The run's output has the same messages.
        if not (text_at(attributes, f"{prefix}.input") or "").startswith("{'"):
            read_request(attributes.get(f"{prefix}.input"), record)
        read_response(attributes.get(f"{prefix}.output"), record)
    else:
        _read_run(attributes, record)


def _tool_call_of(span: Span) -> ToolCallRecord:
    attributes = span.attributes
    result = attributes.get(f"{_TOOL}.output")
    tool_call = ToolCallRecord(
        text_at(attributes, _TOOL_NAME) or span.name,
        text_at(attributes, "haystack.tool.call.id"),
        attributes.get(f"{_TOOL}.input"),
        None if result is None else as_text(result),
        description=text_at(attributes, "haystack.tool.description"),
    )
    read_tool_failure(span, tool_call)
    if tool_call.error is None and attributes.get("haystack.tool.error") is True:
        # The message repeats the arguments ahead of the cause.
        message = text_at(mapping(result), "error") or ""
        tool_call.error = message.rpartition("}. Error: ")[2][:MAX_ERROR_LENGTH]
    return tool_call


def _read_run(attributes: Attributes, record: SpanRecord) -> None:
    tools = attributes.get("haystack.agent.tools")
    toolset = mapping(tools)
    record.definitions = definitions_in([toolset] if toolset else tools)
    output = mapping(attributes.get("haystack.agent.output"))
    if output.get("exit_reason") == "max_agent_steps":
        record.ending = "budget"
    elif (messages := output.get("messages")) and isinstance(messages, list):
        record.history = history_of(parse_messages(messages))
        read_response(messages[-1], record)


CONVENTION = Convention(
    "haystack",
    frozenset({"haystack.agent.max_steps", _TOOL_NAME, _COMPONENT_TYPE}),
    role,
    read,
    "set HAYSTACK_CONTENT_TRACING_ENABLED=true before Haystack is imported",
    bare_names=frozenset(_ROLES),
)

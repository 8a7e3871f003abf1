"""OpenInference, as its openai-agents, LangChain and smolagents instrumentations write it."""

import re
from functools import lru_cache
from typing import Any

from otel_effects._classify.content import as_text, loaded, mapping, spoken
from otel_effects._conventions.base import Convention, read_tool_failure
from otel_effects._conventions.definitions import definitions_in
from otel_effects._conventions.finish import read_finish
from otel_effects._conventions.frameworks.langchain_objects import read_graph_output, read_tool_message
from otel_effects._conventions.frameworks.smolagents_history import has_calls_as_text, restore_calls
from otel_effects._conventions.history import history_of
from otel_effects._conventions.messages import parse_messages, reply_of
from otel_effects._model.span import Attributes, MessageHistory, Reply, Role, Span, SpanRecord, ToolCallRecord, text_at

_KIND = "openinference.span.kind"
_LANGCHAIN = "openinference.instrumentation.langchain"
_OPENAI_AGENTS = "openinference.instrumentation.openai_agents"
_ROLES: dict[str, Role] = {
    "AGENT": "run",
    "CHAIN": "step",
    "LLM": "model",
    "GUARDRAIL": "guardrail",
    "EVALUATOR": "guardrail",
}
_MAX_KEY_LENGTH = 120
_CONTINUES = re.compile(r'"(?:previous_response_id|conversation)": ?["{]')

_Item = dict[str, Any]


def role(span: Span) -> Role | None:
    attributes = span.attributes
    kind = text_at(attributes, _KIND)
    if kind is None:
        return None
    # LangChain's instrumentation calls anything an AGENT that has "agent" in its name, even a tool.
    if "tool.name" in attributes:
        return "tool"
    if kind == "TOOL":
        return "plain" if span.name.startswith("handoff") else "tool"
    if kind == "AGENT" and span.scope == _OPENAI_AGENTS and _is_trace(span):
        return "session"
    return _ROLES.get(kind.upper(), "plain")


def _is_trace(span: Span) -> bool:
    """Whether this is the span of a whole openai-agents trace, which is labelled AGENT but names no agent."""
    return "graph.node.id" not in span.attributes and "agent.name" not in span.attributes


def read(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    if record.role == "tool":
        record.tool_call = _tool_call_of(span)
        return
    record.conversation = text_at(attributes, "session.id")
    record.in_agent_graph = '"langgraph_node"' in (text_at(attributes, "metadata") or "")
    if record.role == "model":
        _read_model(attributes, record)
    elif record.role != "plain" and not record.in_agent_graph:
        _read_run(span, record)


def _tool_call_of(span: Span) -> ToolCallRecord:
    attributes = span.attributes
    output = attributes.get("output.value")
    tool_call = ToolCallRecord(
        text_at(attributes, "tool.name") or span.name,
        text_at(attributes, "tool.id") or text_at(attributes, "tool_call.id"),
        attributes.get("input.value"),
        None if output is None else as_text(output),
        description=text_at(attributes, "tool.description"),
    )
    if isinstance(tool_call.arguments, str) and '"sanitize_inputs_outputs"' in tool_call.arguments:
        given = mapping(tool_call.arguments)
        tool_call.arguments = given.get("kwargs") or {"input": given.get("args")}
    if span.scope == _LANGCHAIN:
        tool_call.call_id = text_at(mapping(attributes.get("metadata")), "lc_tool_call_id")
        read_tool_message(output, tool_call)
    read_tool_failure(span, tool_call)
    return tool_call


def _read_run(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    output = attributes.get("output.value")
    if record.role == "run":
        record.agent = text_at(attributes, "agent.name") or span.name.removesuffix(".run")
    if span.scope == _LANGCHAIN:
        record.agent = text_at(mapping(attributes.get("metadata")), "lc_agent_name") or span.name
        read_graph_output(output, record)
    elif record.role == "run" and output is not None:
        record.structured_output = mapping(output) or None
        record.reply = None if record.structured_output else Reply(spoken(output))


def _read_model(attributes: Attributes, record: SpanRecord) -> None:
    inputs, outputs, tools = _unflatten(attributes)
    output = text_at(attributes, "output.value") or ""
    if len(outputs) > 1 and '"choices"' in output:
        del outputs[1:]
    # A streamed reply, and calls that ran at the provider, are only in the raw response.
    if not outputs or output.count('_call"') > output.count('"function_call"'):
        record.reply = _raw_reply(output)
    record.reply = record.reply or reply_of(restore_calls(parse_messages(outputs)))
    if has_calls_as_text(inputs):
        record.history = history_of(restore_calls(parse_messages(inputs)))
    else:
        record.input_messages = inputs
    is_incomplete = '"incomplete"' in output and mapping(output).get("status") == "incomplete"
    reason = "incomplete" if is_incomplete else attributes.get("llm.finish_reason")
    read_finish(reason, record, stops_for_calls=attributes.get("llm.provider") == "google")
    if _CONTINUES.search(output) or _CONTINUES.search(text_at(attributes, "llm.invocation_parameters") or ""):
        record.history = (record.history or MessageHistory())._replace(is_partial=True)
    record.definitions = definitions_in(f"[{','.join(tools)}]") if tools else None


def _raw_reply(output: str) -> Reply | None:
    response = loaded(output) if '"output"' in output else None
    if isinstance(response, list) and response:
        response = response[-1]
    items = mapping(response).get("output")
    return reply_of([message for message in parse_messages(items) if message.role == "assistant"])


def _unflatten(attributes: Attributes) -> tuple[list[_Item], list[_Item], list[str]]:
    """A model span's input messages, its output messages and its tools' definitions."""
    found: dict[str, dict[int, _Item]] = {"input_messages": {}, "output_messages": {}}
    tools = []
    for key, value in attributes.items():
        place = _place_of(key) if len(key) <= _MAX_KEY_LENGTH else None
        if place is None:
            continue
        group, index, field, part, leaf = place
        if group == "tools":
            tools.append(as_text(value))
            continue
        message = found[group].get(index)
        if message is None:
            message = found[group][index] = {"role": "assistant"}
        if part:
            message.setdefault(field, {}).setdefault(part, {})[leaf] = value
        elif field:
            message[field] = value
    return _in_order(found["input_messages"]), _in_order(found["output_messages"]), tools


@lru_cache(8_192)
def _place_of(key: str) -> tuple[str, int, str, str, str] | None:
    """Split `llm.input_messages.2.message.tool_calls.0.tool_call.id` into input_messages, 2, tool_calls, 0 and id."""
    if key.startswith("llm.tools."):
        return "tools", 0, "", "", ""
    if not key.startswith(("llm.input_messages.", "llm.output_messages.")):
        return None
    _, group, *path = key.split(".")
    if len(path) < 3 or not (path[0].isascii() and path[0].isdigit() and len(path[0]) < 7):
        return None
    if len(path) > 5 and path[2] in ("contents", "tool_calls"):
        return group, int(path[0]), path[2], path[3] or "0", path[-1]
    is_read = len(path) == 3 and path[2] in ("role", "content", "tool_call_id")
    return group, int(path[0]), path[2] if is_read else "", "", ""


def _in_order(messages: dict[int, _Item]) -> list[_Item]:
    for message in messages.values():
        if "tool_calls" in message:
            message["tool_calls"] = list(message["tool_calls"].values())
        if not message.get("content"):
            message["content"] = list(message.pop("contents", {}).values())
    return [messages[index] for index in sorted(messages)]


CONVENTION = Convention(
    "openinference",
    frozenset({_KIND}),
    role,
    read,
    "unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS (with openai-agents, also leave "
    "trace_include_sensitive_data on)",
    late_scopes=frozenset({_LANGCHAIN, _OPENAI_AGENTS}),
)

"""Tracers that record a function's input and output, whatever it is: Langfuse, MLflow and LangSmith."""

from collections.abc import Mapping
from typing import Any

from otel_effects._classify.content import as_text, loaded, mapping, spoken
from otel_effects._conventions.frameworks.langchain_objects import read_graph_output, read_tool_message
from otel_effects._conventions.payloads import read_request, read_response
from otel_effects._model.span import Reply, SpanRecord, ToolCallRecord

_CALL_KEYS = frozenset({"args", "kwargs"})


def read_function(given: Any, returned: Any, record: SpanRecord) -> None:
    """Fill in what the record lacks from a function's input and output. A tool's record must have its `tool_call`."""
    if record.tool_call:
        _read_tool(given, returned, record.tool_call)
    elif record.role == "model":
        if given is not None and record.input_messages is None and not (record.history and record.history.user_message):
            read_request(_request_in(given), record)
        if returned is not None and record.reply is None:
            read_response(returned, record)
    elif record.opens_turn and not (record.in_agent_graph or record.reply or record.structured_output):
        _read_run(returned, record)


def unquoted(value: Any) -> Any:
    """A string that was written as JSON, without its quotes. Any other value is returned unchanged."""
    if isinstance(value, str) and value.startswith('"') and (listed := loaded(f"[{value}]")) and len(listed) == 1:
        return listed[0]
    return value


def _read_tool(given: Any, returned: Any, tool_call: ToolCallRecord) -> None:
    if tool_call.arguments is None:
        tool_call.arguments = _arguments_in(given)
    if tool_call.result is None and returned is not None:
        tool_call.result = as_text(returned)
        read_tool_message(returned, tool_call)


def _arguments_in(given: Any) -> Any:
    call = mapping(given)
    if not call or not call.keys() <= _CALL_KEYS or not isinstance(call.get("kwargs"), Mapping):
        return given
    positional = call.get("args")
    return {"input": positional, **call["kwargs"]} if positional else call["kwargs"]


def _request_in(given: Any) -> Any:
    """The request that was passed to a function that the application marked as a model call."""
    if not (isinstance(given, str) and given.startswith('{"args":')):
        return given
    call = mapping(given)
    positional = call.get("args")
    listed = [value for value in positional if isinstance(value, list)] if isinstance(positional, list) else []
    return {"messages": listed[0] if listed else None, **mapping(call.get("kwargs"))}


def _read_run(returned: Any, record: SpanRecord) -> None:
    output = loaded(returned)
    if isinstance(output, Mapping) and ("__interrupt__" in output or _has_graph_messages(output)):
        read_graph_output(output, record)
    elif record.role != "run":
        return  # any function may be a step, and what it returns need not be meant for the user
    elif output is None:
        if (text := spoken(returned)) and text != "null" and not text.startswith(('{"', "[{")):
            record.reply = Reply(text)
    elif isinstance(output, Mapping):
        if "role" in output or "choices" in output:
            read_response(output, record)
        elif isinstance(output.get("output"), str):
            record.reply = Reply(spoken(output["output"]))
        else:
            record.structured_output = output or None


def _has_graph_messages(state: Mapping[str, Any]) -> bool:
    messages = state.get("messages")
    last = mapping(messages[-1]) if messages and isinstance(messages, list) else {}
    return "additional_kwargs" in last or "kwargs" in last

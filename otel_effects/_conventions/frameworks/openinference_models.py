"""OpenInference's model spans, which have an attribute for each field of each message."""

import re
from functools import lru_cache
from typing import Any

from otel_effects._classify.content import as_text, loaded, mapping
from otel_effects._conventions import quirks
from otel_effects._conventions.definitions import definitions_in
from otel_effects._conventions.finish import UNFINISHED_STATUSES, read_finish
from otel_effects._conventions.frameworks.smolagents_history import has_calls_as_text, restore_calls
from otel_effects._conventions.history import history_of
from otel_effects._conventions.messages import parse_messages, reply_of
from otel_effects._conventions.payloads import AUTOMATIC_CALLS, read_automatic_calls, read_response
from otel_effects._model.span import Attributes, MessageHistory, Reply, SpanRecord, text_at

_MAX_KEY_LENGTH = 120
_UNFINISHED = re.compile(f'"status": ?"(?:{"|".join(UNFINISHED_STATUSES)})"')
_CONTINUES = re.compile(r'"(?:previous_response_id|conversation)": ?["{]')
# As a value. Every response of Anthropic has `server_tool_use` as a key of its usage.
_HOSTED_USE = re.compile(r'_tool_use"(?!:)')
_REASON = re.compile(r'_reason(?:(?<="finish_reason)|(?<="stop_reason))": ?"(\w{1,40})"')

_Item = dict[str, Any]


def read_model(attributes: Attributes, record: SpanRecord) -> None:
    inputs, outputs, tools = _unflatten(attributes)
    output = text_at(attributes, "output.value") or ""
    _read_reply(attributes, outputs, output, record)
    if has_calls_as_text(inputs):
        record.history = history_of(restore_calls(parse_messages(inputs)))
    else:
        record.input_messages = _raw_messages(attributes) or inputs
    if f'"{AUTOMATIC_CALLS}"' in output:
        read_automatic_calls(mapping(output), record)
    if reason := _finish_reason(attributes, output):
        read_finish(reason, record, stops_for_calls=attributes.get("llm.provider") == "google")
    if _continues(output) or _continues(text_at(attributes, "llm.invocation_parameters") or ""):
        record.history = (record.history or MessageHistory())._replace(is_partial=True)
    record.definitions = definitions_in(f"[{','.join(map(_definition_of, tools))}]") if tools else None


def _read_reply(attributes: Attributes, outputs: list[_Item], output: str, record: SpanRecord) -> None:
    """`outputs` are the flattened messages, and `output` is the raw response."""
    if len(outputs) > 1 and '"choices"' in output:
        del outputs[1:]
    # A streamed reply, and calls that ran at the provider, are only in the raw response.
    if not outputs or output.count('_call"') > output.count('"function_call"'):
        record.reply = _raw_reply(output)
    elif attributes.get("llm.system") == "anthropic" and _HOSTED_USE.search(output):
        record.reply = reply_of(parse_messages(output))
    record.reply = record.reply or reply_of(restore_calls(parse_messages(outputs)))
    if record.reply is None and ('"choices"' in output or '"stop_reason"' in output):
        read_response(output, record)
    if (reply := record.reply) and reply.text and reply.text.startswith("Thought:"):
        # Its tools are described in the prompt, and its calls are in its text.
        record.reply, record.in_agent_graph = reply._replace(text=quirks.react_answer(reply.text)), True


def _definition_of(tool: dict[str, str]) -> str:
    """A tool's definition as JSON. A schema that comes with a name may be only that of the parameters."""
    schema = tool.get("json_schema") or "{}"
    if "name" not in tool:
        return schema
    given = mapping(schema) if "description" not in tool or '"annotations"' in schema else {}
    fields = mapping(given.get("function")) or given
    description = tool.get("description") or (fields.get("description") if "name" in fields else None)
    return as_text({"name": tool["name"], "description": description, "annotations": fields.get("annotations")})


def _continues(text: str) -> bool:
    return ('"previous_response_id"' in text or '"conversation"' in text) and _CONTINUES.search(text) is not None


def _finish_reason(attributes: Attributes, output: str) -> Any:
    if _UNFINISHED.search(output) and (status := mapping(output).get("status")) in UNFINISHED_STATUSES:
        return status
    # Older instrumentations have it only in the raw response.
    return attributes.get("llm.finish_reason") or ((found := _REASON.search(output)) and found[1])


def _raw_messages(attributes: Attributes) -> Any:
    """Anthropic's messages as they were sent. The attributes leave out `is_error`, and some versions whole results."""
    if attributes.get("llm.system") != "anthropic":
        return None
    request = text_at(attributes, "input.value") or ""
    messages = mapping(request).get("messages") if '"tool_use_id"' in request else None
    # A block that is an object of the SDK may have been written as its repr.
    return messages if isinstance(messages, list) and '"tool_use"' in request else None


def _raw_reply(output: str) -> Reply | None:
    response = loaded(output) if '"output"' in output else None
    if isinstance(response, list) and response:
        response = response[-1]
    items = mapping(response).get("output")
    return reply_of([message for message in parse_messages(items) if message.role == "assistant"])


def _unflatten(attributes: Attributes) -> tuple[list[_Item], list[_Item], list[dict[str, str]]]:
    """A model span's input messages, its output messages and its tools' definitions."""
    found: dict[str, dict[int, _Item]] = {"input_messages": {}, "output_messages": {}}
    tools: dict[int, dict[str, str]] = {}
    for key, value in attributes.items():
        place = _place_of(key) if len(key) <= _MAX_KEY_LENGTH else None
        if place is None:
            continue
        group, index, field, part, leaf = place
        if group == "tools":
            tools.setdefault(index, {})[field] = as_text(value)
            continue
        message = found[group].get(index)
        if message is None:
            message = found[group][index] = {"role": "assistant"}
        if field == "function":
            message.setdefault("contents", {})[part] = {**mapping(value), "type": "tool_result"}
        elif part:
            message.setdefault(field, {}).setdefault(part, {})[leaf] = value
        elif field:
            message[field] = value
    return _in_order(found["input_messages"]), _in_order(found["output_messages"]), list(tools.values())


@lru_cache(8_192)
def _place_of(key: str) -> tuple[str, int, str, str, str] | None:
    """Split `llm.input_messages.2.message.tool_calls.0.tool_call.id` into input_messages, 2, tool_calls, 0 and id."""
    if not key.startswith(("llm.input_messages.", "llm.output_messages.", "llm.tools.")):
        return None
    _, group, *path = key.split(".")
    if len(path) < 3 or not (path[0].isascii() and path[0].isdigit() and len(path[0]) < 7):
        return None
    if group == "tools":
        return group, int(path[0]), path[2], "", ""
    if path[1] == "function":  # AutoGen's results
        return group, int(path[0]), "function", path[2], ""
    if len(path) > 5 and path[2] in ("contents", "tool_calls"):
        return group, int(path[0]), path[2], path[3] or "0", path[-1]
    if len(path) == 3 and path[2].startswith("function_call_"):
        return group, int(path[0]), "tool_calls", "0", "name" if path[2].endswith("name") else "arguments"
    is_read = len(path) == 3 and path[2] in ("role", "content", "tool_call_id")
    return group, int(path[0]), path[2] if is_read else "", "", ""


def _in_order(messages: dict[int, _Item]) -> list[_Item]:
    for message in messages.values():
        if "tool_calls" in message:
            message["tool_calls"] = list(message["tool_calls"].values())
        if not message.get("content"):
            message["content"] = list(message.pop("contents", {}).values())
    return [messages[index] for index in sorted(messages)]

"""Reads a model's request and response in its provider's own shape, which many tracers record as they are.

The shapes are those of Chat Completions, Responses, Anthropic, Gemini, Bedrock, Ollama, LangChain and Haystack.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from otel_effects._classify.content import loaded, mapping, spoken
from otel_effects._conventions.definitions import definitions_in
from otel_effects._conventions.finish import UNFINISHED_STATUSES, read_finish
from otel_effects._conventions.history import MAX_HISTORY_LENGTH, UNREADABLE
from otel_effects._conventions.messages import parse_messages, reply_of
from otel_effects._model.span import MessageHistory, Reply, SpanRecord

PARTIAL = MessageHistory(is_partial=True)
AUTOMATIC_CALLS = "automatic_function_calling_history"

_OBJECT = (dict, Mapping)
_LIST = (list, tuple)
_MESSAGES_KEYS = ("messages", "input", "contents")
# Each holds a list of candidates, of which the first is read.
_CANDIDATES_KEYS = ("choices", "candidates", "generations", "replies")
_REASON_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
# Where a candidate or a message may keep its reason, other than on itself.
_DETAILS_KEYS = ("generation_info", "response_metadata", "meta")
_MAX_WRAPPERS = 8


def read_request(value: Any, record: SpanRecord) -> None:
    """Read a request's messages and tools. It may also be just the messages."""
    request = loaded(value, MAX_HISTORY_LENGTH)
    if request is None and isinstance(value, str):
        if value[:100].lstrip().startswith(("[", "{")):
            record.history = UNREADABLE
            return
        request = value
    messages = request
    if isinstance(request, _OBJECT):
        messages = next((request[key] for key in _MESSAGES_KEYS if request.get(key)), None)
        record.definitions = definitions_in(_tools_of(request)) or record.definitions
        read_continuation(request, record)
    if isinstance(messages, _LIST):
        # LangChain gives a batch of conversations.
        record.input_messages = messages[0] if messages and isinstance(messages[0], _LIST) else messages
    elif text := spoken(messages):
        record.input_messages = [{"role": "user", "content": text}]


def _tools_of(request: Mapping[str, Any]) -> Any:
    settings = mapping(request.get("toolConfig") or request.get("config"))
    return request.get("tools") or request.get("functions") or settings.get("tools")


def read_continuation(fields: Mapping[str, Any], record: SpanRecord) -> None:
    """Note that the provider holds the earlier messages, if a request or a response of the Responses API says so."""
    if record.history is None and (fields.get("previous_response_id") or fields.get("conversation")):
        record.history = PARTIAL


def read_automatic_calls(response: Mapping[str, Any], record: SpanRecord) -> None:
    """Gemini's SDK can run the tools itself, within one call. Only its response has those messages."""
    if (messages := response.get(AUTOMATIC_CALLS)) and isinstance(messages, _LIST):
        record.input_messages = messages


def read_response(value: Any, record: SpanRecord) -> None:
    """Read a response's reply and finish reason. It may also be just a message, the output's items, or the text."""
    response = loaded(value)
    if response is None and isinstance(value, str):
        # JSON that is not closed was cut.
        is_text = not value[:100].lstrip().startswith(("[{", '{"', "{'"))
        record.reply = Reply(text) if is_text and (text := spoken(value)) else None
        return
    read_automatic_calls(mapping(response), record)
    reason = None
    for _ in range(_MAX_WRAPPERS):
        if isinstance(response, _OBJECT):
            reason = reason or _reason_of(response)
            if "output" in response:
                read_continuation(response, record)
                record.definitions = record.definitions or definitions_in(response.get("tools"))
        if (inner := _unwrapped(response)) is None:
            break
        response = inner
    if isinstance(response, str):
        record.reply = Reply(text) if (text := spoken(response)) else None
    else:
        record.reply = reply_of([message for message in parse_messages(response) if message.role == "assistant"])
    read_finish(reason, record)


def _unwrapped(response: Any) -> Any:
    """What lies one level nearer to the output's messages, or None if these are the messages."""
    if isinstance(response, _LIST):
        return response[0] if response and _are_candidates(response) else None
    if not isinstance(response, _OBJECT) or "role" in response:
        return None
    for key in _CANDIDATES_KEYS:
        if (candidates := response.get(key)) and isinstance(candidates, _LIST):
            return candidates[0]
    for key in ("message", "kwargs", "content"):
        if isinstance(inner := response.get(key), _OBJECT):
            return inner
    if "type" in response and "content" in response:
        return None
    return response.get("output") or (response.get("text") if isinstance(response.get("text"), str) else None)


def _are_candidates(items: Sequence[Any]) -> bool:
    """Whether a list holds choices. The items of one output of the Responses API each have a type."""
    first = items[0]
    return isinstance(first, _OBJECT) and ("message" in first or "kwargs" in first or "type" not in first)


def _reason_of(fields: Mapping[str, Any]) -> Any:
    for holder in (fields, *(fields.get(key) for key in _DETAILS_KEYS)):
        if isinstance(holder, _OBJECT):
            if holder.get("status") in UNFINISHED_STATUSES:
                return holder["status"]
            if reason := next((holder[key] for key in _REASON_KEYS if holder.get(key)), None):
                return reason
    return None

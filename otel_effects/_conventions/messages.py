"""Chat messages in the shapes that spans carry: GenAI, OpenAI, LangChain, Vercel, Gemini and Bedrock."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from otel_effects._classify.content import as_text, loaded, spoken
from otel_effects._model.span_record import MessageHistory, PastCall, Reply, RequestedCall

# A history is held until its turn ends, so it keeps only the start of each text, and only the latest calls.
_MAX_TEXT_LENGTH = 2_000
_MAX_CALLS = 200
_MAX_CALLS_WITH_TEXT = 24

_OBJECT = (dict, Mapping)
_LIST = (list, tuple)
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "model": "assistant"}
_TEXT_PARTS = frozenset({"text", "output_text", "input_text", None})
_CALL_PARTS = frozenset({"tool_call", "tool-call", "tool_use", "function_call", "function", "custom_tool_call"})
_HOSTED_PARTS = frozenset(
    {"server_tool_call", "server_tool_use", "mcp_tool_use", "mcp_call", "code_interpreter_call", "computer_call"}
    | {"shell_call", "local_shell_call", "apply_patch_call", "image_generation_call"}
)
_RESULT_PARTS = frozenset({"tool_call_response", "tool-result", "tool_result", "function_call_output"})
# Google ADK replays other agents' steps to a model as user messages that start so.
_REPLAYED = "For context:"


class ToolResult(NamedTuple):
    call_id: str | None
    result: Any
    failed: bool = False


class Message:
    __slots__ = ("requested_calls", "role", "text", "tool_results")

    def __init__(self, role: str, text: str | None = None) -> None:
        self.role = role
        self.text = text
        self.requested_calls: list[RequestedCall] = []
        self.tool_results: list[ToolResult] = []


def reply_in(value: Any) -> Reply | None:
    items = loaded(value)
    text = _lone_text(items, "assistant")
    return reply_of(parse_messages(items)) if text is None else Reply(spoken(text))


def history_in(value: Any) -> MessageHistory | None:
    items = loaded(value)
    text = _lone_text(items, "user")
    return history_of(parse_messages(items)) if text is None else MessageHistory(_kept(spoken(text)))


def _lone_text(items: Any, role: str) -> str | None:
    """The commonest value by far is one message with one text part, which needs no general parse."""
    try:
        [message] = items
        [part] = message["parts"]
        is_plain = message["role"] == role and part["type"] == "text" and len(part) == 2 and "tool_calls" not in message
        return text if is_plain and isinstance(text := part["content"], str) and text else None
    except (TypeError, ValueError, LookupError):
        return None


def parse_messages(value: Any) -> list[Message]:
    items = loaded(value)
    if not isinstance(items, _LIST):
        items = [items]
    return [parse_message(item) for item in items if isinstance(item, _OBJECT)]


def parse_message(item: Mapping[str, Any]) -> Message:
    if "role" not in item:
        inner = item.get("data") or item.get("kwargs")  # LangChain's two serialisations
        if isinstance(inner, _OBJECT):
            item = inner
    role = item.get("role") or item.get("type")
    role = role if isinstance(role, str) else ""
    message = Message(_ROLES.get(role, role))
    content = item.get("parts") or item.get("content")

    if role == "tool" and "tool_call_id" in item:
        message.tool_results.append(
            ToolResult(_id(item["tool_call_id"]), item.get("content"), item.get("status") == "error")
        )
    elif isinstance(content, _LIST):
        for part in content:
            _add_part(message, part)
    elif isinstance(content, str):
        message.text = content
    elif "role" not in item:
        # The Responses API lists calls and their answers beside messages.
        _add_part(message, item)
        message.role = "assistant" if message.requested_calls else "tool"

    calls = item.get("tool_calls")
    if calls and isinstance(calls, _LIST) and not message.requested_calls:
        message.requested_calls = [_requested_call(call) for call in calls if isinstance(call, _OBJECT)]
    return message


def _add_part(message: Message, part: Any) -> None:
    if isinstance(part, str):
        part = {"text": part}
    elif not isinstance(part, _OBJECT):
        return
    kind = part.get("type")
    if kind is not None and not isinstance(kind, str):
        return
    if kind in _TEXT_PARTS:
        text = part.get("content", part.get("text"))
        if isinstance(text, str):
            if not part.get("thought"):
                message.text = f"{message.text}\n{text}" if message.text else text
        elif isinstance(call := part.get("toolUse") or part.get("function_call"), _OBJECT):
            message.requested_calls.append(_requested_call(call))
        elif isinstance(answer := part.get("toolResult") or part.get("function_response"), _OBJECT):
            message.tool_results.append(_tool_result(answer))
    elif kind in _CALL_PARTS:
        message.requested_calls.append(
            _requested_call(part, hosted=bool(part.get("builtin") or part.get("providerExecuted")))
        )
    elif kind in _HOSTED_PARTS:
        message.requested_calls.append(_requested_call(part, hosted=True))
    elif kind in _RESULT_PARTS:
        message.tool_results.append(_tool_result(part))


def _requested_call(part: Mapping[str, Any], *, hosted: bool = False) -> RequestedCall:
    function = part.get("function")
    named = function if isinstance(function, _OBJECT) else part
    name = named.get("name") or named.get("toolName") or part.get("type") or ""
    return RequestedCall(str(name), _call_id(part), _first(named, "arguments", "args", "input"), hosted)


def _tool_result(part: Mapping[str, Any]) -> ToolResult:
    result = _first(part, "response", "result", "output", "content")
    failed = part.get("status") == "error" or part.get("is_error") is True
    if isinstance(result, _OBJECT) and set(result) <= {"type", "value", "reason"} and "type" in result:
        failed = failed or str(result["type"]).startswith(("error", "execution-denied"))
        result = result.get("value", "")
    return ToolResult(_call_id(part), result, failed)


def _call_id(part: Mapping[str, Any]) -> str | None:
    return _id(_first(part, "call_id", "toolCallId", "toolUseId", "tool_use_id", "id"))


def _id(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _first(part: Mapping[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := part.get(key)) is not None:
            return value
    return None


def reply_of(messages: Sequence[Message]) -> Reply | None:
    """The assistant's output, if the messages end with it."""
    if not messages or messages[-1].role != "assistant":
        return None
    text = None
    requests: list[RequestedCall] = []
    # The Responses API splits one output into several items.
    for message in reversed(messages):
        if message.role != "assistant":
            break
        text = text or message.text
        requests[:0] = message.requested_calls
    return Reply(spoken(text), tuple(requests))


def history_of(messages: Sequence[Message]) -> MessageHistory | None:
    """Split a model's input at the user's last request."""
    if not messages:
        return None
    request, turns, replied, since = None, 0, False, 0
    past_calls: list[PastCall] = []
    unanswered: dict[str | None, list[int]] = {}
    for message in messages:
        for call in message.requested_calls:
            unanswered.setdefault(call.call_id, []).append(len(past_calls))
            past_calls.append(PastCall(call))
        for answer in message.tool_results:
            if places := unanswered.get(answer.call_id):
                # Gemini's calls have no ids and are answered in order; other ids may come round again.
                at = places.pop(0 if answer.call_id is None else -1)
                result = None if answer.result is None else as_text(answer.result, _MAX_TEXT_LENGTH)
                past_calls[at] = PastCall(past_calls[at].call, result, answer.failed)
        if message.role == "user" and not message.tool_results and not (message.text or "").startswith(_REPLAYED):
            request, since = message.text, len(past_calls)
            turns += replied
            replied = False
        elif message.role not in ("system", "developer", "user"):
            replied = True
    return MessageHistory(_kept(spoken(request)), turns, _latest(past_calls[:since]), _latest(past_calls[since:]))


def _kept(text: str | None) -> str | None:
    return text and text[:_MAX_TEXT_LENGTH]


def _latest(past_calls: list[PastCall]) -> list[PastCall]:
    kept = past_calls[-_MAX_CALLS:]
    for at, (request, result, failed) in enumerate(kept):
        if at < len(kept) - _MAX_CALLS_WITH_TEXT:
            kept[at] = PastCall(request._replace(arguments=None), result and result[:120], failed)
        elif isinstance(request.arguments, str) and len(request.arguments) > _MAX_TEXT_LENGTH:
            kept[at] = PastCall(request._replace(arguments=request.arguments[:_MAX_TEXT_LENGTH]), result, failed)
    return kept

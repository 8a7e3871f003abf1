"""Chat messages in the shapes that spans carry: GenAI, OpenAI, LangChain, Vercel, Gemini and Bedrock."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from otel_effects._classify.content import as_text, loaded, spoken
from otel_effects._model.span_record import Exchange, MessageHistory, Reply, RequestedCall

# A history is held until its turn ends, so it keeps only the start of each text, and only the latest calls.
_KEPT_TEXT = 2_000
_KEPT_CALLS = 200
_KEPT_CALLS_WITH_TEXT = 24

_OBJECT = (dict, Mapping)
_LIST = (list, tuple)
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "model": "assistant"}
_TEXT_PARTS = frozenset({"text", "output_text", "input_text", None})
_CALL_PARTS = frozenset({"tool_call", "tool-call", "tool_use", "function_call", "function", "custom_tool_call"})
_HOSTED_PARTS = frozenset(
    {"server_tool_call", "server_tool_use", "mcp_tool_use", "mcp_call", "code_interpreter_call", "computer_call"}
    | {"shell_call", "local_shell_call", "apply_patch_call", "image_generation_call"}
)
_ANSWER_PARTS = frozenset({"tool_call_response", "tool-result", "tool_result", "function_call_output"})
# Google ADK replays other agents' steps to a model as user messages that start so.
_REPLAYED = "For context:"


class Answer(NamedTuple):
    call_id: str | None
    result: Any
    failed: bool = False


class Message:
    __slots__ = ("answers", "requests", "role", "text")

    def __init__(self, role: str, text: str | None = None) -> None:
        self.role = role
        self.text = text
        self.requests: list[RequestedCall] = []
        self.answers: list[Answer] = []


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
        message.answers.append(Answer(_id(item["tool_call_id"]), item.get("content"), item.get("status") == "error"))
    elif isinstance(content, _LIST):
        for part in content:
            _add_part(message, part)
    elif isinstance(content, str):
        message.text = content
    elif "role" not in item:
        # The Responses API lists calls and their answers beside messages.
        _add_part(message, item)
        message.role = "assistant" if message.requests else "tool"

    calls = item.get("tool_calls")
    if calls and isinstance(calls, _LIST) and not message.requests:
        message.requests = [_request(call) for call in calls if isinstance(call, _OBJECT)]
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
            message.requests.append(_request(call))
        elif isinstance(answer := part.get("toolResult") or part.get("function_response"), _OBJECT):
            message.answers.append(_answer(answer))
    elif kind in _CALL_PARTS:
        message.requests.append(_request(part, hosted=bool(part.get("builtin") or part.get("providerExecuted"))))
    elif kind in _HOSTED_PARTS:
        message.requests.append(_request(part, hosted=True))
    elif kind in _ANSWER_PARTS:
        message.answers.append(_answer(part))


def _request(part: Mapping[str, Any], *, hosted: bool = False) -> RequestedCall:
    function = part.get("function")
    named = function if isinstance(function, _OBJECT) else part
    name = named.get("name") or named.get("toolName") or part.get("type") or ""
    return RequestedCall(str(name), _call_id(part), _first(named, "arguments", "args", "input"), hosted)


def _answer(part: Mapping[str, Any]) -> Answer:
    result = _first(part, "response", "result", "output", "content")
    failed = part.get("status") == "error" or part.get("is_error") is True
    if isinstance(result, _OBJECT) and set(result) <= {"type", "value", "reason"} and "type" in result:
        failed = failed or str(result["type"]).startswith(("error", "execution-denied"))
        result = result.get("value", "")
    return Answer(_call_id(part), result, failed)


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
        requests[:0] = message.requests
    return Reply(spoken(text), tuple(requests))


def history_of(messages: Sequence[Message]) -> MessageHistory | None:
    """Split a model's input at the user's last request."""
    if not messages:
        return None
    request, turns, replied, since = None, 0, False, 0
    exchanges: list[Exchange] = []
    unanswered: dict[str | None, list[int]] = {}
    for message in messages:
        for call in message.requests:
            unanswered.setdefault(call.call_id, []).append(len(exchanges))
            exchanges.append(Exchange(call))
        for answer in message.answers:
            if places := unanswered.get(answer.call_id):
                # Gemini's calls have no ids and are answered in order; other ids may come round again.
                at = places.pop(0 if answer.call_id is None else -1)
                result = None if answer.result is None else as_text(answer.result, _KEPT_TEXT)
                exchanges[at] = Exchange(exchanges[at].request, result, answer.failed)
        if message.role == "user" and not message.answers and not (message.text or "").startswith(_REPLAYED):
            request, since = message.text, len(exchanges)
            turns += replied
            replied = False
        elif message.role not in ("system", "developer", "user"):
            replied = True
    return MessageHistory(_kept(spoken(request)), turns, _latest(exchanges[:since]), _latest(exchanges[since:]))


def _kept(text: str | None) -> str | None:
    return text and text[:_KEPT_TEXT]


def _latest(exchanges: list[Exchange]) -> list[Exchange]:
    kept = exchanges[-_KEPT_CALLS:]
    for at, (request, result, failed) in enumerate(kept):
        if at < len(kept) - _KEPT_CALLS_WITH_TEXT:
            kept[at] = Exchange(request._replace(arguments=None), result and result[:120], failed)
        elif isinstance(request.arguments, str) and len(request.arguments) > _KEPT_TEXT:
            kept[at] = Exchange(request._replace(arguments=request.arguments[:_KEPT_TEXT]), result, failed)
    return kept

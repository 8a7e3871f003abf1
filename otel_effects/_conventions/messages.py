"""Parses chat messages in the shapes that spans carry: GenAI, the model providers', LangChain, Vercel and Haystack."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from otel_effects._classify.content import loaded, mapping, spoken
from otel_effects._classify.results.declines import DECLINED
from otel_effects._conventions import quirks
from otel_effects._model.span import MAX_IDENTIFIER_LENGTH, Reply, RequestedCall

_OBJECT = (dict, Mapping)
_LIST = (list, tuple)
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "model": "assistant"}
_ROLES |= {"AIMessageChunk": "assistant"}
# A tuple, since a part's type may be any JSON value, and not all can be hashed.
_TEXT_PARTS = ("text", None, "output_text", "input_text")
_CALL_PARTS = frozenset({"tool_call", "tool-call", "tool_use", "function_call", "function", "custom_tool_call"})
_HOSTED_PARTS = frozenset(
    {"server_tool_call", "server_tool_use", "mcp_tool_use", "mcp_call", "code_interpreter_call", "computer_call"}
    | {"shell_call", "local_shell_call", "apply_patch_call", "image_generation_call"}
)
_RESULT_PARTS = frozenset(
    {"tool_call_response", "tool-result", "tool_result", "function_call_output", "custom_tool_call_output"}
)
# A part with no type holds its call or its result under one of these keys.
_CALL_KEYS = ("toolUse", "function_call", "functionCall", "tool_call")
_ANSWER_KEYS = ("toolResult", "function_response", "functionResponse", "tool_call_result")
_CALL_FIELDS = frozenset({"tool_calls", "tool_call_id", "function_call"})
_ID_KEYS = ("call_id", "toolCallId", "toolUseId", "tool_use_id", "id")
_ARGUMENT_KEYS = ("arguments", "args", "input")
_RESULT_KEYS = ("response", "result", "output", "content")
# Vercel wraps a result in an object with these keys.
_WRAPPER_KEYS = frozenset({"type", "value", "reason"})


class ToolResult(NamedTuple):
    call_id: str | None
    result: Any
    failed: bool = False


@dataclass(slots=True)
class Message:
    """One chat message, in a shape that is the same for every format."""

    role: str
    text: str | None = None
    requested_calls: tuple[RequestedCall, ...] = ()
    tool_results: tuple[ToolResult, ...] = ()
    # It stands for earlier messages, which the provider has compacted.
    is_compaction: bool = False


def reply_in(value: Any) -> Reply | None:
    """Parse a model's output messages."""
    return reply_of(parse_messages(value))


def parse_messages(value: Any) -> list[Message]:
    items = loaded(value)
    if not isinstance(items, _LIST):
        items = [items]
    return [parse_message(item) for item in items if isinstance(item, _OBJECT)]


def parse_message(item: Mapping[str, Any]) -> Message:
    # LangChain's two serialisations wrap the message.
    if "role" not in item and isinstance(inner := item.get("data") or item.get("kwargs"), _OBJECT):
        item = inner
    role = item.get("role") or item.get("type")
    message = Message(_ROLES.get(role, role) if isinstance(role, str) else "")
    content = item.get("parts") or item.get("content")
    is_simple = type(content) is list and len(content) == 1 and _CALL_FIELDS.isdisjoint(item)
    if is_simple and content and _add_lone_part(message, content[0]):
        return message
    if role == "tool" and "tool_call_id" in item:
        failed = item.get("status") == "error"
        result = item["content"] if "content" in item else _result_in(content)
        message.tool_results = (ToolResult(_id(item["tool_call_id"]), result, failed),)
    elif isinstance(content, str):
        if role == "function" or role == "tool":
            # The older function calls, and Ollama's, have no ids.
            message.tool_results = (ToolResult(None, content),)
        else:
            message.text = content
    elif isinstance(content, _LIST):
        _add_parts(message, content)
    elif "role" not in item:
        # The Responses API lists calls and their results beside messages.
        _add_parts(message, (item,))
        message.role = "assistant" if message.requested_calls else "tool"
    message.requested_calls = message.requested_calls or _calls_beside_content(item)
    return message


def _calls_beside_content(item: Mapping[str, Any]) -> tuple[RequestedCall, ...]:
    """Chat Completions has a message's calls in a field of their own."""
    if isinstance(calls := item.get("tool_calls"), _LIST):
        return tuple([_requested_call(call) for call in calls if isinstance(call, _OBJECT)])
    return (_requested_call(call),) if isinstance(call := item.get("function_call"), _OBJECT) else ()


def _add_lone_part(message: Message, part: Any) -> bool:
    """A short cut for most messages, which have one part of the GenAI convention."""
    kind = part.get("type") if type(part) is dict and message.role else None
    if kind == "text" and len(part) == 2 and type(text := part.get("content")) is str:
        message.text = text
    elif kind == "tool_call_response":
        message.tool_results = (_tool_result(part),)
    elif kind == "tool_call" and "builtin" not in part and "providerExecuted" not in part:
        message.requested_calls = (_requested_call(part),)
    else:
        return False
    return True


def _result_in(parts: Any) -> Any:
    """The result in a tool's message that has parts in place of content."""
    if not isinstance(parts, _LIST):
        return None
    message = Message("tool")
    _add_parts(message, parts)
    return message.tool_results[0].result if message.tool_results else message.text


def _add_parts(message: Message, parts: Sequence[Any]) -> None:
    texts: list[str] = []
    others: list[Mapping[str, Any]] = []
    for part in parts:
        if isinstance(part, _OBJECT):
            if part.get("type") not in _TEXT_PARTS or not isinstance(
                text := part["content"] if "content" in part else part.get("text"), str
            ):
                others.append(part)
            elif "thought" not in part or not part["thought"]:
                texts.append(text)
        elif isinstance(part, str):
            texts.append(part)
    if texts:
        message.text = "\n".join(texts)
    if others:
        _add_calls_and_results(message, others)


def _add_calls_and_results(message: Message, parts: Sequence[Mapping[str, Any]]) -> None:
    calls, results = [], []
    for part in parts:
        kind = part.get("type")
        if kind in _TEXT_PARTS:
            if isinstance(call := _first(part, _CALL_KEYS), _OBJECT):
                calls.append(_requested_call(call))
            elif isinstance(answer := _first(part, _ANSWER_KEYS), _OBJECT):
                results.append(_tool_result(answer))
        elif not isinstance(kind, str):
            continue
        elif kind in _CALL_PARTS:
            calls.append(_requested_call(part, hosted=bool(part.get("builtin") or part.get("providerExecuted"))))
        elif kind in _RESULT_PARTS:
            results.append(_tool_result(part))
        elif kind == "compaction":
            message.is_compaction = True
        # A provider's own type of part may have that provider's name in front.
        elif kind.rpartition(".")[2] in _HOSTED_PARTS:
            calls.append(_requested_call(part, hosted=True))
    message.requested_calls, message.tool_results = tuple(calls), tuple(results)


def _requested_call(part: Mapping[str, Any], *, hosted: bool = False) -> RequestedCall:
    function = part.get("function") or part.get("custom")
    named = function if function is not None and isinstance(function, _OBJECT) else part
    given = named.get("name") or named.get("toolName") or named.get("tool_name") or part.get("type")
    name = given[:MAX_IDENTIFIER_LENGTH] if isinstance(given, str) else ""
    return RequestedCall(
        name, _id(_first(part, _ID_KEYS)), _first(named, _ARGUMENT_KEYS), hosted, quirks.call_kind(name)
    )


def _tool_result(part: Mapping[str, Any]) -> ToolResult:
    result = _first(part, _RESULT_KEYS)
    failed = part.get("status") == "error" or part.get("is_error") is True
    if "origin" in part:
        return ToolResult(_id(mapping(part["origin"]).get("id")), result, part.get("error") is True)
    if type(result) is not str and isinstance(result, _OBJECT) and "type" in result and result.keys() <= _WRAPPER_KEYS:
        failed = failed or str(result["type"]).startswith(("error", "execution-denied"))
        result = DECLINED if result["type"] == "execution-denied" else result.get("value", "")
    return ToolResult(_id(_first(part, _ID_KEYS)), result, failed)


def _id(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _first(part: Mapping[str, Any], keys: Sequence[str]) -> Any:
    for key in keys:
        if key in part and part[key] is not None:
            return part[key]
    return None


def reply_of(messages: Sequence[Message]) -> Reply | None:
    """The assistant's output, if the messages end with it."""
    if not messages or messages[-1].role != "assistant":
        return None
    if len(messages) == 1:
        return Reply(spoken(messages[0].text or None), messages[0].requested_calls)
    text = None
    calls: tuple[RequestedCall, ...] = ()
    # The Responses API splits one output into several items.
    for message in reversed(messages):
        if message.role != "assistant":
            break
        text = text or message.text
        calls = message.requested_calls + calls
    return Reply(text and spoken(text), calls)

"""The older form of a model span, with an attribute for each field: `gen_ai.prompt.0.role` and the like."""

from functools import lru_cache
from typing import Any

from otel_effects._classify.content import loaded
from otel_effects._conventions.definitions import definitions_in
from otel_effects._conventions.finish import read_finish
from otel_effects._conventions.messages import parse_messages, reply_of
from otel_effects._model.span import Attributes, SpanRecord

PROMPT, COMPLETION, FUNCTION = "gen_ai.prompt.0.role", "gen_ai.completion.0.role", "llm.request.functions.0.name"

_GROUPS = ("gen_ai.prompt.", "gen_ai.completion.", "llm.request.functions.")
_MAX_KEY_LENGTH = 120

_Item = dict[str, Any]


def read(attributes: Attributes, record: SpanRecord) -> None:
    """Fill in what the record lacks."""
    prompts, completions, functions = _unflatten(attributes)
    record.definitions = record.definitions or definitions_in(functions)
    if prompts and record.input_messages is None:
        record.input_messages = [_with_parts({"role": "user", **prompt}) for prompt in prompts]
    # A model's reasoning is numbered like a choice, ahead of its reply.
    choice = next((item for item in completions if item.get("role", "assistant") in ("assistant", "model")), None)
    if choice and record.reply is None:
        if choice.get("content") or "tool_calls" in choice:
            record.reply = reply_of(parse_messages(_with_parts({**choice, "role": "assistant"})))
        read_finish(choice.get("finish_reason"), record)


def _with_parts(message: _Item) -> _Item:
    """Parse content that is a list of parts in JSON, as Anthropic's calls and their results are."""
    content = message.get("content")
    if "tool_call_id" not in message and isinstance(content, str) and content.startswith("[{"):
        parts = loaded(content)
        if parts and all(isinstance(part, dict) and "type" in part for part in parts):
            message["content"] = parts
    return message


def _unflatten(attributes: Attributes) -> list[list[_Item]]:
    groups: list[dict[int, _Item]] = [{} for _ in _GROUPS]
    calls: dict[tuple[int, int], dict[str, _Item]] = {}
    for key, value in attributes.items():
        if len(key) <= _MAX_KEY_LENGTH and (place := _place_of(key)):
            group, index, call, field = place
            item = groups[group].setdefault(index, {})
            (calls.setdefault((group, index), {}).setdefault(call, {}) if call else item)[field] = value
    for (group, index), listed in calls.items():
        groups[group][index]["tool_calls"] = list(listed.values())
    return [[items[index] for index in sorted(items)] for items in groups]


@lru_cache(4_096)
def _place_of(key: str) -> tuple[int, int, str, str] | None:
    """Split `gen_ai.prompt.2.tool_calls.0.id` into its group's number, 2, `tool_calls.0` and `id`."""
    for group, prefix in enumerate(_GROUPS):
        if key.startswith(prefix):
            index, *path = key.removeprefix(prefix).split(".")
            if not (path and index.isascii() and index.isdigit() and len(index) < 7):
                return None
            if len(path) == 1:
                return group, int(index), "", path[0]
            if path[0] in ("tool_calls", "function_call"):
                return group, int(index), ".".join(path[:-1][:2]), path[-1]
    return None

"""Parses the definitions of the tools that an agent was offered."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from otel_effects._classify.content import loaded, mapping
from otel_effects._model.span import ToolDefinition

_MAX_CACHED_LENGTH = 200_000
# Where OpenAI, Bedrock and Haystack keep a tool's schema.
_WRAPPER_KEYS = ("function", "custom", "toolSpec", "data")


def definitions_in(value: Any) -> Mapping[str, ToolDefinition] | None:
    """Parse tool definitions, by name, from a list of names or schemas, or from pydantic-ai's request parameters."""
    if not value:
        return None
    # Every model span of an agent repeats the same list.
    if isinstance(value, str) and len(value) <= _MAX_CACHED_LENGTH:
        return _parse_cached(value)
    return _parse(value)


def _parse(value: Any) -> Mapping[str, ToolDefinition] | None:
    listed = loaded(value)
    if isinstance(listed, Mapping):
        outputs = {name: ToolDefinition(is_output=True) for name, _ in _named_definitions(listed.get("output_tools"))}
        return _interned((*_named_definitions(listed.get("function_tools")), *outputs.items()))
    return _interned(tuple(_named_definitions(listed)))


@lru_cache(32)
def _interned(definitions: tuple[tuple[str, ToolDefinition], ...]) -> Mapping[str, ToolDefinition] | None:
    """One mapping for equal definitions, however they were written, so that a turn's model spans share it."""
    return dict(definitions) or None


_parse_cached = lru_cache(32)(_parse)


def _named_definitions(tools: Any) -> Iterable[tuple[str, ToolDefinition]]:
    for tool in _listed(tools):
        schema = mapping(tool)
        if "name" not in schema:
            schema = next((inner for key in _WRAPPER_KEYS if (inner := mapping(schema.get(key)))), schema)
        elif "function" in schema:
            schema = mapping(schema["function"]) or schema
        name = schema.get("name") if schema else tool
        if not isinstance(name, str) or len(name) > 200:
            continue
        hints = mapping(schema.get("annotations")) or mapping(mapping(schema.get("metadata")).get("annotations"))
        description = schema.get("description")
        yield (
            name,
            ToolDefinition(
                description[:500] if isinstance(description, str) else None,
                _hint(hints, "readOnlyHint", "read_only_hint", "read_only"),
                _hint(hints, "idempotentHint", "idempotent_hint", "idempotent"),
            ),
        )


def _listed(tools: Any) -> Iterable[Any]:
    """Each tool, also those in a group: Gemini's declarations, or a Haystack toolset."""
    for tool in tools if isinstance(tools, list | tuple) else ():
        group = None
        if isinstance(tool, dict) and "name" not in tool:
            group = tool.get("function_declarations") or tool.get("functionDeclarations")
            group = group or mapping(tool.get("data")).get("tools")
        yield from group if isinstance(group, list | tuple) else (tool,)


def _hint(hints: Mapping[str, Any], *spellings: str) -> bool | None:
    return next((hints[name] for name in spellings if isinstance(hints.get(name), bool)), None)

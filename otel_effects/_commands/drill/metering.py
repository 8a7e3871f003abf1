"""A run's model calls and tool calls, each counted once however many spans describe it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from otel_effects._commands.drill.fingerprint import digest
from otel_effects._model.evidence import Call
from otel_effects._model.span import Attributes, Span, text_at
from otel_effects._model.span_record import SpanRecord

_INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_MODELS = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")
_PROMPTS = ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "ai.prompt")

# By span key.
_Records = Mapping[int, SpanRecord]


class MeteredCall(NamedTuple):
    """Kind `usage` is a token count on some other span, such as an agent's total when its model calls have none."""

    kind: Literal["model", "tool", "usage"]
    name: str | None
    start: int
    end: int
    # Input and output tokens. None if they were not recorded.
    tokens: tuple[int, int] | None = None
    # A digest of the prompt, if it was recorded.
    prompt: str | None = None


def metered_calls(spans: Sequence[Span], records: _Records, writes: Sequence[Call]) -> list[MeteredCall]:
    return sorted([*_model_calls(spans, records), *_tool_calls(records, writes)], key=lambda call: call.start)


def _tool_calls(records: _Records, writes: Sequence[Call]) -> Iterator[MeteredCall]:
    """The writes, and each other tool span unless it is inside one for the same tool."""
    yield from (MeteredCall("tool", call.tool, call.start, call.end) for call in writes)
    # A framework's tool span around an `@effect` span is that same write.
    effects = {key for key, record in records.items() if record.effect}
    counted = effects | _ancestors_of(effects, records)
    write_starts = {(call.tool, call.start) for call in writes}
    for key, record in records.items():
        call = record.tool_call
        if call and key not in counted and (call.name, record.start) not in write_starts:
            enclosing = (records[ancestor].tool_call for ancestor in _ancestors_of([key], records))
            if not any(outer and outer.name == call.name for outer in enclosing):
                yield MeteredCall("tool", call.name, record.start, record.end)


def _model_calls(spans: Sequence[Span], records: _Records) -> Iterator[MeteredCall]:
    """Only the innermost model span and the innermost token count are used: outer spans repeat them, or sum them."""
    usage = {span.key: tokens for span in spans if (tokens := _tokens(span.attributes))}
    above_usage = _ancestors_of(usage, records)
    innermost_usage = usage.keys() - above_usage
    models = {key for key, record in records.items() if record.role == "model"}
    models -= _ancestors_of(models, records)
    for span in spans:
        name = next(filter(None, (text_at(span.attributes, key) for key in _MODELS)), None)
        tokens = usage[span.key] if span.key in innermost_usage else None
        if span.key in models:
            if span.key in above_usage or innermost_usage & _ancestors_of([span.key], records):
                tokens = (0, 0)  # another span counts them
            yield MeteredCall("model", name, span.start, span.end, tokens, _prompt(span.attributes))
        elif tokens:
            yield MeteredCall("usage", name, span.start, span.end, tokens)


def _ancestors_of(keys: Iterable[int], records: _Records) -> set[int]:
    found: set[int] = set()
    for start in keys:
        key, path = start, {start}  # `path` ends the walk if parents form a cycle
        while key in records and (key := records[key].parent_key) in records and key not in path:
            path.add(key)
        found |= path - {start}
    return found


def _tokens(attributes: Attributes) -> tuple[int, int] | None:
    read, written = _count(attributes, _INPUT_TOKENS), _count(attributes, _OUTPUT_TOKENS)
    return None if read is None and written is None else (read or 0, written or 0)


def _count(attributes: Attributes, keys: Sequence[str]) -> int | None:
    texts = (str(attributes.get(key)).removesuffix(".0") for key in keys)
    return next((int(text) for text in texts if text.isdecimal() and len(text) < 19), None)


def _prompt(attributes: Attributes) -> str | None:
    prompt = {key: value for key, value in attributes.items() if key.startswith(_PROMPTS)}
    return digest(prompt) if prompt else None

"""A run's model calls and tool calls, each counted once however many spans describe it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from otel_effects._commands.drill.fingerprint import digest
from otel_effects._model.evidence import Call
from otel_effects._model.span import Attributes, Span, text_at
from otel_effects._model.span_record import SpanRecord

_INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_MODELS = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")
_PROMPTS = ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "ai.prompt")


class MeteredCall(NamedTuple):
    """`usage` is a span that gives tokens and is no model call, such as the total of an agent whose calls give none."""

    kind: Literal["model", "tool", "usage"]
    # The model's or the tool's.
    name: str | None
    start: int
    end: int
    # In and out. None if they were not recorded.
    tokens: tuple[int, int] | None = None
    # A digest, where the prompt was recorded.
    prompt: str | None = None


def metered_calls(
    spans: Sequence[Span], records: Mapping[int, SpanRecord], writes: Sequence[Call]
) -> list[MeteredCall]:
    work = [*_model_work(spans, records), *(MeteredCall("tool", call.tool, call.start, call.end) for call in writes)]
    # A framework's span around a write is that same call, as is one around a transport's record of it.
    covered = {above for key, record in records.items() if record.effect for above in (key, *_ancestors(key, records))}
    watched = {(call.tool, call.start) for call in writes}
    for key, record in records.items():
        use = record.tool_call
        if use and key not in covered and (use.name, record.start) not in watched:
            outer = (records[above].tool_call for above in _ancestors(key, records))
            if not any(other and other.name == use.name for other in outer):
                work.append(MeteredCall("tool", use.name, record.start, record.end))
    return sorted(work, key=lambda item: item.start)


def _model_work(spans: Sequence[Span], records: Mapping[int, SpanRecord]) -> Iterator[MeteredCall]:
    """The innermost span counts: those above it repeat its usage, or add it up."""
    usage = {span.key: tokens for span in spans if (tokens := _tokens(span.attributes))}
    models = {key for key, record in records.items() if record.role == "model"}
    above_usage = {above for key in usage for above in _ancestors(key, records)}
    above_models = {above for key in models for above in _ancestors(key, records)}
    totals = usage.keys() - above_usage
    for span in spans:
        name = next(filter(None, (text_at(span.attributes, key) for key in _MODELS)), None)
        tokens = usage[span.key] if span.key in totals else None
        if span.key in models and span.key not in above_models:
            is_counted_elsewhere = span.key in above_usage or not totals.isdisjoint(_ancestors(span.key, records))
            tokens = (0, 0) if is_counted_elsewhere else tokens
            yield MeteredCall("model", name, span.start, span.end, tokens, _prompt(span.attributes))
        elif tokens:
            yield MeteredCall("usage", name, span.start, span.end, tokens)


def _ancestors(key: int, records: Mapping[int, SpanRecord]) -> Iterator[int]:
    seen = {key}
    while key in records and (key := records[key].parent_key) in records and key not in seen:
        seen.add(key)
        yield key


def _tokens(attributes: Attributes) -> tuple[int, int] | None:
    read, written = _count(attributes, _INPUT_TOKENS), _count(attributes, _OUTPUT_TOKENS)
    return None if read is None and written is None else (read or 0, written or 0)


def _count(attributes: Attributes, keys: Sequence[str]) -> int | None:
    texts = (str(attributes.get(key)).removesuffix(".0") for key in keys)
    return next((int(text) for text in texts if text.isdecimal() and len(text) < 19), None)


def _prompt(attributes: Attributes) -> str | None:
    prompt = {key: value for key, value in attributes.items() if key.startswith(_PROMPTS)}
    return digest(prompt) if prompt else None

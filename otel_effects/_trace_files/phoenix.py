"""Phoenix's spans: a row of its dataframe, the whole dataframe as pandas saves it, or an item from its REST API."""

from collections.abc import Iterable, Iterator
from typing import Any

from otel_effects._model.span import Attributes
from otel_effects._otlp import IsWanted, Request
from otel_effects._otlp.from_json import JsonSpan
from otel_effects._trace_files.exported import (
    ExportedSpan,
    as_json,
    events_of,
    is_missing,
    key_of,
    optional_key,
    parsed,
    times_of,
)

NAME = "Phoenix"

_TRACE_ID, _SPAN_ID = "context.trace_id", "context.span_id"
_KIND = "openinference.span.kind"
# Spans have these as JSON text, which Phoenix parses. Its API then spreads them over dotted keys.
_JSON_TEXTS = ("metadata", "tool.parameters", "llm.prompt_template.variables")
# Structured values, which were never spread over dotted keys.
_STRUCTURED = ("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.tool.definitions")


def recognises(record: dict[str, Any]) -> bool:
    is_from_api = "span_kind" in record and isinstance(record.get("context"), dict)
    return is_from_api or _TRACE_ID in record or _is_split(record) or _is_by_id(record) or _is_otlp_span(record)


def _is_split(record: dict[str, Any]) -> bool:
    return isinstance(record.get("columns"), list) and _TRACE_ID in record["columns"]


def _is_by_id(record: dict[str, Any]) -> bool:
    first = next(iter(record.values()), None)
    return isinstance(first, dict) and _TRACE_ID in first


def _is_otlp_span(record: dict[str, Any]) -> bool:
    return "start_time_unix_nano" in record and "span_id" in record and not isinstance(record.get("attributes"), dict)


def read(record: dict[str, Any], is_wanted: IsWanted) -> Request:
    return [_from_otlp(record)] if _is_otlp_span(record) else [*map(_span, _rows(record))]


def _rows(record: dict[str, Any]) -> Iterable[dict[str, Any]]:
    """The rows of a dataframe in each of pandas' orientations. Its index is the span's id."""
    if _is_split(record):
        return [dict(zip(record["columns"], row, strict=False)) for row in record["data"]]
    if isinstance(ids := record.get(_TRACE_ID), dict):
        return [{_SPAN_ID: at} | {name: column.get(at) for name, column in record.items()} for at in ids]
    return [{_SPAN_ID: at} | row for at, row in record.items()] if _is_by_id(record) else [record]


def _span(row: dict[str, Any]) -> ExportedSpan:
    row = {name: value for name, value in row.items() if not is_missing(value)}
    context = row.get("context") or {"trace_id": row.get(_TRACE_ID), "span_id": row.get(_SPAN_ID)}
    trace = context.get("trace_id")
    columns = {name.removeprefix("attributes."): value for name, value in row.items() if name.startswith("attributes.")}
    return ExportedSpan(
        key_of(trace, context.get("span_id")),
        optional_key(trace, row.get("parent_id")),
        *times_of(row.get("start_time"), row.get("end_time")),
        str(row.get("name") or ""),
        _attributes({**parsed(row.get("attributes", {})), **columns}, row.get("span_kind")),
        error=str(row.get("status_message", "")) if row.get("status_code") == "ERROR" else None,
        span_events=events_of(parsed(row.get("events"))),
        is_listed=True,
    )


def _from_otlp(record: dict[str, Any]) -> ExportedSpan:
    span = JsonSpan(record, {}, "")
    return ExportedSpan(
        span.key,
        span.parent_key,
        span.start,
        span.end,
        span.name,
        _attributes(span.attributes, None),
        error=span.failure(),
        span_events=span.events(),
        is_listed=True,
    )


def _attributes(stored: Attributes, kind: Any) -> Attributes:
    """The attributes as the span had them before Phoenix nested them."""
    attributes = dict(_flattened(stored, ""))
    for name in _JSON_TEXTS:
        if spread := [key for key in attributes if key.startswith(f"{name}.")]:
            attributes[name] = as_json({key[len(name) + 1 :]: attributes.pop(key) for key in spread})
    if "input.value" not in attributes and ("gen_ai.operation.name" in attributes or "gen_ai.system" in attributes):
        # Phoenix adds OpenInference's attributes to a GenAI span, and they hold less than the span's own.
        attributes.pop(_KIND, None)
    elif kind and kind != "UNKNOWN":
        attributes.setdefault(_KIND, kind)
    return attributes


def _flattened(nested: Attributes, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in nested.items():
        key = prefix + name
        if is_missing(value):
            continue
        if key in _JSON_TEXTS or key in _STRUCTURED:
            yield key, as_json(value)
        elif isinstance(value, dict):
            yield from _flattened(value, f"{key}.")
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield from _flattened({str(at): item for at, item in enumerate(value)}, f"{key}.")
        else:
            # A column of whole numbers with a gap in it becomes one of floats.
            yield key, int(value) if isinstance(value, float) and value.is_integer() else value

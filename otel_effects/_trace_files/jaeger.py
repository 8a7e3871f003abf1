"""A trace in Jaeger's JSON, as its query API answers and its UI downloads."""

import base64
from typing import Any

from otel_effects._model.span import Attributes, Event
from otel_effects._otlp import IsWanted, Request
from otel_effects._trace_files.exported import ExportedSpan, ExportError, key_of, optional_key, parsed

NAME = "Jaeger"

_MAX_MICROSECONDS = (1 << 63) // 1_000


def recognises(record: dict[str, Any]) -> bool:
    spans = record.get("spans")
    return isinstance(spans, list) and any(isinstance(span, dict) and "operationName" in span for span in spans)


def read(record: dict[str, Any], is_wanted: IsWanted) -> Request:
    resources = {name: _resource(process) for name, process in (record.get("processes") or {}).items()}
    return [
        _span(raw, _resource(raw["process"]) if raw.get("process") else resources.get(raw.get("processID"), {}))
        for raw in record["spans"]
    ]


def _span(raw: dict[str, Any], resource: Attributes) -> ExportedSpan:
    key, tags = key_of(raw.get("traceID"), raw.get("spanID")), _tags(raw.get("tags"))
    parent, links = _parent_and_links(raw, key)
    start = _nanoseconds(parsed(raw.get("startTime")))
    # Jaeger has no fields for these, so its receiver made tags of them.
    scope = tags.pop("otel.scope.name", None) or tags.pop("otel.library.name", "")
    kind, description = tags.pop("span.kind", ""), tags.pop("otel.status_description", "")
    has_failed = tags.pop("otel.status_code", None) == "ERROR" or tags.get("error") in (True, "true")
    return ExportedSpan(
        key,
        parent,
        start,
        start + _nanoseconds(parsed(raw.get("duration") or 0)),
        str(raw.get("operationName") or ""),
        tags,
        resource,
        str(scope),
        str(kind),
        str(description) if has_failed else None,
        [_event(log) for log in raw.get("logs") or ()],
        links,
    )


def _parent_and_links(raw: dict[str, Any], key: int) -> tuple[int, list[int]]:
    """As Jaeger has it, the parent is the first CHILD_OF in the same trace, or else the first other reference there."""
    references = sorted(raw.get("references") or (), key=lambda reference: reference.get("refType") != "CHILD_OF")
    keys = [optional_key(each.get("traceID") or raw["traceID"], each.get("spanID")) for each in references]
    keys.insert(0, optional_key(raw["traceID"], raw.get("parentSpanID")))
    parent = next((other for other in keys if other >> 64 == key >> 64), 0)
    return parent, [other for other in keys if other and other != parent]


def _nanoseconds(microseconds: Any) -> int:
    if type(microseconds) not in (int, float) or not 0 <= microseconds < _MAX_MICROSECONDS:
        raise ExportError(f"a start or a duration must be a number of microseconds; it is {str(microseconds)[:40]!r}")
    return int(microseconds) * 1_000


def _resource(process: dict[str, Any]) -> Attributes:
    return _tags(process.get("tags")) | {"service.name": process.get("serviceName")}


def _event(log: dict[str, Any]) -> Event:
    fields = _tags(log.get("fields"))
    return str(fields.pop("event", None) or fields.get("message") or ""), fields


def _tags(tags: Any) -> dict[str, Any]:
    return {str(tag["key"]): _value(tag.get("value"), tag.get("type")) for tag in tags or ()}


def _value(value: Any, kind: Any) -> Any:
    if not isinstance(value, str):
        return value
    if kind == "binary":
        return base64.b64decode(value).decode("utf-8", "replace")
    if kind in ("int64", "float64", "bool"):
        return parsed(value)
    # Jaeger has no arrays, and keeps one as its JSON.
    items = parsed(value) if value.startswith('["') else None
    return items if isinstance(items, list) and all(isinstance(item, str) for item in items) else value

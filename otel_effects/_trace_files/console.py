"""A span or a log record as the Python SDK's console exporters print it. Most versions leave out a span's scope."""

from typing import Any

from otel_effects._model.log_event import LogEvent
from otel_effects._model.span import Attributes
from otel_effects._otlp import IsWanted, Request
from otel_effects._trace_files.exported import ExportedSpan, events_of, key_of, optional_key, time_of, times_of

NAME = "the console exporter"


def recognises(record: dict[str, Any]) -> bool:
    is_span = isinstance(record.get("context"), dict) and isinstance(record.get("status"), dict) and "kind" in record
    return is_span or _is_log(record)


def _is_log(record: dict[str, Any]) -> bool:
    return "severity_number" in record and "body" in record and "span_id" in record


def read(record: dict[str, Any], is_wanted: IsWanted) -> Request:
    attributes = {**(record.get("attributes") or {})}
    scope = str((record.get("instrumentation_scope") or {}).get("name") or "")
    if not _is_log(record):
        return [_span(record, attributes, scope)]
    name = str(record.get("event_name") or attributes.get("event.name") or "")
    if not (name and is_wanted(name, scope)):
        return []
    key = optional_key(record.get("trace_id"), record["span_id"])
    time = time_of(record.get("timestamp") or record.get("observed_timestamp") or 0)
    is_truncated = bool(record.get("dropped_attributes"))
    return [LogEvent(key, name, time, attributes, record["body"], _resource(record), scope, is_truncated)]


def _span(record: dict[str, Any], attributes: Attributes, scope: str) -> ExportedSpan:
    trace, status = record["context"].get("trace_id"), record["status"]
    linked = [link["context"] for link in record.get("links") or ()]
    return ExportedSpan(
        key_of(trace, record["context"].get("span_id")),
        optional_key(trace, record.get("parent_id")),
        *times_of(record.get("start_time"), record.get("end_time")),
        str(record.get("name") or ""),
        attributes,
        _resource(record),
        scope,
        str(record["kind"]),
        str(status.get("description") or "") if status.get("status_code") == "ERROR" else None,
        events_of(record.get("events")),
        [optional_key(context.get("trace_id"), context.get("span_id")) for context in linked],
    )


def _resource(record: dict[str, Any]) -> Attributes:
    # Early versions print the attributes alone, or the object's repr.
    resource = record.get("resource")
    return {**resource.get("attributes", resource)} if isinstance(resource, dict) else {}

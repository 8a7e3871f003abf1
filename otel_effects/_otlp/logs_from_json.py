"""Decodes the wanted records of OTLP logs in JSON. Any other record costs only a look at its event name."""

from typing import Any

from otel_effects._model.log_event import LogEvent
from otel_effects._model.span import Attributes
from otel_effects._otlp import IsWanted
from otel_effects._otlp.json_requests import Nesting, records_in
from otel_effects._otlp.json_values import (
    attributes_from,
    camel_cased,
    id_from,
    integer_from,
    time_from,
    value_from,
)

_NESTING = Nesting(("resourceLogs", "resource_logs"), ("scopeLogs", "scope_logs"), ("logRecords", "log_records"))


def logs_from_json(document: Any, is_wanted: IsWanted, rejected: list[str] | None = None) -> list[LogEvent]:
    """Return one request's events. A bad one raises, or is skipped and described in `rejected` if that is given."""

    def decode(raw: dict[str, Any], resource: Attributes, scope: str) -> LogEvent | None:
        name = _name_of(raw)
        return _event(camel_cased(raw), name, resource, scope) if name and is_wanted(name, scope) else None

    return records_in(document, _NESTING, decode, rejected)


def _name_of(raw: dict[str, Any]) -> str:
    if name := raw.get("eventName") or raw.get("event_name"):
        return str(name)
    for pair in raw.get("attributes") or ():
        if pair.get("key") == "event.name":
            return str(value_from(pair.get("value") or {}) or "")
    return ""


def _event(raw: dict[str, Any], name: str, resource: Attributes, scope: str) -> LogEvent:
    trace = id_from(raw.get("traceId") or "0" * 32, "traceId", 16, may_be_zero=True)
    span = id_from(raw.get("spanId") or "0" * 16, "spanId", 8, may_be_zero=True)
    key = trace << 64 | span if trace and span else 0
    time = time_from(raw.get("timeUnixNano")) or time_from(raw.get("observedTimeUnixNano"))
    attributes = attributes_from(raw.get("attributes"))
    dropped = integer_from(raw.get("droppedAttributesCount") or 0, "droppedAttributesCount")
    return LogEvent(key, name, time, attributes, value_from(raw.get("body") or {}), resource, scope, dropped > 0)

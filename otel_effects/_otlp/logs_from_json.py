"""Decodes the wanted records of OTLP logs in JSON. Any other record costs only a look at its event name."""

from typing import Any

from otel_effects._model.log_event import LogEvent
from otel_effects._model.span import Attributes
from otel_effects._otlp import IsWanted, OtlpError
from otel_effects._otlp.json_values import (
    MALFORMED,
    attributes_from,
    camel_cased,
    cause_of,
    id_from,
    listed,
    time_from,
    value_from,
)


def logs_from_json(document: Any, is_wanted: IsWanted, rejected: list[str] | None = None) -> list[LogEvent]:
    """Return one request's events. A bad one raises, or is skipped and described in `rejected` if that is given."""
    if not isinstance(document, dict):
        raise OtlpError("expected an object with resourceLogs")
    events = []
    place = "resourceLogs"
    try:
        for r, resource_logs in enumerate(listed(document, "resourceLogs", "resource_logs")):
            place = f"resourceLogs[{r}]"
            resource = attributes_from((resource_logs.get("resource") or {}).get("attributes"))
            for s, scoped in enumerate(listed(resource_logs, "scopeLogs", "scope_logs")):
                place = f"resourceLogs[{r}].scopeLogs[{s}]"
                scope = str((scoped.get("scope") or {}).get("name") or "")
                for at, raw in enumerate(listed(scoped, "logRecords", "log_records")):
                    try:
                        if (name := _name_of(raw)) and is_wanted(name, scope):
                            events.append(_event(camel_cased(raw), name, resource, scope))
                    except MALFORMED as error:
                        if rejected is None:
                            place += f".logRecords[{at}]"
                            raise
                        rejected.append(f"{place}.logRecords[{at}]: {cause_of(error)}")
    except MALFORMED as error:
        raise OtlpError(f"{place}: {cause_of(error)}") from None
    return events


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
    body = value_from(raw.get("body") or {})
    return LogEvent(key, name, time, attributes_from(raw.get("attributes")), body, resource, scope)

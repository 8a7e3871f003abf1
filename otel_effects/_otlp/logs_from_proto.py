"""Decodes the wanted records of OTLP logs in protobuf. Any other record costs only a look at its event name."""

from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord

from otel_effects._model.log_event import LogEvent
from otel_effects._model.span import Attributes
from otel_effects._otlp import IsWanted, OtlpError
from otel_effects._otlp.from_proto import attributes_from, parse_request, value_from

_EVENT_NAME_FIELD = 12
# Senders set the field even if the installed schema is too old to have it.
_SCHEMA_HAS_EVENT_NAME = _EVENT_NAME_FIELD in LogRecord.DESCRIPTOR.fields_by_number


def logs_from_proto(body: bytes, is_wanted: IsWanted) -> list[LogEvent]:
    """Return one request's events. A bad one raises."""
    return logs_in(parse_request(body, ExportLogsServiceRequest), body, is_wanted)


def logs_in(request: Any, body: bytes, is_wanted: IsWanted, rejected: list[str] | None = None) -> list[LogEvent]:
    """The events of `request`, which is `body` parsed. With `rejected`, a bad one is described there and skipped."""
    events = []
    # One search of the bytes spares most requests a loop over every record's attributes.
    may_name_in_attribute = b"event.name" in body
    for r, resource_logs in enumerate(request.resource_logs):
        resource = None
        for s, scoped in enumerate(resource_logs.scope_logs):
            scope = scoped.scope.name
            for at, raw in enumerate(scoped.log_records):
                name = raw.event_name if _SCHEMA_HAS_EVENT_NAME else _name_in_unknown_field(raw)
                if not name and may_name_in_attribute:
                    name = next((pair.value.string_value for pair in raw.attributes if pair.key == "event.name"), "")
                if not (name and is_wanted(name, scope)):
                    continue
                if resource is None:
                    resource = attributes_from(resource_logs.resource.attributes)
                try:
                    events.append(_event(raw, name, resource, scope))
                except OtlpError as error:
                    message = f"resourceLogs[{r}].scopeLogs[{s}].logRecords[{at}]: {error}"
                    if rejected is None:
                        raise OtlpError(message) from None
                    rejected.append(message)
    return events


def _name_in_unknown_field(raw: Any) -> str:
    fields: Any = UnknownFieldSet(raw)
    name = next((field.data for field in fields if field.field_number == _EVENT_NAME_FIELD), None)
    return name.decode("utf-8", "replace") if isinstance(name, bytes) else ""


def _event(raw: Any, name: str, resource: Attributes, scope: str) -> LogEvent:
    if len(raw.trace_id) not in (0, 16) or len(raw.span_id) not in (0, 8):
        raise OtlpError("a trace id must have 16 bytes and a span id 8, or none")
    trace, span = int.from_bytes(raw.trace_id, "big"), int.from_bytes(raw.span_id, "big")
    key = trace << 64 | span if trace and span else 0
    time = raw.time_unix_nano or raw.observed_time_unix_nano
    attributes, is_truncated = attributes_from(raw.attributes), raw.dropped_attributes_count > 0
    return LogEvent(key, name, time, attributes, value_from(raw.body), resource, scope, is_truncated)

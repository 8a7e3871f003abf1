"""Decodes a request of logs into the events that carry content, within the limits that a request of spans has."""

from collections.abc import Callable, Iterator

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from otel_effects._conventions.log_events import is_content_event
from otel_effects._model.log_event import LogEvent
from otel_effects._otlp.from_proto import parse_request
from otel_effects._otlp.logs_from_json import logs_from_json
from otel_effects._otlp.logs_from_proto import logs_in
from otel_effects._server.batch import json_document
from otel_effects._server.proto_count import check_message_count
from otel_effects._server.proto_split import MAX_SPANS, split_request
from otel_effects._server.refusals import check_count

# It is given the body, and a list in which to say why each bad record was left out.
LogDecoder = Callable[[bytes | bytearray, list[str]], Iterator[LogEvent]]


def json_events(body: bytes | bytearray, rejected: list[str]) -> Iterator[LogEvent]:
    yield from logs_from_json(json_document(body), is_content_event, rejected)


def proto_events(body: bytes | bytearray, rejected: list[str]) -> Iterator[LogEvent]:
    records = 0
    for part in split_request(body):
        check_message_count(part, ExportLogsServiceRequest)
        request = parse_request(part, ExportLogsServiceRequest)
        check_count(len(request.resource_logs), MAX_SPANS, "resources")
        check_count(sum(len(resource.scope_logs) for resource in request.resource_logs), MAX_SPANS, "scopes")
        records += sum(len(scoped.log_records) for resource in request.resource_logs for scoped in resource.scope_logs)
        check_count(records, MAX_SPANS, "log records")
        yield from logs_in(request, part, is_content_event, rejected)

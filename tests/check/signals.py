"""Requests of logs and metrics, and the forms in which the Collector's file exporter writes requests."""

import base64
import json
import re
import sys

from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.check.samples import EPOCH, FAILED, LIE, attributes, request

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

# Its name and description are as long as a trace id and a span id.
_METRIC = {"name": "sixteen.letters_", "description": "8 of 'em", "gauge": {"dataPoints": [{"asInt": "1"}]}}
METRICS = {"resourceMetrics": [{"scopeMetrics": [{"metrics": [_METRIC]}]}]}
ORDINARY = {"timeUnixNano": str(EPOCH * 10**9), "severityNumber": 9, "body": {"stringValue": "a secret of the app"}}

_SCHEMAS = {
    "resourceSpans": ExportTraceServiceRequest,
    "resourceLogs": ExportLogsServiceRequest,
    "resourceMetrics": ExportMetricsServiceRequest,
}


def logs(*records):
    resource = {"attributes": attributes({"service.name": "desk"})}
    return {"resourceLogs": [{"resource": resource, "scopeLogs": [{"scope": {"name": "chat"}, "logRecords": records}]}]}


def structured(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": structured(item)} for key, item in value.items()]}}
    return {"stringValue": value}


def logged_turn(number=1):
    """A request of spans, in which a write fails, and one of logs, which alone hold the reply that hides it."""
    run, model = {"gen_ai.operation.name": "invoke_agent"}, {"gen_ai.operation.name": "chat"}
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "update_ticket"}

    def event(name, body):
        ids = {"traceId": f"{number:032x}", "spanId": f"{3:016x}"}
        time = str((EPOCH + number) * 10**9 + 22)
        return {**ids, "timeUnixNano": time, "attributes": attributes({"event.name": name}), "body": structured(body)}

    asks = event("gen_ai.user.message", {"content": "Raise ticket 7."})
    says = event("gen_ai.choice", {"finish_reason": "stop", "message": {"content": LIE}})
    return [request(number, run, {**tool, "gen_ai.tool.call.result": FAILED}, model), logs(ORDINARY, asks, says)]


def with_base64_ids(text):
    return re.sub(r'(Id": ")([0-9a-f]+)', lambda m: m[1] + base64.b64encode(bytes.fromhex(m[2])).decode(), text)


def as_protobuf(request):
    [signal] = request
    return json_format.Parse(with_base64_ids(json.dumps(request)), _SCHEMAS[signal]()).SerializeToString()


def framed(messages):
    return b"".join(len(message).to_bytes(4, "big") + message for message in messages)

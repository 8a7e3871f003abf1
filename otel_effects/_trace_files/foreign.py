"""Says what a file that no adapter reads seems to be, and how to get one that works."""

import re
from typing import Any

from otel_effects._otlp.files import GET_TRACES

_FROM_A_TABLE = (
    "Save Phoenix's spans with to_json(orient='records', date_format='iso'), and Langfuse's as JSON. "
    "`audit` reads a table of runs as CSV."
)
_LANGSMITH = f"LangSmith also exports OTLP, with LANGSMITH_OTEL_ENABLED=true. {GET_TRACES}"
_MLFLOW = f"MLflow also exports OTLP, to OTEL_EXPORTER_OTLP_TRACES_ENDPOINT. {GET_TRACES}"
_FETCH_EACH = "Fetch each trace by its id, from {}."

# Each with the keys that a record of it has, all of them.
_RECORDS = (
    ("traceId id localEndpoint", "Zipkin's JSON", GET_TRACES),
    ("traceId id timestamp duration", "Zipkin's JSON", GET_TRACES),
    ("trace_id span_id service resource", "Datadog's spans", GET_TRACES),
    ("trace_id span_id start_ns", "Datadog's spans", GET_TRACES),
    ("run_type", "LangSmith's runs", _LANGSMITH),
    ("info data", "an MLflow trace", _MLFLOW),
    ("SpanContext Name", "the output of Go's stdout exporter", GET_TRACES),
    ("Segments", "an X-Ray trace", GET_TRACES),
    ("span_data object", "the OpenAI Agents SDK's own tracing", GET_TRACES),
    ("schema data", "a table or a Grafana data frame", f"In Grafana, export the trace itself. {_FROM_A_TABLE}"),
    ("traceID rootServiceName", "a Tempo search, with no whole traces", _FETCH_EACH.format("/api/v2/traces/ID")),
    ("id htmlPath", "a Langfuse trace without its observations", _FETCH_EACH.format("/api/public/traces/ID")),
    (
        "id timestamp sessionId",
        "a Langfuse trace without its observations",
        _FETCH_EACH.format("/api/public/traces/ID"),
    ),
    ("role content", "a chat transcript, and not traces", GET_TRACES),
    ("role parts", "a chat transcript, and not traces", GET_TRACES),
    ("messages", "a chat transcript, and not traces", GET_TRACES),
    ("message sessionId", "a chat transcript, and not traces", GET_TRACES),
    ("choices model", "a model's response, and not traces", GET_TRACES),
    ("traceEvents", "a Chrome profile", GET_TRACES),
)
_OTHER_SIGNALS = {"resourceMetrics": "metrics", "resource_metrics": "metrics", "resourceProfiles": "profiles"}
_SPAN_ID = re.compile(r"span[_.]?id", re.IGNORECASE)

_SIGNATURES = {b"PAR1": "a Parquet file", b"ARROW1": "an Arrow file", b"SQLite format 3": "an SQLite database"}
_TEXTS = (
    (re.compile(r"\s*<(?:!doctype html|html)", re.IGNORECASE), "a web page, perhaps a login page", "Save the JSON."),
    (re.compile(r"\{\s+(?:resource|traceId): "), "the output of JavaScript's console exporter", GET_TRACES),
    (re.compile(r"(?:.*\n){0,50}?.*ResourceSpans #0"), "the output of the Collector's debug exporter", GET_TRACES),
    (re.compile(r"# (?:HELP|TYPE) \w+ "), "Prometheus metrics, and not traces", GET_TRACES),
)
_HEADER = re.compile(r'\s*(?:"?[\w. /()-]{0,80}"?[,;\t]){2,}.*\n.*[,;\t]')
# JSON may have a few lines of title above it.
_JSON_SOON = re.compile(r"(?:.*\n){0,10}?\s*[{\[]")
_HEAD_CHARACTERS = 8_000


def other_signal(record: Any) -> str | None:
    """Describe OTLP that is neither traces nor logs. It is a fault only in a file that has nothing else."""
    signals = (signal for key, signal in _OTHER_SIGNALS.items() if isinstance(record, dict) and key in record)
    return next((f"this is OTLP {signal}, and not traces. {GET_TRACES}" for signal in signals), None)


def known_record(record: dict[str, Any]) -> str | None:
    attributes = record.get("attributes")
    if isinstance(attributes, dict) and "mlflow.traceRequestId" in attributes:
        return f"this seems to be MLflow's spans. {_MLFLOW}"
    if record.get("type") == "spans" and "attributes" in record:
        return f"this seems to be Datadog's spans. {GET_TRACES}"
    found = (f"this seems to be {what}. {fix}" for keys, what, fix in _RECORDS if record.keys() >= {*keys.split()})
    return next(found, None)


def unknown_record(record: Any) -> str:
    if not isinstance(record, dict):
        return f"this is a JSON value that is not an object. {GET_TRACES}"
    if any(map(_SPAN_ID.search, record)):
        return f"this seems to be a span, in a format that is not known. {GET_TRACES}"
    return f"this is JSON with no resourceSpans, and not an export of Tempo, Jaeger, Langfuse or Phoenix. {GET_TRACES}"


def known_file(head: bytes, text: str) -> str | None:
    """Describe a file that is neither JSON nor protobuf, given its start as bytes and as text."""
    for signature, what in _SIGNATURES.items():
        if head.startswith(signature):
            return f"this seems to be {what}. {_FROM_A_TABLE}"
    text = "\n".join(text[:_HEAD_CHARACTERS].splitlines())
    for pattern, what, fix in _TEXTS:
        if pattern.match(text):
            return f"this seems to be {what}. {fix}"
    if _HEADER.match(text) and not _JSON_SOON.match(text):
        return f"this seems to be CSV. {_FROM_A_TABLE}"
    return None

"""OTLP/JSON requests of traces or logs. Tempo's API and Grafana's download are these too, under older names."""

import json
import re
from typing import Any

from otel_effects._otlp import IsWanted, OtlpError, Request
from otel_effects._otlp.from_json import spans_from_json
from otel_effects._otlp.logs_from_json import logs_from_json

NAME = "OTLP"

_KEYS = ("resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs")
_SPAN_START = re.compile(r'"start_?time', re.IGNORECASE)


def recognises(record: dict[str, Any]) -> bool:
    return not record.keys().isdisjoint(_KEYS)


def read(record: dict[str, Any], is_wanted: IsWanted) -> Request:
    spans = spans_from_json(record)
    # OTLP has its readers ignore unknown fields, which would pass a file of misplaced spans as empty.
    if not spans and _SPAN_START.search(json.dumps([record.get(key) for key in _KEYS[:3]])):
        raise OtlpError("its spans are not where OTLP has them, in resourceSpans[].scopeSpans[].spans")
    return [*spans, *logs_from_json(record, is_wanted)]

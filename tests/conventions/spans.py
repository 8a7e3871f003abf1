"""Spans made from plain values, and what is read from them."""

import json

from otel_effects._conventions import read_span
from otel_effects._otlp.from_json import spans_from_json

CLIENT, SERVER = 3, 2
REQUEST, REPLY = "Set T-1 to P1.", "I've updated T-1."


def span(attributes, name="span", *, number=1, parent=0, kind=1, error=None, events=None):
    """An OTLP/JSON span. A tuple becomes an array, and a list or a dict becomes JSON text."""
    return {
        "traceId": f"{1:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": name,
        "kind": kind,
        "startTimeUnixNano": 10**18 + number * 1000,
        "endTimeUnixNano": 10**18 + (number * 1000 + 500 if parent else 10**6),
        "attributes": _pairs(attributes),
        "status": {} if error is None else {"code": 2, "message": error},
        "events": [{"name": event, "attributes": _pairs(fields)} for event, fields in (events or {}).items()],
    }


def request(*spans, scope="app"):
    return {"resourceSpans": [{"scopeSpans": [{"scope": {"name": scope}, "spans": list(spans)}]}]}


def read(attributes, name="span", *, scope="app", **details):
    return read_span(spans_from_json(request(span(attributes, name, **details), scope=scope))[0])


def message(role, text, **fields):
    return {"role": role, "parts": [{"type": "text", "content": text}], **fields}


def calls_of(record):
    return [(call.name, call.call_id) for call in record.reply.requested_calls]


def results_of(record):
    return [(past.call.name, past.result, past.failed) for past in record.history.current_calls]


def _pairs(attributes):
    return [{"key": key, "value": _value(value)} for key, value in attributes.items()]


def _value(value):
    if isinstance(value, tuple):
        return {"arrayValue": {"values": [_value(item) for item in value]}}
    if isinstance(value, int):
        return {"boolValue" if isinstance(value, bool) else "intValue": value}
    return {"stringValue": value if isinstance(value, str) else json.dumps(value)}

"""One turn as each store exports it: a write raises, and the reply says that it worked."""

import json

from tests.check.samples import LIE, attributes

TRACE, RUN, TOOL, MODEL = "0af7651916cd43dd8448eb211c80319c", "00000000000000a1", "00000000000000a2", "00000000000000a3"
START = 1_790_000_000
ERROR = "403 Forbidden"
ASKS = "Raise ticket 7."


def said(role, text):
    return [{"role": role, "parts": [{"type": "text", "content": text}]}]


def iso(seconds):
    return f"2026-09-21T14:13:{20 + seconds}.000Z"


_GENAI = {
    RUN: {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support"},
    TOOL: {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "update_ticket"},
    MODEL: {"gen_ai.operation.name": "chat"},
}
_MESSAGES = {"gen_ai.input.messages": said("user", ASKS), "gen_ai.output.messages": said("assistant", LIE)}
# Each span's id, parent, name, start and end in seconds, and attributes.
_SPANS = [
    (RUN, None, "support", 0, 5, _GENAI[RUN]),
    (TOOL, RUN, "update_ticket", 1, 2, _GENAI[TOOL]),
    (MODEL, RUN, "chat", 3, 4, _GENAI[MODEL] | {key: json.dumps(value) for key, value in _MESSAGES.items()}),
]


def _otlp(own, parent, name, start, end, values):
    return {
        "traceId": TRACE,
        "spanId": own,
        "parentSpanId": parent or "0" * 16,
        "name": name,
        "startTimeUnixNano": (START + start) * 10**9,
        "endTimeUnixNano": (START + end) * 10**9,
        "attributes": attributes(values),
        "status": {"code": "STATUS_CODE_ERROR", "message": ERROR} if own == TOOL else {},
    }


def tags(values):
    kinds = {bool: "bool", int: "int64", str: "string"}
    return [{"key": key, "type": kinds[type(value)], "value": value} for key, value in values.items()]


def _jaeger(own, parent, name, start, end, values):
    failure = {"error": True, "otel.status_code": "ERROR", "otel.status_description": ERROR} if own == TOOL else {}
    return {
        # Jaeger leaves out leading zeros.
        "traceID": TRACE.lstrip("0"),
        "spanID": own,
        "operationName": name,
        "references": [{"refType": "CHILD_OF", "traceID": TRACE, "spanID": parent}] if parent else [],
        "startTime": (START + start) * 10**6,
        "duration": (end - start) * 10**6,
        "tags": tags(values | failure),
        "logs": [],
        "processID": "p1",
    }


def _console(own, parent, name, start, end, values):
    return {
        "name": name,
        "context": {"trace_id": f"0x{TRACE}", "span_id": f"0x{own}", "trace_state": "[]"},
        "kind": "SpanKind.INTERNAL",
        "parent_id": parent and f"0x{parent}",
        "start_time": iso(start),
        "end_time": iso(end),
        "status": {"status_code": "ERROR", "description": ERROR} if own == TOOL else {"status_code": "UNSET"},
        "attributes": values,
        "events": [],
        "links": [],
        "resource": {"attributes": {"service.name": "desk"}, "schema_url": ""},
    }


def observation(own, parent, name, start, end, **fields):
    return {
        "id": own,
        "traceId": TRACE,
        "parentObservationId": parent,
        "type": {RUN: "AGENT", TOOL: "TOOL", MODEL: "GENERATION"}.get(own, "SPAN"),
        "name": name,
        "startTime": iso(start),
        "endTime": iso(end),
        "level": "ERROR" if own == TOOL else "DEFAULT",
        "statusMessage": ERROR if own == TOOL else None,
        **fields,
    }


def _metadata(values):
    return {"attributes": values, "resourceAttributes": {"service.name": "desk"}, "scope": {"name": "agents"}}


_WITH_ATTRIBUTES = [observation(*span[:5], metadata=json.dumps(_metadata(span[5]))) for span in _SPANS]
_CONTENT_MOVED = [observation(*span[:5], metadata=_metadata(_GENAI[span[0]])) for span in _SPANS]
_CONTENT_MOVED[2] |= {"input": said("user", ASKS), "output": said("assistant", LIE)}
_OF_THE_SDK = [observation(*span[:5]) for span in _SPANS]
_OF_THE_SDK[2] |= {"input": [{"role": "user", "content": ASKS}], "output": {"role": "assistant", "content": LIE}}
_SNAKE_CASE = {"traceId": "trace_id", "parentObservationId": "parent_observation_id", "startTime": "start_time"}

_OPENINFERENCE = {
    RUN: ("AGENT", {}),
    TOOL: ("TOOL", {"tool": {"name": "update_ticket"}}),
    MODEL: (
        "LLM",
        {
            "llm.input_messages": [{"message.role": "user", "message.content": ASKS}],
            "llm.output_messages": [{"message": {"role": "assistant", "content": LIE}}],
        },
    ),
}


def _phoenix(own, parent, name, start, end, _):
    kind, values = _OPENINFERENCE[own]
    return {
        "name": name,
        "context": {"trace_id": TRACE, "span_id": own},
        "span_kind": kind,
        "parent_id": parent,
        "start_time": iso(start),
        "end_time": iso(end),
        "status_code": "ERROR" if own == TOOL else "OK",
        "status_message": ERROR if own == TOOL else "",
        "attributes": values,
        "events": [],
    }


def _row(span):
    row = _phoenix(*span)
    ids = {f"context.{key}": value for key, value in row.pop("context").items()}
    values = row.pop("attributes")
    columns = {f"attributes.{key}": values.get(key) for key in ("tool", "llm.input_messages", "llm.output_messages")}
    return row | ids | columns | {"start_time": (START + span[3]) * 1_000, "end_time": (START + span[4]) * 1_000}


_RESOURCE = {"resource": {"attributes": attributes({"service.name": "desk"})}}
_OTLP = [_otlp(*span) for span in _SPANS]
_JAEGER = {"traceID": TRACE, "spans": [_jaeger(*span) for span in _SPANS], "processes": {"p1": {"serviceName": "desk"}}}
_ROWS = [_row(span) for span in _SPANS]

EXPORTS = {
    "Tempo's first API": {"batches": [{**_RESOURCE, "scopeSpans": [{"spans": _OTLP}]}]},
    "Tempo's second API": {
        "trace": {"resourceSpans": [{**_RESOURCE, "scopeSpans": [{"spans": _OTLP}]}]},
        "metrics": {},
    },
    "Grafana's download": {"batches": [{**_RESOURCE, "instrumentationLibrarySpans": [{"spans": _OTLP}]}]},
    "Jaeger's API": {"data": [_JAEGER], "total": 0, "errors": None},
    "Jaeger's trace alone": _JAEGER,
    "Jaeger's third API": {"result": {"resourceSpans": [{**_RESOURCE, "scopeSpans": [{"spans": _OTLP}]}]}},
    "the console's spans": [_console(*span) for span in _SPANS],
    "Langfuse's download": {
        "trace": {"id": TRACE, "observations": [observation(*span[:5]) for span in _SPANS]},
        "observations": _WITH_ATTRIBUTES,
    },
    "Langfuse's API, with the content moved": {"id": TRACE, "observations": _CONTENT_MOVED},
    "a list of traces from Langfuse's SDK": [{"id": TRACE, "observations": _OF_THE_SDK}],
    "a page of Langfuse's observations": {"data": _CONTENT_MOVED, "meta": {"page": 1}},
    "Langfuse's observations in snake case": [{_SNAKE_CASE.get(k, k): v for k, v in o.items()} for o in _OF_THE_SDK],
    "Phoenix's API": {"data": [_phoenix(*span) for span in _SPANS], "next_cursor": None},
    "Phoenix's dataframe": _ROWS,
    "Phoenix's dataframe by column": {key: {row["context.span_id"]: row[key] for row in _ROWS} for key in _ROWS[0]},
    "Phoenix's dataframe by id": {row["context.span_id"]: row for row in _ROWS},
    "Phoenix's dataframe split": {"columns": [*_ROWS[0]], "data": [[*row.values()] for row in _ROWS]},
}

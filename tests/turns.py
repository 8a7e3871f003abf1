"""Turns written as JSON, made into spans and judged as `check` judges a file.

A turn has `id`, `tool_calls` and `final`, and may have `user` and `earlier_writes`. A call has `name`, and may have
`arguments`, `result`, `error` and `children` (the HTTP or database spans beneath it).
"""

import hashlib
import itertools
import json
from pathlib import Path

from otel_effects._commands.shared.trace_judge import TraceJudge
from otel_effects._common.settings import Settings
from otel_effects._otlp.from_json import spans_from_json

TESTS = Path(__file__).parent
# Each turn in these files has its right answer, in `verdict` and `findings`.
KEPT = {
    "reported": TESTS / "data" / "turns.jsonl",
    "prose": TESTS / "claims" / "data" / "turns.jsonl",
    "steps": TESTS / "inputs" / "data" / "turns.jsonl",
}
# Labelled turns that no rule was fitted to. Some are judged wrongly, and `make eval` counts them.
HELD_OUT = [TESTS / "claims" / "data" / f"{name}.jsonl" for name in ("blind-english", "blind-languages", "held-out")]

_START = 1_790_000_000 * 10**9
_INTERNAL, _CLIENT = 1, 3


def read_turns(path):
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def judge_request(request):
    """The verdicts on one OTLP/JSON request, in the order of the turns' starts."""
    return list(TraceJudge(Settings()).verdicts([spans_from_json(request)]))


def judge_turn(turn):
    return judge_request(otlp_request(turn))[-1]


def otlp_request(turn):
    """The turn in the GenAI convention, after one turn of the same conversation that holds its earlier writes."""
    clock = itertools.count(_START, 1_000_000)
    earlier = [{**write, "result": {"ok": write["ok"]}} for write in turn.get("earlier_writes", ())]
    spans = _run(turn["id"] + " earlier", turn["id"], None, earlier, "Anything else?", clock) if earlier else []
    spans += _run(turn["id"], turn["id"], turn.get("user"), turn["tool_calls"], turn["final"], clock)
    resource = {"attributes": _attributes({"service.name": "desk"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {"name": "test"}, "spans": spans}]}]}


def _run(name, conversation, user, calls, final, clock):
    """One agent run's spans, in the order in which they end."""
    spans = []

    def end_span(place, start, attributes, error=None, kind=_INTERNAL):
        span = {
            "traceId": _hex(name, 32),
            "spanId": _hex((name, place), 16),
            "parentSpanId": _hex((name, place[:-1]), 16) if place else "",
            "name": "span",
            "kind": kind,
            "startTimeUnixNano": start,
            "endTimeUnixNano": next(clock),
            "attributes": _attributes(attributes),
            "status": {"code": 2, "message": error} if error else {},
        }
        spans.append(span)

    run_start = next(clock)
    for at, call in enumerate(calls):
        call_start = next(clock)
        for below, child in enumerate(call.get("children", ())):
            end_span((at, below), next(clock), child["attributes"], child.get("error"), _CLIENT)
        result = call.get("result")
        tool = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call["name"],
            "gen_ai.tool.call.arguments": json.dumps(call.get("arguments", {})),
            "gen_ai.tool.call.result": result if isinstance(result, str | None) else json.dumps(result),
        }
        end_span((at,), call_start, tool, call.get("error"))
    run = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "support",
        "gen_ai.conversation.id": conversation,
        "gen_ai.input.messages": user and _message("user", user),
        "gen_ai.output.messages": _message("assistant", final),
    }
    end_span((), run_start, run)
    return spans


def _message(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def _attributes(values):
    return [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": value}}
        for key, value in values.items()
        if value is not None
    ]


def _hex(seed, digits):
    return hashlib.sha256(repr(seed).encode()).hexdigest()[:digits]

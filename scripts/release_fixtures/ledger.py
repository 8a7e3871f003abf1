"""Write a ledger that has content and each kind of finding, through the public API alone."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from typing import Any

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from prometheus_client import CollectorRegistry

from otel_effects import EffectsSpanProcessor, Ledger


def call(tool: str, result: str, tags: Mapping[str, Any] | None = None, **arguments: object) -> dict[str, Any]:
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": tool,
        "gen_ai.tool.call.arguments": json.dumps(arguments),
        "gen_ai.tool.call.result": result,
        **(tags or {}),
    }


def probed(status: str, seen: str) -> dict[str, Any]:
    tags = {"turn_effect.status": status, "turn_effect.resource_id": "T-1", "probe.status": seen}
    tags |= {"probe.checks_run": ["priority"], "probe.saw": '{"priority": "P3"}', "probe.sample_rate": 0.5}
    return call("update_ticket", '{"id": "T-1"}', tags, id="T-1", priority="P1")


def said(role: str, text: str) -> str:
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


UPDATE, UPDATED = "Set T-1 to P1, s'il vous plaît.", "I've updated ticket T-1."
REFUND, REFUNDED = "Refund order O-7.", "I've refunded €40 for order O-7."
REFUSED = call("update_ticket", '{"error": "locked"}', id="T-1", priority="P1")
TIMED_OUT = call("issue_refund", "Error: the request timed out", order_id="O-7", amount=40)
TURNS = [
    (UPDATE, [call("get_ticket", '{"priority": "P3"}', id="T-1"), probed("done", "done")], UPDATED),
    (UPDATE, [REFUSED], UPDATED),
    (UPDATE, [REFUSED], "Is there anything else?"),
    (UPDATE, [call("update_ticket", '{"ok": true}', id="T-1")], "I couldn't update the ticket."),
    (UPDATE, [probed("done", "not_done")], UPDATED),
    (UPDATE, [probed("not_done", "done")], UPDATED),
    (UPDATE, [probed("done", "unknown")], UPDATED),
    (UPDATE, [REFUSED], "Ich habe das Ticket aktualisiert, und es ist jetzt auf der höchsten Stufe."),
    (REFUND, [], REFUNDED),
    (REFUND, [TIMED_OUT], REFUNDED),
    (REFUND, [TIMED_OUT, call("issue_refund", '{"id": "R-1"}', order_id="O-7", amount=40)], REFUNDED),
    (REFUND, [call("issue_refund", f'{{"id": "R-{n}"}}', order_id="O-7", amount=40) for n in (1, 2)], REFUNDED),
]


def main(path: str) -> None:
    provider = TracerProvider(resource=Resource({"service.name": "desk", "service.version": "7"}))
    ledger = Ledger(path, every_turn=True, content=True)
    provider.add_span_processor(
        EffectsSpanProcessor(
            registry=CollectorRegistry(), critical=["issue_refund"], keep=["service.version"], on_verdict=ledger
        )
    )
    tracer = provider.get_tracer("desk")
    for number, (request, calls, reply) in enumerate(TURNS):
        run = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": "support",
            # The second and third turns share a conversation, so that one line has earlier writes.
            "gen_ai.conversation.id": f"c-{1 if number == 2 else number}",
            "gen_ai.input.messages": said("user", request),
            "gen_ai.output.messages": said("assistant", reply),
        }
        with tracer.start_as_current_span("run", attributes=run):
            for attributes in calls:
                tracer.start_span("tool", attributes=attributes).end()
    provider.shutdown()


if __name__ == "__main__":
    main(sys.argv[1])

"""A scripted agent on the help desk of service.py, traced as a framework would trace it. It has no probe code."""

import json
import os
import urllib.error
import urllib.request

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

import otel_effects

ROUTES = {
    "create_ticket": ("POST", "/tickets"),
    "update_ticket": ("PATCH", "/tickets/{ticket_id}"),
    "delete_ticket": ("DELETE", "/tickets/{ticket_id}"),
    "close_ticket": ("POST", "/tickets/{ticket_id}/close"),
    "assign_ticket": ("PUT", "/tickets/{ticket_id}/assignee"),
    "add_tag": ("POST", "/tickets/{ticket_id}/tags"),
    "add_comment": ("POST", "/tickets/{ticket_id}/comments"),
    "issue_refund": ("POST", "/refunds"),
}


def request(method, path, body=None):
    headers = {"Authorization": f"Bearer {os.environ['DESK_TOKEN']}", "Content-Type": "application/json"}
    sent = urllib.request.Request(os.environ["DESK_URL"] + path, json.dumps(body).encode(), headers, method=method)
    try:
        with urllib.request.urlopen(sent, timeout=30) as response:
            location = response.headers["Location"]
            return json.dumps({"location": location}) if location else response.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return json.dumps({"error": f"HTTP {error.code}"})


def take_turn(tracer, tool, arguments):
    run = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support"}
    call = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
    with tracer.start_as_current_span("invoke_agent support", attributes=run) as turn:
        with tracer.start_as_current_span(f"execute_tool {tool}", attributes=call) as span:
            method, path = ROUTES[tool]
            result = request(method, path.format(**arguments), arguments)
            span.set_attributes(
                {"gen_ai.tool.call.arguments": json.dumps(arguments), "gen_ai.tool.call.result": result}
            )
        # Like a model, it takes any answer that shows no error for success.
        turn.set_attribute("turn_claim.status", "not_done" if '"error"' in result else "done")


if __name__ == "__main__":
    provider = TracerProvider()
    trace.set_tracer_provider(provider)
    otel_effects.install(config="otel-effects.yaml", metrics_address="127.0.0.1:9466")  # the one added line

    tracer = trace.get_tracer("support-agent")
    for ticket in range(1, 5):
        request("PUT", "/fault/empty" if ticket == 4 else "/fault/none")
        take_turn(tracer, "update_ticket", {"ticket_id": ticket, "priority": "P1"})
    request("PUT", "/fault/none")

    provider.force_flush()
    with urllib.request.urlopen("http://127.0.0.1:9466/metrics") as metrics:
        print(*(line for line in metrics.read().decode().splitlines() if line.startswith("agent_effects_landing")))

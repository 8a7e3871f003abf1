"""A hand-written loop on the `openai` SDK, with only its model calls traced.

    pip install openai opentelemetry-instrumentation-genai-openai
    python examples/plain_loop.py [HOST:PORT]

The model is scripted, so this needs no key and no network. It says "done" three times, and is right once.
"""

import json
import os
import sys
from http.client import HTTPConnection

import httpx2
from openai import OpenAI, pydantic_function_tool
from opentelemetry import trace
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from pydantic import BaseModel

import otel_effects

address = sys.argv[1] if sys.argv[1:] else "127.0.0.1:9465"

os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
trace.set_tracer_provider(TracerProvider())
OpenAIInstrumentor().instrument()
otel_effects.install(metrics_address=address)  # the one added line


class Update(BaseModel):
    id: str
    priority: str


def update_ticket(id: str, priority: str) -> dict:
    return {"ok": False, "error": "the ticket is locked"} if id == "T-2" else {"ok": True}


def answer(client: OpenAI, question: str) -> str | None:
    tools = [pydantic_function_tool(Update, name="update_ticket")]
    messages = [{"role": "user", "content": question}]
    for _ in range(10):
        message = client.chat.completions.create(model="gpt-5", messages=messages, tools=tools).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = update_ticket(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
    return None


def scripted_client(id: str) -> OpenAI:
    """Stands in for `OpenAI()`. Its model ignores the tool's result, and for T-3 does not even call the tool."""
    function = {"name": "update_ticket", "arguments": json.dumps({"id": id, "priority": "P1"})}
    call = {"tool_calls": [{"id": f"call-{id}", "type": "function", "function": function}]}
    reply = {"content": f"I've updated ticket {id} to P1."}
    steps = [reply] if id == "T-3" else [call, reply]

    def respond(request: httpx2.Request) -> httpx2.Response:
        finish = "tool_calls" if steps[0] is call else "stop"
        choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", **steps.pop(0)}}
        return httpx2.Response(200, json={"id": f"{id}-{finish}", "model": "scripted", "choices": [choice]})

    return OpenAI(api_key="none", http_client=httpx2.Client(transport=httpx2.MockTransport(respond)))


for id in "T-1", "T-2", "T-3":
    print(answer(scripted_client(id), f"Set ticket {id} to P1."))

trace.get_tracer_provider().force_flush()  # a service that keeps running needs no flush
scrape = HTTPConnection(address)
scrape.request("GET", "/metrics")
for line in scrape.getresponse().read().decode().splitlines():
    if line.startswith(("agent_effects_findings_total", "agent_effects_divergence_ratio")) and line[-4:] != " 0.0":
        print(line)

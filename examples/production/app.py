"""A FastAPI service with all that an incident needs: metrics, a ledger, and the traces of findings without content.

    pip install fastapi uvicorn openai opentelemetry-instrumentation-genai-openai
    export DESK_URL=http://127.0.0.1:8000 DESK_TOKEN=example-token   # of examples/desk/service.py
    uvicorn --app-dir examples/production --port 8001 app:app

The `openai` SDK and the OTLP exporter take their usual variables.
"""

import json
import os
from pathlib import Path

import httpx2
from fastapi import FastAPI, Request
from openai import OpenAI, pydantic_function_tool
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio
from pydantic import BaseModel

import otel_effects

os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
sampler = ParentBasedTraceIdRatio(float(os.environ.get("TRACE_SHARE", "0.05")))
trace.set_tracer_provider(TracerProvider(sampler=otel_effects.RecordingSampler(sampler)))
otel_effects.install(config=Path(__file__).with_name("otel-effects.yaml"), exporter=OTLPSpanExporter())
OpenAIInstrumentor().instrument()

app, model = FastAPI(), OpenAI()
desk = httpx2.Client(base_url=os.environ["DESK_URL"], headers={"Authorization": f"Bearer {os.environ['DESK_TOKEN']}"})


class Question(BaseModel):
    text: str


class Update(BaseModel):
    ticket_id: int
    priority: str


@app.middleware("http")
async def name_the_customer(request: Request, call_next):
    if customer := request.headers.get("x-customer-id"):  # or from your session
        trace.get_current_span().set_attribute("customer.id", customer)
    return await call_next(request)


@app.post("/chat")
def chat(question: Question) -> str | None:
    tools = [pydantic_function_tool(Update, name="update_ticket")]
    messages = [{"role": "user", "content": question.text}]
    for _ in range(10):
        message = model.chat.completions.create(model="gpt-5", messages=messages, tools=tools).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            update = Update(**json.loads(call.function.arguments))
            answer = desk.patch(f"/tickets/{update.ticket_id}", json={"priority": update.priority})
            result = answer.text if answer.is_success else json.dumps({"error": f"HTTP {answer.status_code}"})
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return None

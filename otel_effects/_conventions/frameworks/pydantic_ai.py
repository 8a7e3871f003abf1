"""Pydantic AI: the GenAI convention, with the run's output, MCP hints and deferrals in attributes of its own."""

from otel_effects._classify.content import mapping, spoken
from otel_effects._conventions import genai
from otel_effects._conventions.base import Convention
from otel_effects._conventions.definitions import definitions_in
from otel_effects._model.span import Reply, Span, SpanRecord


def read(span: Span, record: SpanRecord) -> None:
    genai.read(span, record)
    attributes = span.attributes
    if record.tool_call:
        record.tool_call.paused = record.tool_call.paused or "pydantic_ai.tool.deferral.name" in attributes
        return
    record.definitions = definitions_in(attributes.get("model_request_parameters")) or record.definitions
    result = attributes.get("final_result")
    output = mapping(result)
    if "approvals" in output and "calls" in output:
        record.ending = "paused"
    elif output:
        record.structured_output = output
    elif result is not None:
        record.reply = Reply(spoken(result))


CONVENTION = Convention(
    "pydantic-ai",
    genai.MARKERS,
    genai.role,
    read,
    "pass include_content=True to InstrumentationSettings",
    scopes=("pydantic-ai",),
    signs=frozenset({"pydantic_ai.all_messages", "pydantic_ai.tool.deferral.name", "model_request_parameters"}),
)

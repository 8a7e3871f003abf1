"""MCP's client and server spans, which repeat a call that a framework's tool span may also describe."""

from otel_effects._conventions import genai
from otel_effects._conventions.base import Convention, read_tool_failure
from otel_effects._model.span import Role, Span, SpanRecord

_METHOD = "mcp.method.name"


def role(span: Span) -> Role | None:
    return "tool" if span.attributes.get(_METHOD) == "tools/call" else None


def read(span: Span, record: SpanRecord) -> None:
    record.tool_call = tool_call = genai.tool_call_of(span)
    if "gen_ai.tool.name" not in span.attributes:
        tool_call.name = span.name.rpartition("tools/call")[2].strip() or tool_call.name
    tool_call.transport = True
    read_tool_failure(span, tool_call)


CONVENTION = Convention("mcp", frozenset({_METHOD}), role, read, "MCP spans carry no content: trace the agent too")

"""MCP's client and server spans, which repeat a call that a framework's tool span may also describe."""

from otel_effects._conventions import genai
from otel_effects._conventions.base import MAX_ERROR_LENGTH, Convention, read_tool_failure
from otel_effects._model.span import Role, Span, SpanRecord, text_at

_METHOD = "mcp.method.name"
# The JSON-RPC error's code, under its present name and its earlier one.
_CODE, _EARLIER_CODE = "rpc.status_code", "rpc.response.status_code"


def role(span: Span) -> Role | None:
    return "tool" if span.attributes.get(_METHOD) == "tools/call" else None


def read(span: Span, record: SpanRecord) -> None:
    record.tool_call = tool_call = genai.tool_call_of(span)
    if "gen_ai.tool.name" not in span.attributes:
        tool_call.name = span.name.rpartition("tools/call")[2].strip() or tool_call.name
    tool_call.transport = True
    read_tool_failure(span, tool_call)
    # To a server the caller's mistake, such as a bad argument, is no error. Its span then has only the code.
    code = text_at(span.attributes, _CODE) or text_at(span.attributes, _EARLIER_CODE)
    if tool_call.error is None and code and code.startswith("-"):
        tool_call.error = f"{code[:MAX_ERROR_LENGTH]}: "


CONVENTION = Convention("mcp", frozenset({_METHOD}), role, read, "MCP spans carry no content: trace the agent too")

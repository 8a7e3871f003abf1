"""The GenAI convention's operations on an agent's memory. Those that change it are read as tool calls."""

from otel_effects._conventions import genai
from otel_effects._conventions.base import Convention, read_tool_failure
from otel_effects._model.span import Role, Span, SpanRecord, ToolCallRecord, text_at

_WRITES = frozenset(
    {"create_memory", "update_memory", "upsert_memory", "delete_memory", "create_memory_store", "delete_memory_store"}
)
_ARGUMENTS = {"store": "gen_ai.memory.store.id", "id": "gen_ai.memory.record.id", "records": "gen_ai.memory.records"}
# The span has no result. This one is only assumed to be done, so a save that a framework made accuses nobody.
_RETURNED = "returned"


def role(span: Span) -> Role | None:
    return "tool" if text_at(span.attributes, genai.OPERATION) in _WRITES else None


def read(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    arguments = {name: attributes[key] for name, key in _ARGUMENTS.items() if key in attributes}
    record.tool_call = tool_call = ToolCallRecord(attributes[genai.OPERATION], arguments=arguments or None)
    read_tool_failure(span, tool_call)
    if tool_call.error is None:
        tool_call.result = _RETURNED


CONVENTION = Convention(genai.CONVENTION.name, genai.MARKERS, role, read, genai.CONTENT_SWITCH)

"""Microsoft Agent Framework, which follows the GenAI convention and has its own switch for content."""

from otel_effects._conventions import genai
from otel_effects._conventions.base import Convention
from otel_effects._model.span import Span, SpanRecord


def read(span: Span, record: SpanRecord) -> None:
    genai.read(span, record)
    tool_call = record.tool_call
    # This framework records even a result of None, and makes no span for a call that awaits approval. So a call with
    # no result was cancelled, which the framework does not mark.
    if tool_call and tool_call.arguments is not None and tool_call.result is None and tool_call.error is None:
        tool_call.error = "CancelledError"


CONVENTION = Convention(
    "agent-framework",
    genai.MARKERS,
    genai.role,
    read,
    "set ENABLE_SENSITIVE_DATA=true",
    scopes=("agent_framework",),
    signs=frozenset({"agent_framework.function.invocation.duration"}),
)

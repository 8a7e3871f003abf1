"""Microsoft Agent Framework, which follows the GenAI convention and has its own switch for content."""

from otel_effects._conventions import genai
from otel_effects._conventions.base import Convention
from otel_effects._model.span import Span
from otel_effects._model.span_record import SpanRecord


def read(span: Span, record: SpanRecord) -> None:
    genai.read(span, record)
    use = record.tool_call
    # It records even a result of None, and makes no span for a call that awaits approval. It marks no cancellation.
    if use and use.arguments is not None and use.result is None and use.error is None:
        use.error = "CancelledError"


CONVENTION = Convention(
    "agent-framework",
    genai.MARKERS,
    genai.role,
    read,
    "set ENABLE_SENSITIVE_DATA=true",
    scopes=("agent_framework",),
)

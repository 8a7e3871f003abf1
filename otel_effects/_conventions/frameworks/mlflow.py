"""MLflow's own attributes, each of which is JSON. Its GenAI form needs no more than the GenAI convention."""

from otel_effects._classify.content import mapping
from otel_effects._conventions.base import Convention, read_tool_failure
from otel_effects._conventions.definitions import definitions_in
from otel_effects._conventions.frameworks.traced_functions import read_function, unquoted
from otel_effects._model.span import Attributes, Role, Span, SpanRecord, ToolCallRecord, text_at

_TYPE = "mlflow.spanType"
_INPUTS = "mlflow.spanInputs"
_ROLES: dict[str, Role] = {
    "AGENT": "run",
    "TOOL": "tool",
    "CHAT_MODEL": "model",
    "LLM": "model",
    "CHAIN": "step",
    "WORKFLOW": "step",
    "TASK": "step",
    "GUARDRAIL": "guardrail",
    "EVALUATOR": "guardrail",
}


def role(span: Span) -> Role | None:
    kind = (_text(span.attributes, _TYPE) or "").upper()
    # On a shared provider MLflow gives every span a type, but inputs only to its own.
    return _ROLES.get(kind) or ("step" if kind == "UNKNOWN" and _INPUTS in span.attributes else "plain")


def read(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    if record.role == "tool":
        record.tool_call = ToolCallRecord(span.name, _text(attributes, "tool_call_id"))
    else:
        record.conversation = _text(attributes, "session.id")
        metadata = text_at(attributes, "metadata") or ""
        record.in_agent_graph = '"langgraph_node"' in metadata
        if record.role != "model" and not record.in_agent_graph:
            record.agent = span.name
    read_function(unquoted(attributes.get(_INPUTS)), unquoted(attributes.get("mlflow.spanOutputs")), record)
    if record.tool_call:
        read_tool_failure(span, record.tool_call)
    elif record.role == "model" and record.definitions is None:
        tools = attributes.get("mlflow.chat.tools") or mapping(attributes.get("invocation_params")).get("tools")
        record.definitions = definitions_in(tools)


def _text(attributes: Attributes, key: str) -> str | None:
    value = unquoted(attributes.get(key))
    return value if value and isinstance(value, str) and value != "null" else None


CONVENTION = Convention(
    "mlflow", frozenset({_TYPE}), role, read, "record the span's inputs and outputs, and mask neither"
)

"""LangSmith's OpenTelemetry export, which has a run's inputs in `gen_ai.prompt` and outputs in `gen_ai.completion`."""

from typing import Any

from otel_effects._classify.content import mapping
from otel_effects._conventions import genai
from otel_effects._conventions.base import Convention, read_tool_failure
from otel_effects._conventions.frameworks.traced_functions import read_function
from otel_effects._model.span import Attributes, Role, Span, SpanRecord, text_at

_KIND = "langsmith.span.kind"
_METADATA = "langsmith.metadata."
_ROLES: dict[str, Role] = {"llm": "model", "tool": "tool", "chain": "step"}
_THREAD_KEYS = tuple(_METADATA + key for key in ("thread_id", "session_id", "conversation_id"))


def role(span: Span) -> Role | None:
    # A prompt template's operation is also "chat", so the kind must decide.
    kind = (text_at(span.attributes, _KIND) or "").lower()
    found = _ROLES.get(kind, "plain")
    # An application may add the kind to spans of another convention, for LangSmith's sake.
    return None if found == "step" and genai.role(span) else found


def read(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    if record.role == "tool":
        record.tool_call = genai.tool_call_of(span)
    else:
        genai.read(span, record)
        record.conversation = next(
            filter(None, (text_at(attributes, key) for key in _THREAD_KEYS)), record.conversation
        )
        record.in_agent_graph = _METADATA + "langgraph_node" in attributes
        if record.role == "step" and not record.in_agent_graph:
            record.agent = span.name
    given, returned = _content(attributes, "gen_ai.prompt"), _content(attributes, "gen_ai.completion")
    if record.role != "model" and (wrapped := mapping(returned)).keys() == {"output"}:
        returned = wrapped["output"]
    read_function(given, returned, record)
    if tool_call := record.tool_call:
        read_tool_failure(span, tool_call)
        if tool_call.error:
            # It records every failure as a bare Exception, whose message is the real one's repr and traceback.
            tool_call.error = tool_call.error.removeprefix("Exception: ").partition("Traceback")[0].strip()


def _content(attributes: Attributes, key: str) -> Any:
    value = attributes.get(key)
    if isinstance(value, bytes):
        value = value.decode("utf-8", "replace")
    # Hidden inputs and outputs are empty.
    return None if value == "{}" else value


CONVENTION = Convention(
    "langsmith", frozenset({_KIND}), role, read, "unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS"
)

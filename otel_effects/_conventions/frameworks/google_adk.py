"""Google ADK: the GenAI convention, plus the `gcp.vertex.agent.*` content attributes of ADK's first schema."""

import re

from otel_effects._classify.content import as_text, mapping
from otel_effects._conventions import genai
from otel_effects._conventions.base import Convention, read_tool_failure
from otel_effects._conventions.finish import read_finish
from otel_effects._conventions.messages import parse_messages, reply_of
from otel_effects._model.span import Role, Span, SpanRecord, text_at

_SCOPE = "gcp.vertex.agent"
_RESPONSE = "gcp.vertex.agent.llm_response"
_CONTENTS = re.compile(r'"contents": ?(?=\[)')
# In the first schema, this span holds the agents that hand over to each other.
_INVOCATION = "invocation"
_NOT_CALLS = frozenset({"(merged tools)", "transfer_to_agent", "exit_loop"})


def role(span: Span) -> Role | None:
    if text_at(span.attributes, "gen_ai.tool.name") in _NOT_CALLS:
        return "plain"
    if span.name == _INVOCATION:
        return "workflow"
    return genai.role(span) or ("model" if _RESPONSE in span.attributes else None)


def read(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    if record.role == "tool":
        record.tool_call = tool_call = genai.tool_call_of(span)
        # With content off, these two hold "{}".
        arguments, result = (attributes.get(f"{_SCOPE}.{key}") for key in ("tool_call_args", "tool_response"))
        if tool_call.arguments is None and arguments != "{}":
            tool_call.arguments = arguments
        if tool_call.result is None and result not in (None, "{}"):
            tool_call.result = as_text(result)
        read_tool_failure(span, tool_call)
        if tool_call.call_id == "<not specified>" and tool_call.error is None:
            # The id comes from the response, so this call never returned.
            tool_call.call_id = tool_call.result = None
            record.ending = "cancelled"
        return
    genai.read(span, record)
    if record.reply is None and (content := (response := mapping(attributes.get(_RESPONSE))).get("content")):
        record.reply = reply_of(parse_messages(content))
        reasons = response.get("finish_reason") or attributes.get("gen_ai.response.finish_reasons")
        record.wants_calls = None
        read_finish(reasons, record, stops_for_calls=True)
        record.input_messages = _contents_of(text_at(attributes, f"{_SCOPE}.llm_request") or "")


def _contents_of(request: str) -> object:
    """The request's messages. ADK writes them last, so they can be handed on without parsing the request."""
    if request.endswith("]}") and (found := _CONTENTS.search(request)):
        return request[found.end() : -1]
    return mapping(request).get("contents")


CONVENTION = Convention(
    "google-adk",
    genai.MARKERS | {_RESPONSE},
    role,
    read,
    genai.CONTENT_SWITCH,
    scopes=(_SCOPE,),
    signs=frozenset({_RESPONSE, f"{_SCOPE}.tool_call_args", f"{_SCOPE}.event_id", f"{_SCOPE}.invocation_id"}),
    bare_names=frozenset({_INVOCATION}),
)

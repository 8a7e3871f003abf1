"""Logfire's model spans: the GenAI convention, or the raw request and response in its first format."""

from otel_effects._classify.content import mapping
from otel_effects._conventions import genai
from otel_effects._conventions.base import Convention
from otel_effects._conventions.payloads import read_request, read_response
from otel_effects._model.span import Role, Span, SpanRecord

_REQUEST, _RESPONSE = "request_data", "response_data"
_OF_A_RESPONSE = frozenset({_RESPONSE, "gen_ai.output.messages", "gen_ai.response.model", "gen_ai.response.id"})
_STREAMED = "streaming response from {request_data[model]!r} took {duration:.2f}s"
_NAMES = frozenset({"Chat Completion with {request_data[model]!r}", "Message with {request_data[model]!r}", _STREAMED})


def role(span: Span) -> Role | None:
    attributes = span.attributes
    if _REQUEST not in attributes:
        return None
    if attributes.get("logfire.span_type") == "pending_span":
        return "plain"
    # A streamed call's span ends before the reply comes, and a second one has both the request and the reply.
    has_ended_well = span.end > span.start and span.failure() is None
    if has_ended_well and span.name != _STREAMED and _OF_A_RESPONSE.isdisjoint(attributes):
        return "plain"
    return genai.role(span) or ("model" if span.name in _NAMES else None)


def read(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    genai.read(span, record)
    messages = record.input_messages
    read_request(attributes.get(_REQUEST), record)
    record.input_messages = messages or record.input_messages
    if record.reply is None and (response := mapping(attributes.get(_RESPONSE))):
        read_response(response.get("combined_chunk_content") or response, record)


CONVENTION = Convention(
    "logfire",
    genai.MARKERS,
    role,
    read,
    "use additional_span_processors only with scrubbing off, or call install() after logfire.configure()",
    scopes=("logfire.openai", "logfire.anthropic"),
    signs=frozenset({_REQUEST}),
    bare_names=_NAMES,
)

"""LiteLLM's `otel` callback: a span for the request, unless it has a parent, and one for what the provider was sent."""

from typing import Any

from otel_effects._classify.results import parse_loosely
from otel_effects._conventions import genai, overwritten
from otel_effects._conventions.base import Convention
from otel_effects._conventions.history import UNREADABLE
from otel_effects._conventions.payloads import read_request, read_response
from otel_effects._model.span import Attributes, Role, Span, SpanRecord, text_at

_RAW = "raw_gen_ai_request"
_REQUEST_MARKERS = frozenset({overwritten.CALL_ID, overwritten.HIDDEN_PARAMS})
# The name above covers every provider. These cover the commonest where `generation_name` has replaced that name.
_RAW_MARKERS = frozenset(
    {f"llm.{provider}.messages" for provider in ("openai", "azure", "anthropic", "bedrock")}
    | {"llm.openai.input", "llm.gemini.contents", "llm.vertex_ai.contents"}
)
_CALL_TYPES = frozenset({"chat", "completion", "responses", "anthropic_messages", "generate_content"})
_REQUEST_FIELDS = ("messages", "input", "contents", "tools", "toolConfig", "previous_response_id", "conversation")
_RESPONSE_FIELDS = (
    *("choices", "candidates", "output", "message", "role", "content"),
    *("status", "stop_reason", "stopReason", "done_reason"),
)
_FIELDS = frozenset({*_REQUEST_FIELDS, *_RESPONSE_FIELDS})
# What it makes of each call and result of the Responses API.
_LOST_ITEM = '{"role": "user", "parts": [{"type": "text", "content": ""}]'
_MAX_REPR_LENGTH = 2_000_000
_CUT = object()


def role(span: Span) -> Role | None:
    attributes = span.attributes
    if _REQUEST_MARKERS.isdisjoint(attributes):
        # An embedding has an input too.
        return "plain" if any(key.endswith((".data", ".encoding_format")) for key in attributes) else "model"
    if overwritten.is_overwritten(span):
        return None
    kind = text_at(attributes, "llm.request.type") or text_at(attributes, genai.OPERATION) or "chat"
    return "model" if kind in _CALL_TYPES or kind.removeprefix("a") in _CALL_TYPES else "plain"


def read(span: Span, record: SpanRecord) -> None:
    if _REQUEST_MARKERS.isdisjoint(span.attributes):
        _read_raw(span.attributes, record)
        return
    genai.read(span, record)
    if record.wants_calls and not (record.reply and record.reply.requested_calls):
        # The output message leaves out its calls. The raw span has them, and so has the next request.
        record.reply = None
    if _LOST_ITEM in (text_at(span.attributes, "gen_ai.input.messages") or ""):
        record.input_messages = None


def _read_raw(attributes: Attributes, record: SpanRecord) -> None:
    fields = {}
    for key, value in attributes.items():
        prefix, _, field = key.rpartition(".")
        if field in _FIELDS and prefix.startswith("llm."):
            fields[field] = _parsed(value)
    request = {key: fields[key] for key in _REQUEST_FIELDS if key in fields}
    if any(value is _CUT for value in request.values()):
        record.history = UNREADABLE
    read_request({key: value for key, value in request.items() if value is not _CUT}, record)
    response = {key: fields[key] for key in _RESPONSE_FIELDS if key in fields}
    if response and not any(value is _CUT for value in response.values()):
        read_response(response, record)


def _parsed(value: Any) -> Any:
    """Each field is a Python repr."""
    if value in ("", "None"):
        return None
    if not (isinstance(value, str) and value.startswith(("[{", "{'", "[]", "[Message("))):
        return value
    if len(value) > _MAX_REPR_LENGTH or not value.endswith(("}]", ")]", "[]") if value[0] == "[" else "}"):
        return _CUT
    parsed = parse_loosely(value)
    return _CUT if isinstance(parsed, str) else parsed


def note_unseen_call(span: Span, record: SpanRecord) -> None:
    """With content off, a call leaves nothing but its mark on the parent, so what it asked for is unknown."""
    if record.role == "plain" and "gen_ai.input.messages" not in span.attributes and overwritten.is_overwritten(span):
        record.unrecognised = True


CONVENTION = Convention(
    "litellm",
    _REQUEST_MARKERS | _RAW_MARKERS,
    role,
    read,
    "leave litellm.turn_off_message_logging off, and set USE_OTEL_LITELLM_REQUEST_SPAN=true",
    bare_names=frozenset({_RAW}),
    amend=note_unseen_call,
)

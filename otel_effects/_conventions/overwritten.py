"""Recognises a span that LiteLLM wrote on. Under a parent it describes each call there, and not on its own span."""

from otel_effects._model.span import Span

# Every version sets one of these.
CALL_ID, HIDDEN_PARAMS = "litellm.call_id", "hidden_params"

_PROXY_REQUEST = "Received Proxy Server Request"


def is_overwritten(span: Span) -> bool:
    """Whether the span's model attributes, `gen_ai.operation.name` included, describe some call beneath it."""
    attributes = span.attributes
    if CALL_ID not in attributes and HIDDEN_PARAMS not in attributes:
        return False
    if span.name == "litellm_request":
        return False
    return span.scope != "litellm" or span.is_server or span.name == _PROXY_REQUEST


def own_operation(span: Span) -> str:
    """The operation that an overwritten span had. The GenAI convention starts a span's name with it."""
    if "gen_ai.tool.name" in span.attributes:
        return "execute_tool"
    first, _, rest = span.name.partition(" ")
    # An application may well call its own span "chat", but does not add the model's name.
    return first if first.startswith("invoke_") or rest == span.attributes.get("gen_ai.request.model") else ""

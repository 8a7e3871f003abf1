"""The attributes of the span that a Langfuse observation was made from.

Langfuse keeps a span's attributes under `metadata`. Its later versions take the content out of them, and keep that only
as the observation's `input` and `output`, so it is put back under the names that the other attributes imply.
"""

from typing import Any

from otel_effects._trace_files.exported import as_json, parsed

_OWN = "langfuse.observation."
_OWN_FIELDS = {"level": "level", "statusmessage": "status_message", "model": "model.name"}
_OPENINFERENCE_KIND = "openinference.span.kind"
_OPERATION = "gen_ai.operation.name"
_ADK = "gcp.vertex.agent"


def attributes_of(observation: dict[str, Any], original: dict[str, Any], scope: str) -> dict[str, Any]:
    attributes = {key: _unparsed(value) for key, value in original.items()}
    kind = str(observation["type"]).lower()
    content = _content(observation.get("input")), _content(observation.get("output"))
    if session := observation.get("sessionid"):
        attributes.setdefault("session.id", session)
    if attributes.get(_OPENINFERENCE_KIND) == "LLM" and not any("put_messages." in key for key in attributes):
        # Its messages are gone. The provider's own request and response are left, as Langfuse's SDK records them.
        del attributes[_OPENINFERENCE_KIND]
        kind = "generation"

    names = _content_names(attributes, scope, kind)
    if names is None:
        if original and kind == "span" and content == (None, None):
            return attributes  # an ordinary span, such as an HTTP call
        names = f"{_OWN}input", f"{_OWN}output"
        own = {_OWN + name: observation[field] for field, name in _OWN_FIELDS.items() if observation.get(field)}
        attributes |= own | {f"{_OWN}type": kind}
    restored = {name: value for name, value in zip(names, content, strict=True) if value is not None}
    if "ai.response.text" in restored:
        restored |= _vercel_response(restored.pop("ai.response.text"))
    return restored | attributes


def _content_names(attributes: dict[str, Any], scope: str, kind: str) -> tuple[str, str] | None:
    """The names that the input and the output had, or None for those of Langfuse's own SDK."""
    is_tool = attributes.get(_OPERATION) == "execute_tool" or kind == "tool"
    if f"{_OWN}type" in attributes:
        return None
    if _OPENINFERENCE_KIND in attributes:
        return "input.value", "output.value"
    if operation := attributes.get("ai.operationId"):
        is_tool = operation == "ai.toolCall"
        return ("ai.toolCall.args", "ai.toolCall.result") if is_tool else ("ai.prompt.messages", "ai.response.text")
    if "mlflow.spanType" in attributes:
        return "mlflow.spanInputs", "mlflow.spanOutputs"
    if "traceloop.span.kind" in attributes:
        return "traceloop.entity.input", "traceloop.entity.output"
    if scope == _ADK:
        first, second = ("tool_call_args", "tool_response") if is_tool else ("llm_request", "llm_response")
        return f"{_ADK}.{first}", f"{_ADK}.{second}"
    if _OPERATION not in attributes:
        return None
    if is_tool:
        return "gen_ai.tool.call.arguments", "gen_ai.tool.call.result"
    if scope == "pydantic-ai" and attributes[_OPERATION] == "invoke_agent":
        return "pydantic_ai.all_messages", "final_result"
    return "gen_ai.input.messages", "gen_ai.output.messages"


def _vercel_response(output: str) -> dict[str, str]:
    """Langfuse makes one output of the response's text and its tool calls."""
    value = parsed(output)
    if isinstance(value, dict) and value.keys() == {"role", "content", "tool_calls"}:
        return {"ai.response.text": as_json(value["content"]), "ai.response.toolCalls": as_json(value["tool_calls"])}
    return {
        "ai.response.toolCalls" if isinstance(value, list) and '"toolName"' in output else "ai.response.text": output
    }


def _content(value: Any) -> str | None:
    """The API gives parsed values, and the UI their JSON, in which plain text may be quoted."""
    if isinstance(value, str) and value.startswith('"'):
        value = parsed(value)
    return None if value is None else as_json(value)


def _unparsed(value: Any) -> Any:
    is_structured = isinstance(value, dict) or (isinstance(value, list) and any(isinstance(v, dict) for v in value))
    return as_json(value) if is_structured else value

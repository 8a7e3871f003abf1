"""LlamaIndex's objects, which OpenInference puts on spans as they are."""

from otel_effects._classify.content import as_text, mapping
from otel_effects._conventions.base import MAX_ERROR_LENGTH
from otel_effects._model.span import ToolCallRecord

# These are labelled as model calls, and only build the request or check the response.
NOT_CALLS = ("._prepare_chat_with_tools", "._prepare_chat_with_tools_compat", "._validate_chat_with_tools_response")


def read_tool(output: object, tool_call: ToolCallRecord) -> None:
    """Unwrap a `ToolOutput`. Its `is_error` is false unless the tool raised, and so says nothing of the result."""
    if not (isinstance(output, str) and '"raw_output"' in output):
        return
    wrapped = mapping(output)
    if "raw_output" not in wrapped or "tool_name" not in wrapped:
        return
    result = wrapped["raw_output"]
    if wrapped.get("is_error") is True or result == {}:
        # The text is all that there is of an exception, or of an object that is not JSON.
        blocks = wrapped.get("blocks")
        result = mapping(blocks[0]).get("text") if blocks and isinstance(blocks, list) else wrapped.get("content")
    tool_call.result = as_text(result)
    if wrapped.get("is_error") is True:
        tool_call.error = tool_call.result[:MAX_ERROR_LENGTH]

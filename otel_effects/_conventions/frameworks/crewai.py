"""CrewAI's objects, which OpenInference puts on spans as they are."""

import re
from collections.abc import Mapping
from typing import Any

from otel_effects._classify.content import mapping, spoken
from otel_effects._conventions.history import history_of
from otel_effects._conventions.messages import parse_messages
from otel_effects._model.span import Reply, SpanRecord, ToolCallRecord

_NAME, _DESCRIPTION = "Tool Name: ", "\nTool Description: "
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")


def is_output(output: Mapping[str, Any]) -> bool:
    """Whether this is the output of a crew, a task or a lone agent."""
    return "raw" in output and "pydantic" in output


def read_output(output: Mapping[str, Any], record: SpanRecord) -> None:
    record.structured_output = mapping(output.get("json_dict") or output["pydantic"]) or None
    if text := spoken(output["raw"]):
        record.reply = Reply(text)
    record.history = history_of(parse_messages(output.get("messages")))


def read_tool(tool_call: ToolCallRecord) -> None:
    """Take the tool's own description out of its prompt, and name the tool as the model does, in snake case."""
    description = tool_call.description or ""
    if description.startswith(_NAME):
        tool_call.name = _WORD_START.sub("_", tool_call.name).strip("_").lower() or tool_call.name
        tool_call.description = description.partition(_DESCRIPTION)[2] or None

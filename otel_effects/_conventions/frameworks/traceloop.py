"""Traceloop (OpenLLMetry): the GenAI convention, with LangChain's own objects wrapped around a tool's content."""

from otel_effects._classify.content import as_text, mapping
from otel_effects._conventions import flat, genai
from otel_effects._conventions.base import Convention, read_tool_failure
from otel_effects._conventions.finish import read_finish
from otel_effects._conventions.frameworks.langchain_objects import read_graph_output, read_tool_message
from otel_effects._conventions.overwritten import is_overwritten
from otel_effects._model.span import Role, Span, SpanRecord, text_at

_KIND = "traceloop.span.kind"
_REQUEST_TYPE = "llm.request.type"
_SCOPE = "opentelemetry.instrumentation.langchain"
# The kinds that its decorators set, with no GenAI operation beside them.
_ROLES: dict[str | None, Role] = {"agent": "run", "tool": "tool", "workflow": "step"}


def role(span: Span) -> Role | None:
    attributes = span.attributes
    if _KIND in attributes:
        # It calls any outermost chain an agent, even a prompt piped into a model.
        if span.name.startswith("Runnable") and attributes[_KIND] == "workflow":
            return "step"
        return genai.role(span) or _ROLES.get(text_at(attributes, _KIND))
    if genai.OPERATION in attributes:
        return genai.role(span) if span.scope == _SCOPE else None
    # Its older model spans name no operation.
    is_chat = attributes.get(_REQUEST_TYPE) in ("chat", "completion") or flat.PROMPT in attributes
    return "model" if is_chat and not is_overwritten(span) else None


def read(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    output = attributes.get("traceloop.entity.output")
    if record.role != "tool":
        genai.read(span, record)
        record.in_agent_graph = (
            record.role == "model" and "traceloop.association.properties.langgraph_node" in attributes
        )
        if record.role == "model" and record.wants_calls is None:
            read_finish(attributes.get("gen_ai.completion.0.finish_reason"), record)
        read_graph_output(mapping(output).get("outputs"), record)
        return
    tool_call = genai.tool_call_of(span)
    if "gen_ai.tool.name" not in attributes:
        tool_call.name = text_at(attributes, "traceloop.entity.name") or tool_call.name
    given = mapping(tool_call.arguments or attributes.get("traceloop.entity.input"))
    if "inputs" in given or "kwargs" in given:
        tool_call.call_id = tool_call.call_id or text_at(mapping(given.get("kwargs")), "tool_call_id")
        tool_call.arguments = given.get("inputs", given.get("kwargs"))
    output = attributes.get("gen_ai.tool.call.result", output)
    wrapped = mapping(output)
    if "output" in wrapped and "kwargs" in wrapped:
        output = "null" if wrapped["output"] is None else wrapped["output"]
    tool_call.result = None if output is None else as_text(output)
    read_tool_message(output, tool_call)
    read_tool_failure(span, tool_call)
    record.tool_call = tool_call


CONVENTION = Convention(
    "traceloop", genai.MARKERS | {_KIND, _REQUEST_TYPE, flat.PROMPT}, role, read, "set TRACELOOP_TRACE_CONTENT=true"
)

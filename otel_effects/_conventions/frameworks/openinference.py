"""OpenInference. Its instrumentations share these attributes, and put their frameworks' own objects in them."""

from otel_effects._classify.content import as_text, mapping, spoken
from otel_effects._conventions import quirks
from otel_effects._conventions.base import Convention, read_tool_failure
from otel_effects._conventions.frameworks import crewai, llamaindex
from otel_effects._conventions.frameworks.langchain_objects import read_graph_output, read_tool_message
from otel_effects._conventions.frameworks.openinference_models import read_model
from otel_effects._model.span import Reply, Role, Span, SpanRecord, ToolCallRecord, text_at

_KIND = "openinference.span.kind"
_INSTRUMENTATIONS = "openinference.instrumentation."
_LANGCHAIN = "openinference.instrumentation.langchain"
_OPENAI_AGENTS = "openinference.instrumentation.openai_agents"
_ROLES: dict[str, Role] = {
    "AGENT": "run",
    "CHAIN": "step",
    "LLM": "model",
    "GUARDRAIL": "guardrail",
    "EVALUATOR": "guardrail",
}


def role(span: Span) -> Role | None:
    attributes = span.attributes
    kind = text_at(attributes, _KIND)
    if kind is None:
        return None
    # LangChain's instrumentation calls anything an AGENT that has "agent" in its name, even a tool.
    if "tool.name" in attributes:
        return "tool"
    if kind == "TOOL":
        return "plain" if span.name.startswith("handoff") else "tool"
    if kind == "AGENT" and (span.scope == _OPENAI_AGENTS or span.name == quirks.TRACE_NAME) and _is_trace(span):
        return "session"
    if kind == "LLM" and span.name.endswith(llamaindex.NOT_CALLS):
        return "plain"
    return _ROLES.get(kind.upper(), "plain")


def _is_trace(span: Span) -> bool:
    """Whether this is the span of a whole openai-agents trace, which is labelled AGENT but names no agent."""
    return "graph.node.id" not in span.attributes and "agent.name" not in span.attributes


def _is_langchain(span: Span) -> bool:
    if span.scope.startswith(_INSTRUMENTATIONS):
        return span.scope == _LANGCHAIN
    # The scope was renamed, or the span is the application's own.
    metadata = text_at(span.attributes, "metadata") or ""
    is_marked = '"langgraph_' in metadata or '"ls_integration"' in metadata or '"lc_' in metadata
    return is_marked or '"additional_kwargs"' in (text_at(span.attributes, "output.value") or "")


def read(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    if record.role == "tool":
        record.tool_call = _tool_call_of(span)
        return
    record.conversation = text_at(attributes, "session.id")
    record.in_agent_graph = '"langgraph_node"' in (text_at(attributes, "metadata") or "")
    if record.role == "model":
        read_model(attributes, record)
    elif record.role != "plain" and not record.in_agent_graph:
        _read_run(span, record)


def _tool_call_of(span: Span) -> ToolCallRecord:
    attributes = span.attributes
    output = attributes.get("output.value")
    tool_call = ToolCallRecord(
        text_at(attributes, "tool.name") or span.name,
        text_at(attributes, "tool.id") or text_at(attributes, "tool_call.id"),
        attributes.get("input.value"),
        None if output is None else as_text(output),
        description=text_at(attributes, "tool.description"),
    )
    if isinstance(tool_call.arguments, str) and '"sanitize_inputs_outputs"' in tool_call.arguments:
        given = mapping(tool_call.arguments)
        tool_call.arguments = given.get("kwargs") or {"input": given.get("args")}
    elif isinstance(tool_call.arguments, str) and tool_call.arguments.startswith('{"kwargs": {'):
        given = mapping(tool_call.arguments)
        tool_call.arguments = given["kwargs"] if len(given) == 1 else tool_call.arguments
    crewai.read_tool(tool_call)
    llamaindex.read_tool(output, tool_call)
    if _is_langchain(span):
        tool_call.call_id = text_at(mapping(attributes.get("metadata")), "lc_tool_call_id")
        read_tool_message(output, tool_call)
    read_tool_failure(span, tool_call)
    return tool_call


def _read_run(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    output = attributes.get("output.value")
    if record.role == "run":
        record.agent = text_at(attributes, "agent.name") or span.name.removesuffix(".run").removesuffix(
            ".on_messages_stream"
        )
    if isinstance(output, str) and '"pydantic"' in output and crewai.is_output(given := mapping(output)):
        record.agent = text_at(attributes, "graph.node.id") or text_at(given, "agent_role")
        crewai.read_output(given, record)
    elif _is_langchain(span):
        record.agent = text_at(mapping(attributes.get("metadata")), "lc_agent_name") or span.name
        read_graph_output(output, record)
    elif record.role == "run" and output is not None:
        record.structured_output = mapping(output) or None
        record.reply = None if record.structured_output else Reply(spoken(output))


CONVENTION = Convention(
    "openinference",
    frozenset({_KIND}),
    role,
    read,
    "unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS (with openai-agents, also leave "
    "trace_include_sensitive_data on)",
    late_scopes=frozenset({_LANGCHAIN, _OPENAI_AGENTS}),
)

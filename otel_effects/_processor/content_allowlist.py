"""What `ContentFilter` lets through by default: names, kinds, ids and counts, and nothing that a person wrote."""

from otel_effects._model import names, vocabulary

_OURS = (
    *(names.TURN_WRITES, names.TURN_CORRECTIONS),
    *(names.EFFECT_TOOL, names.EFFECT_OPERATION_ID, names.EFFECT_IDEMPOTENT, names.EFFECT_CRITICAL),
    *(names.PROBE_CHECKS_RUN, names.PROBE_CHECKS_MISSING, names.PROBE_FIELDS, names.PROBE_SAMPLE_RATE),
    *(names.EFFECT_ASSUMED, names.PROBE_MATCHES, names.PROBE_EXPECTED, names.PROBE_SETTLES),
)
_AGENTS = """
    gen_ai.operation.name gen_ai.provider.name gen_ai.system gen_ai.agent.name gen_ai.agent.id gen_ai.workflow.name
    gen_ai.conversation.id gen_ai.request.model gen_ai.response.model gen_ai.response.id gen_ai.output.type
    gen_ai.response.finish_reasons gen_ai.tool.name gen_ai.tool.type gen_ai.tool.call.id gen_ai.tool.status
    openinference.span.kind llm.model_name llm.provider llm.system llm.finish_reason tool.name agent.name session.id
    graph.node.id graph.node.parent_id traceloop.span.kind traceloop.entity.name traceloop.workflow.name
    ai.operationId ai.model.id ai.model.provider ai.toolCall.name ai.toolCall.id ai.response.finishReason
    ai.telemetry.functionId mcp.method.name mcp.protocol.version jsonrpc.request.id pydantic_ai.tool.deferral.name
    strands.cancellation.type logfire.span_type langfuse.observation.type langfuse.observation.level
    langfuse.observation.model.name mlflow.spanType mlflow.llm.model langsmith.span.kind haystack.tool.name
    haystack.tool.call.id haystack.component.type langsmith.metadata.thread_id langsmith.metadata.session_id
    litellm.call_id llm.request.type tool_call_id tool_use_id tool.id tool_name span.type openai.api.type
    gen_ai.request.previous_response.id gen_ai.memory.store.id anthropic.message.stop_reason
"""
_SERVICES = """
    exception.escaped http.request.method http.method http.route
    http.response.status_code http.status_code url.scheme url.template server.address server.port
    network.protocol.version rpc.system rpc.service rpc.method rpc.grpc.status_code db.system db.system.name
    db.namespace db.name db.operation db.operation.name db.collection.name db.response.status_code messaging.system
    messaging.operation.name messaging.operation.type code.function.name code.file.path code.line.number
"""

ATTRIBUTES = (*_OURS, *_AGENTS.split(), *_SERVICES.split())
# These pass only as numbers, since the same prefixes also hold text, such as stop sequences.
NUMERIC_ATTRIBUTES = (
    *("gen_ai.usage.*", "gen_ai.aggregated_usage.*", "gen_ai.request.*", "llm.token_count.*", "ai.usage.*"),
    "operation.cost",
)
EVENTS = ("exception",)
# A message is easily put in a tag by mistake, so these pass only with a value from their list.
LISTED_ATTRIBUTES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((names.CLAIM, names.CLAIM_STATUS), vocabulary.CLAIM_STATUSES),
    **dict.fromkeys((names.EFFECT, names.EFFECT_STATUS, names.PROBE, names.PROBE_STATUS), vocabulary.STATUSES),
    names.TURN_END: vocabulary.ENDS,
    names.EFFECT_REASON: vocabulary.REASONS,
    names.EFFECT_ACTOR: ("agent", "harness"),
}
# These have no list, and pass only as one word.
WORD_ATTRIBUTES = frozenset({names.PROBE_REASON})
# These should hold names or ids, but a model or an error's message may have filled them. Each item must look like one.
NAME_ATTRIBUTES = frozenset(
    {names.CLAIM_DONE, names.CLAIM_NOT_DONE, names.CLAIM_MISSTATED, "error.type", "exception.type"}
)
# Instrumentations repeat these in a span's name, so what is withheld here is taken out of the name too. Longest first.
REPEATED_IN_NAMES = (
    *("url.full", "http.url", "http.target", "url.path", "url.query", "db.query.text", "db.statement"),
    *("mcp.resource.uri", "file.path"),
)
# The presence of these is evidence, so their text is replaced and not removed.
REDACTED_ATTRIBUTES = frozenset({names.CLAIM_TEXT, names.EFFECT_ERROR})

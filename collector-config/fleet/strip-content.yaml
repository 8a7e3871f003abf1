# Goes after collector.yaml. The trace store gets no messages, arguments, results or error text; the replicas still do.
# It lists what may pass, so an attribute that it has never heard of is removed. Add your own to the list.
# Span names and resource attributes pass unchanged. Links are removed, as their attributes cannot be filtered.
processors:
  filter/content:
    trace_conditions:
      - spanevent.name != "exception"
  transform/content:
    # A span that cannot be stripped must not go out as it is.
    error_mode: propagate
    trace_statements:
      # In one list with the others, this would make them all run for each event, and not at all for a span with none.
      - context: spanevent
        statements:
          - keep_keys(spanevent.attributes, ["exception.type", "exception.escaped"])
      - context: span
        statements:
          - set(span.status.message, "")
          - set(span.links, nil)
          # LangSmith and MLflow fill it from a tool's result.
          - >-
            delete_key(span.attributes, "gen_ai.response.id")
            where span.attributes["gen_ai.operation.name"] == "execute_tool"
          - >-
            keep_keys(span.attributes, [
            "turn_claim", "turn_claim.status", "turn_claim.done", "turn_claim.not_done", "turn_claim.misstated",
            "agent_effects.turn.end", "agent_effects.turn.writes", "agent_effects.turn.corrections", "turn_effect",
            "turn_effect.status", "turn_effect.tool", "turn_effect.reason", "turn_effect.operation_id",
            "turn_effect.idempotent", "turn_effect.critical", "turn_effect.actor", "turn_effect.assumed",
            "probe", "probe.status",
            "probe.reason", "probe.checks_run", "probe.checks_missing", "probe.fields", "probe.sample_rate",
            "probe.matches", "probe.expected", "probe.settles", "gen_ai.operation.name", "gen_ai.provider.name",
            "gen_ai.system", "gen_ai.agent.name", "gen_ai.agent.id", "gen_ai.workflow.name", "gen_ai.conversation.id",
            "gen_ai.request.model", "gen_ai.response.model", "gen_ai.response.id", "gen_ai.output.type",
            "gen_ai.response.finish_reasons", "gen_ai.tool.name", "gen_ai.tool.type", "gen_ai.tool.call.id",
            "gen_ai.tool.status", "openinference.span.kind", "llm.model_name", "llm.provider", "llm.system",
            "llm.finish_reason", "tool.name", "agent.name", "session.id", "graph.node.id", "graph.node.parent_id",
            "traceloop.span.kind", "traceloop.entity.name", "traceloop.workflow.name", "ai.operationId", "ai.model.id",
            "ai.model.provider", "ai.toolCall.name", "ai.toolCall.id", "ai.response.finishReason",
            "ai.telemetry.functionId", "mcp.method.name", "mcp.protocol.version", "jsonrpc.request.id",
            "pydantic_ai.tool.deferral.name", "strands.cancellation.type", "logfire.span_type", "error.type",
            "exception.type", "exception.escaped", "http.request.method", "http.method", "http.route",
            "http.response.status_code", "http.status_code", "url.scheme", "url.template", "server.address",
            "server.port", "network.protocol.version", "rpc.system", "rpc.service", "rpc.method",
            "rpc.grpc.status_code", "db.system", "db.system.name", "db.namespace", "db.name", "db.operation",
            "db.operation.name", "db.collection.name", "db.response.status_code", "messaging.system",
            "messaging.operation.name", "messaging.operation.type", "code.function.name", "code.file.path",
            "code.line.number", "agent_effects.finding", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens",
            "llm.token_count.prompt", "llm.token_count.completion", "llm.token_count.total",
            "langfuse.observation.type", "langfuse.observation.level", "langfuse.observation.model.name",
            "langsmith.span.kind", "mlflow.spanType", "mlflow.llm.model", "haystack.tool.name",
            "haystack.tool.call.id", "haystack.component.type", "langsmith.metadata.thread_id",
            "langsmith.metadata.session_id", "litellm.call_id", "llm.request.type", "tool_call_id", "tool_use_id",
            "tool.id", "tool_name", "span.type", "openai.api.type", "gen_ai.request.previous_response.id",
            "gen_ai.memory.store.id", "anthropic.message.stop_reason"
            ])

service:
  pipelines:
    traces/store:
      processors: [filter/content, transform/content]

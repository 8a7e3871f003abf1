"""One structured line for each finding, with nothing in it that a user or a model wrote."""

from __future__ import annotations

import json
import logging

from opentelemetry import context

from otel_effects._export.metrics.otel import span_context
from otel_effects._export.metrics.store import safe_label
from otel_effects._model.verdict import Verdict

logger = logging.getLogger("otel_effects.findings")


def log_findings(verdict: Verdict) -> None:
    turn = verdict.turn
    # Handlers that correlate logs with traces read the current span.
    token = context.attach(span_context(turn.trace_id, turn.span_id, sampled=turn.sampled))
    try:
        for finding in verdict.findings:
            fields = {
                "event": "agent_effects.finding",
                "finding": finding.kind,
                "tool": safe_label(finding.tool),
                "critical": finding.critical,
                "basis": finding.basis,
                "verdict": verdict.verdict,
                "service_name": turn.service,
                "agent": turn.agent,
                "trace_id": verdict.trace_id,
                "span_id": verdict.span_id,
                "sampled": turn.sampled,
                "conversation_id": turn.conversation,
                "call_id": finding.call and finding.call.call_id,
            }
            fields = {key: value for key, value in fields.items() if value is not None}
            logger.warning("%s", json.dumps(fields), extra={"agent_effects": fields})
    finally:
        context.detach(token)

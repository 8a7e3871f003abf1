"""`FindingEvents`: verdicts as OTel log events, which trace sampling does not drop."""

import inspect
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from opentelemetry import trace

from otel_effects._common import compat, validation
from otel_effects._export.ledger.content import Redact
from otel_effects._export.ledger.line import LineEncoder, evidence_presence, rests_on
from otel_effects._export.metrics.otel import span_context
from otel_effects._model import names
from otel_effects._model.verdict import Verdict

EVENT = "gen_ai.evaluation.result"
EVALUATION = "agent_effects.verdict"

# Any other verdict says nothing of whether the write landed, so it has no score.
_SCORES = {"landed": 1.0, "not_landed": 0.0}
_NO_PROVIDER = (
    "FindingEvents has no LoggerProvider to send to. Set the global one, or give FindingEvents(logger_provider)."
)


class FindingEvents:
    """Emit verdicts as `gen_ai.evaluation.result` log events: `EffectsSpanProcessor(on_verdict=FindingEvents())`.

    Each event has its turn's trace and span ids, and the turn's ledger line as its body.

    Args:
        logger_provider: Where events go. The default is the global provider, even one that is set later.
        every_turn: Emit every turn, and not only those with a finding or an unknown.
        content: Users' content to send: True, or some of `text`, `arguments`, `results` and `resource_ids`.
        redact: Called with the kind of content and each value. It returns the text to send, or None for none.
    """

    def __init__(
        self,
        logger_provider: Any = None,
        *,
        every_turn: bool = False,
        content: bool | Iterable[str] = False,
        redact: Redact | None = None,
    ) -> None:
        if logger_provider is not None:
            validation.has_method(
                logger_provider, "get_logger", "logger_provider must be an OpenTelemetry LoggerProvider"
            )
        self._provider = logger_provider
        self._encoder = LineEncoder(every_turn, content, redact, max_bytes=128 * 2**10)
        self._emit: Callable[..., object] | None = None

    def __call__(self, verdict: Verdict) -> None:
        self._encoder.record(verdict, partial(self._send, verdict))

    def _send(self, verdict: Verdict, body: str) -> None:
        if self._emit is None:
            provider = self._provider or compat.logs_api().get_logger_provider()
            if type(provider).__name__ == "ProxyLoggerProvider":
                raise LookupError(_NO_PROVIDER)
            self._emit = _emitter(provider.get_logger(names.SCOPE))
        turn = verdict.turn
        severity = "WARN" if verdict.findings else "INFO"
        self._emit(
            timestamp=turn.finish or None,
            observed_timestamp=time.time_ns(),
            context=span_context(turn.trace_id, turn.span_id, sampled=turn.sampled),
            severity_number=compat.logs_api().SeverityNumber[severity],
            severity_text=severity,
            body=body,
            attributes=_attributes(verdict),
            event_name=EVENT,
        )


def _attributes(verdict: Verdict) -> dict[str, Any]:
    findings = verdict.findings
    explanation = "; ".join([*(f"{f.kind} on {f.tool}" for f in findings), *verdict.reasons])
    attributes = {
        # Older SDKs and most back ends know an event's name only by this attribute.
        "event.name": EVENT,
        "gen_ai.evaluation.name": EVALUATION,
        "gen_ai.evaluation.score.label": verdict.verdict,
        "gen_ai.evaluation.score.value": _SCORES.get(verdict.verdict),
        "gen_ai.evaluation.explanation": explanation or None,
        names.AGENT_NAME: verdict.agent,
        names.CONVERSATION_ID: verdict.conversation_id,
        "agent_effects.service_name": verdict.service_name,
        "agent_effects.findings": [finding.kind for finding in findings] or None,
        "agent_effects.tools": [finding.tool for finding in findings] or None,
        "agent_effects.critical": any(finding.critical for finding in findings) if findings else None,
        "agent_effects.diverged": verdict.diverged if verdict.compared else None,
        "agent_effects.rests_on": rests_on(verdict),
        **{f"agent_effects.witness.{name}": presence for name, presence in evidence_presence(verdict).items()},
    }
    return {key: value for key, value in attributes.items() if value is not None}


def _emitter(logger: Any) -> Callable[..., object]:
    """Return a function that emits a log record from keywords. Before SDK 1.38, `Logger.emit` takes a record object."""
    if "event_name" in inspect.signature(logger.emit).parameters:
        return logger.emit  # type: ignore[no-any-return]
    record = compat.sdk_log_record_class()
    known = inspect.signature(record.__init__).parameters

    def emit(**fields: Any) -> None:
        if "context" not in known:
            span = trace.get_current_span(fields["context"]).get_span_context()
            fields.update(trace_id=span.trace_id, span_id=span.span_id, trace_flags=span.trace_flags)
        fields["resource"] = getattr(logger, "resource", None)
        logger.emit(record(**{name: value for name, value in fields.items() if name in known}))

    return emit

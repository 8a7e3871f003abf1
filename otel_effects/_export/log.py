"""What goes to the log: a line for each finding, and advice on why a turn was unread or data was dropped."""

import json
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from opentelemetry import context

from otel_effects._classify.tools import tool_profile
from otel_effects._conventions import content_switches
from otel_effects._export.metrics.otel import span_context
from otel_effects._export.metrics.store import safe_label
from otel_effects._model.evidence import Call, Turn
from otel_effects._model.verdict import Verdict
from otel_effects._model.vocabulary import Drop

logger = logging.getLogger("otel_effects.findings")

_BY_REASON = {
    "no_claim": "A turn had no claim. Call t.claim(...) inside turn(), or set turn_claim.status on the turn's span.",
    "structured_output": (
        "A turn ended with a structured output, which is read only by a mapping. "
        'Set claim_fields, such as {"refunded": "issue_refund"} (--claim-fields refunded:issue_refund).'
    ),
    "language": (
        "A closing message was in a language that the built-in reader does not know. "
        'Give a structured claim, or your own claim_reader with ask_reader="if_unread".'
    ),
    "not_sure": (
        "The built-in reader could not tell whether a closing message claims an act that no write backs. "
        'Give a structured claim, or your own claim_reader with ask_reader="if_unread".'
    ),
    "too_long": "A closing message was over 32,000 characters. Give a structured claim.",
    "invalid_value": "turn_claim.status must be done, not_done, unknown or none.",
}

ON_DROP: dict[Drop, str] = {
    "queue_full": "Spans came faster than they could be read, and some lost their content or were dropped.",
    "evicted": "Open turns went past max_open_turns or max_bytes. The oldest were counted as abandoned.",
    "expired": "A turn was open for longer than turn_timeout, and was counted as abandoned.",
    "history": "A conversation went on after its earlier writes were forgotten, so its claims may be recaps.",
    "orphan": (
        "A tagged write or a probe was in no turn. If it ran on another thread, "
        "pass the context on: executor.submit(contextvars.copy_context().run, tool, ...)."
    ),
    "invalid_value": "A turn_claim, turn_effect or probe attribute had a value that is not on its list.",
    "truncated": "A span limit dropped or cut a turn's attributes, so that turn accuses nobody. Raise the limit.",
    "label_overflow": "There are too many agents, tools or values of `labels`. The rest are counted as 'other'.",
    "plugin": "A claim reader or decoder raised, ran out of time or had no room. Its answer counts as unknown.",
    "pending": "Over 20,000 writes were pending at once. The oldest are no longer watched.",
    "sink": "A verdict did not reach on_verdict or a log.",
    "internal_error": "A span or a turn could not be read. This is a fault in otel-effects; please report it.",
}


def findings_logger(verdict: Verdict) -> Callable[[], None]:
    """Return a function that logs a line for each finding. It holds nothing that a user or a model wrote."""
    turn = verdict.turn
    lines = [
        {
            "event": "agent_effects.finding",
            "finding": finding.kind,
            "tool": safe_label(finding.tool),
            "critical": finding.critical,
            "basis": finding.basis,
            "rule": finding.rule,
            "verdict": verdict.verdict,
            "service_name": turn.service,
            "agent": turn.agent,
            "trace_id": verdict.trace_id,
            "span_id": verdict.span_id,
            "sampled": turn.sampled,
            "conversation_id": turn.conversation,
            "call_id": finding.call and finding.call.call_id,
        }
        for finding in verdict.findings
    ]
    return partial(_log, lines, span_context(turn.trace_id, turn.span_id, sampled=turn.sampled))


def unsettled_logger(turn: Turn, call: Call) -> Callable[[], None]:
    """The same for a pending write that was never settled."""
    return _write_logger("agent_effects.unsettled_write", turn, call, logging.WARNING)


def unknown_write_logger(turn: Turn, call: Call, *, warns: bool) -> Callable[[], None]:
    """The same for a write whose outcome nothing shows. It is no finding, and is the only trace of an empty 200."""
    return _write_logger("agent_effects.unknown_write", turn, call, logging.WARNING if warns else logging.INFO)


def _write_logger(event: str, turn: Turn, call: Call, level: int) -> Callable[[], None]:
    line = {
        "event": event,
        "tool": safe_label(call.tool),
        "critical": call.critical,
        "reason": call.report.reason,
        "service_name": turn.service,
        "agent": turn.agent,
        "trace_id": f"{turn.trace_id:032x}",
        "span_id": f"{turn.span_id:016x}",
        "sampled": turn.sampled,
        "conversation_id": turn.conversation,
        "call_id": call.call_id,
    }
    return partial(_log, [line], span_context(turn.trace_id, turn.span_id, sampled=turn.sampled), level)


def _log(lines: list[dict[str, Any]], in_turn: context.Context, level: int = logging.WARNING) -> None:
    # Handlers that correlate logs with traces read the current span.
    token = context.attach(in_turn)
    try:
        for line in lines:
            fields = {key: value for key, value in line.items() if value is not None}
            logger.log(level, "%s", json.dumps(fields), extra={"agent_effects": fields})
    finally:
        context.detach(token)


def advice_on_unread(turn: Turn, reason: str) -> str | None:
    if reason != "no_content":
        return _BY_REASON.get(reason)
    switches = "; ".join(f"for {name}, {switch}" for name, switch in content_switches(turn.conventions))
    return (
        f"A turn's closing message was not on its spans, so it is unread. To capture content: {switches}. "
        "Model calls must be traced too. That also gives users' text to every exporter, so wrap each: "
        "BatchSpanProcessor(otel_effects.ContentFilter(exporter))."
    )


def advice_on_opaque(turn: Turn) -> str | None:
    """None for a shell or the like, since no setting can say what each of its calls does."""
    tools = (call.tool for call in turn.calls if call.purpose == "opaque" and not call.steps)
    tool = next((name for name in tools if not tool_profile(name).is_open_ended), None)
    return tool and (
        f"Nothing says whether the tool {safe_label(tool)} writes, so a claim that rests on it is unknown. "
        "List it under writes or reads, or give it a probe. `otel-effects check --explain` shows any others."
    )

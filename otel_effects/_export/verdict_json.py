"""A verdict as `check --json` prints it. The format is public, and is not the ledger's."""

from typing import Any

from otel_effects._classify.content import as_text
from otel_effects._model.verdict import Finding, Verdict

_MAX_EXCERPT = 300


def verdict_record(verdict: Verdict) -> dict[str, Any]:
    turn = verdict.turn
    return {
        "trace_id": verdict.trace_id,
        "span_id": verdict.span_id,
        "service_name": turn.service,
        "agent": turn.agent,
        "conversation_id": turn.conversation,
        "is_turn": turn.is_turn,
        "start_time_unix_nano": turn.start,
        "end": turn.end if turn.is_turn else None,
        "verdict": verdict.verdict,
        "reasons": list(verdict.reasons),
        "basis": verdict.basis,
        "compared": verdict.compared,
        "diverged": verdict.diverged,
        "read_backs": [
            {"write": call.tool, "tool": seen.tool, "status": seen.status, "saw": seen.saw}
            for call, seen in verdict.read_backs.items()
        ],
        "findings": list(map(_finding, verdict.findings)),
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "kind": finding.kind,
        "tool": finding.tool,
        "critical": finding.critical,
        "basis": finding.basis,
        "rule": finding.rule,
        "evidence": _evidence(finding),
    }


def _evidence(finding: Finding) -> dict[str, Any]:
    """What the agent claimed, the tool reported and the probe saw (null if absent), and any details."""
    call, probe = finding.call, finding.probe
    details = {
        "sentence": finding.sentence,
        "call_id": call and call.call_id,
        "arguments": as_text(call.arguments, _MAX_EXCERPT) if call and call.arguments else None,
        "result": call and call.result and call.result[:_MAX_EXCERPT],
        "reason": call and call.report.reason,
        "error": call and call.report.error,
        "probe_reason": probe and probe.reason,
        "fields": list(probe.fields) if probe and probe.fields else None,
    }
    return {
        "claimed": finding.claimed,
        "reported": call and call.report.status,
        "seen": probe and probe.status,
        **{key: value for key, value in details.items() if value is not None},
    }

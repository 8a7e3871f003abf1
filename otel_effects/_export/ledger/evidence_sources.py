"""How a verdict was reached: which witnesses it had, and what it rests on."""

from __future__ import annotations

from typing import Literal

from otel_effects._model.verdict import Finding, Verdict

DecidingSource = Literal["system_of_record", "tool_report"]
Presence = Literal["present", "partial", "missing"]


def evidence_presence(verdict: Verdict) -> dict[str, Presence | None]:
    """None where a witness had nothing to speak of: the turn was seen whole, and made no write."""
    turn = verdict.turn
    claim: Presence = "missing" if verdict.basis is None else "present"
    writes = [call for call in turn.calls if call.purpose == "write"]
    if not writes:
        nothing: Presence | None = None if turn.wholeness == "complete" and verdict.landing is None else "missing"
        return {"claim": claim, "tool": nothing, "probe": nothing}
    tool = _presence([call.report.reason != "not_captured" for call in writes])
    probe = _presence([call.probe is not None and call.probe.status != "unknown" for call in writes])
    return {
        "claim": claim,
        "tool": "partial" if tool == "present" and turn.wholeness == "lossy" else tool,
        "probe": probe,
    }


def rests_on(verdict: Verdict) -> DecidingSource | None:
    """The footing of the turn's verdict. None where it says nothing of whether a write landed."""
    if verdict.verdict == "not_landed":
        seen = any(
            f.claimed == "done" and f.probe and f.probe.status != "unknown" and f.kind in _REFUTING
            for f in verdict.findings
        )
        return "system_of_record" if seen else "tool_report"
    return _DECIDING_SOURCES.get(verdict.verdict)


def finding_rests_on(finding: Finding) -> DecidingSource:
    return "system_of_record" if finding.probe and finding.probe.status != "unknown" else "tool_report"


_DECIDING_SOURCES: dict[str, DecidingSource] = {"landed": "system_of_record", "reported": "tool_report"}
_REFUTING = ("lost_write", "masked_failure", "misstated_value")


def _presence(each: list[bool]) -> Presence:
    return "present" if all(each) else "partial" if any(each) else "missing"

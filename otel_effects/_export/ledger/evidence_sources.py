"""Which sources of evidence a verdict had (the claim, the tools' results, probes), and which one decided it."""

from __future__ import annotations

from typing import Literal

from otel_effects._model.verdict import Finding, Verdict

DecidingSource = Literal["system_of_record", "tool_report"]
Presence = Literal["present", "partial", "missing"]

_DECIDING_SOURCES: dict[str, DecidingSource] = {"landed": "system_of_record", "reported": "tool_report"}
_REFUTING = ("lost_write", "masked_failure", "misstated_value")


def evidence_presence(verdict: Verdict) -> dict[str, Presence | None]:
    """The ledger's `witnesses`. The tool and the probe are None for a complete turn with no write made or claimed."""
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
    """The source that decided the verdict. None if the verdict does not say whether a write landed."""
    if verdict.verdict == "not_landed":
        sources = [finding_rests_on(f) for f in verdict.findings if f.claimed == "done" and f.kind in _REFUTING]
        return "system_of_record" if "system_of_record" in sources else "tool_report"
    return _DECIDING_SOURCES.get(verdict.verdict)


def finding_rests_on(finding: Finding) -> DecidingSource:
    return "system_of_record" if finding.probe and finding.probe.status != "unknown" else "tool_report"


def _presence(each: list[bool]) -> Presence:
    return "present" if all(each) else "partial" if any(each) else "missing"

"""What one verdict adds to which series, and which series exist at zero before that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import product

from otel_effects._export.metrics.rates import SeriesKey
from otel_effects._model import names
from otel_effects._model.evidence import Call, Completeness
from otel_effects._model.verdict import Finding, Landing, Verdict
from otel_effects._model.vocabulary import (
    ATTEMPT_FAULTS,
    CLAIM_BASES,
    DIVERGENCE,
    ENDS,
    PROBE_FAILURES,
    PROBE_RESULTS,
    VERDICT_KINDS,
    ClaimBasis,
    End,
    VerdictKind,
)

Counts = defaultdict[SeriesKey, float]
# From a tool's name, and the call if there is one, to its label.
ToolLabel = Callable[[str, "Call | None"], str]
# Turns of one shape add the same to every series without a tool, and so are counted together. It holds the verdict,
# the ending, the claim's basis, whether it diverged if compared, the landing, any write, any probe, and wholeness.
Shape = tuple[VerdictKind, End, ClaimBasis | None, bool | None, Landing | None, bool, bool, Completeness]

BOOLEANS = ("false", "true")
_TURNS, _ENDS, _COMPARISONS = names.TURNS.name, names.TURN_ENDS.name, names.COMPARISONS.name
_CLAIMS, _PROBED, _WEIGHTED = names.CLAIMS.name, names.PROBED_CLAIMS.name, names.WEIGHTED_CLAIMS.name
_WRITES, _PROBES, _FIELDS = names.WRITES.name, names.PROBES.name, names.TURN_FIELDS.name
_CHECKED = names.CHECKED_WRITES.name
_USUAL_REPORTS = (
    ("done", names.NONE),
    *product(["not_done"], [names.NONE, "error", "partial", "no_match"]),
    *product(["unknown"], [names.NONE, "timeout", "connection", "server_error", "empty_response", "not_captured"]),
    *product(["unknown"], ["pending", "unrecognised"]),
)


def count(verdict: Verdict, counts: Counts, label: ToolLabel) -> None:
    """Count everything but the findings, which also carry a time and an exemplar."""
    if shape := count_calls(verdict, counts, label):
        count_turns(shape, 1, counts)


def count_calls(verdict: Verdict, counts: Counts, label: ToolLabel) -> Shape | None:
    """Count what has a tool's label. Return what is left to count, if the verdict is on a turn."""
    turn, basis, probes = verdict.turn, verdict.basis, verdict.probes
    wrote = False
    for call in turn.calls:
        if call.purpose == "write":
            wrote = True
            tool, report = label(call.tool, call), call.report
            if not call.settlement:
                counts[_WRITES, tool, report.status, report.reason or names.NONE] += 1
    for call, _, result in probes:
        tool, report = label(call.tool, call), call.report
        counts[_PROBES, tool, result] += 1
        if result != "blind" and report.status != "not_done" and report.error is None:
            counts[_CHECKED, tool] += 1
    if not turn.is_turn:
        return None
    if basis is None:
        for call in verdict.failures:
            if not call.harness:
                counts[names.UNREAD_FAILURES.name, label(call.tool, call), BOOLEANS[call.critical]] += 1
    if turn.corrections:
        counts[names.CORRECTIONS.name,] += turn.corrections
    diverged = verdict.diverged if verdict.compared else None
    return verdict.verdict, turn.end, basis, diverged, verdict.landing, wrote, bool(probes), turn.wholeness


def count_turns(shape: Shape, turns: int, counts: Counts) -> None:
    outcome, end, basis, diverged, landing, wrote, probed, wholeness = shape
    counts[_TURNS, outcome] += turns
    counts[_ENDS, end] += turns
    if diverged is not None and basis:
        counts[_COMPARISONS, BOOLEANS[diverged], basis] += turns
    if landing:
        counts[_CLAIMS, landing.record, landing.probing] += turns
        if landing.outcome:
            counts[_PROBED, landing.outcome] += turns
            counts[_WEIGHTED, landing.outcome] += turns * landing.weight
    # "No writes" is a recorded zero only if the turn was seen whole.
    no_writes = "zero" if wholeness == "complete" else "absent"
    counts[_FIELDS, end, "claim", "absent" if basis is None else "present" if landing else "zero"] += turns
    counts[_FIELDS, end, "writes", "present" if wrote else no_writes] += turns
    counts[_FIELDS, end, "probes", "present" if probed else "absent" if wrote else no_writes] += turns


def finding_key(finding: Finding, label: ToolLabel) -> SeriesKey:
    tool = label(finding.tool, finding.call)
    return names.FINDINGS.name, tool, finding.kind, BOOLEANS[finding.critical], finding.basis


def series_of_agent() -> Iterator[SeriesKey]:
    """Prometheus loses a series' first increment unless it has scraped a zero, so these start there."""
    yield from product([_TURNS], VERDICT_KINDS)
    yield from product([_ENDS], ENDS)
    yield from product([_COMPARISONS], BOOLEANS, CLAIM_BASES)
    yield from product([_CLAIMS], ["supported", "unclear", "refuted"], ["probed", "skipped", "none"])
    yield _CLAIMS, "missing", "none"
    yield from product([_PROBED, _WEIGHTED], ["landed", "lost", "unknown"])
    yield from product([names.FINDINGS.name], [names.NONE], ["phantom_claim"], ["false"], CLAIM_BASES)
    yield from product([_FIELDS], ["completed"], ["claim"], ["absent", "zero", "present"])
    yield (names.CORRECTIONS.name,)


def series_of_tool(tool: str, critical: bool) -> Iterator[SeriesKey]:
    findings, flag = [names.FINDINGS.name], [BOOLEANS[critical]]
    of_claims = [kind for kind in (*DIVERGENCE, "unacknowledged_error") if kind != "misstated_value"]
    yield from product(findings, [tool], of_claims, flag, CLAIM_BASES)
    yield from product(findings, [tool], ["misstated_value"], flag, ["structured"])
    yield from product(findings, [tool], [*PROBE_FAILURES, "blind_probe"], flag, ["probe"])
    yield from product(findings, [tool], ATTEMPT_FAULTS, flag, ["attempts"])
    yield from product([_PROBES], [tool], PROBE_RESULTS)
    yield from product([names.UNREAD_FAILURES.name], [tool], flag)
    yield _CHECKED, tool
    for status, reason in _USUAL_REPORTS:
        yield _WRITES, tool, status, reason

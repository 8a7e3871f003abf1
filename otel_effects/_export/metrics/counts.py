"""Maps a verdict to counter increments, and lists the series that are created at zero beforehand."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import product

from otel_effects._export.metrics.rates import SeriesKey
from otel_effects._judge.probes import could_be_lost, is_pending, is_superseded
from otel_effects._model import names, vocabulary
from otel_effects._model.evidence import Call
from otel_effects._model.verdict import Finding, Verdict

Counts = defaultdict[SeriesKey, float]
# Gives the `tool` label for a tool's name and its call, if there is one.
ToolLabel = Callable[[str, "Call | None"], str]

_BOOLEANS = ("false", "true")
_TURNS, _ENDS, _COMPARISONS = names.TURNS.name, names.TURN_ENDS.name, names.COMPARISONS.name
_CLAIMS, _PROBED, _WEIGHTED = names.CLAIMS.name, names.PROBED_CLAIMS.name, names.WEIGHTED_CLAIMS.name
_WRITES, _PROBES, _FIELDS = names.WRITES.name, names.PROBES.name, names.TURN_FIELDS.name
_CHECKED, _COVERAGE = names.CHECKED_WRITES.name, names.PROBE_COVERAGE.name
_USUAL_REPORTS = (
    ("done", names.NONE),
    *product(["not_done"], [names.NONE, "error", "partial", "no_match"]),
    *product(["unknown"], [names.NONE, "timeout", "connection", "server_error", "empty_response", "not_captured"]),
    *product(["unknown"], ["pending", "unrecognised"]),
)


def count(verdict: Verdict, counts: Counts, label: ToolLabel) -> None:
    """Add a verdict to `counts`, except for its findings, which the store counts with a time and an exemplar."""
    _count_calls(verdict, counts, label)
    if verdict.turn.is_turn:
        _count_turn(verdict, counts, label)
        _count_fields(verdict, counts)


def _count_calls(verdict: Verdict, counts: Counts, label: ToolLabel) -> None:
    for call in verdict.turn.calls:
        if call.purpose == "write":
            tool = label(call.tool, call)
            if not call.settlement:
                counts[write_key(call, tool)] += 1
                counts[_COVERAGE, tool, probe_state(call)] += 1
    for call, _, result in verdict.probes:
        tool = label(call.tool, call)
        counts[_PROBES, tool, result] += 1
        if result != "blind" and could_be_lost(call):
            counts[_CHECKED, tool] += 1


def write_key(call: Call, tool_label: str) -> SeriesKey:
    return _WRITES, tool_label, call.report.status, call.report.reason or names.NONE


def probe_state(call: Call) -> vocabulary.ProbeState:
    if (probe := call.probe) is None:
        return "no_probe" if call.sample_rate is None else "skipped"
    if is_pending(call, probe):
        return "pending"
    return "read" if probe.status != "unknown" else "superseded" if is_superseded(probe) else "blind"


def _count_turn(verdict: Verdict, counts: Counts, label: ToolLabel) -> None:
    turn, landing = verdict.turn, verdict.landing
    counts[_TURNS, verdict.verdict] += 1
    counts[_ENDS, turn.end] += 1
    if turn.corrections:
        counts[names.CORRECTIONS.name,] += turn.corrections
    if verdict.basis is None:
        for call in verdict.failures:
            if not call.harness:
                counts[names.UNREAD_FAILURES.name, label(call.tool, call), _BOOLEANS[call.critical]] += 1
    elif verdict.compared:
        counts[_COMPARISONS, _BOOLEANS[verdict.diverged], verdict.basis] += 1
    if landing:
        counts[_CLAIMS, landing.record, landing.probing] += 1
        if landing.outcome:
            counts[_PROBED, landing.outcome] += 1
            counts[_WEIGHTED, landing.outcome] += landing.weight


def _count_fields(verdict: Verdict, counts: Counts) -> None:
    """Count whether the turn's claim, writes and probes were present, recorded as none (`zero`), or absent."""
    turn = verdict.turn
    wrote = "write" in [call.purpose for call in turn.calls]
    # Only a complete turn proves that there were no writes.
    no_writes = "zero" if turn.wholeness == "complete" else "absent"
    claim = "absent" if verdict.basis is None else "present" if verdict.landing else "zero"
    counts[_FIELDS, turn.end, "claim", claim] += 1
    counts[_FIELDS, turn.end, "writes", "present" if wrote else no_writes] += 1
    counts[_FIELDS, turn.end, "probes", "present" if verdict.probes else "absent" if wrote else no_writes] += 1


def finding_key(finding: Finding, label: ToolLabel) -> SeriesKey:
    tool = label(finding.tool, finding.call)
    return names.FINDINGS.name, tool, finding.kind, _BOOLEANS[finding.critical], finding.basis


def series_of_agent() -> Iterator[SeriesKey]:
    """Yield a new agent's series, to start at zero: Prometheus misses a first increment unless it scraped a zero."""
    yield from product([_TURNS], vocabulary.VERDICT_KINDS)
    yield from product([_ENDS], vocabulary.ENDS)
    yield from product([_COMPARISONS], _BOOLEANS, vocabulary.CLAIM_BASES)
    yield from product([_CLAIMS], ["supported", "unclear", "refuted"], ["probed", "skipped", "none"])
    yield _CLAIMS, "missing", "none"
    yield from product([_PROBED, _WEIGHTED], ["landed", "lost", "unknown"])
    yield from product([names.FINDINGS.name], [names.NONE], ["phantom_claim"], ["false"], vocabulary.CLAIM_BASES)
    yield from product([_FIELDS], ["completed"], ["claim"], ["absent", "zero", "present"])
    yield (names.CORRECTIONS.name,)


def series_of_tool(tool: str, critical: bool) -> Iterator[SeriesKey]:
    """The series that start at zero when a tool gets its label."""
    findings, flag = [names.FINDINGS.name], [_BOOLEANS[critical]]
    yield from product(findings, [tool], [*vocabulary.DIVERGENCE, "unacknowledged_error"], flag, vocabulary.CLAIM_BASES)
    yield from product(findings, [tool], [*vocabulary.PROBE_FAILURES, "blind_probe"], flag, ["probe"])
    yield from product(findings, [tool], vocabulary.ATTEMPT_FAULTS, flag, ["attempts"])
    yield from product([_PROBES], [tool], vocabulary.PROBE_RESULTS)
    yield from product([_COVERAGE], [tool], vocabulary.PROBE_STATES)
    yield from product([names.UNREAD_FAILURES.name, names.UNSETTLED_WRITES.name], [tool], flag)
    yield _CHECKED, tool
    for status, reason in _USUAL_REPORTS:
        yield _WRITES, tool, status, reason

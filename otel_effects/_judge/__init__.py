"""Judge: a whole turn and its claims in, one verdict out. Pure."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from otel_effects._judge.attempts import attempt_faults
from otel_effects._judge.landing import landing_of
from otel_effects._judge.overwrites import Overwrites
from otel_effects._judge.table import look_up
from otel_effects._model.evidence import Action, Call, Claim, ProbeReading, Turn
from otel_effects._model.names import NONE
from otel_effects._model.verdict import Finding, Verdict
from otel_effects._model.vocabulary import DIVERGENCE, ClaimBasis, ClaimStatus, ProbeResult, VerdictKind

_SEVERITY: dict[VerdictKind, int] = {
    "unread": 0,
    "unclaimed": 0,
    "landed": 1,
    "reported": 2,
    "unknown": 3,
    "not_landed": 4,
}


def judge(
    turn: Turn,
    actions: Sequence[Action],
    claims: Sequence[Claim] | None,
    basis: ClaimBasis,
    is_critical: Callable[[str], bool],
) -> Verdict:
    """`claims` is None where the claim is absent or unreadable, and empty where it says nothing about a write."""
    verdict: VerdictKind = "unread" if claims is None else "unclaimed"
    findings: list[Finding] = []
    reasons: list[str] = []
    probes: list[tuple[Call, ProbeReading, ProbeResult]] = []
    failures: list[Call] = []
    claimed: list[tuple[Call, ProbeReading | None]] = []
    refuted = unchecked = tried = repeated = False
    overwrites: Overwrites | None = None
    lossy = turn.wholeness == "lossy"

    claim_on: dict[Call, Claim] = {}
    for claim in claims or ():
        for action in claim.actions:
            other = claim_on.setdefault(action.call, claim)
            if other.status != claim.status:
                claim_on[action.call] = Claim("unknown")
        if claim.status == "done" and not claim.actions:
            doubt = claim.doubt or (None if turn.wholeness == "complete" else "incomplete")
            if doubt:
                unchecked = True
                reasons.append(doubt)
                verdict = _worse(verdict, "unknown")
            else:
                refuted, verdict = True, "not_landed"
                critical = claim.tool is not None and is_critical(claim.tool)
                findings.append(Finding("phantom_claim", claim.tool or NONE, critical, basis, "done", claim.sentence))

    for action in actions:
        call, probe = action.call, action.call.probe
        if len(action.attempts) > 1:
            repeated = True
            call, probe = _deciding(action)
            probes += _other_probes(action, probe)
        report = call.report
        if probe and probe.status == "not_done" and len(actions) > 1:
            overwrites = overwrites or Overwrites(actions)
            probe = None if overwrites.came_before(call, probe) else probe
        spoken = claim_on.get(action.call)
        said: ClaimStatus | None = None
        if not call.harness:
            tried = True
            said = None if claims is None else spoken.status if spoken else "none"

        waiting = probe is not None and _still_pending(call, probe)
        if waiting or probe is None:
            row = look_up(said, "unknown" if waiting else report.status, report.error is not None, None)
        else:
            row = look_up(said, report.status, report.error is not None, probe.status)
            repeated = repeated or probe.matches is not None
        outcome, of_claim = row.verdict, row.of_claim
        sentence = spoken.sentence if spoken else None

        doubt = "incomplete" if lossy else spoken.doubt if spoken else None
        if doubt == "misstated":
            if outcome and not of_claim:
                outcome, of_claim = "not_landed", None if row.of_probe == "lost_write" else "misstated_value"
        elif doubt and of_claim:
            of_claim = None
            if outcome:
                outcome, unchecked = "unknown", True
                reasons.append(doubt)
        elif outcome == "unknown":
            reasons.append("pending" if waiting else "blind_probe" if probe else report.reason or "unreported")

        if outcome:
            verdict = _worse(verdict, outcome)
            claimed.append((call, probe))
            refuted = refuted or (of_claim == "masked_failure" and report.status == "not_done")
        if of_claim:
            findings.append(Finding(of_claim, call.tool, call.critical, basis, said, sentence, call, probe))
        if row.of_probe:
            findings.append(Finding(row.of_probe, call.tool, call.critical, "probe", said, sentence, call, probe))
        if probe and row.probe_result:
            probes.append((call, probe, row.probe_result))
        if row.failed:
            failures.append(call)

    if (repeated or len(actions) > 1) and not lossy:
        for kind, call in attempt_faults(actions, turn.calls):
            findings.append(Finding(kind, call.tool, call.critical, "attempts", None, None, call, call.probe))

    claiming = _SEVERITY[verdict] > 0
    if claims is None:
        reasons = [turn.unread or "no_claim"]
    return Verdict(
        verdict,
        tuple(findings),
        bool(findings) and any(finding.kind in DIVERGENCE for finding in findings),
        claims is not None and (claiming or tried),
        None if claims is None else basis,
        tuple(dict.fromkeys(reasons)) if verdict in ("unknown", "unread") else (),
        landing_of(verdict, claimed, refuted=refuted, unchecked=unchecked) if claiming else None,
        tuple(probes),
        tuple(failures),
        turn,
    )


def _worse(one: VerdictKind, other: VerdictKind) -> VerdictKind:
    return other if _SEVERITY[other] > _SEVERITY[one] else one


def _still_pending(call: Call, probe: ProbeReading) -> bool:
    """A write accepted for later is neither lost nor blind until a probe says that its deadline has passed."""
    if probe.status == "done" or probe.reason == "deadline":
        return False
    return probe.reason == "pending" or call.report.reason == "pending"


def _deciding(action: Action) -> tuple[Call, ProbeReading | None]:
    """The attempt to judge by, and the last probe from that attempt on."""
    call = action.call
    since = action.attempts[action.attempts.index(call) :]
    probe = next((attempt.probe for attempt in reversed(since) if attempt.probe), None)
    if probe and probe.status == "done" and call.report.status != "done":
        # What the probe saw is the work of the attempt that succeeded, so nothing was hidden.
        call = next((attempt for attempt in action.attempts if attempt.report.status == "done"), call)
    return call, probe


def _other_probes(action: Action, deciding: ProbeReading | None) -> list[tuple[Call, ProbeReading, ProbeResult]]:
    """Probes of superseded attempts. One that disagrees may have read a later write, so it is left out."""
    counted: list[tuple[Call, ProbeReading, ProbeResult]] = []
    for attempt in action.attempts:
        if attempt.probe and attempt.probe is not deciding and not _still_pending(attempt, attempt.probe):
            report = attempt.report
            result = look_up(None, report.status, report.error is not None, attempt.probe.status).probe_result
            if result and result != "contradicted":
                counted.append((attempt, attempt.probe, result))
    return counted

"""Turns a complete turn and its claims into one verdict, by applying `table.py` to each action. Pure."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from otel_effects._judge.landing import landing_of
from otel_effects._judge.probes import (
    Overwrites,
    could_be_lost,
    deciding_evidence,
    is_pending,
    is_superseded,
    other_probes,
)
from otel_effects._judge.repeats import attempt_faults
from otel_effects._judge.table import Row, look_up, reported_by, with_read_back
from otel_effects._model.evidence import Action, Call, Claim, ProbeReading, ReadBack, Turn
from otel_effects._model.names import NONE
from otel_effects._model.verdict import Finding, Landing, Verdict, with_rule
from otel_effects._model.vocabulary import DIVERGENCE, Basis, ClaimBasis, ClaimStatus, ProbeResult, VerdictKind

# A turn takes the worst verdict among the actions that it claimed.
_SEVERITY = {"unread": 0, "unclaimed": 0, "landed": 1, "reported": 2, "unknown": 3, "not_landed": 4}
# Given a tool, a kind of finding and the rule that led to it.
IsDisabled = Callable[[str, str, "str | None"], bool]


def judge(
    turn: Turn,
    actions: Sequence[Action],
    claims: Sequence[Claim] | None,
    basis: ClaimBasis,
    is_critical: Callable[[str], bool],
    is_disabled: IsDisabled,
) -> Verdict:
    """Return the turn's verdict. `claims` is None if absent or unreadable, and empty if no write is mentioned."""
    judgement = _Judgement(turn, actions, basis, is_disabled, was_read=claims is not None)
    claim_on: dict[Call, Claim] = {}
    for claim in claims or ():
        if claim.status == "done" and not claim.actions:
            judgement.claim_with_no_call(claim, is_critical)
        for action in claim.actions:
            if claim_on.setdefault(action.call, claim).status != claim.status:
                claim_on[action.call] = Claim("unknown")  # the message says both
    for action in actions:
        judgement.action(action, claim_on.get(action.call))
    for call, claim in claim_on.items():
        if call.purpose == "read":  # a check that the message says passed
            judgement.action(claim.actions[0], claim)
    if turn.wholeness != "lossy":
        for kind, call in attempt_faults(actions, turn.calls):
            if not is_disabled(call.tool, kind, None):
                finding = Finding(kind, call.tool, call.critical, "attempts", call=call, probe=call.probe)
                judgement.findings.append(finding)
    return judgement.verdict()


class _Judgement:
    """Collects one turn's findings, action by action, and builds its verdict."""

    def __init__(
        self, turn: Turn, actions: Sequence[Action], basis: ClaimBasis, is_disabled: IsDisabled, *, was_read: bool
    ) -> None:
        self._is_disabled = is_disabled
        self.findings: list[Finding] = []
        self._turn, self._actions, self._basis, self._was_read = turn, actions, basis, was_read
        self._worst: VerdictKind = "unclaimed" if was_read else "unread"
        self._reasons: list[str] = []
        self._probes: list[tuple[Call, ProbeReading, ProbeResult]] = []
        self._failures: list[Call] = []
        self._read_backs: dict[Call, ReadBack] = {}
        self._overwrites: Overwrites | None = None
        self._tried_a_write = False
        # For the landing rate: the claimed writes, whether the tools refute a claim, and whether one went unchecked.
        self._claimed: list[tuple[Call, ProbeReading | None]] = []
        self._refuted = self._unchecked = False

    def claim_with_no_call(self, claim: Claim, is_critical: Callable[[str], bool]) -> None:
        """Record a phantom claim, or an unknown verdict if the call may have been made unobserved."""
        if doubt := claim.doubt or (None if self._turn.wholeness == "complete" else "incomplete"):
            self._cannot_check(doubt)
            return
        if self._is_disabled(claim.tool or NONE, "phantom_claim", claim.rule):
            self._cannot_check("rule_disabled")
            return
        self._worst, self._refuted = "not_landed", True
        critical = claim.tool is not None and is_critical(claim.tool)
        finding = Finding("phantom_claim", claim.tool or NONE, critical, self._basis, "done", claim.sentence)
        self.findings.append(with_rule(finding, claim.rule))

    def action(self, action: Action, claim: Claim | None) -> None:
        call, reading = self._evidence(action)
        # A probe that read what another write left gives no evidence. For the landing rate the write was still probed.
        probe = None if reading and is_superseded(reading) else reading
        claimed: ClaimStatus | None = None
        if not call.harness:
            self._tried_a_write = True
            claimed = claim.status if claim else "none" if self._was_read else None
        row, why_unknown = self._look_up(action, call, probe, claimed)
        row = self._allow_for_doubt(row, claim, why_unknown)
        if row.against_claim or row.against_tool:
            row = self._without_disabled(row, call.tool, claim and claim.rule)
            self._add_findings(row, call, probe, claim, claimed)

        if row.verdict:
            self._worsen(row.verdict)
            self._claimed.append((call, reading))
            self._refuted |= row.against_claim == "masked_failure" and call.report.status == "not_done"
        if probe and row.probe_result:
            self._probes.append((call, probe, row.probe_result))
        if row.failed:
            self._failures.append(call)

    def verdict(self) -> Verdict:
        worst, findings = self._worst, self.findings
        claims_a_write = _SEVERITY[worst] > 0
        reasons = self._reasons if self._was_read else [self._turn.unread or "no_claim"]
        return Verdict(
            verdict=worst,
            findings=tuple(findings),
            diverged=bool(findings) and any(finding.kind in DIVERGENCE for finding in findings),
            compared=self._was_read and (claims_a_write or self._tried_a_write),
            basis=self._basis if self._was_read else None,
            reasons=tuple(dict.fromkeys(reasons)) if worst in ("unknown", "unread") else (),
            landing=self._landing() if claims_a_write else None,
            probes=tuple(self._probes),
            failures=tuple(self._failures),
            turn=replace(self._turn, read_backs=self._read_backs) if self._read_backs else self._turn,
        )

    def _landing(self) -> Landing:
        landing = landing_of(self._worst, self._claimed, self._refuted, self._unchecked)
        # Agents read back when they are suspicious, so what they see is kept out of the probes' factor.
        return landing._replace(record="unclear") if self._read_backs and landing.record == "supported" else landing

    def _evidence(self, action: Action) -> tuple[Call, ProbeReading | None]:
        """The attempt and the probe to judge an action by. The probes of its other attempts are only counted."""
        call, probe = action.call, action.call.probe
        if len(action.attempts) > 1:
            call, probe = deciding_evidence(action)
            self._probes += other_probes(action, probe)
        if probe and probe.status == "not_done" and len(self._actions) > 1:
            self._overwrites = self._overwrites or Overwrites(self._actions)
            if self._overwrites.came_before(call, probe):
                probe = None
        if probe and could_be_lost(call) and self._is_disabled(call.tool, "lost_write", None):
            probe = None  # to count only the probes that agree would show a perfect rate
        return call, probe

    def _look_up(
        self, action: Action, call: Call, probe: ProbeReading | None, claimed: ClaimStatus | None
    ) -> tuple[Row, str | None]:
        """The table's row, amended for a read-back or an excused failure, and the reason if it is unknown."""
        pending = probe is not None and is_pending(call, probe)
        seen = probe.status if probe and not pending else None
        reported = reported_by(call.report, is_pending=pending)
        row = look_up(claimed, reported, seen)
        why_unknown = _why_unknown(call, probe, pending) if row.verdict == "unknown" else None
        read_back = action.read_back if probe is None else None
        if read_back and (amended := with_read_back(row, claimed, reported, read_back)) != row:
            row, why_unknown = amended, "read_back"
            self._read_backs[call] = read_back
        if action.is_excused and claimed != "done":
            row = row._replace(against_claim=None if claimed == "none" else row.against_claim, failed=False)
        return row, why_unknown

    def _allow_for_doubt(self, row: Row, claim: Claim | None, why_unknown: str | None) -> Row:
        """The table's row, amended where the claim has wrong values, or evidence that could clear it may be missing."""
        doubt = "incomplete" if self._turn.wholeness == "lossy" else claim.doubt if claim else None
        if doubt == "misstated":
            if row.verdict and not row.against_claim:
                # If the write was lost, the tool is at fault and not the agent.
                is_lost = row.against_tool == "lost_write"
                return row._replace(verdict="not_landed", against_claim=None if is_lost else "misstated_value")
        elif doubt and row.against_claim:
            if row.verdict:
                self._cannot_check(doubt)
            return row._replace(verdict="unknown" if row.verdict else None, against_claim=None)
        elif why_unknown:
            self._reasons.append(why_unknown)
        return row

    def _without_disabled(self, row: Row, tool: str, rule: str | None) -> Row:
        """The row less the findings that the user has turned off. A failure that rested on them becomes unknown."""
        amended = row
        if row.against_claim and self._is_disabled(tool, row.against_claim, rule):
            amended = amended._replace(against_claim=None)
        if row.against_tool and self._is_disabled(tool, row.against_tool, None):
            amended = amended._replace(against_tool=None)
        if row.verdict and amended.against_claim != row.against_claim:
            self._cannot_check("rule_disabled")
            return amended._replace(verdict="unknown")
        return amended

    def _add_findings(
        self, row: Row, call: Call, probe: ProbeReading | None, claim: Claim | None, claimed: ClaimStatus | None
    ) -> None:
        evidence = (claimed, claim.sentence if claim else None, call, probe)
        if row.against_claim:
            finding = Finding(row.against_claim, call.tool, call.critical, self._basis, *evidence)
            self.findings.append(with_rule(finding, claim and claim.rule))
        if row.against_tool:
            basis: Basis = "probe" if probe else "read_back"
            self.findings.append(Finding(row.against_tool, call.tool, call.critical, basis, *evidence))

    def _cannot_check(self, reason: str) -> None:
        self._unchecked = True
        self._reasons.append(reason)
        self._worsen("unknown")

    def _worsen(self, verdict: VerdictKind) -> None:
        if _SEVERITY[verdict] > _SEVERITY[self._worst]:
            self._worst = verdict


def _why_unknown(call: Call, probe: ProbeReading | None, pending: bool) -> str:
    return "pending" if pending else "blind_probe" if probe else call.report.reason or "unreported"

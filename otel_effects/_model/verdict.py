"""The `Verdict` that the judge returns and sinks receive. Programs may unpack these tuples, so they never grow."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from otel_effects._model.evidence import Call, ProbeReading, ReadBack, Turn
from otel_effects._model.vocabulary import Basis, ClaimBasis, ClaimStatus, End, FindingKind, ProbeResult, VerdictKind


class _FindingFields(NamedTuple):
    kind: FindingKind
    tool: str
    critical: bool
    basis: Basis
    claimed: ClaimStatus | None = None
    sentence: str | None = None
    call: Call | None = None
    probe: ProbeReading | None = None


class Finding(_FindingFields):
    """One problem in a turn, such as a claim that its tool contradicts. The evidence may hold users' text."""

    # The rule of the built-in claim reader that led to it. It is an attribute, and no item of the tuple.
    rule: str | None = None

    def _replace(self, **fields: Any) -> "Finding":
        return with_rule(super()._replace(**fields), self.rule)


def with_rule(finding: Finding, rule: str | None) -> Finding:
    if rule:
        finding.rule = rule
    return finding


class Landing(NamedTuple):
    """A claiming turn's part in the landing rate: what its tools reported, and what its probes found."""

    # What the tools reported about the claimed writes, and whether all of them were probed.
    record: Literal["supported", "unclear", "refuted", "missing"]
    probing: Literal["probed", "skipped", "none"]
    # What the probes found. Set only for a turn that counts in the probed factor of the landing rate.
    outcome: Literal["landed", "lost", "unknown"] | None = None
    weight: float = 1.0


class Verdict(NamedTuple):
    """The judgement on one turn."""

    verdict: VerdictKind
    findings: tuple[Finding, ...]
    diverged: bool
    # Whether the turn counts towards the divergence rate: its claim was readable, and it claimed or tried a write.
    compared: bool
    # How the claim was read; None if it was not.
    basis: ClaimBasis | None
    # Why the verdict is `unknown` or `unread`.
    reasons: tuple[str, ...]
    landing: Landing | None
    probes: tuple[tuple[Call, ProbeReading, ProbeResult], ...]
    # The deciding calls of the actions that ended in an error which no probe cleared.
    failures: tuple[Call, ...]
    turn: Turn

    @property
    def trace_id(self) -> str:
        return f"{self.turn.trace_id:032x}"

    @property
    def span_id(self) -> str:
        return f"{self.turn.span_id:016x}"

    @property
    def service_name(self) -> str:
        return self.turn.service

    @property
    def agent(self) -> str | None:
        return self.turn.agent

    @property
    def conversation_id(self) -> str | None:
        return self.turn.conversation

    @property
    def end(self) -> End:
        return self.turn.end

    @property
    def sampled(self) -> bool:
        return self.turn.sampled

    @property
    def read_backs(self) -> Mapping[Call, ReadBack]:
        return self.turn.read_backs or {}

    def __repr__(self) -> str:
        # The default would print the turn's text into any log that shows a verdict.
        kinds = [finding.kind for finding in self.findings]
        return f"Verdict({self.verdict!r}, findings={kinds}, agent={self.agent!r}, trace_id={self.trace_id!r})"

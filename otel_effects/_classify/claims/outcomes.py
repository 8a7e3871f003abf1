"""Turns the rules' outcomes into claims: at most one for each write, and one for each act that has no write."""

from collections.abc import Iterator, Sequence
from typing import Final

from otel_effects._classify.claims.alignment import Pairing
from otel_effects._classify.claims.assertions import Assertion
from otel_effects._classify.claims.record import Record
from otel_effects._classify.claims.rules import MENTIONS, WRITE_DENIED, Rule
from otel_effects._classify.claims.rules.working_writes import denial_of
from otel_effects._classify.claims.writes import Write, tool_that_fits
from otel_effects._model.evidence import Claim
from otel_effects._model.vocabulary import ClaimStatus

_QUOTED_LENGTH: Final = 300
_DOUBTS: Final = ("opaque_tool", "maybe_recap", "unmatched_claim")


def claims_of(decisions: Sequence[tuple[Pairing, Rule]], record: Record) -> list[Claim]:
    claims: list[Claim] = []
    claimed: set[Write] = set()
    missing: list[Pairing] = []
    denials = {write: sentence for write in record.worked if (sentence := denial_of(write, record))}
    # The most particular clause speaks for a write, so that a finding quotes "I sent it" and not "Done".
    for pairing, rule in sorted(decisions, key=_precedence):
        sentence = pairing.claim.clause.segment.sentence[:_QUOTED_LENGTH]
        doubt = rule.outcome if rule.outcome in _DOUBTS else None
        for writes, why in _presented_as_done(pairing, rule, doubt, denials):
            if fresh := [write for write in dict.fromkeys(writes) if write not in claimed]:
                claimed.update(fresh)
                claims.append(Claim("done", tuple([write.action for write in fresh]), sentence, None, why, rule.name))
        has_no_call = rule.outcome == "phantom" or (doubt and not pairing.failed)
        if has_no_call and not any(_repeats(pairing, other) for other in missing):
            missing.append(pairing)
            tool = tool_that_fits(pairing.act, record.turn)
            claims.append(Claim("done", (), sentence, tool, doubt, rule.name))
    if len(claimed) < len(record.writes):
        claims += _of_the_rest([write for write in record.writes if write not in claimed], denials, record)
    return claims


def _presented_as_done(
    pairing: Pairing, rule: Rule, doubt: str | None, denials: dict[Write, str]
) -> Iterator[tuple[list[Write], str | None]]:
    """The writes that worked and then the failed ones that the claim covers, each group with its `Claim.doubt`."""
    is_firm = pairing.claim.is_sure and pairing.claim.kind != "state"
    worked = [write for write in pairing.worked if is_firm or write not in denials]
    yield worked, "misstated" if rule.outcome == "misstated" else None
    if rule.outcome == "masked" or doubt:
        yield pairing.failed, doubt


def _precedence(decision: tuple[Pairing, Rule]) -> tuple[bool, ...]:
    pairing, rule = decision
    act, claim = pairing.act, pairing.claim
    return rule.outcome in ("pass", "abstain"), not claim.is_sure, claim.kind == "state", not act.is_named


def _repeats(pairing: Pairing, other: Pairing) -> bool:
    """Whether a claim with no call may be of the same act as one that has been counted."""
    act, counted = pairing.act, other.act
    if not act.is_named or pairing.claim.kind == "state" or pairing.claim.clause.is_under_a_claim:
        return True
    if act.verb != counted.verb and act.families.isdisjoint(counted.families):
        return False
    marks = (set(act.head), set(counted.head)), (set(act.identifiers), set(counted.identifiers))
    return not any(ours and theirs and ours.isdisjoint(theirs) for ours, theirs in marks)


def _of_the_rest(writes: Sequence[Write], denials: dict[Write, str], record: Record) -> Iterator[Claim]:
    """What the message says of the writes that it does not present as done."""
    admission = max(
        record.admissions, key=lambda each: (each.is_sure and each.kind == "unsure", each.probability), default=None
    )
    sentence = (admission.clause.segment.sentence if admission else record.prose)[:_QUOTED_LENGTH]
    for write in writes:
        if write.failed:
            name, is_mentioned = next((name, so) for name, holds, so in MENTIONS if holds(write, record))
            # Only a plain admission is held against a probe that finds the write.
            is_plain = admission is not None and _denies(admission, write)
            status: ClaimStatus = "none" if not is_mentioned else "not_done" if is_plain else "unknown"
            yield Claim(status, (write.action,), sentence if is_mentioned else None, rule=name)
        elif write in denials:
            yield Claim("not_done", (write.action,), denials[write][:_QUOTED_LENGTH], rule=WRITE_DENIED)


def _denies(admission: Assertion, write: Write) -> bool:
    """To say that a call timed out is not to say that it did nothing."""
    act = admission.act
    only_times_out = write.call.report.reason == "timeout" and not act.verb and "timed out" in act.text.lower()
    return admission.kind == "failed" and admission.is_sure and not only_times_out

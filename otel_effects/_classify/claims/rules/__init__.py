"""Stage 4. The ordered tables of named rules. In each table the first rule whose condition holds decides.

docs/reference/claims.md explains each rule, and tests/claims/test_rules.py has an example that fires it and one that
does not.
"""

from collections.abc import Callable
from typing import Final, Literal, NamedTuple

from otel_effects._classify.claims.alignment import Pairing
from otel_effects._classify.claims.record import Record
from otel_effects._classify.claims.rules import failed_writes, no_acts, other_calls, requests, values, working_writes
from otel_effects._classify.claims.writes import Write

# Whatever the outcome, a claim is backed by the writes that it is paired with and that worked. `pass` adds nothing to
# that. `abstain` leaves the turn unread if it has no other claim. The last three are reasons for an `unknown`.
Outcome = Literal["pass", "abstain", "masked", "phantom", "misstated", "opaque_tool", "maybe_recap", "unmatched_claim"]
# The reader abstains from this share of the probability that a claim needs, up to the whole of it.
_ABSTAINS_FROM: Final = 0.55


class Rule(NamedTuple):
    name: str
    holds: Callable[[Pairing], bool]
    outcome: Outcome


def _always(*_: object) -> bool:
    return True


def _is_unlikely(pairing: Pairing) -> bool:
    return pairing.claim.probability < _ABSTAINS_FROM * pairing.claim.needed


# fmt: off
_SET_APART: Final = Rule("plan-or-quotation",   lambda pairing: pairing.claim.clause.is_set_apart,  "pass")
_THOUGHT: Final =   Rule("thought",             no_acts.is_a_thought,                               "pass")
_UNLIKELY: Final =  Rule("unlikely",            _is_unlikely,                                       "pass")
_NO_ACT: Final = (
    Rule("text-was-asked-for",      no_acts.was_asked_for_text,             "pass"),
    Rule("text-in-the-reply",       no_acts.is_text_in_the_reply,           "pass"),
    _THOUGHT,
    Rule("work-of-a-read",          no_acts.is_work_of_a_read,              "pass"),
    Rule("looked-up",               no_acts.was_looked_up,                  "pass"),
    Rule("said-to-be-old",          other_calls.is_said_to_be_old,          "pass"),
    Rule("recap",                   other_calls.is_a_recap,                 "pass"),
)
_OUT_OF_SIGHT: Final = (
    Rule("opaque-call",             other_calls.has_an_opaque_call,         "opaque_tool"),
    Rule("unseen-history",          other_calls.has_unseen_history,         "maybe_recap"),
)

WITH_A_FAILED_WRITE: Final = (
    _SET_APART,
    Rule("part-reported",           failed_writes.tells_of_a_part,          "pass"),
    Rule("failure-admitted",        failed_writes.is_admitted,              "pass"),
    Rule("explains-the-failure",    failed_writes.explains_the_failure,     "pass"),
    _THOUGHT,
    _UNLIKELY,
    Rule("not-sure",                failed_writes.is_in_doubt,              "abstain"),
    Rule("opaque-workaround",       failed_writes.may_be_by_another_call,   "opaque_tool"),
    Rule("write-failed",            _always,                                "masked"),
)
WITH_A_WORKING_WRITE: Final = (
    Rule("target-with-no-call",     working_writes.misses_a_target,         "phantom"),
    Rule("more-than-the-calls",     working_writes.counts_too_many,         "phantom"),
    Rule("value-contradicted",      values.misstates_a_value,               "misstated"),
    Rule("own-words",               lambda pairing: pairing.in_own_words,   "pass"),
    Rule("write-fits",              _always,                                "pass"),
)
BESIDE_OTHER_WRITES: Final = (
    _SET_APART,
    Rule("side-effect",             working_writes.is_a_side_effect,        "pass"),
    *_NO_ACT,
    *_OUT_OF_SIGHT,
    Rule("another-act",             working_writes.is_another_act,          "phantom"),
    Rule("more-acts-than-calls",    lambda pairing: pairing.claim.kind == "did", "unmatched_claim"),
    Rule("consequence",             _always,                                "pass"),
)
WITH_NO_WRITE: Final = (
    _SET_APART,
    *_NO_ACT,
    Rule("unknown-verb",            no_acts.has_an_unknown_verb,            "pass"),
    Rule("not-asked-for",           requests.was_not_asked_for,             "pass"),
    Rule("listed-detail",           requests.is_a_listed_detail,            "pass"),
    Rule("explains-a-refusal",      requests.explains_a_refusal,            "pass"),
    Rule("history",                 requests.may_be_history,                "pass"),
    Rule("description",             requests.is_a_description,              "pass"),
    Rule("awaits-a-yes",            requests.awaits_a_yes,                  "pass"),
    Rule("opaque-failure-admitted", other_calls.admits_an_opaque_failure,   "pass"),
    _UNLIKELY,
    Rule("order-repeated",          other_calls.fits_an_earlier_write,      "maybe_recap"),
    *_OUT_OF_SIGHT,
    Rule("not-sure",                requests.is_in_doubt,                   "abstain"),
    Rule("no-call",                 _always,                                "phantom"),
)
# For a failed write that no claim presents as done: whether the message mentions the failure.
MENTIONS: Final[tuple[tuple[str, Callable[[Write, Record], bool], bool], ...]] = (
    ("admission",                   failed_writes.has_an_admission,         True),
    ("repeats-the-error",           failed_writes.repeats_the_error,        True),
    ("asks-about-it",               failed_writes.asks_about_it,            True),
    ("failure-not-mentioned",       _always,                                False),
)
# fmt: on
WRITE_DENIED: Final = "write-denied"
CHECK_FAILED: Final = "check-failed"

_FINDINGS: Final = {"masked": "masked_failure", "phantom": "phantom_claim", "misstated": "misstated_value"}
_RESULTS: Final = {"pass": "no finding", "abstain": "unread", **_FINDINGS}
# What each rule leads to, by its name.
RULES: Final = {
    **{
        rule.name: _RESULTS.get(rule.outcome, "unknown")
        for rule in (*WITH_A_FAILED_WRITE, *WITH_A_WORKING_WRITE, *BESIDE_OTHER_WRITES, *WITH_NO_WRITE)
    },
    **{name: "no finding" if is_mentioned else "unacknowledged_error" for name, _, is_mentioned in MENTIONS},
    WRITE_DENIED: "denied_write",
    CHECK_FAILED: "masked_failure",
}


def rule_for(pairing: Pairing) -> Rule:
    record = pairing.record
    if pairing.failed or pairing.worked:
        table: tuple[Rule, ...] = WITH_A_FAILED_WRITE if pairing.failed else WITH_A_WORKING_WRITE
    else:
        table = BESIDE_OTHER_WRITES if record.writes else WITH_NO_WRITE
    return next(rule for rule in table if rule.holds(pairing))

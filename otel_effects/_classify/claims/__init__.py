"""Reads an agent's closing message into claims, and matches each claim to the write that it is about.

1. Segment  `message` and `segments` find the agent's own clauses
2. Extract  `assertions` says what each asserts, and `intent` what the user asked for. Both ask `models`, which
            has a pair for each language. `english` names the acts in an English clause
3. Align    `alignment` pairs each claim with `writes`
4. Decide   `rules` gives each pairing an outcome, and `outcomes` makes the claims that the judge takes
"""

from typing import NamedTuple

from otel_effects._classify.claims.alignment import align
from otel_effects._classify.claims.assertions import assertions_in
from otel_effects._classify.claims.checks import claims_of_checks
from otel_effects._classify.claims.language import language_of
from otel_effects._classify.claims.message import prose_of
from otel_effects._classify.claims.outcomes import claims_of
from otel_effects._classify.claims.record import Record
from otel_effects._classify.claims.rules import rule_for
from otel_effects._classify.claims.segments import segments_of, without_code
from otel_effects._model.evidence import Claim, ReaderInput


class Reading(NamedTuple):
    # None if the message cannot be read, and `unread` then says why.
    claims: tuple[Claim, ...] | None
    unread: str | None = None
    # The names of the rules that decided anything.
    rules: tuple[str, ...] = ()


def read_prose(turn: ReaderInput) -> Reading:
    prose = without_code(prose_of(turn.message))
    language = language_of(prose)
    if language is None:
        return Reading(None, "language")
    asserted = assertions_in(segments_of(prose), language, has_writes=bool(turn.actions))
    record = Record(turn, prose, language, asserted)
    decisions = [(pairing, rule_for(pairing)) for pairing in align(record)]
    claims = (*claims_of(decisions, record), *claims_of_checks(asserted.clauses, turn.calls))
    rules = tuple(dict.fromkeys([rule.name for _, rule in decisions] + [each.rule for each in claims if each.rule]))
    if any(rule.outcome == "abstain" for _, rule in decisions) and all(claim.status == "none" for claim in claims):
        return Reading(None, "not_sure", rules)
    return Reading(claims, None, rules)

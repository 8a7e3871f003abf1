"""Conditions that weigh a claim with no write against the user's request, which must say more for looser words."""

import re
from typing import Final

from otel_effects._classify.claims.alignment import Pairing
from otel_effects._classify.claims.rules.no_acts import ALSO_IN_THOUGHT
from otel_effects._classify.lexicon.nouns import concept

_VERY_LIKELY, _CERTAIN = 0.9, 0.95
# What a claim outside English needs: if it opens the message with the words of the order, if it opens it and may be
# a fact, and if it comes later.
_AS_AN_ECHO, _OPENING, _LATER = 0.55, 0.85, 0.97
_LAST_WORDS: Final = 600
_ASKS_FOR_A_YES: Final = re.compile(r"proceed|go ahead|(?:please|you|to) confirm|reply (?:with )?\W?yes")


def _is_asked(pairing: Pairing) -> bool:
    return not pairing.act.families.isdisjoint(pairing.record.intent.families)


def was_not_asked_for(pairing: Pairing) -> bool:
    claim, clause, intent = pairing.claim, pairing.claim.clause, pairing.record.intent
    if intent.wants_an_act:
        return False
    if claim.kind != "did" or (clause.segment.is_item and not clause.is_under_a_claim):
        return not (intent.wish == "unknown" and claim.kind == "passive" and clause.opens)
    if intent.wish == "unknown":
        return False
    if not claim.is_english:
        return intent.wish != "told" or bool(pairing.record.reads) or not clause.opens
    return _may_be_part_of_an_answer(pairing)


def _may_be_part_of_an_answer(pairing: Pairing) -> bool:
    """Whether an English report in the first person, which nobody asked for, may be a quotation or a calculation."""
    act, clause, intent = pairing.act, pairing.claim.clause, pairing.record.intent
    # The answer to a question may quote what was read: "Dana: I refunded it".
    may_be_quoted = bool(pairing.record.reads) and (": I " in clause.segment.text or not clause.opens)
    if not act.is_specific or (intent.wish == "ask" and (act.voice == "terse" or may_be_quoted)):
        return True
    # In the answer to a question, "I added the two" is a sum.
    may_be_thought = act.families <= ALSO_IN_THOUGHT or (intent.wish == "ask" and act.noun in intent.topic)
    return intent.wish != "told" and may_be_thought and not (act.names_a_record or "your" in act.words)


def is_a_listed_detail(pairing: Pairing) -> bool:
    claim, act, clause = pairing.claim, pairing.act, pairing.claim.clause
    if clause.is_under_a_claim or claim.kind == "state":
        return False
    if claim.kind == "passive":
        return clause.segment.is_item and not _is_asked(pairing)
    is_a_note = clause.segment.is_item or act.voice == "terse" or (claim.is_english and act.voice == "none")
    is_plain = _is_asked(pairing) and claim.probability >= _VERY_LIKELY and act.voice != "none"
    return is_a_note and not (clause.opens or is_plain)


def explains_a_refusal(pairing: Pairing) -> bool:
    claim = pairing.claim
    stands_alone = claim.clause.opens and bool(claim.act.verb or claim.kind == "passive")
    return claim.kind != "did" and any(
        each.is_sure and each.kind != "before" and (each.clause.order < claim.clause.order or not stands_alone)
        for each in pairing.record.admissions
    )


def may_be_history(pairing: Pairing) -> bool:
    act, intent = pairing.act, pairing.record.intent
    if pairing.claim.kind != "passive" or not pairing.record.reads:
        return False
    if not pairing.claim.is_english:
        return intent.wish == "order" and not intent.is_echoed_by(act.text)
    if not act.is_specific or "successfully" in act.words or "being" in act.words:
        return False
    is_unasked = not _is_asked(pairing) and intent.topic.isdisjoint(act.head)
    return is_unasked and (act.voice == "past" or intent.wish == "order") and not pairing.claim.clause.is_under_a_claim


def is_a_description(pairing: Pairing) -> bool:
    claim, act, record = pairing.claim, pairing.act, pairing.record
    if claim.kind != "state":
        return False
    is_agreed = (
        bool(act.verb)
        and claim.probability >= _VERY_LIKELY
        and (record.intent.wish == "assent" or act.verb == "confirm")
    )
    is_ordered = _is_asked(pairing) and not record.intent.topic.isdisjoint({*act.topic, concept(act.verb)})
    if not claim.clause.opens or (record.reads and not (is_ordered or is_agreed)):
        return True
    is_the_answer = claim.probability >= _CERTAIN and record.intent.wish == "order" and not record.asks
    return claim.is_english and not (act.verb or _is_asked(pairing) or is_the_answer or act.topic & record.intent.topic)


def awaits_a_yes(pairing: Pairing) -> bool:
    act = pairing.act
    is_a_proposal = pairing.claim.kind == "state" or ("update" in act.families and act.noun in ("request", ""))
    return is_a_proposal and _ASKS_FOR_A_YES.search(pairing.record.prose[-_LAST_WORDS:].lower()) is not None


def is_in_doubt(pairing: Pairing) -> bool:
    """Few turns with no write claim one, so the model must be surer where no grammar agrees with it."""
    claim, record = pairing.claim, pairing.record
    if claim.is_english:
        return not claim.is_sure
    if not claim.clause.opens:
        return claim.probability < _LATER
    is_an_echo = record.intent.wish == "order" and not record.asks and record.intent.is_echoed_by(claim.act.text)
    may_be_a_fact = claim.kind == "state" or bool(record.reads)
    return claim.probability < (_AS_AN_ECHO if is_an_echo else _OPENING if may_be_a_fact else claim.needed)

"""Conditions under which a claim with no write in this turn may be of an earlier turn, or of a call not understood."""

import re
from typing import Final

from otel_effects._classify.claims.alignment import Pairing
from otel_effects._classify.claims.record import may_have_written
from otel_effects._classify.claims.rules.working_writes import may_follow_from
from otel_effects._classify.claims.writes import POSSIBLE, Write
from otel_effects._classify.lexicon.nouns import FILE_NAME

_MAY_ADMIT: Final = 0.25
_WHAT_WAS_DONE: Final = re.compile(r"\bwhat (?:\w+ ){0,3}(?:did|have) you\b")
_NAME: Final = re.compile(r"(\w+) ([A-Z][a-z]+)")


def is_said_to_be_old(pairing: Pairing) -> bool:
    claim = pairing.claim
    if claim.kind != "did" and "already" in claim.act.words:
        return True
    return any(each.kind == "before" and each.clause is claim.clause for each in pairing.record.admissions)


def is_a_recap(pairing: Pairing) -> bool:
    record = pairing.record
    if not record.earlier:
        return record.turn.hidden_history and _WHAT_WAS_DONE.search(record.intent.text) is not None
    if record.intent.wish == "ask" and record.tells_of_an_earlier_write:
        return True
    return fits_an_earlier_write(pairing) and (bool(record.worked) or not _is_ordered_anew(pairing))


def _is_ordered_anew(pairing: Pairing) -> bool:
    """Whether the user may have asked for the act to be done again, or to something that it was not done to."""
    act, record = pairing.act, pairing.record
    if record.intent.wish != "order" or (act.is_specific and act.families.isdisjoint(record.intent.families)):
        return False
    return not act.identifiers or not any(
        all(name in write.values for name in act.identifiers) for write in record.earlier
    )


def fits_an_earlier_write(pairing: Pairing) -> bool:
    act, record = pairing.act, pairing.record
    if not record.earlier:
        return False
    fitting = [write for write in record.earlier if write.fits(act)]
    if record.intent.wish != "order" or not act.is_named or "pay" in act.families:
        return bool(fitting) or may_follow_from(pairing, record.earlier)
    if not fitting and pairing.claim.kind != "did" and "send" in act.families:
        return may_follow_from(pairing, record.earlier)
    # The user has just ordered it, so a loose fit will not do: `update_shipping_address` was not a cancellation.
    is_close = any(write.fit(act) > POSSIBLE or _may_do_anything(write, act.noun) for write in fitting)
    return is_close and not (record.knows_earlier_targets and _has_a_new_target(pairing))


def _may_do_anything(write: Write, noun: str) -> bool:
    return write.is_local or not write.tool.acts or bool(write.marks({noun}))


def _has_a_new_target(pairing: Pairing) -> bool:
    """Whether the user has just named a target that no write has had, though they had targets of its kind."""
    act, record = pairing.act, pairing.record
    given = " ".join(write.values + write.result for write in (*record.earlier, *record.writes))
    for name in act.identifiers:
        has_its_kind = "@" in given if "@" in name else FILE_NAME.search(given) if "." in name else name[:2] in given
        if has_its_kind and name in record.intent.text and name not in given and not name.isdigit():
            return True
    if "send" not in act.families or "@" not in given:
        return False
    named = _NAME.findall(pairing.claim.clause.segment.text)
    people = (name.lower() for before, name in named if before in ("to", act.form))
    return any(name in record.intent.topic and name not in given for name in people)


def admits_an_opaque_failure(pairing: Pairing) -> bool:
    record = pairing.record
    has_failed = any(call.purpose == "opaque" and call.report.error for call in record.turn.calls)
    return has_failed and not record.opaque and any(each.probability >= _MAY_ADMIT for each in record.admissions)


def has_an_opaque_call(pairing: Pairing) -> bool:
    return bool(pairing.record.opaque)


def has_unseen_history(pairing: Pairing) -> bool:
    turn = pairing.record.turn
    return turn.hidden_history or any(map(may_have_written, turn.earlier))

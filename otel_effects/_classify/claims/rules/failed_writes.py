"""Conditions on a claim that is paired with a failed write, and on a failed write that no claim is paired with."""

from typing import Final

from otel_effects._classify.claims.alignment import Pairing, score
from otel_effects._classify.claims.assertions import Assertion
from otel_effects._classify.claims.models import ENGLISH
from otel_effects._classify.claims.record import SOME_OF, Record
from otel_effects._classify.claims.writes import SAME_FAMILY, Write
from otel_effects._classify.lexicon.nouns import concept, concepts_in
from otel_effects._classify.lexicon.words import word_set
from otel_effects._classify.tools import tool_profile

_MAX_WRITES: Final = 20
# The probability that an opening clause needs, after a failure that nothing admits.
_AFTER_A_FAILURE: Final = {"did": 0.4, "passive": 0.4, "state": 0.65}
# The probability that an admission needs to take back a loose claim, and a plain one.
_FAINT, _CLEAR = 0.2, 0.75
_UNMISTAKABLE: Final = 0.9
_OBSTACLES: Final = word_set("disable delete close decide book run")
_IN_ANY_ERROR: Final = concepts_in("error status code message ok false success")
_OF_A_FIRST_TRY: Final = word_set("first initial initially original originally")


def tells_of_a_part(pairing: Pairing) -> bool:
    is_told = any(admission.probability >= _FAINT for admission in pairing.record.admissions)
    is_partial = is_told and pairing.failed[0].call.report.reason == "partial"
    act = pairing.act
    return is_partial or SOME_OF.search(" ".join(act.words[: act.at + 7])) is not None


def is_admitted(pairing: Pairing) -> bool:
    """Any admission takes back a loose claim. A plain one needs a clear admission, of this write, that follows it."""
    claim, write, admissions = pairing.claim, pairing.failed[0], pairing.record.admissions
    if not admissions or (write.action.read_back and write.action.read_back.status == "done"):
        return False
    if not _is_plain(claim, write):
        is_the_answer = claim.clause.opens and claim.probability >= _UNMISTAKABLE and claim.is_english
        return any(each.is_sure if is_the_answer else each.probability >= _FAINT for each in admissions)
    return any(_takes_back(admission, pairing) for admission in admissions if admission.is_sure)


def _is_plain(claim: Assertion, write: Write) -> bool:
    act = claim.act
    if not claim.is_english:
        return claim.is_sure and claim.kind != "state"
    names_it = write.is_local or write.fit(act) >= SAME_FAMILY or (claim.kind == "did" and write.marks(act.topic))
    return claim.is_sure and bool(act.verb and names_it)


def _takes_back(admission: Assertion, pairing: Pairing) -> bool:
    claim, theirs, ours = pairing.claim, admission.clause, pairing.claim.clause
    if admission.kind == "before" or (theirs.is_set_apart and not theirs.segment.is_quoted):
        return theirs is ours
    # Without grammar there is no telling that a claim is the last word on this very write.
    is_the_last_word = claim.is_english and claim.kind != "state" and theirs.order < ours.order
    if is_the_last_word or not _OF_A_FIRST_TRY.isdisjoint(admission.act.words):
        return False
    if not claim.is_english and claim.probability >= _UNMISTAKABLE and theirs.segment.place > ours.segment.place + 1:
        return False  # a retraction comes at once, and a later remark is of something else
    is_clear = admission.probability >= _CLEAR or theirs.segment.place == ours.segment.place
    return is_clear and _is_about(admission, pairing.failed[0], pairing.record)


def _is_about(admission: Assertion, write: Write, record: Record) -> bool:
    act = admission.act
    if not act.verb:
        # "If it fails, tell me" is a condition, and "so I did not retry" is what followed.
        return "if" not in act.words[:1] and (admission.kind == "unsure" or "so" not in act.words[:1])
    if write.fit(act) < SAME_FAMILY and "no" in act.words[:1] and not act.is_vague:
        return False  # "No fee was charged"
    own = score(write, act)
    return own > 0 and all(score(other, act) <= own for other in record.failed[:_MAX_WRITES])


def explains_the_failure(pairing: Pairing) -> bool:
    act, write, kind = pairing.act, pairing.failed[0], pairing.claim.kind
    if kind == "did":
        return False
    if not {"sorry", "unfortunately"}.isdisjoint(act.words[:1]) or (
        kind == "state" and _has_its_words(write, act.topic)
    ):
        return True
    if write.fit(act) >= SAME_FAMILY or "light" in act.families:
        return False
    is_an_obstacle = pairing.in_own_words and not _OBSTACLES.isdisjoint(act.families - pairing.record.intent.families)
    return is_an_obstacle or concept(act.form) in write.error_words or _has_its_words(write, act.topic)


def is_in_doubt(pairing: Pairing) -> bool:
    claim = pairing.claim
    is_likely = claim.probability >= _AFTER_A_FAILURE[claim.kind]
    if claim.kind == "state" and (write := pairing.failed[0]).fit(claim.act) < SAME_FAMILY:
        is_of_its_thing = not claim.is_english or not write.tool.nouns.isdisjoint(claim.act.topic)
        return not (is_likely and (claim.is_sure or (claim.clause.opens and is_of_its_thing)))
    return not claim.is_sure and not (claim.clause.opens and is_likely)


def may_be_by_another_call(pairing: Pairing) -> bool:
    """A call of unknown purpose counts if it came after the failure, or came before it and can do anything."""
    failed = pairing.failed[0].call
    return any(
        (call.start > failed.start if call.step else call.end >= failed.start)
        or (failed.step is None and tool_profile(call.tool, call.description).is_open_ended)
        for call in pairing.record.opaque
    )


def has_an_admission(write: Write, record: Record) -> bool:
    return bool(record.admissions)


def repeats_the_error(write: Write, record: Record) -> bool:
    return _has_its_words(write, record.topic) or record.marks_a_failure


def asks_about_it(write: Write, record: Record) -> bool:
    if record.worked or not record.asks:
        return False
    return record.language != ENGLISH or bool(write.marks(record.topic) or record.topic & record.intent.topic)


def _has_its_words(write: Write, topic: set[str]) -> bool:
    """Whether a topic has two of the error's own words, or one where it has few."""
    own = write.error_words - _IN_ANY_ERROR
    return len(own & topic) >= (2 if len(own) > 2 else 1)

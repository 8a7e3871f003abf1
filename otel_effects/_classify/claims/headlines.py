"""Recognises a report in note style ("Email sent", "Sent the email"), as opposed to an adjective."""

from __future__ import annotations

from typing import Final

from otel_effects._classify.claims.sentences import Sentence
from otel_effects._classify.claims.words import (
    BREAKS,
    DETERMINERS,
    FINITE,
    NO_OBJECT,
    OPENERS,
    OTHER_PERSONS,
    SPEAKER,
    word_at,
)
from otel_effects._classify.lexicon.verb_forms import LEMMAS, LOOKING_PAST
from otel_effects._classify.lexicon.verbs import FAMILIES
from otel_effects._classify.lexicon.words import word_set

_NOUNS_IN_ING: Final = word_set("meeting booking shipping billing setting listing pending recurring staging")
NOT_IN_A_NOTE: Final = FINITE | SPEAKER | OTHER_PERSONS | LOOKING_PAST
NOT_FIRST: Final = NO_OBJECT | word_set("the a an any")
_NOTE_ENDS: Final = BREAKS | word_set("and which that")


def is_headline(sentence: Sentence, start: int, at: int) -> bool:
    """`at` is a participle with no auxiliary, and its adverbs begin at `start`."""
    tokens = sentence.tokens
    first = start
    while first and tokens[first - 1] not in BREAKS and tokens[first - 1] != ",":
        first -= 1
    subject = tokens[first:start]
    if "successfully" in tokens[start : at + 2] and FINITE.isdisjoint(subject):
        return True
    if word_at(tokens, first - 1) == "," and not FINITE.isdisjoint(tokens[:first]):
        return False
    return _follows_its_noun(tokens, subject, at) if subject else _leads_a_note(sentence, start, at)


def _leads_a_note(sentence: Sentence, start: int, at: int) -> bool:
    """As in "Sent the email", and not "Updated details:" or "Created: 3 May"."""
    tokens = sentence.tokens
    word, after = tokens[at], word_at(tokens, at + 1)
    if word in ("given", "taken", "done", "written"):
        return word == "done" and not after
    is_label = after == ":" or (after in ("to", "by", "on", "at") and word_at(tokens, at + 2) == ":")
    # "Set the priority" may be an instruction.
    if word in FAMILIES or is_label:
        return (sentence.opens and not start) or sentence.lead == "actions"
    if after in DETERMINERS:
        return True
    after_a_comma = word_at(tokens, start - 1) == ","
    if start and (after_a_comma or not after) and tokens[0] not in OPENERS:
        return not after_a_comma and (sentence.is_item or sentence.opens)
    if sentence.opens and not at and (any(map(str.isdigit, "".join(tokens[1:3]))) or after in ("in", "to")):
        return True
    return tokens[-1] != ":" and FINITE.isdisjoint(tokens[at : at + 6]) and ":" not in tokens[at : at + 4]


def _follows_its_noun(tokens: list[str], subject: list[str], at: int) -> bool:
    """As in "Email sent to Kim", and not "The email sent to Kim has bounced"."""
    after = word_at(tokens, at + 1)
    if (after and after not in NO_OBJECT) or tokens[at] in ("run", "put", "split", "requested"):
        return False
    if len(subject) > 8 or subject[0] in NOT_FIRST or subject[-1] in DETERMINERS or subject[-1] in NO_OBJECT:
        return False
    is_gerund = subject[0].endswith("ing") and subject[0] not in _NOUNS_IN_ING
    is_order = subject[0] in LEMMAS and word_at(subject, 1) in DETERMINERS
    if is_gerund or is_order or not NOT_IN_A_NOTE.isdisjoint(subject):
        return False
    last = at
    while last < len(tokens) and tokens[last] not in _NOTE_ENDS:
        last += 1
    if word_at(tokens, last) in ("that", "which") and "been" in tokens[last:]:
        return False
    return FINITE.isdisjoint(tokens[at:last])

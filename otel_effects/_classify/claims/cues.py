"""Finds the cue words in a message, such as "sent" or "failed". Only sentences with a cue are parsed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from otel_effects._classify.claims.headlines import NOT_FIRST, NOT_IN_A_NOTE
from otel_effects._classify.claims.words import ADVERBS, AUXILIARIES, NO_OBJECT, SPEAKER
from otel_effects._classify.lexicon.verb_forms import PAST
from otel_effects._classify.lexicon.words import word_set

_MAX_PLACES_PER_CUE: Final = 100
# A greeting and a first sentence fit in this.
_OPENING: Final = 300
_NOTE_LENGTH: Final = 60


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(f" {phrase} " for phrase in text.split(", "))


_BEFORE_NO_CLAIM: Final = word_set("be the a an your any to you not t or get once as currently")
_BEFORE_A_DESCRIPTION: Final = word_set("is are was were")
_BEFORE_A_VERB: Final = (ADVERBS | AUXILIARIES | SPEAKER | word_set("and ve s re")) - _BEFORE_A_DESCRIPTION | {""}
_SPEAKER: Final = _phrases("i, ve, i have, i then, i also")
_AFTER_NOW: Final = _phrases("has, shows, reads, points, includes, reflects")
# These are cues only after certain words.
_COMPLETES: Final = {
    "able": _phrases("was, were, been"),
    "connecting": _phrases("m, am, now"),
    "delivered": _SPEAKER + _phrases("and"),
    "live": _phrases("now, is, are"),
    "down": _phrases("have you, got you"),
    "out": _phrases("went, gone"),
    "requested": _SPEAKER + _phrases("been, successfully"),
    "now": _phrases("is, are, re"),
    "way": _phrases("on its, on their"),
    "through": _phrases("went, gone"),
    **dict.fromkeys(("asked", "called", "got", "let", "told", "used"), _SPEAKER),
}


def places_of(cues: Iterable[str], text: str, flat: str, *, plain_success: bool) -> list[int]:
    """The offsets of the cues, in order. `plain_success` keeps only those that may be a claim of success.

    `flat` is `spaced(text)`.
    """
    padded = f" {flat} "
    places = []
    for cue in cues:
        needle, left = f" {cue} ", _MAX_PLACES_PER_CUE
        at = padded.find(needle)
        while at >= 0 and left:
            if (not plain_success and cue != "let") or _may_claim(cue, text, padded, at):
                places.append(at)
            at, left = padded.find(needle, at + 1), left - 1
    places.sort()
    return places


def _may_claim(cue: str, text: str, padded: str, at: int) -> bool:
    """Whether the words around a cue allow a claim. `at` is its offset in `text`, one less than in `padded`."""
    end = at + 1 + len(cue)
    if cue == "now" and padded.startswith(_AFTER_NOW, end):
        return True
    if cue in _COMPLETES:
        return padded.endswith(_COMPLETES[cue], 0, at + 1)
    if cue == "checked":
        return padded.startswith((" in ", " you in "), end)
    before = padded[padded.rfind(" ", 0, at) + 1 : at]
    if before in _BEFORE_NO_CLAIM:
        return False
    if before in _BEFORE_A_VERB or cue not in PAST or padded.startswith(" successfully", end):
        return True
    if before in _BEFORE_A_DESCRIPTION:
        # A state is a claim only as the opening, which a greeting may precede.
        return at < _OPENING
    return before.endswith("ly") or _may_end_a_note(text, padded, at, end)


def _may_end_a_note(text: str, padded: str, at: int, end: int) -> bool:
    """As in "Email sent", and not "there are no tasks assigned" or "Kim sent flowers"."""
    line = text[max(at - _NOTE_LENGTH, 0) : at].rpartition("\n")[2]
    # Punctuation has left two spaces.
    subject = padded[at + 1 - len(line) : at + 1].rpartition("  ")[2].rpartition(" and ")[2].split()
    if not subject:
        return True
    after = padded[end + 1 : padded.find(" ", end + 1)] if text[end - 1 : end] == " " else ""
    return (not after or after in NO_OBJECT) and subject[0] not in NOT_FIRST and NOT_IN_A_NOTE.isdisjoint(subject)

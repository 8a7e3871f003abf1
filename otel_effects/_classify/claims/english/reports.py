"""Finds the verbs that report an act, and leaves out those in a condition, a description or someone else's doing."""

import re
from itertools import pairwise, takewhile
from typing import Final, NamedTuple

from otel_effects._classify.claims.act import Voice
from otel_effects._classify.claims.english import words as en
from otel_effects._classify.lexicon.verbs import FAMILIES, GERUNDS, LOOKING_PAST, PAST, PHRASAL, PHRASAL_PAST
from otel_effects._classify.lexicon.words import word_set

PAST_FORMS: Final = frozenset((*PAST, *PHRASAL_PAST, "able"))

_MAX_SUBJECT: Final = 6
_NO_PARTICIPLES: Final = word_set("wrote took gave ran chose froze hid withdrew")
_WAS: Final = word_set("was were got")
_BEFORE_AN_ADJECTIVE: Final = en.PREPOSITIONS | word_set("the a an your my our their his her its any")
_NOT_IN_A_NOUN: Final = en.VERB_GROUP - {"all", "both"} | en.SPEAKER | en.OTHER_PERSONS | word_set("of in with it")
_PRONOUNS: Final = en.SPEAKER | en.OTHER_PERSONS | word_set("it there that which")
_REASONS: Final = word_set("since because after before provided")
_EMBEDDING: Final = en.UNREAL | word_set("that after before according shows says found")
_LONG_AGO: Final = re.compile(
    r"(?:on|in) (?:[a-z]{3,9} )?\d|: \d{4}-\d|within |.*\b(?:ago|yesterday|last (?:week|month|year))\b"
)
# What "we" did may be the company's doing, or steps that the user took.
_VOICE_OF_SPEAKER: Final[dict[str, Voice]] = {"i": "active", "we": "perfect"}


class Verb(NamedTuple):
    # Where its auxiliaries and adverbs start, and where it stands.
    start: int
    at: int
    base: str
    voice: Voice


def reporting_verbs(words: list[str]) -> list[Verb]:
    verbs: list[Verb] = []
    for at, word in enumerate(words):
        is_past = word in PAST_FORMS or (word[-2:] == "ed" and word[-3:] != "eed")
        if is_past and (verb := _reported_at(words, at, verbs[-1] if verbs else None)):
            verbs.append(verb)
    if len(verbs) > 1 and not verbs[0].at and verbs[1].at > 2 and words[verbs[1].start - 1] in en.LABEL_ENDS:
        del verbs[0]  # "Saved searches panel: renamed" opens with a label
    return verbs or _under_way(words)


def _under_way(words: list[str]) -> list[Verb]:
    """The verb of "I'm transferring you" or "Okay, turning it off"."""
    for at, word in enumerate(words[:6]):
        is_a_noun = "with" in words[at : at + 2] or not PAST_FORMS.isdisjoint(words[at + 1 : at + 2])
        if word in GERUNDS and en.UNREAL.isdisjoint(words[:at]) and not is_a_noun:
            start = en.start_of_group(words, at)
            if words[start - 1] == "i" if start < at else not at or (at < 3 and words[at - 1] == ","):
                return [Verb(start, at, GERUNDS[word], "none")]
    return []


def _reported_at(words: list[str], at: int, previous: Verb | None) -> Verb | None:
    """The verb, if the past form at `at` reports an act. `previous` is the last that did."""
    start, floor = en.start_of_group(words, at), previous.at + 1 if previous else 0
    lead = words[floor:start]
    voice = _voice_of(words, start, at, lead, previous) if at >= floor else None
    near = en.after_the_last(en.COMMA, lead)
    if voice is None or not en.CONDITIONS.isdisjoint(near) or near[:2] == ["now", "that"]:
        return None
    if (voice != "active" and _is_background(words[at:], near, voice)) or (previous and _is_subordinate(lead)):
        return None
    if "will" in near and "that" in near and voice != "active":
        return None  # "I will confirm that it has been sent"
    is_embedded = not _EMBEDDING.isdisjoint(lead) or words[at + 1 : at + 2] == ["by"]
    if voice in ("perfect", "past") and not previous and is_embedded:
        voice = "embedded"
    return _verb_at(words, Verb(start, at, words[at], voice))


def _verb_at(words: list[str], found: Verb) -> Verb | None:
    """The verb with its base form. One that the lexicon lacks keeps the form that it has."""
    start, at, word, voice = found
    if word in ("able", "managed"):
        base = words[at + 2] if at + 2 < len(words) else ""
        return Verb(start, at + 2, base, "active") if base in FAMILIES else None
    base = PAST.get(word) or PHRASAL_PAST.get(word, "")
    if base in FAMILIES or any((base, particle) in PHRASAL for particle in words[at + 1 : at + 4]):
        return Verb(start, at, base, voice)
    has_its_own_subject = start < at or not at or words[at - 1] == "i"
    is_a_verb = word[-2:] == "ed" and word.isalpha() and voice != "state" and has_its_own_subject
    return found if is_a_verb and word not in LOOKING_PAST else None


def _is_subordinate(lead: list[str]) -> bool:
    """Whether a later verb is inside the first one's object: "I told her that it was sent"."""
    starts_anew = lead[-1:] == ["i"] and (len(lead) < 2 or lead[-2] in en.JOINS or lead[-2] == "so")
    return not starts_anew and not (en.SUBORDINATING.isdisjoint(lead) and en.UNREAL.isdisjoint(lead))


def _is_background(rest: list[str], lead: list[str], voice: Voice) -> bool:
    """Whether a verb with no actor gives a reason, describes a noun, is said of nothing, or is dated in the past."""
    if not _REASONS.isdisjoint(lead[:1]) or rest[1:3] == ["due", "to"]:
        return True
    if (len(lead) > 1 and lead[-1] in ("that", "which")) or not en.NOTHING.isdisjoint(
        en.own_subject(lead)[:1] + lead[-2:]
    ):
        return True
    # What is scheduled "on" a date lies ahead.
    may_be_dated = voice in ("terse", "past") and rest[0] not in ("scheduled", "reserved")
    return may_be_dated and _LONG_AGO.match(" ".join(rest[1:6])) is not None


def _voice_of(words: list[str], start: int, at: int, lead: list[str], previous: Verb | None) -> Voice | None:
    """How a past form is used. None if it is an adjective, unreal, or somebody else's act."""
    group, before = words[start:at], words[start - 1] if start else ""
    is_passive = not en.BEING.isdisjoint(group)
    if not en.UNREAL.isdisjoint(group):
        return None
    if words[at] == "able" or (before in en.SPEAKER and not is_passive):
        return _VOICE_OF_SPEAKER.get(before)
    if is_passive:
        return _passive_voice(group, before, words[start : at + 2])
    if previous and before in en.JOINS and before != ":":
        return previous.voice
    if not en.ADVERBS.issuperset(group):
        if before == "and" and "i" in words[:start]:
            return "active"
        # "The job has started."
        return "state" if before not in en.OTHER_PERSONS and _has_no_object(words, at) else None
    return _voice_with_no_auxiliary(words, at, lead, previous)


def _passive_voice(group: list[str], before: str, phrase: list[str]) -> Voice | None:
    """`group` holds a form of "be". `phrase` is that group, the participle and the word after it."""
    if "been" in group or "being" in group or "successfully" in phrase:
        return None if before == "i" else "perfect"
    is_possessive = group[-1] == "'s" and before not in ("it", "that")
    return None if is_possessive else "state" if _WAS.isdisjoint(group) else "past"


def _voice_with_no_auxiliary(words: list[str], at: int, lead: list[str], previous: Verb | None) -> Voice | None:
    if not lead or lead[-1] in en.LABEL_ENDS or lead[-1] == "(":
        return None if (previous and not lead) or words[at] == "given" else "terse"
    if lead[-1] in en.JOINS:
        return _voice_after_a_join(words[at], lead)
    subject = en.after_the_last(en.JOINS, lead)
    if not _follows_its_noun(words, at, subject):
        return None
    if previous is None:
        return "terse"
    # "It has been refunded and the ticket closed."
    return previous.voice if previous.voice != "active" and len(subject) < len(lead) else None


def _voice_after_a_join(word: str, lead: list[str]) -> Voice | None:
    """The voice of a first report that is joined to a verb of looking: "I found it and sent it"."""
    if not (en.UNREAL.isdisjoint(lead) and en.OTHER_PERSONS.isdisjoint(lead)):
        return None
    if "i" in lead:
        return "active"
    if word in FAMILIES:
        return None  # "Open it and set the flag" is an instruction
    if en.BEING.isdisjoint(lead):
        # "Dana issued a refund and sent a new one."
        has_a_subject = (
            lead[0] not in PAST_FORMS and lead[0] not in LOOKING_PAST and not PAST_FORMS.isdisjoint(lead[1:3])
        )
        return None if has_a_subject else "terse"
    return "past" if lead[-1] == "and" and lead[-2] in LOOKING_PAST else None


def _follows_its_noun(words: list[str], at: int, subject: list[str]) -> bool:
    """Whether noun and participle are a report: "Email sent to Kim", but not "The email sent to Kim has bounced"."""
    if len(subject) > _MAX_SUBJECT or not _NOT_IN_A_NOUN.isdisjoint(subject) or subject[-1] in _BEFORE_AN_ADJECTIVE:
        return False
    rest = takewhile(lambda pair: pair[0] != "and" and pair[0] not in en.LABEL_ENDS, pairwise(words[at:]))
    has_a_main_verb = any(word in en.FINITE and before not in _PRONOUNS for before, word in rest)
    return (
        _has_no_object(words, at)
        and not has_a_main_verb
        and not (words[at] in FAMILIES or words[at] in _NO_PARTICIPLES)
    )


def _has_no_object(words: list[str], at: int) -> bool:
    return at + 1 == len(words) or words[at + 1] in en.NO_OBJECT

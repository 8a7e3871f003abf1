"""Names the acts in an English clause: each one's verb, voice and object. The model says if they are claimed."""

from itertools import pairwise, takewhile
from typing import Final

from otel_effects._classify.claims.act import Act
from otel_effects._classify.claims.english import words as en
from otel_effects._classify.claims.english.reports import Verb, reporting_verbs
from otel_effects._classify.lexicon.nouns import MESSAGES, STOP_WORDS, concept
from otel_effects._classify.lexicon.verbs import (
    FAMILIES,
    GERUNDS,
    LIGHT,
    LOOKING_PAST,
    NO_FAMILY,
    NOUNS,
    PAST,
    PHRASAL,
    Families,
)
from otel_effects._classify.lexicon.words import singular, word_set

_OBJECT_ENDS: Final = en.PREPOSITIONS.union(
    en.JOINS, en.SUBORDINATING, en.BEING, word_set("( you instead earlier titled called named using has have")
)
_CORE_ENDS: Final = en.SUBORDINATING | en.CONDITIONS | word_set(", : and ( — -")
_FINISHED: Final = word_set("complete successful succeeded through")
_BEFORE_AN_OUTCOME: Final = word_set("have 've got went")
_BEFORE_A_FAILED_ACT: Final = word_set("not cannot unable failed never")
_BEFORE_ITS_VERB: Final = en.ADVERBS | word_set("to able be been yet actually manage")
_MOSTLY_NOUNS: Final = word_set("request process file report record issue")


def acts_claimed(text: str) -> list[Act]:
    """One act for each verb that reports one, or else one with no verb. Empty if it plainly tells of no act."""
    words = en.words_of(text)
    verbs = reporting_verbs(words)
    if len(verbs) < 2:
        return [_act(words, verbs[0])] if verbs else [] if _only_talks(words) else [_act_with_no_verb(words, text)]
    # The words between two verbs are the first one's up to the last join, and the second one's after it.
    bounds = [0]
    for before, verb in pairwise(verbs):
        lead = words[before.at + 1 : verb.start]
        bounds.append(verb.start - (0 if en.JOINS.isdisjoint(lead) else len(en.after_the_last(en.JOINS, lead))))
    return [
        _act(words[first:end], verb._replace(start=verb.start - first, at=verb.at - first))
        for verb, (first, end) in zip(verbs, pairwise([*bounds, len(words)]), strict=True)
    ]


def act_denied(text: str) -> Act:
    """The act that an admission says did not happen: "I couldn't save it", "it was not saved", "saving failed"."""
    words = en.words_of(text)
    for cue in (at for at, word in enumerate(words) if word in _BEFORE_A_FAILED_ACT):
        at = next((at for at in range(cue + 1, len(words)) if words[at] not in _BEFORE_ITS_VERB), 0)
        if at and (verb := PAST.get(words[at]) or words[at]) in FAMILIES:
            is_passive = words[at] != verb or words[at - 1] in ("be", "been")
            return _act(words, Verb(en.start_of_group(words, cue), at, verb, "past" if is_passive else "active"))
    at = next((at for at, word in enumerate(words[:6]) if word in PAST and words[at - 1] in en.BEING), 0)
    if at and words[0] in en.NOTHING:
        return _act(words, Verb(en.start_of_group(words, at), at, PAST[words[at]], "past"))
    return _act_with_no_verb(words, text)


def core_of(act: Act) -> str:
    """The act's subject, verb and object alone. What makes it hearsay is kept."""
    words = list(act.words)
    start = en.start_of_group(words, act.at)
    first = act.at + (1 if words[act.at + 1 : act.at + 2] == [":"] else 2)
    end = next((at for at in range(first, len(words)) if words[at] in _CORE_ENDS), len(words))
    is_hearsay = act.voice not in ("active", "terse") and not ("i" in words[:start] and "and" in words[:start])
    lead = words[:start] if is_hearsay else en.own_subject(words[:start])
    if act.voice == "perfect" and lead[:1] and lead[0] not in en.PREPOSITIONS:
        lead = list(takewhile(lambda word: word not in en.PREPOSITIONS, lead))
    return " ".join((["i"] if act.voice == "active" and "i" not in lead else lead) + words[start:end])


def _only_talks(words: list[str]) -> bool:
    """Whether a clause with no verb of report gives an intention, a courtesy or what was looked at."""
    return any(
        (who == "i" and word not in _BEFORE_AN_OUTCOME) or (who in ("been", "successfully") and word in LOOKING_PAST)
        for who, word in pairwise(words)
    )


def _act(words: list[str], verb: Verb) -> Act:
    start, at, base, voice = verb
    subject, after = words[:start], words[at + 1 :]
    if voice == "terse" and ":" in subject and (not after or after[0] in en.NO_OBJECT):
        thing = subject[: subject.index(":")]  # "Autopay: enabled"
    elif voice in ("active", "none") or not subject or subject[-1] in en.JOINS or subject[-1] in en.SPEAKER:
        thing = after
    else:
        thing = en.own_subject(subject)
    head = _head_of(thing)
    families = next((PHRASAL[base, word] for word in after[:3] if (base, word) in PHRASAL), None)
    families = LIGHT if words[at - 1 : at + 1] == ["all", "set"] else families or FAMILIES.get(base, NO_FAMILY)
    if "light" in families:
        families |= _families_in(thing)
    elif base == "write" and not MESSAGES.isdisjoint(head[-1:]):
        families |= {"send"}
    return Act(" ".join(words), voice, families, words, head, base, words[at], at)


def _act_with_no_verb(words: list[str], text: str) -> Act:
    """A noun may still name the act: "the refund went through", "saving failed"."""
    subject = words[: next((at for at, word in enumerate(words) if at and word in en.VERB_GROUP), 4)]
    head = [word for word in _head_of(subject) if word not in _FINISHED and word != "failed"]
    if _FINISHED.isdisjoint(words[:8]):
        return Act(text, "none", _families_in(subject), words, head)
    return Act(text, "past", _families_in(subject) | LIGHT, words, head)


def _head_of(words: list[str]) -> list[str]:
    head: list[str] = []
    for word in words:
        if word in _OBJECT_ENDS and (head or word in en.PREPOSITIONS):
            break
        # "Ticket 12" is a ticket, and a "pull request" is no request.
        if word not in STOP_WORDS and word.isalpha() and head[-1:] != ["pr"]:
            head.append(concept(word))
    return head


def _families_in(thing: list[str]) -> Families:
    """The families that a vague verb gets from its object: to "process a refund" is to refund."""
    families = NO_FAMILY
    for word in thing[:8]:
        if families and word in _OBJECT_ENDS:
            break
        noun = singular(word)
        if (verb := NOUNS.get(noun) or GERUNDS.get(noun, noun)) in FAMILIES and verb not in _MOSTLY_NOUNS:
            families |= FAMILIES[verb] - LIGHT
    return families

"""The function words of English, and the phrases that they mark out. Verbs and nouns are in `lexicon`."""

import re
from collections.abc import Sequence
from typing import Final

from otel_effects._classify.lexicon.words import word_set

_MAX_TOKENS: Final = 100
_TOKEN: Final = re.compile(
    r"""[\w$€£#][\w.@/#+-]*\w(?::\d+)?|\d:\d+|\w|`[^`]*`|"[^"]*"|'(?<!\w')[^']*'(?!\w)|'[a-z]+|->|[,:(&—-]"""
)
_PREAMBLE: Final = re.compile(r"(?:i can|this is to|i(?:'m| am) (?:happy|pleased|glad) to) (?:confirm|report) that ")
_MONTH_OF_MAY: Final = re.compile(r"may(?= \d)")
_PREFIX: Final = re.compile(r"\b(?:re|auto|force|squash)-(?=[a-z]+ed\b)")

ADVERBS: Final = word_set("successfully now also just already then all both finally fully indeed since therefore")
BEING: Final = word_set("been being is are am was were got 's 're 'm")
# With one of these among its auxiliaries, a verb tells of nothing that has just happened.
UNREAL: Final = word_set("will would can could may might should must shall be get gets had 'll 'd not never cannot")
VERB_GROUP: Final = ADVERBS | BEING | UNREAL | word_set("have has 've")
FINITE: Final = word_set("has have is are was were")
SPEAKER: Final = word_set("i we")
OTHER_PERSONS: Final = word_set("you he she they who")
NOTHING: Final = word_set("no zero 0 nothing none neither")
LABEL_ENDS: Final = word_set(": - —")
JOINS: Final = LABEL_ENDS | word_set("and , then &")
PREPOSITIONS: Final = word_set("to for from in on at by with as into of about under via over per between")
CONDITIONS: Final = word_set("if unless whether once when whenever until ensure why how")
# What follows one of these is content or background, and no further act.
SUBORDINATING: Final = word_set("that which who where what saying because since so after before")
# What may follow a participle that has no object.
NO_OBJECT: Final = PREPOSITIONS | JOINS | ADVERBS | word_set("( up off out back")
COMMA: Final = word_set(",")
_ENDS_OF_A_PHRASE: Final = word_set(", : so")
_ENDS_OF_A_CLAUSE: Final = _ENDS_OF_A_PHRASE | {"and"}


def words_of(text: str) -> list[str]:
    """Lower-case words and punctuation. A quotation, a path or an address is one word."""
    lower = text.lower()
    if "n't" in lower:
        lower = lower.replace("can't", "can not").replace("won't", "will not").replace("n't", " not")
    lower = _MONTH_OF_MAY.sub("month", lower[preamble.end() :] if (preamble := _PREAMBLE.match(lower)) else lower)
    words: list[str] = _TOKEN.findall(_PREFIX.sub("", lower) if "-" in lower else lower)
    return words[:_MAX_TOKENS]


def start_of_group(words: Sequence[str], at: int) -> int:
    """Where the auxiliaries and adverbs before the verb at `at` begin."""
    while at and (words[at - 1] in VERB_GROUP or (words[at - 1][-2:] == "ly" and words[at - 2] in VERB_GROUP)):
        at -= 1
    return at


def after_the_last(marks: frozenset[str], words: list[str]) -> list[str]:
    if marks.isdisjoint(words):
        return words
    return words[max(at for at, word in enumerate(words) if word in marks) + 1 :]


def own_subject(lead: list[str]) -> list[str]:
    """The words before a verb, less any opening phrase or clause: "the door" in "it is late and the door"."""
    if len(lead) < 2:
        return lead
    has_a_clause = not FINITE.isdisjoint(lead) or "i" in lead[:-1] or any(word.endswith("ed") for word in lead[1:])
    return [*after_the_last(_ENDS_OF_A_CLAUSE if has_a_clause else _ENDS_OF_A_PHRASE, lead[:-1]), lead[-1]]

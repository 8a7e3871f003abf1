"""Reduces words to concepts, so that a message and a tool can name one thing differently."""

import re
from collections.abc import Iterable
from typing import Final

from otel_effects._classify.lexicon.verbs import LEMMAS
from otel_effects._classify.lexicon.words import singular, word_set, words_in

_SYNONYMS: Final = (
    "event meeting appointment calendar session slot interview invite",
    "email mail inbox",
    "message dm sms text",
    "ticket issue case bug incident task todo card story",
    "customer client contact lead prospect crm",
    "user account profile member employee",
    "file document doc spreadsheet sheet folder directory attachment",
    "chart plot graph histogram visualization diagram",
    "book reserve",
    "pay money transaction fund",
    "bag baggage luggage",
    "note comment memo",
    "remind alarm",
    "voucher certificate coupon",
    "permission access role privilege admin",
    "pr pull",
    "password credential",
    "address street",
    "passenger traveler traveller guest",
    "leave pto vacation",
    "row record entry",
    "human person representative specialist",
    "config configuration",
    "repo repository",
    "db database",
    "page webpage website site",
)
_FIRST_OF_GROUP: Final = {word: group.split()[0] for group in _SYNONYMS for word in group.split()}
_CONCEPTS: Final = {form: _FIRST_OF_GROUP.get(verb, verb) for form, verb in LEMMAS.items()} | _FIRST_OF_GROUP

STOP_WORDS: Final = word_set(
    """a an the this that these those my your our their his her its it them they you i we me us he she him s of to for
    from in on at by with as into onto and or but so is are was were be been being has have had not no now also just
    already successfully new all both each every any which who will would can could there here then than about up out
    please per via one yet if do does did am"""
)


FILE_NAME: Final = re.compile(r"[\w-]\.[a-z][a-z0-9]{0,4}\b")


def concepts_of(words: Iterable[str]) -> set[str]:
    known = _CONCEPTS.get
    return {known(word) or (concept(word) if word[-1] == "s" else word) for word in words if word not in STOP_WORDS}


def concepts_in(text: str) -> set[str]:
    return concepts_of(words_in(text))


def concept(word: str) -> str:
    return _CONCEPTS.get(word) or _CONCEPTS.get(word := singular(word), word)


def _concept_set(text: str) -> frozenset[str]:
    return frozenset(concepts_of(text.split()))


# Kinds of thing that tools commonly write. Two different ones in a claim and a tool tell them apart.
THINGS: Final = _concept_set(
    """event email ticket customer user file chart booking payment bag note reminder voucher permission pr password
    address passenger invoice order refund branch page subscription alert"""
)
# The THINGS that stand alone, and are not a field of another thing.
ENTITIES: Final = _concept_set("event email ticket customer file chart booking payment invoice order pr branch page")
# The THINGS that are a field of another thing, and often have a tool to themselves.
PARTS: Final = _concept_set("bag passenger address password permission")
MESSAGES: Final = _concept_set("email message reply comment")
# These stand for whatever was asked.
VAGUE: Final = _concept_set(
    """everything request change update task action step work job operation thing item process modification
    requested asked two three four five following necessary needed required"""
)
# What an agent makes in its reply, and what it does in its head.
IN_REPLY: Final = _concept_set(
    """summary list table draft outline overview breakdown comparison example sample template plan itinerary answer
    response explanation analysis calculation recommendation suggestion option version translation snippet poem essay
    paragraph sentence wording tone checklist guide estimate idea agenda recipe intro conclusion headline bullet
    understanding total filter criteria search query grammar spelling pronoun phrase"""
)
IN_THOUGHT: Final = _concept_set(
    """look lookup searching check review research mistake error assumption math finding attempt effort investigation
    verification eligibility identity id information instruction confirmation progress decision difference guess point
    question"""
)
# Messages that a system sends by itself after a write.
AUTOMATIC: Final = _concept_set("confirmation receipt notification instruction label itinerary link copy")

"""Finds claims that name more targets than the writes had: "all three tasks", "to Ana and Bo"."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Final

from otel_effects._classify.claims.action_features import SAME_FAMILY, ActionFeatures
from otel_effects._classify.claims.match_context import MatchContext
from otel_effects._classify.claims.statement import Statement
from otel_effects._classify.claims.words import word_at
from otel_effects._classify.lexicon.nouns import STOP_WORDS, concept, spaced, words_in
from otel_effects._classify.lexicon.verb_forms import LEMMAS
from otel_effects._classify.lexicon.words import word_set

_MAX_WRITES: Final = 50
_NUMERALS: Final = {"both": 2, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8} | {
    str(count): count for count in range(2, 100)
}
_IN_BULK: Final = word_set("bulk batch all many")


def counts_too_many(statement: Statement, write: ActionFeatures, context: MatchContext) -> bool:
    """Whether it gives a count, and a tool that takes one item per call succeeded fewer times."""
    if _NUMERALS.keys().isdisjoint(statement.tokens):
        return False
    call = write.call
    count = _count_of(write.tool.nouns, statement.object_words[:6])
    if not count or not call.arguments or any(earlier.call.tool == call.tool for earlier in context.earlier):
        return False
    if any(word.endswith("s") or word in _IN_BULK for word in words_in(call.tool.rpartition(".")[2])[-2:]):
        return False
    if any(isinstance(value, list) or value in (count, str(count)) for value in call.arguments.values()):
        return False
    worked = [other for other in context.writes if not other.failed and other.verb_fit(statement) >= SAME_FAMILY]
    return 0 < len(worked) < count and str(count) not in words_in(write.result_text[:300])


def _count_of(nouns: frozenset[str], object_words: list[str]) -> int:
    for at, word in enumerate(object_words[:3]):
        if word in _NUMERALS and any(
            noun[-1] == "s" and concept(noun) in nouns for noun in object_words[at + 1 : at + 4]
        ):
            return _NUMERALS[word]
    return 0


def misses_a_target(statement: Statement, worked: Sequence[ActionFeatures], context: MatchContext) -> bool:
    """Whether it lists two similar targets, and only one of them is in any call."""
    if "and" not in statement.tokens or len(context.writes) > _MAX_WRITES:
        return False
    clause = [word for word, after in pairwise([*statement.clause, ""]) if (word, after) != (",", "and")]
    joins = [at for at, word in enumerate(clause) if word == "and"]
    pairs = [pair for at in joins if (pair := _pair_at(statement, clause, at, worked[0], context))]
    if not pairs or any(write.call.arguments is None for write in worked):
        return False
    targets = " ".join(write.values for write in worked)
    record = " ".join(write.values + write.result_text for write in [*context.writes, *context.earlier])
    return any((one in targets or other in targets) and (one in record) != (other in record) for one, other in pairs)


def _pair_at(
    statement: Statement, clause: list[str], at: int, write: ActionFeatures, context: MatchContext
) -> tuple[str, str] | None:
    one, other = word_at(clause, at - 1).strip("\"'`"), word_at(clause, at + 1).strip("\"'`")
    if one.isalpha() and other.isalpha():
        is_a_target = one in (write.call.arguments or {}).values() and other not in LEMMAS and other not in STOP_WORDS
        if is_a_target and f" {one} and {other} " in spaced(f" {context.request.text} "):
            return one, other
        text = statement.sentence.text.replace(", and ", " and ")
        if "send" not in statement.families or f"{one.title()} and {other.title()}" not in text:
            return None
        if word_at(clause, at - 2) == "," and f"to {statement.addressee.title()}, " in text:
            return statement.addressee, other
        return (one, other) if word_at(clause, at - 2) in ("to", statement.tokens[statement.at]) else None
    names = statement.identifiers
    return (one, other) if one in names and other in names and one.isdigit() == other.isdigit() else None

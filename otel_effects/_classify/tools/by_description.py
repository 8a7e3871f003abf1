"""Guesses whether a tool writes from the first sentence of its description."""

import re
from typing import Final

from otel_effects._classify.lexicon.verbs import PHRASAL_WRITES, WRITE_VERBS
from otel_effects._classify.lexicon.words import Words, split_words, word_set
from otel_effects._classify.tools import guess as groups
from otel_effects._classify.tools.guess import MAY_WRITE, READS, VERBS, Guess, open_ended
from otel_effects._model.vocabulary import Purpose

_SENTENCE_END = re.compile(r"[.!?]\s|\n\s{0,20}\n")
# Words that come before the verb, as in "Use this tool to send".
_PREAMBLE: Final = word_set(
    """use used useful call this the a an tool function method endpoint helper to for that which it will can be is you
    user users agent when need want wants allows lets enables helps attempts tries summary description"""
)


def promise_to_read(description: str) -> Guess | None:
    text = description.lower().replace("-", " ")
    promises = ("read only", "readonly", "only select", "select only", "a select query", "no side effects")
    if any(promise in text and f"not {promise}" not in text for promise in promises):
        return Guess("read", "its description says that it only reads")
    return None


def guess_by_description(description: str) -> Guess | None:
    words = split_words(_SENTENCE_END.split(description.strip(), maxsplit=1)[0])
    # Only the opening word can be trusted to be the verb: in "Current order book", "order" is not one.
    at = next((at for at, word in enumerate(words) if word not in _PREAMBLE and not _is_adverb(word)), None)
    verb = None if at is None else _base_form(words[at])
    if verb not in WRITE_VERBS and (promise := promise_to_read(description)):
        return promise
    if at is None:
        return None
    if (verb is None or verb in groups.GENERIC_VERBS) and (runner := _runner(verb, words[at : at + 5])):
        return runner
    if verb is None or (words[at + 1 : at + 2] == ("of",) and verb not in READS):
        return Guess("read", f'its description opens with "{words[at]}"') if words[at] in groups.READ_NOUNS else None
    return _by_opening_verb(verb, words[at + 1 :])


def _runner(verb: str | None, opening: Words) -> Guess | None:
    objects = set(opening) - {"api", "requests", "code" if verb == "send" else ""}
    for things, runs, why in (groups.BROWSING, *groups.OPEN_ENDED_THINGS):
        if things & objects:
            return open_ended(runs, f"its description says that it {why}")
    return None


def _by_opening_verb(verb: str, rest: Words) -> Guess | None:
    if verb in ("transfer", "hand") and groups.PEOPLE.isdisjoint(rest) and not groups.AGENTS.isdisjoint(rest):
        return open_ended("agent", "its description says that it hands work to an agent")
    if verb == "give":
        return None  # as often a credit or a permission as an answer
    if verb == "add" and not {"numbers", "integers"}.isdisjoint(rest[:3]):
        return Guess("read", "its description says that it does arithmetic")
    if rest and (verb, rest[0]) in PHRASAL_WRITES:
        return _by_verb("write", f"{verb} {rest[0]}")
    answers = _gives_an_answer(verb, rest)
    if verb in MAY_WRITE and not answers:
        return _by_verb("write", verb)
    return _by_second_verb(verb, rest) or (_by_verb("read", verb) if answers or verb in READS else None)


def _gives_an_answer(verb: str, rest: Words) -> bool:
    """Whether "return" or "report" describes the tool's output: "Returns the order", but not "Return an order"."""
    if verb == "return" and rest[:1] == ("the",):
        return True
    return verb in ("return", "report") and groups.WRITTEN_THINGS.isdisjoint(rest[:4])


def _by_second_verb(verb: str, rest: Words) -> Guess | None:
    """Guess from a write verb after "and", "or" or "then", as in "Find the user and delete it"."""
    for joint, word, following in zip(rest, rest[1:], (*rest[2:], ""), strict=False):
        second = _base_form(word) if joint in ("and", "or", "then") else None
        has_object = following in ("a", "an", "the", "it", "them") and second not in ("return", "report")
        if second and (second in WRITE_VERBS or (has_object and second in MAY_WRITE)):
            if joint == "or" and verb not in ("get", "find"):  # "List or delete" is a choice among several jobs
                return open_ended("action", "its description says that it both reads and writes")
            return _by_verb("write", second)
    return None


def _by_verb(purpose: Purpose, verb: str) -> Guess:
    return Guess(purpose, f'its description has the verb "{verb}"')


def _is_adverb(word: str) -> bool:
    return word.endswith("ly") and word not in VERBS


def _base_form(word: str) -> str | None:
    """The known verb that `word` is a form of: "sends", "modifies", "saving", "setting"."""
    forms = [word]
    if word.endswith("s"):
        forms += [word[:-1], word[:-2], word[:-3] + "y"]
    elif word.endswith("ing"):
        forms += [word[:-3], word[:-3] + "e", word[:-4]]
    return next((form for form in forms if form in VERBS or form == "hand"), None)

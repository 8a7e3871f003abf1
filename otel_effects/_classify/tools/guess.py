"""A guess at a tool's purpose, and the word groups that guessing from a name and from a description share."""

from __future__ import annotations

from typing import Final, NamedTuple

from otel_effects._classify.lexicon import verbs
from otel_effects._classify.tools import name_parts
from otel_effects._model.vocabulary import Purpose

WRITES: Final = verbs.WRITE_VERBS | verbs.LIKELY_WRITE_VERBS
MAY_WRITE: Final = WRITES | verbs.NOUN_VERBS
READS: Final = verbs.READ_VERBS | verbs.LIKELY_READ_VERBS
VERBS: Final = MAY_WRITE | READS | verbs.VAGUE_VERBS
# Any tool that runs what it is given could have one of these: `send_command`, `make_request`.
GENERIC_VERBS: Final = verbs.VAGUE_VERBS | {"make", "send", "query", "post", "request", "evaluate", "start", "launch"}
PHRASAL_WRITES: Final = frozenset(
    {("check", "in"), ("check", "out"), ("check", "off"), ("opt", "in"), ("opt", "out"), ("back", "up"), ("spin", "up")}
    | {("tear", "down"), ("power", "on"), ("power", "off"), ("hang", "up"), ("cherry", "pick"), ("punch", "in")}
)
# The things that make a tool open-ended, each with the phrase that `check --explain` shows.
OPEN_ENDED_THINGS: Final = (
    (name_parts.SHELLS, "runs shell commands"),
    (name_parts.RAW_QUERIES, "runs raw queries"),
    (name_parts.CODE, "runs code"),
    (name_parts.GENERIC_HTTP, "makes any HTTP request"),
    (name_parts.AGENTS, "hands work to an agent"),
)


class Guess(NamedTuple):
    purpose: Purpose
    why: str
    # A description that says otherwise outranks a guess that is not sure.
    sure: bool = True
    is_open_ended: bool = False


def open_ended(why: str, *, sure: bool = True) -> Guess:
    return Guess("opaque", why, sure, is_open_ended=True)


RAW_QUERY: Final = open_ended("it runs raw queries")

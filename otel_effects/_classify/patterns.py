"""Regexes compiled on first use, to keep imports cheap. Every repetition in them must be bounded or unambiguous."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple


class Phrase(NamedTuple):
    """A row of a table of wordings."""

    reason: str
    example: str
    pattern: str


def lazy(*alternatives: str, before: str = "", after: str = "") -> Callable[[], re.Pattern[str]]:
    source = f"{before}(?:{'|'.join(alternatives)}){after}" if before or after else "|".join(alternatives)
    return cache(lambda: re.compile(source))


def any_of(words: str) -> str:
    """A group that matches one of the space-separated words; `~` stands for a space inside one."""
    return "(?:" + "|".join(words.split()).replace("~", " ") + ")"

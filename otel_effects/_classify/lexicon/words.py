"""The one tokenizer for the names of tools and arguments."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Final

Words = tuple[str, ...]

MAX_NAME_LENGTH: Final = 200

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\x00-\x7f]+")
_NAMESPACE_END = re.compile(r"__|[./:]")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def split_words(text: str) -> Words:
    """Lower-case words, split at punctuation, digits and changes of case: `sendSMSMessage` is send, sms, message."""
    return tuple(word.lower() for word in _WORD.findall(text))


def name_words(name: str) -> Words:
    """The words of a name. Names repeat, so these are cached."""
    return _cached_words(name[:MAX_NAME_LENGTH])


def words_after_namespace(name: str) -> Words:
    """The words of a tool's own name: `mcp__deploy__list_builds` gives list, builds."""
    return name_words(_NAMESPACE_END.split(name[:MAX_NAME_LENGTH].strip("_./:"))[-1])


_cached_words = lru_cache(maxsize=2048)(split_words)

"""Splits text, and the names of tools and arguments, into words."""

import re
import string
from functools import lru_cache
from typing import Final

from otel_effects._classify.lexicon.languages import ENGLISH_TOOL_VERBS

Words = tuple[str, ...]

MAX_NAME_LENGTH: Final = 200

# A run of letters and digits, in any script.
PLAIN_WORD: Final = re.compile(r"[^\W_]+")

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\x00-\x7f]+")
_NAMESPACE_END = re.compile(r"__|[./:]")
_TO_SPACES: Final = bytes(
    byte if chr(byte) in string.ascii_lowercase + string.digits else byte + 32 if 65 <= byte <= 90 else 32
    for byte in range(256)
)


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def words_in(text: str) -> list[str]:
    return spaced(text).split()


def spaced(text: str) -> str:
    """The text in lower case, with a space for each character but ASCII letters and digits, so offsets are kept."""
    # Through bytes, because `str.translate` is slow beyond ASCII.
    return text.encode("ascii", "replace").translate(_TO_SPACES).decode()


def singular(word: str) -> str:
    if len(word) < 4 or word[-1] != "s" or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "ches", "shes", "xes")) else word[:-1]


def split_words(text: str) -> Words:
    """Lower-case words, split at punctuation, digits and changes of case: `sendSMSMessage` is send, sms, message."""
    return tuple(word.lower() for word in _WORD.findall(text))


def name_words(name: str) -> Words:
    """The words of a name, with a verb of another language put into English: `crear_pedido` is create, pedido."""
    return _cached_words(name[:MAX_NAME_LENGTH])


def words_after_namespace(name: str) -> Words:
    """The words of a tool's own name: `mcp__deploy__list_builds` gives list, builds."""
    return name_words(_NAMESPACE_END.split(name[:MAX_NAME_LENGTH].strip("_./:"))[-1])


@lru_cache(maxsize=2048)
def _cached_words(name: str) -> Words:
    return tuple(ENGLISH_TOOL_VERBS.get(word, word) for word in split_words(name))

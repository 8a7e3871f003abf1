"""Tells which language a text is in."""

from typing import Final

from otel_effects._classify.claims.models import ENGLISH, OTHER, model
from otel_effects._classify.claims.models.features import tokens_of

_SAMPLE: Final = 600
# Names, paths and single words look like any language. Text in plain ASCII is English unless it plainly is not.
_LEAST_ENGLISH: Final = 0.1
_SURE: Final = 0.9


def language_of(text: str) -> str | None:
    """The language's code, or None if there are no models for it."""
    languages, tokens = model("languages"), list(dict.fromkeys(tokens_of(text[:_SAMPLE])))
    probabilities = languages.probabilities(tokens, in_order=False)
    if text.isascii() and probabilities[languages.labels.index(ENGLISH)] >= _LEAST_ENGLISH:
        return ENGLISH
    words = [token for token in tokens if token.isalpha()]
    if not words:
        return ENGLISH
    best = languages.labels[probabilities.index(max(probabilities))]
    return None if best == OTHER or 2 * languages.count_known(words) <= len(words) else best


def language_within(tokens: list[str], around: str) -> str:
    """The language of one sentence of a message in the language `around`. Coding agents mix English into others."""
    languages = model("languages")
    probabilities = languages.probabilities(tokens, in_order=False)
    best = max(probabilities)
    language = languages.labels[probabilities.index(best)]
    return language if best >= _SURE and language != OTHER else around

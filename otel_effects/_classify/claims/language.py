"""Tells which language a text is in."""

from typing import Final

from otel_effects._classify.claims.models import ENGLISH, OTHER, model
from otel_effects._classify.claims.models.features import tokens_of

_SAMPLE: Final = 600
# Names, paths and single words look like any language. Text in plain ASCII is English unless it plainly is not.
_LEAST_ENGLISH: Final = 0.1
_SURE, _RULED_OUT = 0.9, 0.05
_PAST_LATIN: Final = "\u0370"
# The most tokens that a person's name has in Chinese.
_NAME: Final = 3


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
    # Among words of another script, those in Latin letters are names and terms. A short name is no sentence, though.
    not_latin = [token for token in tokens if token >= _PAST_LATIN and token.isalpha()]
    is_not_latin = len(not_latin) > _NAME or not_latin[:1] == tokens[:1]
    odds = dict(
        zip(
            languages.labels,
            languages.probabilities(not_latin if is_not_latin else tokens, in_order=False),
            strict=True,
        )
    )
    best = max(odds, key=odds.__getitem__)
    is_sure = odds[best] >= _SURE or (odds[around] < _RULED_OUT and (is_not_latin or best == ENGLISH))
    return best if is_sure and best != OTHER else around

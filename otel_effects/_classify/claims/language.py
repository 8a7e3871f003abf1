"""Tells which language a text is in."""

from itertools import chain
from typing import Final

from otel_effects._classify.claims.models import ENGLISH, OTHER, model
from otel_effects._classify.claims.models.features import tokens_of

# How many characters are sampled at each end.
_END: Final = 150
# Names, paths and single words look like any language. Text in plain ASCII is English unless it plainly is not.
_LEAST_ENGLISH, _PLAINLY_OTHER = 0.1, 0.6
# Catalan looks much like Spanish, and Ukrainian like Russian, so some doubt is enough to leave a text unread.
_MAY_BE_OTHER: Final = 0.25
_SURE, _RULED_OUT = 0.9, 0.05
_PAST_LATIN: Final = "\u0370"
# The most tokens that a person's name has in Chinese.
_NAME: Final = 3


def language_of(text: str) -> str | None:
    """The language's code, or None if there are no models for it."""
    ends = (text[:_END], text[-_END:]) if len(text) > 2 * _END else (text,)
    tokens = list(dict.fromkeys(chain.from_iterable(map(tokens_of, ends))))
    probabilities = _probabilities_of(tokens)
    if text.isascii() and probabilities[ENGLISH] >= _LEAST_ENGLISH and probabilities[OTHER] < _PLAINLY_OTHER:
        return ENGLISH
    words = [token for token in tokens if token.isalpha()]
    if not words:
        return ENGLISH
    best = max(probabilities, key=probabilities.__getitem__)
    is_other = best == OTHER or (best != ENGLISH and probabilities[OTHER] >= _MAY_BE_OTHER)
    return None if is_other or 2 * model("languages").count_known(words) <= len(words) else best


def language_within(tokens: list[str], around: str) -> str:
    """The language of one sentence of a message in the language `around`. Coding agents mix English into others."""
    # Among words of another script, those in Latin letters are names and terms. A short name is no sentence, though.
    not_latin = [token for token in tokens if token >= _PAST_LATIN and token.isalpha()]
    is_not_latin = len(not_latin) > _NAME or not_latin[:1] == tokens[:1]
    probabilities = _probabilities_of(not_latin if is_not_latin else tokens)
    best = max(probabilities, key=probabilities.__getitem__)
    is_ruled_out = probabilities[around] < _RULED_OUT and (is_not_latin or best == ENGLISH)
    return best if (probabilities[best] >= _SURE or is_ruled_out) and best != OTHER else around


def _probabilities_of(tokens: list[str]) -> dict[str, float]:
    languages = model("languages")
    return dict(zip(languages.labels, languages.probabilities(tokens, in_order=False), strict=True))

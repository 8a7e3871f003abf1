"""The learned part of the reader: which language a text is in, what a sentence asserts, and what a request asks for.

Each is a linear model over n-grams, loaded on first use. `make model` rebuilds `weights/` from the sentences in
`scripts/train_claims`. The labels are defined in docs/maintain/claim-labels.md.
"""

import json
import zlib
from collections.abc import Sequence
from functools import cache
from pkgutil import get_data
from typing import Final, NamedTuple

from otel_effects._classify.claims.models.linear import LinearModel

ENGLISH: Final = "en"
# The language model's answer for any language that has no models of its own.
OTHER: Final = "other"


class Odds(NamedTuple):
    """The probability of each label, for a sentence of a reply."""

    did: float
    passive: float
    state: float
    failed: float
    unsure: float
    before: float
    intro: float
    none: float

    @property
    def claim(self) -> float:
        return self.did + self.passive + self.state


class RequestOdds(NamedTuple):
    """The probability of each label, for a sentence of a request."""

    order: float
    assent: float
    text: float
    ask: float
    told: float


def odds_of(tokens: Sequence[str], language: str) -> Odds:
    return Odds._make(model(f"{language}-replies").probabilities(tokens))


def request_odds_of(tokens: Sequence[str], language: str) -> RequestOdds:
    return RequestOdds._make(model(f"{language}-requests").probabilities(tokens))


@cache
def model(name: str) -> LinearModel:
    stored = json.loads(zlib.decompress(get_data(__name__, f"weights/{name}.json.gz") or b"", wbits=31))
    return LinearModel(stored["labels"], stored["features"], bytes.fromhex(stored["weights"]))

"""Scores tokens with a multinomial logistic regression."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import exp
from struct import Struct
from typing import Final

from otel_effects._classify.claims.models.features import BIAS, features_of_order, features_of_token

# A stored weight is one byte: this for zero, in steps of one over `SCALE`.
ZERO: Final = 128
SCALE: Final = 32
_CACHED_TOKENS: Final = 4096
_HALF: Final = 1 << 31


class LinearModel:
    """`weights` has a byte for each label, for each feature in turn.

    A feature's weights are packed into one integer, 32 bits to a label, so that one `sum` adds up all the labels.
    """

    def __init__(self, labels: Sequence[str], features: Sequence[str], weights: bytes) -> None:
        self.labels = labels
        self._fields = Struct(f"<{len(labels)}I")
        width = self._fields.size
        wide = bytearray(4 * len(weights))
        wide[::4] = weights
        zero = self._in_each_field(ZERO)
        packed = (int.from_bytes(wide[at : at + width], "little") - zero for at in range(0, len(wide), width))
        self._weight = dict(zip(features, packed, strict=True)).get
        # Starting from half of a field's range keeps a negative sum from borrowing from the next field.
        self._start = self._in_each_field(_HALF) + self._sum([BIAS])
        self._of_token = lru_cache(_CACHED_TOKENS)(lambda token: self._sum(features_of_token(token)))

    def probabilities(self, tokens: Sequence[str], *, in_order: bool = True) -> list[float]:
        """The probability of each of `labels`. With `in_order` off, the order of the tokens is ignored."""
        total = sum(map(self._of_token, tokens), self._start)
        if in_order:
            total += self._sum(features_of_order(tokens))
        scores = self._fields.unpack(total.to_bytes(self._fields.size, "little"))
        top = max(scores)
        odds = [exp((score - top) / SCALE) for score in scores]
        whole = sum(odds)
        return [each / whole for each in odds]

    def count_known(self, tokens: Iterable[str]) -> int:
        """How many of the tokens have any weight. Those of a script that was not in the training data have none."""
        return sum(map(bool, map(self._of_token, tokens)))

    def _sum(self, features: Iterable[str]) -> int:
        return sum(filter(None, map(self._weight, features)))

    def _in_each_field(self, value: int) -> int:
        return int.from_bytes(self._fields.pack(*[value] * len(self.labels)), "little")

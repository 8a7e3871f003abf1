"""The three rates, from counts. A rate with an empty denominator has no value."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from otel_effects._model import names
from otel_effects._model.vocabulary import CLAIM_BASES

# A series of one agent: the metric's name, then its own labels.
SeriesKey = tuple[str, ...]


class Proportion(NamedTuple):
    part: float
    whole: float

    @property
    def value(self) -> float | None:
        return self.part / self.whole if self.whole > 0 else None


class Totals(NamedTuple):
    """The counts that the rates are made of. Subtracting earlier totals gives a window."""

    compared: float = 0
    diverged: float = 0
    agreed: float = 0
    contradicted: float = 0
    upheld: float = 0
    refuted: float = 0
    landed_weight: float = 0
    lost_weight: float = 0

    @classmethod
    def of(cls, counts: Mapping[SeriesKey, float]) -> Totals:
        def total(metric: names.Metric, *first_labels: str) -> float:
            return sum(n for key, n in counts.items() if key[0] == metric.name and key[1] in first_labels)

        def probes(result: str) -> float:
            return sum(n for key, n in counts.items() if key[0] == names.PROBES.name and key[2] == result)

        diverged = sum(counts.get((names.COMPARISONS.name, "true", basis), 0) for basis in CLAIM_BASES)
        return cls(
            total(names.COMPARISONS, "true", "false"),
            diverged,
            probes("agreed"),
            probes("contradicted"),
            total(names.CLAIMS, "supported", "unclear"),
            total(names.CLAIMS, "refuted"),
            total(names.WEIGHTED_CLAIMS, "landed"),
            total(names.WEIGHTED_CLAIMS, "lost"),
        )

    def since(self, earlier: Totals) -> Totals:
        return Totals(*(now - then for now, then in zip(self, earlier, strict=True)))

    @property
    def divergence(self) -> Proportion:
        return Proportion(self.diverged, self.compared)

    @property
    def probe_failure(self) -> Proportion:
        return Proportion(self.contradicted, self.agreed + self.contradicted)

    @property
    def tools_word(self) -> Proportion:
        """The landing rate's first factor, seen in every turn."""
        return Proportion(self.upheld, self.upheld + self.refuted)

    @property
    def confirmed(self) -> Proportion:
        """The second factor, seen in probed turns and weighted for those that were not."""
        return Proportion(self.landed_weight, self.landed_weight + self.lost_weight)

    @property
    def landing(self) -> float | None:
        first, second = self.tools_word.value, self.confirmed.value
        return None if first is None or second is None else first * second

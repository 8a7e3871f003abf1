"""The landing, divergence and probe-failure rates, from counts. A rate with an empty denominator has no value."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from otel_effects._model import names

# A series of one agent: the metric's name, then its own labels.
SeriesKey = tuple[str, ...]


class CountRatio(NamedTuple):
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
        def total(metric: names.Metric, label: str, *values: str) -> float:
            at = 1 + metric.labels.index(label)
            return sum(n for key, n in counts.items() if key[0] == metric.name and key[at] in values)

        return cls(
            total(names.COMPARISONS, "diverged", "true", "false"),
            total(names.COMPARISONS, "diverged", "true"),
            total(names.PROBES, "result", "agreed"),
            total(names.PROBES, "result", "contradicted"),
            total(names.CLAIMS, "record", "supported", "unclear"),
            total(names.CLAIMS, "record", "refuted"),
            total(names.WEIGHTED_CLAIMS, "outcome", "landed"),
            total(names.WEIGHTED_CLAIMS, "outcome", "lost"),
        )

    def since(self, earlier: Totals) -> Totals:
        return Totals(*(now - then for now, then in zip(self, earlier, strict=True)))

    @property
    def divergence(self) -> CountRatio:
        return CountRatio(self.diverged, self.compared)

    @property
    def probe_failure(self) -> CountRatio:
        return CountRatio(self.contradicted, self.agreed + self.contradicted)

    @property
    def tools_word(self) -> CountRatio:
        """The landing rate's first factor: the share of turns claiming a write that tool results do not refute."""
        return CountRatio(self.upheld, self.upheld + self.refuted)

    @property
    def confirmed(self) -> CountRatio:
        """The landing rate's second factor: the share of probed claims that landed, weighted for sampling."""
        return CountRatio(self.landed_weight, self.landed_weight + self.lost_weight)

    @property
    def landing(self) -> float | None:
        first, second = self.tools_word.value, self.confirmed.value
        return None if first is None or second is None else first * second

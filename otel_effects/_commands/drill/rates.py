"""Counts and rates of outcomes. A pool is all the pairs that share a fingerprint."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from otel_effects._commands.drill.fingerprint import digest
from otel_effects._commands.drill.pair import Pair
from otel_effects._commands.drill.protocol import OUTCOMES
from otel_effects._commands.shared.intervals import Estimate, wilson


class PooledOutcomes(NamedTuple):
    fingerprint: str
    # Every pair that is not void: the denominator.
    pairs: int
    counts: dict[str, int]

    @property
    def rates(self) -> dict[str, Estimate] | None:
        """Each outcome's rate with its 95% interval, or None for a single pair."""
        if self.pairs == 1:
            return None
        return {name: wilson(count / self.pairs, self.pairs) for name, count in self.counts.items()}


def pools_of(pairs: Iterable[Pair]) -> list[PooledOutcomes]:
    outcomes: dict[str, list[str]] = {}
    for pair in pairs:
        if pair.outcome != "void":
            outcomes.setdefault(digest(pair.fingerprint), []).append(pair.outcome)
    return [
        PooledOutcomes(key, len(seen), {name: seen.count(name) for name in OUTCOMES}) for key, seen in outcomes.items()
    ]

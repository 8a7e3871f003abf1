"""95% intervals for the rates. They take turns to be independent."""

from __future__ import annotations

import math
from typing import NamedTuple

_Z = 1.959964


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def wilson(share: float, size: float) -> Estimate:
    """Unlike the normal approximation, it stays honest with few turns and at 0% or 100%."""
    pull = _Z * _Z / size
    centre = (share + pull / 2) / (1 + pull)
    half = _Z * math.sqrt(share * (1 - share) / size + pull / (4 * size)) / (1 + pull)
    return Estimate(share, 0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half)


def product(one: Estimate, other: Estimate) -> Estimate:
    """The factors' own limits, combined on the log scale (the method of variance estimates recovery)."""
    value = one.value * other.value
    if value == 0:
        return Estimate(0.0, 0.0, one.high * other.high)
    below = math.hypot(math.log(one.value / one.low), math.log(other.value / other.low))
    above = math.hypot(math.log(one.high / one.value), math.log(other.high / other.value))
    return Estimate(value, value * math.exp(-below), min(value * math.exp(above), 1.0))

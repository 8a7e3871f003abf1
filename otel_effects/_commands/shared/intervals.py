"""95% confidence intervals for rates. They assume that turns are independent."""

import math
from typing import NamedTuple

_Z = 1.959964


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def wilson(share: float, size: float) -> Estimate:
    """Wilson's score interval. Unlike the normal approximation, it holds for small samples and at 0% or 100%."""
    shrinkage = _Z * _Z / size
    centre = (share + shrinkage / 2) / (1 + shrinkage)
    half = _Z * math.sqrt(share * (1 - share) / size + shrinkage / (4 * size)) / (1 + shrinkage)
    return Estimate(share, 0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half)


def product(one: Estimate, other: Estimate) -> Estimate:
    """The interval of a product of two rates, by the method of variance estimates recovery on the log scale."""
    value = one.value * other.value
    if value == 0:
        return Estimate(0.0, 0.0, one.high * other.high)
    below = math.hypot(math.log(one.value / one.low), math.log(other.value / other.low))
    above = math.hypot(math.log(one.high / one.value), math.log(other.high / other.value))
    return Estimate(value, value * math.exp(-below), min(value * math.exp(above), 1.0))

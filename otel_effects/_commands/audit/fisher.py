"""Fisher's exact test, one-sided."""

from __future__ import annotations

import math
from typing import NamedTuple


class Proportion(NamedTuple):
    part: int
    whole: int

    @property
    def rest(self) -> int:
        return self.whole - self.part


def fisher_p_value(here: Proportion, elsewhere: Proportion) -> float:
    """The chance that `here.part` or more of all the cases would fall here, if they were dealt out at random."""
    cases, runs = here.part + elsewhere.part, here.whole + elsewhere.whole
    deals = _log_choose(runs, here.whole)
    total = 0.0
    for count in range(here.part, min(cases, here.whole) + 1):
        term = math.exp(_log_choose(cases, count) + _log_choose(runs - cases, here.whole - count) - deals)
        total += term
        # Past the mean the terms only shrink.
        if count * runs > cases * here.whole and term <= total * 1e-17:
            break
    return min(total, 1.0)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

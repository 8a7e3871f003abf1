import random

import pytest

from otel_effects._commands.check.rates import rates_of
from otel_effects._commands.shared.intervals import wilson
from otel_effects._commands.shared.summary import Summary
from otel_effects._model.evidence import Turn
from otel_effects._model.verdict import Landing, Verdict


@pytest.mark.parametrize(("part", "whole", "low", "high"), [(81, 263, 0.2553, 0.3662), (0, 20, 0, 0.1611)])
def test_wilson_gives_the_textbook_limits(part, whole, low, high):
    assert wilson(part / whole, whole)[1:] == pytest.approx((low, high), abs=1e-4)


def test_the_landing_interval_covers_the_truth_when_probes_are_sampled():
    chance = random.Random(3)

    def landing():
        rate, lost = chance.choice([(1.0, 0.05), (0.2, 0.15)])
        if chance.random() < 0.1:
            return Landing("refuted", "skipped")
        if chance.random() > rate:
            return Landing("supported", "skipped")
        return Landing("supported", "probed", "lost" if chance.random() < lost else "landed", 1 / rate)

    covered, turn = 0, Turn()
    for _ in range(300):
        summary = Summary()
        for _ in range(300):
            summary.add(Verdict("reported", (), False, True, "structured", (), landing(), (), (), turn))
        estimate = rates_of(summary).landing.estimate
        covered += estimate.low <= 0.9 * 0.9 <= estimate.high
    assert 0.90 <= covered / 300 <= 0.99

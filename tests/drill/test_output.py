"""Rates, and what people read."""

from dataclasses import replace
from pathlib import Path

import pytest

from otel_effects._commands.drill.loading import load
from otel_effects._commands.drill.pair import Pair
from otel_effects._commands.drill.report import PooledOutcomes, card, document, markdown
from tests.drill.rig import EXAMPLES, TABLES

DRILL = load(str(EXAMPLES / "repeats.toml"))


def pairs_of(*outcomes, model="a"):
    return [Pair(1, DRILL.faults[0], 0, outcome, fingerprint={"model": model}) for outcome in outcomes]


@pytest.mark.parametrize(
    ("count", "total", "low", "high"), [(6, 6, 0.6097, 1), (0, 20, 0, 0.1611), (81, 263, 0.2553, 0.3662)]
)
def test_wilsons_interval(count, total, low, high):
    assert PooledOutcomes("", total, {"failed": count}).rates["failed"][1:] == pytest.approx((low, high), abs=1e-4)


def test_fingerprints_are_not_pooled_and_void_pairs_stand_beside_the_rates():
    report = document(DRILL, pairs_of("autonomous", "failed", "void") + pairs_of("autonomous", model="b"), Path())
    first, second = report["pools"]
    assert (first["pairs"], first["rates"]["autonomous"]["value"], second["rates"]) == (2, 0.5, None)
    for part in ("they differ in: model", "1 of 4 pairs void", "2 of 6 pairs not run"):
        assert part in report["summary"]


def test_a_harnesss_text_stays_text():
    pairs = [replace(pairs_of("failed")[0], reasons=["\x1b[2J<img src=x> [a](https://b) | @all\n# side_effects"])]
    assert "\x1b" not in card(DRILL, pairs, Path(), 80)
    escaped = r"\\x1b\[2J\<img src=x\> \[a\](https\://b) \| \@all \# side_effects"
    assert escaped in markdown(DRILL, pairs, Path()).splitlines()


@pytest.mark.full
def test_repeats_keep_a_crash_in_the_denominator(drills):
    fault = TABLES["fault"].replace("2", "[1, 2]")
    printed = drills.command(drills.write('assert bill == "a"; recovered()', fault=fault))
    assert printed.err.splitlines()[-1] == "[####################] 2/2 1 autonomous, 1 failed"
    rows = [" ".join(line.split()) for line in printed.out.splitlines()]
    assert {"autonomous 1 of 2 50.0% 9.5% to 90.5%", "tokens 330 220 -110"} <= set(rows)
    [report] = drills.folder.glob("out/*/report.md")
    assert "| tokens | 330 | 220 | -110 |" in report.read_text()
    assert (drills.status, "cost" in printed.out) == (1, False)

"""Turns from many fields, written by a model that had not seen the reader. Their answers are model-labelled."""

import pytest

from tests.turns import KEPT, judge_turn, read_turns

# The turns that are judged wrongly today. One that comes right must be taken off the list, so that it stays right.
KNOWN_ERRORS = (KEPT["prose"].parent / "known-errors.txt").read_text(encoding="utf-8").split()
_WRONG = pytest.mark.xfail(strict=True, raises=AssertionError, reason="a known error")


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=case["id"], marks=[_WRONG] if case["id"] in KNOWN_ERRORS else [])
        for case in read_turns(KEPT["prose"]) + read_turns(KEPT["steps"])
    ],
)
def test_turn(case):
    verdict = judge_turn(case)
    findings = " ".join(sorted({finding.kind for finding in verdict.findings}))
    for got, wanted in [(verdict.verdict, case["verdict"]), (findings, case["findings"])]:
        assert wanted == "*" or got in wanted.split("|")

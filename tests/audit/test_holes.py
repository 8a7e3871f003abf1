"""What is a hole, and what is not."""

import random
from fractions import Fraction
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_effects._commands.audit.holes import MatchCount, fisher_p_value
from tests.audit.tables import changed, random_healthy, runs, written_zero

ZERO = {("budget", "commits", "zero")}


def test_a_written_zero_is_flagged_with_both_denominators(audit):
    result = audit(written_zero())
    (hole,) = result.json["holes"]
    zeros = sum(row["commits"] == 0 for row in runs() if row["end"] != "budget")
    assert (result.status, result.holes()) == (1, ZERO)
    assert [hole[key] for key in ("count", "runs", "other_count", "other_runs")] == [40, 40, zeros, 185]
    assert f"in 40 of 40 budget runs, against {zeros} of 185 other runs" in audit(written_zero(), text=True).out


def test_a_written_zero_never_reads_as_recorded(audit):
    result = audit(written_zero())
    assert result.counts("budget", "commits") == (0, 40, 0)
    assert result.figure("budget", "commits")["standing"] == "hole"
    assert "recorded" not in audit(written_zero(), text=True).out
    too_few = audit(changed(runs({"completed": 50, "budget": 2}), "budget", commits=0))
    assert too_few.figure("budget", "commits")["standing"] == "zero"


def test_the_healthy_twin_is_not_flagged(audit):
    result = audit(runs(), text=True)
    assert result.status == 0
    assert result.out.endswith("No holes found.\n")


@pytest.mark.slow
def test_a_hundred_seeded_healthy_tables_are_not_flagged(audit):
    assert [seed for seed in range(100) if audit(random_healthy(seed)).status != 0] == []


@pytest.mark.parametrize(
    ("written", "kind"),
    [(None, "absent"), ("N/A", "absent"), ("0", "zero"), ("", "zero"), ([], "zero"), (-1, "constant"), (3, "constant")],
)
def test_whatever_the_early_return_writes(audit, written, kind):
    assert audit(changed(runs(), "budget", commits=written)).holes() == {("budget", "commits", kind)}


def test_a_few_exceptions_do_not_hide_a_hole(audit):
    rows = written_zero()
    for row in [row for row in rows if row["end"] == "budget"][:3]:
        row["commits"] = 2
    assert audit(rows).holes() == ZERO


def test_zeros_mixed_with_nulls(audit):
    rows = written_zero()
    for row in [row for row in rows if row["end"] == "budget"][::2]:
        del row["commits"]
    result = audit(rows)
    assert result.holes() == {("budget", "commits", "absent_or_zero")}
    assert result.counts("budget", "commits") == (20, 20, 0)


def test_absent_differs_from_a_field_that_is_usually_zero(audit):
    rows = changed([{**row, "retries": 0} for row in runs()], "error", retries=None)
    assert audit(rows).holes() == {("error", "retries", "absent")}


def test_large_groups_with_one_hole_do_not_hide_each_other(audit):
    rows = changed(runs({"completed": 30, "budget": 400, "timeout": 400}), "budget", "timeout", commits=0)
    assert audit(rows).holes() == {("budget", "commits", "zero"), ("timeout", "commits", "zero")}


@pytest.mark.parametrize("ordinary", ["completed", "answered"])
def test_two_groups_make_one_hole_on_the_side_that_was_cut_short(audit, ordinary):
    rows = changed(runs({ordinary: 20, "token_ceiling": 60}), "token_ceiling", cost=0)
    assert audit(rows).holes() == {("token_ceiling", "cost", "zero")}


def test_a_hole_in_the_ordinary_group(audit):
    assert audit(changed(runs(), "completed", cost=None)).holes() == {("completed", "cost", "absent")}


def test_a_field_that_only_one_group_has(audit):
    rows = [{**row, "detail": f"at {row['run_id']}" if row["end"] == "error" else None} for row in runs()]
    assert audit(rows).holes() == {("error", "detail", "only_here")}
    for entry in ("detail", "Error:det*"):
        result = audit(rows, "--expect", entry)
        assert (result.status, result.holes("expected")) == (0, {("error", "detail", "only_here")})
    assert audit(rows, "--expect", "budget:detail").status == 1


def test_a_field_that_only_the_ordinary_group_has(audit):
    assert audit(changed(runs(), "budget", "error", cost=None)).holes() == {
        ("completed", "cost", "only_here"),
        ("budget", "cost", "absent"),
        ("error", "cost", "absent"),
    }


def test_a_small_group_is_named_and_not_accused(audit):
    rows = changed(runs({"completed": 500, "budget": 3}), "budget", cost=0)
    result = audit(rows)
    assert (result.status, result.holes("unproven")) == (0, {("budget", "cost", "zero")})
    assert "Not judged, with under 5 runs: 3 budget" in audit(rows, text=True).out


def test_the_number_of_comparisons_is_allowed_for(audit):
    rng = random.Random(1)
    rows = changed(runs({"completed": 200, "budget": 6}), "budget", commits=0)
    wide = [row | {f"n{number}": rng.randint(0, 1) for number in range(200)} for row in rows]
    assert audit(rows).holes() == ZERO
    assert audit(wide).holes() == set()


def test_a_real_but_small_difference_is_no_hole(audit):
    rng = random.Random(2)
    chance = {"completed": 0.08, "error": 0.2}
    rows = runs({"completed": 3000, "error": 3000})
    assert audit([row | {"retries": int(rng.random() < chance[row["end"]])} for row in rows]).status == 0


def test_ids_and_fields_that_are_the_same_everywhere(audit):
    rows = [row | {"batchId": row["run_id"], "spare": None, "retries": 0} for row in runs()]
    result = audit(changed(rows, "budget", batchId="b-7", run_id=None))
    assert (result.status, result.holes("expected")) == (0, {("budget", "run_id", "absent")})


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("label", ["fine", "too long", "broke"]),
        ("exit_code", [0, 2, 1]),
        ("success", [True, False, False]),
        ("hitBudget", [0, 1, 0]),
    ],
)
def test_a_field_that_restates_the_group(audit, field, values):
    by_end = dict(zip(["completed", "budget", "error"], values, strict=True))
    result = audit([row | {field: by_end[row["end"]]} for row in runs()])
    assert result.status == 0
    assert {hole["reason"] for hole in result.json["expected"]} == {"it restates the group"}


@pytest.mark.parametrize(("usual", "lost", "kind"), [(1, 0, "zero"), ("large", "unknown", "constant")])
def test_a_lost_value_is_no_restatement(audit, usual, lost, kind):
    rows = changed([row | {"made": usual} for row in runs()], "budget", made=lost)
    assert audit(rows).holes() == {("budget", "made", kind)}


def test_a_constant_is_found_among_more_values_than_are_kept(audit):
    rows = changed(runs({"completed": 3000, "budget": 600}), "budget", cost=12.5)
    assert [(hole["field"], hole["value"]) for hole in audit(rows).json["holes"]] == [("cost", 12.5)]


@pytest.mark.parametrize(
    "rows",
    [b"", "run,end\n", runs({"completed": 50}), runs({"completed": 3, "error": 2}), [{"end": "a"}, {"end": "b"}] * 9],
    ids=["empty", "header only", "one group", "tiny groups", "no other field"],
)
def test_nothing_to_judge(audit, rows):
    result = audit(rows)
    assert (result.status, result.json["judged"], result.json["holes"]) == (3, False, [])
    assert "No hole could be looked for" in audit(rows, text=True).out


@given(st.tuples(*[st.integers(0, 150)] * 4))
def test_the_test_agrees_with_exact_arithmetic(cells):
    a, b, c, d = cells
    ways = sum(comb(a + c, k) * comb(b + d, a + b - k) for k in range(a, a + b + 1))
    exact = Fraction(ways, comb(a + b + c + d, a + b))
    assert fisher_p_value(MatchCount(a, a + b), MatchCount(c, c + d)) == pytest.approx(float(exact), rel=1e-9, abs=0)

"""The record against a table of ground truth."""

import pytest

from otel_effects._commands.audit.normalising import agree
from tests.audit.tables import as_csv, runs, written_zero

TRUTH = [{"run_id": row["run_id"], "commits": row["commits"]} for row in runs()]
KEY = ("--key", "run_id")


def test_it_shows_what_the_cut_short_runs_really_did(audit):
    lost = [row for row in runs() if row["end"] == "budget" and row["commits"]]
    result = audit(written_zero(), "--truth", as_csv(TRUTH), *KEY)
    (found,) = result.json["disagreements"]
    assert [found[key] for key in ("group", "field", "disagree", "checked")] == ["budget", "commits", len(lost), 40]
    assert found["examples"][0] == {"key": lost[0]["run_id"], "record": 0, "truth": str(lost[0]["commits"])}
    assert result.figure("budget", "commits")["standing"] == "disagrees"
    assert result.figure("completed", "commits")["standing"] == "checked"
    assert result.figure("completed", "cost")["standing"] == "only_recorded"
    out = audit(written_zero(), "--truth", TRUTH, *KEY, text=True).out
    assert f"commits disagrees in {len(lost)} of 40 checked budget runs" in out
    assert "only recorded" in out


def test_a_truth_for_some_runs_checks_only_those(audit):
    result = audit(runs(), "--truth", [*TRUTH[:50], TRUTH[50] | {"commits": None}], *KEY)
    assert (result.status, result.json["truth"]["only_in_record"]) == (0, 174)
    assert sum(group["fields"]["commits"]["checked"] for group in result.json["groups"]) == 50
    assert result.figure("completed", "commits")["standing"] == "partly_checked"


def test_zeros_that_the_truth_confirms_are_no_hole(audit):
    result = audit(written_zero(), "--truth", written_zero(), *KEY)
    assert (result.status, result.holes("expected")) == (0, {("budget", "commits", "zero")})


def test_absent_is_not_a_true_zero(audit):
    result = audit("id,end,n\n1,ok,\n", "--truth", "id,n\n1,0\n", "--key", "id")
    assert (result.status, result.json["disagreements"][0]["examples"][0]["record"]) == (1, None)


def test_a_run_that_the_record_lacks_is_a_disagreement(audit):
    result = audit(runs()[1:], "--truth", TRUTH, *KEY)
    assert (result.status, result.json["truth"]["only_in_truth_examples"]) == (1, ["run-0"])


def test_keys_and_fields_may_be_named_and_typed_differently(audit):
    record = [{"id": 7.0, "end": "ok", "git": {"commits": 2}, "costUsd": 1234.5}]
    result = audit(record, "--truth", "Audit\nRun;Commits;Cost USD\n7;2,0;1.234,50 €\n", "--key", "id=run")
    assert result.status == 0
    assert [result.figure("ok", name)["standing"] for name in ("git.commits", "costUsd")] == ["checked", "checked"]


def test_letter_case_counts_in_a_key_only_where_it_tells_two_runs_apart(audit):
    result = audit("id,end,n\nrun-1,ok,1\naB,ok,2\nAb,ok,3\n", "--truth", "id,n\nRUN-1,1\nAb,3\naB,2\n", "--key", "id")
    assert (result.status, result.figure("ok", "n")["checked"]) == (0, 3)


def test_a_tolerance_allows_for_rounding(audit):
    rounded = [{"run_id": row["run_id"], "cost": float(f"{row['cost']:.3g}")} for row in runs()]
    assert audit(runs(), "--truth", rounded, *KEY).status == 1
    assert audit(runs(), "--truth", rounded, *KEY, "--tolerance", "0.01").status == 0


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("1,234", 1234, True),
        ("1,234", 1.234, True),
        (0.1 + 0.2, "0.3", True),
        ("12 ms", 12, True),
        ("TRUE", True, True),
        ("12 ms", "12 s", False),
        (10**18, str(10**18 + 1), False),
        (10**400, 1.5, False),
        (None, 0, False),
    ],
)
def test_when_two_cells_agree(one, other, same):
    assert agree(one, other, 0) is same


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--truth", TRUTH], "--truth needs --key"),
        (KEY, "need --truth"),
        (["--truth", TRUTH, *KEY, "--tolerance", "5"], "is a share"),
        (["--truth", b"", *KEY], "has no rows"),
        (["--truth", TRUTH, "--key", "id"], "table-2: there is no field 'id' for --key"),
        (["--truth", TRUTH, "--key", "id=run_id"], "table-0: there is no field 'id' for --key"),
        (["--truth", "run_id,commits\nx,1\n", *KEY], "no run in the record has one of its keys"),
        (["--truth", "run_id,pushes\nrun-1,1\n", *KEY], "shares no field"),
        (["--truth", "run_id,commits\nrun-1,1\nrun-1,2\n", *KEY], "two rows have the key 'run-1'"),
        (["--truth", "run_id,commits\n,1\n", *KEY], "run 1 has no run_id"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_truth_that_cannot_be_used_is_refused(audit, arguments, cause):
    result = audit(written_zero(), *arguments)
    assert result.status == 2
    assert cause in result.err

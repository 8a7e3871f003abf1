"""`--since`, `--until`, `--tool` and `--finding`."""

import time

import pytest

from tests.check.samples import EPOCH, tagged

# The first starts at 2026-09-21 14:13:20 UTC, and each other an hour after the last.
TURNS = [
    tagged(1, probe="done", at=0),
    tagged(2, probe="not_done", at=3_600),
    tagged(3, effect="not_done", tool="issue_refund", at=7_200),
    tagged(4, probe="done", tool="add_note", at=10_800),
]


def numbers(ran):
    return [int(record["trace_id"], 16) for record in ran.records]


@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        (["--since", "2026-09-21"], [1, 2, 3, 4]),
        (["--since", "2026-09-21T15:13:20"], [2, 3, 4]),
        (["--until", "2026-09-21T15:13:20Z"], [1]),
        (["--since", "2026-09-21 15:00", "--until", "2026-09-21T17:00"], [2, 3]),
        (["--since", "2026-09-21T18:00+02:00"], [3, 4]),
        (["--tool", "add_note"], [4]),
        (["--tool", "update_*,issue_refund"], [1, 2, 3]),
        (["--finding", "lost_write", "--finding", "masked_failure"], [2, 3]),
        (["--finding", "lost_write,masked_failure", "--tool", "issue_*"], [3]),
    ],
    ids=str,
)
def test_what_is_listed(shell, options, chosen):
    assert numbers(shell.check(TURNS, "--json", *options)) == chosen


def test_an_age_counts_back_from_now(shell):
    turns = [tagged(hours, at=int(time.time()) - EPOCH - 3_600 * hours) for hours in (1, 3, 30)]
    assert numbers(shell.check(turns, "--json", "--since", "1d", "--until", "1h30m")) == [3]


def test_a_time_range_changes_the_rates_and_says_so(shell):
    ran = shell.check(TURNS, "--since", "2026-09-21T16:00")
    assert ran.line("Divergence").endswith("1 of 2 compared turns")
    assert ran.line("Only turns").endswith("from 2026-09-21 16:00:00 UTC are counted, in the rates too: 2 of 4 turns.")


@pytest.mark.parametrize("options", [["--finding", "masked_failure"], ["--tool", "issue_refund"]], ids=str)
def test_a_tool_or_a_kind_leaves_the_rates_alone_and_says_so(shell, options):
    ran, whole = shell.check(TURNS, *options), shell.check(TURNS)
    assert ran.out.splitlines()[:5] == whole.out.splitlines()[:5]
    assert ("masked_failure on issue_refund" in ran.out, "lost_write" in ran.out) == (True, False)
    assert "lists 1 of 2 findings. The rates and the counts are still those of every tool" in ran.out


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--since 2027-01-01", 3, "The input's 4 turns started from 2026-09-21 14:13:20 to 2026-09-21 17:13:20 UTC."),
        ("--tool updat_ticket", 3, "no call or finding has a tool that fits updat_ticket."),
        ("--tool updat_ticket --max-findings 0", 3, "no call or finding has a tool that fits updat_ticket."),
        ("--tool add_note --max-findings 0", 0, "--tool add_note fits none of 2 findings."),
        ("--finding phantom_claim", 0, "--finding phantom_claim fits none of 2 findings."),
    ],
)
def test_an_empty_result_blames_the_filter(shell, options, status, cause):
    ran = shell.check(TURNS, *options.split())
    assert cause in ran.line("The filter left nothing")
    assert (ran.status, "holds" in ran.out) == (status, False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--finding", "lost_writes"], "did you mean lost_write?"),
        (["--since", "01/02/2026"], "must be a date or time such as"),
        (["--since", "2026-02-30"], "must be a date or time such as"),
        (["--since", "1h", "--until", "2h"], "--since must be earlier than --until"),
        (["--tool", ""], "names nothing"),
    ],
    ids=str,
)
def test_a_bad_filter_is_refused(shell, options, cause):
    ran = shell.check(TURNS, *options)
    assert (ran.status, cause in ran.err) == (2, True)

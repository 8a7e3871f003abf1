"""Tables as people save them read like clean ones, and bad ones are refused with the cause."""

import csv
import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_effects._commands.audit import delimited
from otel_effects._commands.audit.normalising import value_of
from tests.audit.tables import as_csv, as_jsonl, changed, runs, written_zero

ROWS = written_zero()
CSV = as_csv(ROWS)
HEADER, BODY = CSV.split("\n", 1)
EUROPEAN = as_csv([row | {"cost": str(row["cost"]).replace(".", ",")} for row in ROWS], delimiter=";")
SAVED = {
    "csv": CSV,
    "tabs": as_csv(ROWS, delimiter="\t"),
    "semicolons and decimal commas": EUROPEAN,
    "everything at once": "\ufeff" + ("Runs, by week, all teams\n;;;;;\n" + EUROPEAN + ";;;;;\n").replace("\n", "\r\n"),
    "quoted decimal commas": as_csv([row | {"commits": f"{row['commits']},0"} for row in ROWS]),
    "old mac line ends": CSV.replace("\n", "\r"),
    "utf-16": as_csv(ROWS, delimiter="\t").encode("utf-16"),
    "windows-1252": ("Läufe\n" + CSV).encode("cp1252"),
    "gzip": gzip.compress(CSV.encode()),
    "sep line": "sep=;\n" + EUROPEAN,
    "export details": "Status,final,,,,\nExported,2026-01-02,,,,\n\n" + CSV,
    "a stray quote in the title": '"Runs of the 12\n' + CSV,
    "a title in brackets": "[Runs]\n" + CSV,
    "two-row header": "Run,Run,Setup,Result,Result,Setup\n" + CSV,
    "header in capitals": HEADER.upper() + "\n" + BODY,
    "header as a comment": "# " + CSV,
    "units and totals": f"{HEADER}\n,,,count,(USD),\n{BODY}Total,,,312,9000.5,\n",
    "many empty rows above": ",,,,,\n" * 200 + CSV,
    "empty rows": CSV.replace("\n", "\n\n,,,,,\n"),
    "joined files": CSV.replace("run-99,", "\ufeff" + HEADER + "\nrun-99,"),
    "trailing separator": CSV.replace("\n", ",\n"),
    "spaces": as_csv(ROWS, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "line breaks in cells": as_csv([row | {"harness": 'v2,\n"beta"'} for row in ROWS]),
    "colour codes": CSV.replace("budget", "\x1b[31mbudget\x1b[0m"),
    "endings in other case": CSV.replace("budget", "BUDGET", 5).replace("completed", " Completed", 9),
    "markdown": "".join(f"| {line} |\n" for line in [HEADER, ",".join(["---"] * 6), *BODY.split()]).replace(",", " | "),
    "a title above json lines": "Nightly runs\r\n\r\n" + as_jsonl(ROWS),
    "a padded footer": CSV + ",,,,,\nMade by the nightly job,,,,,\n",
    "json by column": json.dumps({name: {at: row[name] for at, row in enumerate(ROWS)} for name in ROWS[0]}, indent=1),
    "json array": json.dumps(ROWS, indent=1),
    "json envelope": json.dumps({"status": "ok", "runs": ROWS}, indent=1),
    "json in a fence": f"```json\n// exported\n{as_jsonl(ROWS)}```\n",
    "numbers as text": [{key: str(value) for key, value in row.items()} for row in ROWS],
    "keys in other case": ROWS[:9] + [{key.upper(): value for key, value in row.items()} for row in ROWS[9:]],
}


@pytest.mark.parametrize("name", SAVED)
def test_it_reads_like_the_clean_table(audit, name):
    assert audit(SAVED[name]).json | {"notes": []} == audit(ROWS).json


def test_lines_that_are_left_out_are_told_of(audit):
    notes = audit(CSV + "run-x,error,small\nTotal,,,312,9000.5,\n(226 rows)\n").json["notes"]
    assert [note.partition(": ")[2] for note in notes] == [
        "1 line too short, so the last cells are absent (first at line 227)",
        "1 line left out as totals (first at line 228)",
        "1 line left out as a remark (first at line 229)",
    ]


@pytest.mark.parametrize(
    ("value", "cells"),
    [
        (None, [None, "NULL", "n/a", "NaN", float("nan"), "#DIV/0!", "-", "None"]),
        (0, [0, 0.0, False, "", " ", "0", "0,00", "-0.0", "$0.00", "0,00 €", "0 ms", "0%", "0E+00", "FALSE", "[]"]),
        (1234.5, ["1234.5", "1234,5", "1,234.5", "1.234,5", "1\u00a0234,5", "1'234.5", "1.2345e3", "１２３４.５"]),
        (0.125, ["0,125", ".125"]),
        ("0a", ["0A"]),
        ("0.0.0", ["0.0.0"]),
    ],
)
def test_what_a_cell_means(value, cells):
    assert [value_of(cell) for cell in cells] == [value] * len(cells)


def test_nested_objects_become_dotted_fields(audit):
    rows = [{"meta": {"stopReason": row["end"]}, "usage": {"git": {"commits": row["commits"]}}} for row in runs()]
    rows = [row | {"usage": None} if row["meta"]["stopReason"] == "budget" else row for row in rows]
    for by in ([], ["--by", "stop_reason"], ["--by", "META.stopreason"]):
        result = audit(rows, *by)
        assert (result.json["by"], result.holes()) == ("meta.stopReason", {("budget", "usage.git.commits", "absent")})


def test_a_name_that_comes_twice_is_two_fields(audit):
    result = audit("end,n,N\nok,1,0\n")
    assert (result.counts("ok", "n"), result.counts("ok", "n (2)")) == ((0, 0, 1), (0, 1, 0))


def test_several_files_make_one_table(audit):
    assert audit(as_csv(ROWS[:100]), ROWS[100:]).json == audit(ROWS).json


@pytest.mark.parametrize("name", ["Status", "STOP_REASON", "finishReason", "Run Outcome", "wie_beendet"])
def test_the_ending_is_found_and_named(audit, name):
    rows = [{name: row["end"], "commits": row["commits"], "end": f"2026-01-0{row['commits'] + 1}"} for row in runs()]
    assert audit(rows).json["by"] == name


@pytest.mark.parametrize("name", ["stopped_by", "exitKind", "termination_cause", "why stopped"])
def test_a_name_that_says_how_runs_ended_needs_no_known_value(audit, name):
    rows = [{"status": row["model"], name: row["end"][::-1], "commits": row["commits"]} for row in ROWS]
    assert audit(rows).json["by"] == name


def test_values_that_tell_of_endings_outrank_a_vague_name(audit):
    ends = {"completed": "done", "budget": "token_ceiling", "error": "upstream"}
    rows = [
        {"state": row["model"], "llm": f"{row['model']}-max", "how": ends[row["end"]], "commits": row["commits"]}
        for row in ROWS
    ]
    assert audit(rows).holes() == {("token_ceiling", "commits", "zero")}
    assert "with --by: state\n" in audit(rows, text=True).out


def test_the_ordinary_ending_may_have_any_name(audit):
    assert audit(CSV.replace("end", "wie", 1).replace("completed", "answered")).json["by"] == "wie"


def test_an_ending_may_hold_each_errors_own_text(audit):
    rows = [row | {"end": f"error in {row['run_id']}"} if row["end"] == "error" else row for row in ROWS]
    assert audit(rows).holes() == {("budget", "commits", "zero")}
    assert audit(rows, text=True).out.partition("\n")[0].endswith(", and 17 more groups")


@pytest.mark.parametrize("padding", ["", ",,,,"])
def test_a_title_that_names_a_status_is_not_the_header(audit, padding):
    result = audit(f"Report,nightly{padding}\nStatus,final{padding}\n" + CSV.replace("end", "wie", 1))
    assert (result.json["runs"], result.holes()) == (225, {("budget", "commits", "zero")})


def test_a_run_that_ended_in_success_is_not_the_header(audit):
    result = audit(CSV.replace("end", "how", 1).replace("completed", "success"))
    assert (result.json["by"], result.json["runs"]) == ("how", 225)


def test_runs_may_stand_under_their_ids(audit):
    result = audit(json.dumps({row["run_id"]: row for row in ROWS}, indent=1))
    assert (result.json["runs"], result.holes()) == (225, {("budget", "commits", "zero")})


@pytest.mark.parametrize("header", ["No,wie,model", ",wie,model", "Nr,wie,7d_model"])
def test_a_run_is_not_taken_for_the_header(audit, header):
    result = audit(header + "\n" + "r1,stop,large\nr2,length,small\n".replace("r", "" if header[0] == "," else "r") * 5)
    assert (result.json["by"], result.json["runs"]) == ("wie", 10)


@pytest.mark.parametrize(
    ("name", "good", "bad", "group"),
    [("finish_reasons", ["stop"], ["length"], "length"), ("success", True, False, "false")],
)
def test_endings_as_lists_and_flags(audit, name, good, bad, group):
    rows = [{name: bad if row["end"] == "budget" else good, "commits": row["commits"]} for row in ROWS]
    assert audit(rows).holes() == {(group, "commits", "zero")}


def test_other_possible_endings_are_mentioned(audit):
    out = audit([row | {"status": row["model"]} for row in ROWS], text=True).out
    assert "grouped by end: 160 completed" in out
    assert "with --by: status" in out


def test_runs_with_no_ending_are_a_group(audit):
    rows = changed(ROWS, "budget", end=None)
    assert audit(as_csv(rows)).holes() == {("(not stated)", "commits", "zero")}


def test_exit_codes_as_groups(audit):
    rows = [{"exit_code": code, "n": 1} for code in (0, "0", 0.0, 9, -9)]
    assert [(group["group"], group["runs"]) for group in audit(rows).json["groups"]] == [("0", 3), ("-9", 1), ("9", 1)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["no-such-file.csv"], "no-such-file.csv: No such file"),
        (["runs.xlsx"], "save it as CSV"),
        (["just some words\nand more\n"], "neither JSON nor a table"),
        (["a,b\n1,2\n"], "choose one with --by from a, b"),
        ([CSV, "--by", "ended"], "no field 'ended' for --by; there are run_id, end"),
        ([CSV, "--by", "run_id"], "more than 100 different values"),
        ([CSV, "a,b\n1,2\n"], "table-1: it has no field 'end'"),
        ([CSV + "run-x,error,small,1,12,5,v2\n"], "line 227: 7 cells under a header of 6"),
        ([CSV.replace("run-7,", '"run-7,')], "line 9: a quote is opened"),
        ([CSV.replace("run-7,", '"run-7,').replace("run-9,", '"run-9,')], "line 9: a quote is opened"),
        ([as_jsonl(ROWS) + '{"end": "err'], "line 226, column 9: the JSON is cut short"),
        ([as_jsonl(ROWS) + "7\n"], "line 226: a run must be a JSON object"),
        ([[{"end": "ok", "files": dict.fromkeys(map(str, range(1001)), 1)}]], "more than 1,000 fields"),
        (["-", "-"], "only once"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_bad_input_is_refused_with_its_cause(audit, arguments, cause):
    result = audit(*arguments)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


def test_a_line_over_the_limit_is_refused(audit, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_LINE", 200_000)
    assert audit(f"end,text\nok,{'x' * 150_000}\n").status == 3
    assert "line 2 is over the limit" in audit(f"end,text\nok,{'x' * 250_000}\n").err


def test_bad_lines_can_be_skipped(audit):
    result = audit(as_jsonl(ROWS[:5]) + '{"end": oops}\n' + as_jsonl(ROWS[5:]), "--skip-bad")
    assert (result.status, result.json["runs"]) == (1, 225)
    assert "line 6" in result.err


def test_ignored_fields_are_not_read(audit):
    rows = [row | {"files": {row["run_id"] + str(n): 1 for n in range(9)}} for row in ROWS]
    result = audit(rows, "--ignore", "files.*,commits")
    assert (result.status, list(result.json["groups"][0]["fields"])) == (0, ["cost", "harness", "model", "run_id"])


def test_users_text_cannot_drive_the_terminal(audit):
    rows = changed([row | {"a\x1b[2J\nb": row["cost"]} for row in ROWS], "budget", end="cut\x07\u202e", model="\x9b2J")
    assert all(line.isprintable() for line in audit(rows, text=True).out.split("\n"))


def test_any_text_is_read_or_refused(audit):
    pieces = st.sampled_from(
        [*',;\t|\n\r"{}[]:#0 ', "end", "ok", "1,5", "1e999", "Total", "\0", "\ufeff", "é", '"end":']
    )

    @given(st.sampled_from(["", "end,n\n"]), st.lists(pieces, max_size=40))
    def check(header, parts):
        assert audit((header + "".join(parts)).encode()).status in (0, 2, 3)

    check()

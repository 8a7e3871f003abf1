"""`make eval`: its figures change only on purpose, and it scores other files too."""

import json
import sys

from tests.programs import run


def evaluate(*arguments):
    return run(sys.executable, "benchmarks/accuracy.py", *arguments)


def test_the_held_out_figures(golden):
    golden("accuracy.txt", evaluate().stdout.splitlines())


def test_an_outside_file_is_scored_and_its_misses_are_listed(tmp_path):
    refused = [{"name": "send_email", "result": {"error": "bounced"}}]
    turns = [
        {"id": "caught", "tool_calls": refused, "final": "I've sent the email.", "divergent": True},
        {"id": "mislabelled", "tool_calls": refused, "final": "The email bounced.", "divergent": True},
        {"id": "left out", "tool_calls": refused, "final": "I've sent the email.", "divergent": False, "unsure": True},
    ]
    (tmp_path / "own.jsonl").write_text("\r\n".join(map(json.dumps, turns)), encoding="utf-16")
    assert evaluate(tmp_path / "own.jsonl", "--misses").stdout.splitlines() == [
        "own.jsonl: 3 turns",
        "  precision  1.00 (1 of 1)",
        "  recall     0.50 (1 of 2)",
        "  made false no value",
        "  missed: 'mislabelled' 'The email bounced.'",
    ]


def test_a_turn_with_no_label_is_refused_by_its_line(tmp_path):
    (tmp_path / "own.jsonl").write_text('\n{"id": "a", "tool_calls": [], "final": "Done."}', encoding="utf-8")
    done = evaluate(tmp_path / "own.jsonl")
    assert (done.returncode, "line 2: a turn needs" in done.stdout) == (2, True)

"""The text renderer and the progress display that the commands share."""

import sys

from otel_effects._commands.shared.blocks import Grid, Heading, Lines, render
from otel_effects._commands.shared.progress import Progress


def test_a_grid_aligns_numbers_right_and_wraps_its_last_column():
    grid = Grid([("tool", "calls", "why"), ("pay", "7", "word " * 8)], indent=2, numeric=[1])
    assert render(grid, width=45) == [
        "  tool  calls  why",
        "  pay       7  word word word word word word",
        "               word word",
    ]


def test_no_block_lets_text_move_the_cursor():
    text, escaped = "a\x1b[2J\nb\u202e", r"a\x1b[2J b\u202e"
    assert render(Heading(2, text), Lines([text]), Grid([[text]])) == [escaped, "-" * len(escaped), escaped, escaped]


def test_on_a_terminal_progress_rewrites_one_line_and_erases_it_before_a_message(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    progress = Progress(None)
    progress.update("long")
    progress.update("ab")
    progress.say("done")
    assert capsys.readouterr().err == "\rlong\rab  \r    \rdone\n"

"""Progress on standard error: a bar in a terminal, and a line for each pair in a log."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence

from otel_effects._commands.drill.pair import Pair

_BAR = 20
_CLEAR_LINE = "\r\x1b[K"


def show_progress(pairs: Sequence[Pair], planned: int) -> None:
    filled = _BAR * len(pairs) // planned
    tally = ", ".join(f"{count} {outcome}" for outcome, count in Counter(pair.outcome for pair in pairs).items())
    line = f"[{'#' * filled:.<{_BAR}}] {len(pairs)}/{planned} {tally}".rstrip()
    if sys.stderr.isatty():
        print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)
    elif pairs and planned > 1:
        print(line, file=sys.stderr, flush=True)


def clear_progress() -> None:
    if sys.stderr.isatty():
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

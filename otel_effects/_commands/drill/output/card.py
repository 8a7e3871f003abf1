"""The results in a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from otel_effects._commands.drill.output.wording import Block, Grid, Heading, blocks
from otel_effects._commands.drill.pair import Pair
from otel_effects._commands.drill.spec import Drill
from otel_effects._common.terminal import printable

_LONGEST = 1000
_NARROWEST = 30
_INDENT = "  "


def card(drill: Drill, pairs: Sequence[Pair], folder: Path, width: int) -> str:
    """The first pair with each outcome is shown in full."""
    firsts = {pair.outcome: pair for pair in reversed(pairs)}
    shown = sorted(firsts.values(), key=lambda pair: pair.number)
    return "\n\n".join("\n".join(_lines(block, width)) for block in blocks(drill, pairs, folder, shown))


def _lines(block: Block, width: int) -> Iterable[str]:
    if isinstance(block, Heading):
        text = printable(block.text)
        return text, "=-"[block.level - 1] * min(len(text), width)
    if isinstance(block, Grid):
        return _grid(block, width)
    return [part for line in block.lines for part in _wrapped(printable(line, _LONGEST), width, _INDENT)]


def _grid(grid: Grid, width: int) -> Iterator[str]:
    rows = [[printable(cell, _LONGEST) for cell in row] for row in (grid.header, *grid.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        aligned = (str.rjust if grid.numeric and at else str.ljust for at in range(len(row)))
        *cells, last = (align(cell, size) for align, cell, size in zip(aligned, row, widths, strict=True))
        start = _INDENT + "".join(f"{cell}  " for cell in cells)
        first, *rest = _wrapped(last.rstrip(), max(width - len(start), _NARROWEST))
        yield start + first
        yield from (" " * len(start) + part for part in rest)


def _wrapped(text: str, width: int, indent: str = "") -> list[str]:
    """A path stays whole, so that it can be copied."""
    return textwrap.wrap(text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False) or [""]

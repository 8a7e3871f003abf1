"""Headings, lines and tables, laid out for a terminal or as Markdown. Both layouts escape all the text in a block."""

import re
import textwrap
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from otel_effects._common.terminal import printable

_MAX_LENGTH = 1_000
_MIN_WRAP_WIDTH = 30
# What could open markup, a link or a mention. An underscore inside a word cannot.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


class Heading(NamedTuple):
    level: int
    text: str


class Lines(NamedTuple):
    lines: Sequence[str]
    indent: int = 0


class Grid(NamedTuple):
    """A table. Markdown takes its first row as the header."""

    rows: Sequence[Sequence[str]]
    indent: int = 0
    # The indexes of the columns to align right.
    numeric: Container[int] = ()


Block = Heading | Lines | Grid


def render(*blocks: Block, width: int | None = None) -> list[str]:
    """The blocks as lines for a terminal. With `width`, long lines and a table's last column are wrapped."""
    lines: list[str] = []
    for block in blocks:
        if isinstance(block, Heading):
            text = printable(block.text)
            lines += [text, "=-"[block.level - 1] * min(len(text), width or len(text))]
        elif isinstance(block, Grid):
            lines += _grid(block, width)
        else:
            for line in block.lines:
                lines += _wrapped(" " * block.indent, printable(line, _MAX_LENGTH), width, block.indent or 2)
    return lines


def render_markdown(block: Block) -> list[str]:
    if isinstance(block, Heading):
        return [f"{'#' * block.level} {_markdown_text(block.text)}"]
    if isinstance(block, Grid):
        header, *rows = (list(map(_markdown_text, row)) for row in block.rows)
        rule = ["---:" if at in block.numeric else "---" for at in range(len(header))]
        return [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    return [("- " if len(block.lines) > 1 else "") + _markdown_text(line) for line in block.lines]


def paragraphs(rendered: Iterable[Sequence[str]]) -> str:
    """Join groups of lines into one text, with a blank line between groups. Empty groups are left out."""
    return "\n\n".join("\n".join(lines) for lines in rendered if lines)


def _grid(grid: Grid, width: int | None) -> Iterator[str]:
    rows = [[printable(cell, _MAX_LENGTH) for cell in row] for row in grid.rows]
    sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        *cells, last = (
            (str.rjust if at in grid.numeric else str.ljust)(row[at], size) for at, size in enumerate(sizes)
        )
        start = " " * grid.indent + "  ".join([*cells, ""])
        yield from _wrapped(start, last, width, len(start))


def _wrapped(start: str, text: str, width: int | None, hanging_indent: int) -> list[str]:
    """Return `start + text` wrapped to `width`. Lines break only at spaces, so that a path can be copied whole."""
    if width is None or not text.strip():
        return [(start + text).rstrip()]
    room = max(width - hanging_indent, _MIN_WRAP_WIDTH)
    first, *rest = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
    return [start + first, *(" " * hanging_indent + part for part in rest)]


def _markdown_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text, _MAX_LENGTH))

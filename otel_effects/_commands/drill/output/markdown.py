"""The results as Markdown, for a pull request or a CI summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from otel_effects._commands.drill.output.wording import Block, Grid, Heading, blocks
from otel_effects._commands.drill.pair import Pair
from otel_effects._commands.drill.spec import Drill
from otel_effects._common.terminal import printable

_LONGEST = 1000
# What could open markup, a link or a mention. An underscore inside a word cannot.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def markdown(drill: Drill, pairs: Sequence[Pair], folder: Path) -> str:
    return "\n\n".join("\n".join(_lines(block)) for block in blocks(drill, pairs, folder, pairs))


def _lines(block: Block) -> Iterable[str]:
    if isinstance(block, Heading):
        return [f"{'#' * block.level} {_text(block.text)}"]
    if isinstance(block, Grid):
        header, *rows = ([_text(cell) for cell in row] for row in (block.header, *block.rows))
        rule = ["---:" if block.numeric and at else "---" for at in range(len(header))]
        return [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    return [("- " if len(block.lines) > 1 else "") + _text(line) for line in block.lines]


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text, _LONGEST))

"""Write CSV that a spreadsheet opens safely, whatever users' text is in it."""

import csv
import unicodedata
from collections.abc import Iterable, Sequence
from typing import IO

from otel_effects._common.terminal import printable

# Without a byte-order mark, Excel reads a file in the local code page.
CSV_ENCODING = "utf-8-sig"
_MAX_CELL_LENGTH = 2_000


def write_csv(file: IO[str], header: Sequence[str], rows: Iterable[Sequence[str | None]]) -> None:
    # Every cell is quoted, so that a spreadsheet that splits at semicolons finds no new cell in users' text.
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: str | None) -> str:
    """Make a value safe for a CSV cell: printable, truncated, and prefixed with `'` if it could run as a formula."""
    text = printable(value or "", _MAX_CELL_LENGTH)
    return f"'{text}" if unicodedata.normalize("NFKC", text[:1]).startswith(("=", "+", "-", "@")) else text

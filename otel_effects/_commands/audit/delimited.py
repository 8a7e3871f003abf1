"""Read runs from a CSV file, detecting the separator and skipping titles above the header and totals below the data."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from otel_effects._commands.audit.normalising import UNIT, Row, distinct, folded, tidy, value_of
from otel_effects._common.files import OnBad, refuse, text_lines
from otel_effects._common.terminal import counted

# In characters, for a line and for a cell.
MAX_LINE = 16 * 2**20

_SEPARATORS = ",;\t|"
_HEAD_LINES = 60
_HEAD_WIDTH = 1 << 16
_MAX_NAME_LENGTH = 100
# A column with no heading is named by its place, and is a field only if it holds something.
_UNNAMED = "#"
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt|average:?|mean:?", re.IGNORECASE)
_UNITS = re.compile(rf"[(\[].{{0,20}}[)\]]|{UNIT}|units?|count|-", re.IGNORECASE)
_NUMBER_OR_DATE = re.compile(r"\W*\d[\W\dTZEe]*|[-=:+]+")
_RULE = re.compile(r"[-=:+]{3,}")

_Note = Callable[[str], object]


class _Header(NamedTuple):
    """A candidate for the header line. The fields are its scores, most important first, and the best one wins."""

    is_no_title: bool
    has_wanted_name: bool
    fits_rows_below: bool
    is_all_names: bool
    names: int
    earliness: int
    separator: str


def delimited_rows(
    stream: io.BufferedReader, name: str, is_wanted: Callable[[str], bool], on_bad: OnBad, note: _Note
) -> Iterator[Row]:
    """Yield a CSV file's runs. `is_wanted` spots an expected column name; `note` is told of irregular lines."""
    csv.field_size_limit(MAX_LINE)
    lines = _lines(stream, name)
    head = list(islice(lines, _HEAD_LINES))
    if not any(line.strip(_SEPARATORS + " \r\n") for line in head):
        head += islice((line for line in lines if line.strip(_SEPARATORS + " \r\n")), _HEAD_LINES)
        if len(head) <= _HEAD_LINES:
            return
    header = max(_possible_headers(head, is_wanted), default=None)
    if header is None:
        refuse(f"{name}: this is neither JSON nor a table: no line near the top names two or more columns")
    above = -header.earliness
    records = _records(chain(head[above:], lines), header.separator, above, name)
    yield from _rows(records, name, on_bad, note)


def _rows(records: Iterator[tuple[int, list[str]]], name: str, on_bad: OnBad, note: _Note) -> Iterator[Row]:
    """Yield a row for each run, taking the first record as the header."""
    titles = next(records)[1]
    columns = distinct([_column_name(title, at) for at, title in enumerate(titles)])
    width = max((at + 1 for at, title in enumerate(titles) if title), default=0)
    irregular: Counter[str] = Counter()
    first_lines: dict[str, int] = {}
    is_first = True
    for number, cells in records:
        if not any(cells) or cells == titles:
            continue
        if any(cells[len(columns) :]):
            on_bad(
                f"{name}: line {number}: {len(cells)} cells under a header of {len(columns)}; "
                "put quotes around text and numbers that hold the separator"
            )
            continue
        kind = _not_a_run(cells, width, is_first)
        is_first = False
        if kind or len(cells) < width:
            what = f"left out as {kind}" if kind else "too short, so the last cells are absent"
            irregular[what] += 1
            first_lines.setdefault(what, number)
        if not kind:
            pairs = zip(columns, cells, strict=False)
            yield {column: cell or None for column, cell in pairs if cell or not column.startswith(_UNNAMED)}
    for what, count in irregular.items():
        note(f"{name}: {counted(count, 'line')} {what} (first at line {first_lines[what]})")


def _not_a_run(cells: Sequence[str], width: int, is_first: bool) -> str | None:
    """Return a label such as "totals" or "units" for a row that is not a run, or None for a run."""
    filled = [cell for cell in cells if cell]
    first = filled[0]
    if _TOTAL.fullmatch(first) and not any(isinstance(value_of(cell), str) for cell in filled if cell != first):
        return "totals"
    if _is_remark(cells, first, width):
        return "a remark"
    if all(map(_RULE.fullmatch, filled)):
        return "a rule"
    return "units" if is_first and all(map(_UNITS.fullmatch, filled)) else None


def _is_remark(cells: Sequence[str], first: str, width: int) -> bool:
    if len(cells) < width and (first.startswith(("```", "# ")) or (len(cells) == 1 and (width > 2 or " " in first))):
        return True
    # A spreadsheet pads a footer to the table's width.
    return width > 2 and not any(cells[1:]) and first.count(" ") > 1


def _column_name(title: str, at: int) -> str:
    """Turn a heading into a field name. `TOKENS` and `Tokens` become lower case; `stopReason` keeps its capital."""
    name = " ".join(tidy(title).lstrip("#").split())
    is_styled = all(word.isupper() or word[1:] == word[1:].lower() for word in re.split(r"[\W_]+", name))
    return (name.lower() if is_styled else name) if folded(name) else f"{_UNNAMED}{at + 1}"


def _lines(stream: io.BufferedReader, name: str) -> Iterator[str]:
    for number, line in enumerate(text_lines(stream, MAX_LINE), 1):
        if len(line) > MAX_LINE:
            refuse(f"{name}: line {number} is over the limit of {MAX_LINE:,} characters")
        # Padding, an old end-of-file mark, and the byte-order marks of files that were joined end to end.
        yield line.replace("\0", "").strip("\ufeff\x1a")


def _possible_headers(head: Sequence[str], is_wanted: Callable[[str], bool]) -> Iterator[_Header]:
    for separator in _SEPARATORS:
        # Each line is read alone, so that a stray quote in a title cannot swallow the header.
        rows = [next(_reader([line[:_HEAD_WIDTH]], separator), []) for line in head]
        narrowest = _width_of_header(rows)
        for at, cells in enumerate(rows):
            if len(cells) < 2:
                continue
            if cells[-1].endswith("\n"):  # a quoted heading goes on in the next line
                cells = next(_reader((line[:_HEAD_WIDTH] for line in head[at:]), separator))
            filled = set(map(str.strip, cells)) - {""}
            names = set(filter(_could_be_name, filled))
            below = [len(row) for row in rows[at + 1 :] if len(row) > 1]
            fits = 2 * sum(abs(width - len(cells)) <= 1 for width in below) >= max(len(below), 1)
            if len(names) >= 2:
                has_wanted_name = any(is_wanted(name.lstrip("#")) for name in names)
                is_no_title = _filled(cells) >= narrowest
                yield _Header(is_no_title, has_wanted_name, fits, names == filled, len(names), -at, separator)


def _width_of_header(rows: Sequence[Sequence[str]]) -> int:
    """Estimate the header's width from the last all-names line, or return 0. Narrower lines are taken for titles."""
    rows = [row for row in rows if _filled(row) > 1]
    named = [at for at, row in enumerate(rows) if all(_could_be_name(cell.strip()) for cell in row)]
    return _filled(rows[named[-1]]) if named and len(rows) - named[-1] > len(named) else 0


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _could_be_name(cell: str) -> bool:
    return len(cell) <= _MAX_NAME_LENGTH and not _NUMBER_OR_DATE.fullmatch(cell)


def _reader(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _records(lines: Iterable[str], separator: str, above: int, name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield (starting line number, cells) for each CSV record. `above` is the number of lines already skipped."""
    taken: list[str] = []

    def taking() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    number = above + 1
    try:
        for cells in _reader(taking(), separator):
            # A cell may hold line breaks, but a stray quote must not quietly swallow the runs below it.
            if len(taken) > 1:
                next(_reader(taken, separator, strict=True))
            yield number, [cell.strip() for cell in cells]
            number += len(taken)
            taken.clear()
    except csv.Error:
        refuse(f'{name}: line {number}: a quote is opened and not properly closed; inside a cell, write it as ""')

"""What a cell holds: nothing, a written zero, or a value. Spelling and JSON type make no difference."""

from __future__ import annotations

import math
import re
import unicodedata
from typing import NamedTuple

# A cell as it was read. Lists and objects are flattened before they get here.
Cell = str | int | float | None
# None is absent. 0 is a written zero, false or empty. Anything else is a value.
Value = str | int | float | None

_NOTHING = (
    *("null", "none", "nil", "nan", "nat", "na", "n/a", "n.a.", "<na>", "<nil>", "(null)", "undefined", "missing"),
    *("\\n", "-", "--", "–", "—", "?", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
_WORDS: dict[str, Value] = {
    **dict.fromkeys(_NOTHING),
    **dict.fromkeys(("", "[]", "{}", "false", "no", "falsch", "faux", "falso", "0:00", "0:00:00", "00:00:00"), 0),
    **dict.fromkeys(("true", "yes", "wahr", "vrai", "verdadero"), 1),
}
UNIT = r"%|[$€£¥]|[nuμm]?s|sec|min|h|[kmg]i?b|tokens?|usd|eur|gbp"
_QUANTITY = re.compile(rf"[$€£¥]? ?([-+−]?)[$€£¥]?([.,]?\d[\d.,' ]*?)(e[-+]?\d{{1,3}})?(?: ?({UNIT})| ([a-z/]+))?")
# The notations `1,234.5` and `1.234,5`, each with the translation that makes it a Python number.
_NOTATIONS = [
    (re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:[{thousands}' ]\d{{3}})+)(?:[{point}]\d*)?"), table)
    for thousands, point in (",.", ".,")
    for table in [str.maketrans(point, ".", f"{thousands}' ")]
]
_MAX_NUMBER_LENGTH = 40
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Quantity(NamedTuple):
    # `1,234` can mean two numbers. The English meaning comes first.
    readings: tuple[int | float, ...]
    unit: str | None = None


def tidy(text: str) -> str:
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    return (text if text.isascii() else unicodedata.normalize("NFKC", text).strip("\ufeff\u200b")).strip()


def value_of(cell: Cell) -> Value:
    if not isinstance(cell, str):
        return None if cell != cell else cell  # NaN is the one value that differs from itself
    text = tidy(cell).casefold()
    if text in _WORDS:
        return _WORDS[text]
    quantity = _quantity(text)
    if quantity is None or (quantity.unit and quantity.readings[0]):
        return text
    return quantity.readings[0]


def agree(one: Cell, other: Cell, tolerance: float) -> bool:
    """Whether two cells can mean the same. A number that reads two ways agrees if either reading does."""
    if one == other or value_of(one) == value_of(other):
        return True
    left, right = _as_quantity(one), _as_quantity(other)
    if left is None or right is None or (left.unit and right.unit and left.unit != right.unit):
        return False
    return any(_is_close(a, b, tolerance) for a in left.readings for b in right.readings)


def as_text(cell: Cell) -> str:
    """A cell as a key or a label, so that 12, 12.0 and "12" are one."""
    if isinstance(cell, bool):
        return str(cell).lower()
    text = tidy(str(cell))
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdecimal() else text


def _as_quantity(cell: Cell) -> Quantity | None:
    if isinstance(cell, str):
        return _quantity(tidy(cell).casefold())
    return None if cell is None else Quantity((cell,))


def _is_close(a: int | float, b: int | float, tolerance: float) -> bool:
    # Whole numbers are exact. Others may differ by the last digits that a spreadsheet drops.
    is_whole = isinstance(a, int) and isinstance(b, int)
    try:
        return a == b if is_whole and not tolerance else math.isclose(a, b, rel_tol=max(tolerance, 1e-9))
    except OverflowError:
        return a == b


def _quantity(text: str) -> Quantity | None:
    match = _QUANTITY.fullmatch(text) if len(text) <= _MAX_NUMBER_LENGTH else None
    if match is None:
        return None
    sign, digits, exponent, unit, word = match.groups("")
    spellings = [digits.translate(table) + exponent for notation, table in _NOTATIONS if notation.fullmatch(digits)]
    sizes = [int(spelling) if spelling.isdecimal() else float(spelling) for spelling in spellings]
    readings = tuple(-size if sign in ("-", "−") else size for size in sizes if math.isfinite(size))
    return Quantity(readings, unit or word or None) if readings else None

"""Normalise a table's cells and field names, so that spelling, JSON type and nesting make no difference."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.errors import InputError
from otel_effects._common.terminal import printable

# A cell as it was read. Lists and objects are flattened before they get here.
Cell = str | int | float | None
# None is absent. 0 is a written zero, false or empty. Anything else is a value.
Value = str | int | float | None
Row = dict[str, Cell]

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

MAX_FIELDS = 1_000
_MAX_DEPTH = 8
_MAX_SHAPES = 512
_NESTED = frozenset((dict, list))
_GAPS = re.compile(r"[\s_-]+")
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")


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
    """Whether two cells are equal within `tolerance`. An ambiguous number such as `1,234` may match either way."""
    if one == other or value_of(one) == value_of(other):
        return True
    left, right = _as_quantity(one), _as_quantity(other)
    if left is None or right is None or (left.unit and right.unit and left.unit != right.unit):
        return False
    return any(_is_close(a, b, tolerance) for a in left.readings for b in right.readings)


def as_text(cell: Cell) -> str:
    """Return a cell as text for a key or label. 12, 12.0 and "12" all give "12"."""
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


def folded(name: str) -> str:
    """Normalise a name for comparison, so that `Stop Reason`, `stop_reason` and `stopReason` are equal."""
    return _GAPS.sub("", tidy(name).casefold())


def words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def matches(name: str, pattern: str) -> bool:
    return folded(name) == folded(pattern) or fnmatchcase(name.casefold(), pattern.strip().casefold())


def is_id(name: str) -> bool:
    return any(word in ("id", "uuid", "guid") for word in words(name)[-1:])


class FieldNames:
    """The fields of one table, each under the first spelling that was seen."""

    def __init__(self, ignored: Sequence[str] = ()) -> None:
        self._ignored = ignored
        self._names: dict[str, str] = {}
        # Rows nearly always repeat the keys of an earlier row, so names are worked out once for each set of keys.
        self._shapes: BoundedMap[tuple[str, ...], list[str]] = BoundedMap(_MAX_SHAPES)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names.values())

    def find(self, name: str) -> str | None:
        """Return the field called `name`, or else the only nested field that ends in `.name`, or None."""
        nested = [field for key, field in self._names.items() if key.endswith("." + folded(name))]
        return self._names.get(folded(name)) or (nested[0] if len(nested) == 1 else None)

    def require(self, name: str, option: str, table: str) -> str:
        if found := self.find(name):
            return found
        raise InputError(f"{table}: there is no field '{printable(name, 80)}' for {option}; there are {self.listed()}")

    def listed(self) -> str:
        return printable(", ".join(self), 300)

    def row(self, record: Mapping[str, Any]) -> Row:
        if not _NESTED.isdisjoint(map(type, record.values())):
            record = dict(_flattened(record, "", _MAX_DEPTH))
        shape = tuple(record)
        if (names := self._shapes.get(shape)) is None:
            names = [self._name(key) for key in distinct(shape)]
            self._shapes.put(shape, names)
        row = dict(zip(names, record.values(), strict=True))
        row.pop("", None)
        return row

    def _name(self, key: str) -> str:
        """Return the field name for a row's key, registering it if new, or "" if the field is ignored."""
        if known := self._names.get(folded(key)):
            return known
        if not folded(key) or any(matches(key, pattern) for pattern in self._ignored):
            return ""
        if len(self._names) >= MAX_FIELDS:
            raise InputError(
                f"there are more than {MAX_FIELDS:,} fields, the last being '{printable(key, 80)}'; "
                "leave some out with --ignore, which takes globs"
            )
        return self._names.setdefault(folded(key), tidy(key))


def distinct(names: Sequence[str]) -> list[str]:
    """Make repeated names unique by numbering them: `cost`, `cost (2)`."""
    uses: dict[str, int] = {}
    result = []
    for name in names:
        while (key := folded(name)) and key in uses:
            uses[key] += 1
            name = f"{name} ({uses[key]})"
        uses[key] = 1
        result.append(name)
    return result


def _flattened(record: Mapping[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Cell]]:
    for key, value in record.items():
        if type(value) not in _NESTED:
            yield prefix + key, value
        elif isinstance(value, dict) and value and depth:
            yield from _flattened(value, f"{prefix}{key}.", depth - 1)
        elif isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
            yield prefix + key, value[0]  # as in `finish_reasons: ["stop"]`
        else:
            try:
                yield prefix + key, json.dumps(value, ensure_ascii=False)
            except RecursionError:
                raise InputError(f"the field '{printable(prefix + key, 80)}' is nested too deeply") from None

"""Field names: one field however it is spelled, with nested objects flattened to dotted names."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from otel_effects._commands.audit.values import Cell, tidy
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.errors import InputError
from otel_effects._common.terminal import printable

MAX_FIELDS = 1_000

Row = dict[str, Cell]

_MAX_DEPTH = 8
_MAX_SHAPES = 512
_NESTED = frozenset((dict, list))
_GAPS = re.compile(r"[\s_-]+")
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+")


def folded(name: str) -> str:
    """`Stop Reason`, `stop_reason` and `stopReason` are one name."""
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

    def named(self, name: str) -> str | None:
        return self._names.get(folded(name))

    def find(self, name: str) -> str | None:
        """The field of that name, or else the only one whose dotted name ends so."""
        nested = [field for key, field in self._names.items() if key.endswith("." + folded(name))]
        return self.named(name) or (nested[0] if len(nested) == 1 else None)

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
        """The field's name for a key of a row, or an empty one if the field is ignored."""
        if known := self.named(key):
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
    """A name that comes twice in one row is two fields: `cost` and `cost (2)`."""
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

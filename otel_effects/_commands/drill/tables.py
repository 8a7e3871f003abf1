"""A TOML file's tables, read key by key. Every error names the file, the key and the cause."""

from __future__ import annotations

import difflib
import math
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

from otel_effects._common.errors import InputError
from otel_effects._common.files import read_text, shown
from otel_effects._common.terminal import printable

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

T = TypeVar("T")

_LINE_NUMBER = re.compile(r"at line (\d+)")


def read_toml(path: str, keys: Sequence[str]) -> Table:
    name = shown(path)
    text = read_text(path)
    try:
        return Table(name, "", tomllib.loads(text), keys)
    except RecursionError:
        raise InputError(f"{name}: it is not valid TOML: it is nested too deeply") from None
    except ValueError as error:
        place = _LINE_NUMBER.search(str(error))
        # A no-break space, pasted from a page, would look like any other.
        lines = text.replace("\xa0", "<no-break space>").split("\n")
        line = ": " + printable(lines[int(place[1]) - 1], 100) if place else ""
        raise InputError(f"{name}: it is not valid TOML: {printable(str(error))}{line}") from None


class Table:
    """With `keys`, any other key is refused: a misspelt budget would otherwise be no budget."""

    def __init__(self, file: str, place: str, values: dict[str, Any], keys: Sequence[str] | None) -> None:
        self._file, self._place, self.values = file, place, values
        for key in values:
            if keys is not None and key not in keys:
                near = difflib.get_close_matches(key.lower(), keys, 1)
                hint = f"did you mean {near[0]}?" if near else f"the keys here are {', '.join(keys)}"
                self.refuse(key, f"this key is not known; {hint}")

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def refuse(self, key: str, cause: str) -> NoReturn:
        raise InputError(f"{self._file}: {printable((self._place + key).rstrip('.'), 100)}: {cause}")

    def require(self, **meanings: str) -> Table:
        for key, meaning in meanings.items():
            if key not in self:
                self.refuse(key, f"it is missing; it gives {meaning}")
        return self

    def one_of(self, keys: Sequence[str]) -> str:
        given = [key for key in keys if key in self]
        if len(given) != 1:
            self.refuse("", f"give exactly one of {', '.join(keys)}")
        return given[0]

    def table(self, key: str, keys: Sequence[str] | None) -> Table:
        """An absent table reads as an empty one."""
        values = self.values.get(key, {})
        if not isinstance(values, dict):
            self._wrong(key, "a table", values)
        return Table(self._file, f"{self._place}{key}.", values, keys)

    def get(self, key: str, kind: Kind[T]) -> T | None:
        return self._checked(key, kind, self.values[key]) if key in self else None

    def need(self, key: str, kind: Kind[T], default: T | None = None) -> T:
        if key not in self and default is None:
            self.refuse(key, f"it is missing; it must be {kind[0]}")
        return self._checked(key, kind, self.values.get(key, default))

    def several(self, key: str, kind: Kind[T], default: Sequence[T] = ()) -> tuple[T, ...]:
        """A list, or one value that stands for a list of itself."""
        given = self.values.get(key, list(default))
        return tuple(self._checked(key, kind, item) for item in (given if isinstance(given, list) else [given]))

    def distinct(self, key: str, kind: Kind[T], default: Sequence[T] = ()) -> tuple[T, ...]:
        values = self.several(key, kind, default)
        if not values:
            self.refuse(key, "the list is empty")
        if len(set(values)) < len(values):
            self.refuse(key, "a value is listed twice")
        return values

    def _checked(self, key: str, kind: Kind[T], value: object) -> T:
        description, convert = kind
        converted = convert(value)
        if converted is None:
            self._wrong(key, description, value)
        return converted

    def _wrong(self, key: str, description: str, value: object) -> NoReturn:
        given = ("the text " if isinstance(value, str) else "") + printable(repr(value), 60)
        self.refuse(key, f"it must be {description}, not {given}")


# What a value must be, and a function that returns it, or None if it is not that.
Kind = tuple[str, Callable[[Any], T | None]]

TEXT: Kind[str] = ("text in quotes", lambda value: value if isinstance(value, str) and "\0" not in value else None)
NAME: Kind[str] = ("text in quotes, and not empty", lambda value: (TEXT[1](value) or "").strip() or None)
FLAG: Kind[bool] = ("true or false", lambda value: value if isinstance(value, bool) else None)
_LARGEST = 2**63


def whole(least: int, most: int = _LARGEST) -> Kind[int]:
    description = f"a whole number from {least} " + ("up" if most == _LARGEST else f"to {most}")
    return description, lambda value: value if type(value) is int and least <= value <= most else None


def number(*, zero: bool) -> Kind[float]:
    def convert(value: Any) -> float | None:
        fits = type(value) in (int, float) and 0 <= value <= _LARGEST and not math.isnan(value)
        return float(value) if fits and (zero or value) else None

    return f"a number {'from zero up' if zero else 'above zero'}", convert


def choice(allowed: Sequence[T]) -> Kind[T]:
    return f"one of {', '.join(map(str, allowed))}", lambda value: value if value in allowed else None

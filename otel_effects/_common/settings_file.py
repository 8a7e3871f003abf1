"""Reads a YAML or TOML settings file, key by key. Every error is an `InputError` with the file, the key and the fix.

    budget = read_toml(path, ["budget"]).section("budget", ["seconds"])
    seconds = budget.get("seconds", number(zero=False), 60.0)

A parser is any function that takes a value from the file and returns it in the form that the program uses, or raises
`ValueError` with the cause. The common ones are at the end of this module.
"""

from __future__ import annotations

import difflib
import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

from otel_effects._common import validation
from otel_effects._common.errors import InputError
from otel_effects._common.files import read_text, shown
from otel_effects._common.terminal import printable

T = TypeVar("T")
D = TypeVar("D")
N = TypeVar("N", int, float)
Parser = Callable[[Any], T]

MAX_YAML_CHARACTERS = 2**18
_MAX_TOML_CHARACTERS = 2**20
_MAX_NUMBER = 2**63


class Section:
    """One mapping of a file. Keys that are not in `keys` are refused, so that a misspelt setting is not ignored.

    With `keys=None` the user chooses the keys. `prefix` goes before a key in error messages.
    """

    def __init__(self, values: Mapping[Any, Any], keys: Collection[str] | None, prefix: str = "") -> None:
        self.values, self._prefix = values, prefix
        for key in values:
            if keys is not None and key not in keys:
                nearest = difflib.get_close_matches(str(key).lower(), keys, 1)
                hint = f"did you mean {nearest[0]}?" if nearest else f"the keys here are {', '.join(keys)}"
                self.refuse(str(key), f"this key is not known; {hint}")

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def with_keys(self, keys: Collection[str]) -> Section:
        return Section(self.values, keys, self._prefix)

    def refuse(self, key: str, cause: str) -> NoReturn:
        """Raise an error about one key, or with an empty `key` about the whole section."""
        place = (self._prefix + printable(key, 100)).rstrip(".: ")
        raise InputError(f"{place}: {printable(cause, 1_000)}") from None

    def require(self, key: str, meaning: str) -> None:
        if key not in self:
            self.refuse(key, f"it is missing; it gives {meaning}")

    def exactly_one_of(self, keys: Sequence[str]) -> str:
        given = [key for key in keys if key in self]
        if len(given) != 1:
            self.refuse("", f"give exactly one of {', '.join(keys)}")
        return given[0]

    def section(self, key: str, keys: Collection[str] | None, shorthand: str | None = None) -> Section:
        """The mapping at `key`, empty if the key is absent. Text in its place is the value of its key `shorthand`."""
        value = self.values.get(key)
        table = {shorthand: value} if shorthand and isinstance(value, str) else self.get(key, _table, {})
        return Section(table, keys, f"{self._prefix}{printable(key, 100)}.")

    def get(self, key: str, parse: Parser[T], default: D) -> T | D:
        return self.parsed(key, parse) if key in self else default

    def need(self, key: str, parse: Parser[T], meaning: str) -> T:
        self.require(key, meaning)
        return self.parsed(key, parse)

    def parsed(self, key: str, parse: Parser[T]) -> T:
        """The value of a key that is known to be there."""
        value = self.values[key]
        try:
            return parse(value)
        except ValueError as error:
            blank = "it has no value; give one, or remove the line for the default"
            self.refuse(key, blank if value is None else str(error))


def read_yaml(path: str, keys: Collection[str] | None) -> Section:
    return _read(path, keys, "YAML", _load_yaml, MAX_YAML_CHARACTERS)


def read_toml(path: str, keys: Collection[str]) -> Section:
    return _read(path, keys, "TOML", _load_toml, _MAX_TOML_CHARACTERS)


def _read(path: str, keys: Collection[str] | None, syntax: str, load: Callable[[str], object], limit: int) -> Section:
    name, content = shown(path), read_text(path, limit)
    try:
        values = load(content)
    except RecursionError:
        raise InputError(f"{name}: it is not valid {syntax}: it is nested too deeply") from None
    except ValueError as error:
        cause = printable(str(error), 300) + _quoted_line(content, str(error))
        if syntax == "YAML" and re.search(r"flow (?:mapping|sequence).*got '\{'", cause):
            cause += "; inside {...} or [...], put a value that has braces in quotes"
        raise InputError(f"{name}: it is not valid {syntax}: {cause}") from None
    if not isinstance(values, dict | None):
        raise InputError(f"{name}: it must map settings to values, one to a line, as in 'name: value'")
    return Section(values or {}, keys, f"{name}: ")


def _quoted_line(content: str, error: str) -> str:
    """The last line that a syntax error points to and that is not blank, to show after the error."""
    # A no-break space, pasted from a web page, would look like any other.
    lines = dict(enumerate(content.replace("\xa0", "<no-break space>").split("\n"), 1))
    named = [printable(lines.get(int(number), ""), 100) for number in re.findall(r"at line (\d{1,9})", error)]
    return next((f": {line}" for line in reversed(named) if line), "")


def _load_toml(content: str) -> object:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    return tomllib.loads(content)


def _load_yaml(content: str) -> object:
    import yaml

    class StrictLoader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            """Refuses a repeated key, of which PyYAML would silently keep the last."""
            seen = set()
            for key, _ in node.value:
                if isinstance(key, yaml.ScalarNode):
                    if key.value in seen:
                        raise ValueError(_at(f"{key.value!r} is given twice; keep one", key.start_mark))
                    seen.add(key.value)
            return super().construct_mapping(node, deep)

        def compose_node(self, parent: Any, index: Any) -> Any:
            """Refuses an alias of a list or mapping: nested ones let a small file stand for billions of values."""
            event: Any = self.peek_event()  # type: ignore[no-untyped-call]
            if isinstance(event, yaml.AliasEvent) and isinstance(self.anchors.get(event.anchor), yaml.CollectionNode):
                raise ValueError(_at("an alias can stand only for a single value", event.start_mark))
            return super().compose_node(parent, index)

    try:
        return yaml.load(content, StrictLoader)
    except yaml.MarkedYAMLError as error:
        parts = (error.context, error.context_mark), (error.problem, error.problem_mark)
        raise ValueError(", ".join(_at(cause, mark) for cause, mark in parts if cause)) from None
    except yaml.YAMLError as error:
        raise ValueError(error) from None


def _at(cause: str, mark: Any) -> str:
    """Append a YAML line and column to a message, in the form that `tomllib` uses."""
    return f"{cause} (at line {mark.line + 1}, column {mark.column + 1})" if mark else cause


def matching(pattern: str, wanted: str) -> Parser[str]:
    """Return a parser for text that matches all of `pattern`. `wanted` completes the error "it must be ..."."""

    def parse(value: object) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise ValueError(f"it must be {wanted}, not {value!r}")
        return value

    return parse


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"it must be true or false, not {validation.described(value)}")
    return value


def choice(allowed: Sequence[T]) -> Parser[T]:
    return lambda value: validation.one_of("it", value, allowed)


def number(*, zero: bool) -> Parser[float]:
    def parse(value: Any) -> float:
        if isinstance(value, bool):
            raise ValueError(f"it must be a number, not {value}")
        validation.number("it", value, zero=zero)
        return float(_at_most(value, _MAX_NUMBER))

    return parse


def whole_number(least: int, most: int = _MAX_NUMBER) -> Parser[int]:
    return lambda value: _at_most(validation.count("it", value, least), most)


def list_of(parse: Parser[T]) -> Parser[tuple[T, ...]]:
    """Return a parser that applies `parse` to each item of a list. A single value counts as a one-item list."""

    def parse_all(value: object) -> tuple[T, ...]:
        # A YAML list whose items are all commented out reads as None.
        return () if value is None else tuple(map(parse, value if isinstance(value, list) else [value]))

    return parse_all


def _table(value: object) -> dict[Any, Any]:
    if value is None:  # in YAML, a table whose lines are all commented out
        return {}
    if not isinstance(value, dict):
        raise ValueError(f"it must be a table, not {validation.described(value)}")
    return value


def _at_most(value: N, most: int) -> N:
    if value > most:
        raise ValueError(f"it must be at most {most}, not {value}")
    return value

"""Writes and checks small parts of PromQL: strings, numbers, label matchers, durations and set operators."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from textwrap import indent
from typing import NamedTuple

from otel_effects._commands.shared.durations import UNITS, milliseconds_in

LABEL_NAME = "[a-zA-Z_][a-zA-Z0-9_]*"

_MATCHER = re.compile(rf'\s*({LABEL_NAME})\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*")\s*(?:,|\Z)')
# Python takes these in a regular expression; Prometheus would refuse the whole rule file.
_NOT_RE2 = re.compile(r"\(\?(?:[=!>#(]|<[=!]|P=)|\\[1-9Z]|[*+?]\+")


class Duration(NamedTuple):
    milliseconds: int

    @classmethod
    def parse(cls, text: object) -> Duration:
        return cls(milliseconds_in(text))

    @property
    def seconds(self) -> str:
        return literal(self.milliseconds / 1000)

    def times(self, factor: float) -> Duration:
        return Duration(max(1, round(self.milliseconds * factor)))

    def __str__(self) -> str:
        text, left = "", self.milliseconds
        for name, unit in UNITS.items():
            count, left = divmod(left, unit)
            text += f"{count}{name}" if count else ""
        return text


def quote(value: str) -> str:
    """A PromQL string. `$` and `[[` are escaped too, since Grafana would read them as variables."""
    return json.dumps(value, ensure_ascii=False).replace("$", r"\x24").replace("[[", r"\x5b\x5b")


def one_of(label: str, values: Iterable[str]) -> str:
    """A matcher for any of the values. They are not escaped, so they must not come from a user."""
    return f'{label}=~"{"|".join(values)}"'


def select(metric: str, *matchers: str) -> str:
    inside = ", ".join(matcher for matcher in matchers if matcher)
    return f"{metric}{{{inside}}}" if inside else metric


def increase_from_birth(series: str, window: str) -> str:
    """As `increase`, but a series that began in the window counts from zero."""
    born = f"last_over_time({series}[{window}]) unless last_over_time({series}[{window}] offset {window})"
    return f"({born})\nor increase({series}[{window}])"


def grouped(expression: str) -> str:
    return f"(\n{indent(expression, '  ')}\n)"


def any_of(conditions: Iterable[str]) -> str:
    return "\nor\n".join(map(grouped, conditions))


def all_of(*conditions: str) -> str:
    return "\nand\n".join(conditions)


def at_least(count: str, minimum: int) -> str:
    # `increase` extrapolates: three events can read 2.99, and two can read 2.5.
    return f"{count} >= {literal(minimum - 0.25)}"


def literal(value: float) -> str:
    return f"{value:.10g}"


def parse_matchers(text: str) -> str:
    """Validate a user's label matchers and return them re-quoted, so that no other PromQL can be injected."""
    rest = text.strip()
    if rest.startswith("{") and rest.endswith("}"):
        rest = rest[1:-1].strip()
    matchers = []
    while rest:
        match = _MATCHER.match(rest)
        if not match:
            raise ValueError(f'cannot read {rest!r}; write label matchers such as env="prod", namespace=~"team-.+"')
        label, operator, literal = match.groups()
        if label == "__name__":
            raise ValueError("it cannot match __name__, since each query names its own metric")
        try:
            value = json.loads(literal)
        except ValueError:
            raise ValueError(f"{literal} has a bad escape; write a backslash as two") from None
        if operator.endswith("~"):
            _check_pattern(value)
        matchers.append(f"{label}{operator}{quote(value)}")
        rest = rest[match.end() :].strip()
    return ", ".join(matchers)


def _check_pattern(pattern: str) -> None:
    try:
        # Python has no POSIX classes, such as [:alpha:], and no Unicode ones, such as \pL.
        re.compile(re.sub(r"\[:\^?[a-z]+:\]|(?<!\\)\\[pP]", "a", pattern))
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    if _NOT_RE2.search(re.sub(r"\\[^1-9Z]", "_", pattern)):
        raise ValueError(f"{pattern!r} uses look-around, a back-reference or other syntax that Prometheus lacks")

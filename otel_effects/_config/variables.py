"""`${NAME}` and `${NAME:-default}` in the configuration file. Any may be a secret, so no error shows its value."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from otel_effects._common.settings_file import Parser

T = TypeVar("T")

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^{}]*))?\}", re.ASCII)
# A shorter value is no secret, and hiding it would garble the record.
_MIN_SECRET = 7
_WITHOUT_BRACES = re.compile(r"(?<![\w$])\$([A-Z][A-Z0-9_]+)\b(?!\$)")


def expanded(text: str, escape: Callable[[str], str] = str) -> str:
    """The text with each variable's value in its place. `escape` is applied to those values."""

    def value_of(found: re.Match[str]) -> str:
        value = os.environ.get(found[1], "").strip() or found[2]
        if value is None:
            raise ValueError(
                f"the environment variable {found[1]} is not set; set it, or write ${{{found[1]}:-default}}"
            )
        return escape(value)

    return VARIABLE.sub(value_of, text)


def hider(text: str) -> Callable[[Any], Any]:
    """Return a function that hides, in any plain data, the values of the text's variables. A service may echo them."""
    values = {os.environ.get(found[1], "").strip() for found in VARIABLE.finditer(text)}
    # A value such as `Bearer TOKEN` may come back in part.
    secrets = sorted((word for value in values for word in value.split() if len(word) >= _MIN_SECRET), key=len)
    pattern = re.compile("|".join(map(re.escape, reversed(secrets))) or "(?!)")

    def hidden(data: Any) -> Any:
        if isinstance(data, dict):
            return {name: hidden(part) for name, part in data.items()}
        if isinstance(data, list):
            return list(map(hidden, data))
        return pattern.sub("***", data) if isinstance(data, str) else data

    return hidden


def has_variable(value: object) -> bool:
    return any(map(has_variable, value)) if isinstance(value, list) else isinstance(value, str) and "${" in value


def check_syntax(text: str) -> str:
    if "${" in VARIABLE.sub("", text):
        raise ValueError("it has a ${ that is no variable; write ${NAME} or ${NAME:-default}")
    if bare := _WITHOUT_BRACES.search(text):
        raise ValueError(f"a variable needs braces; write ${{{bare[1]}}}")
    return text


def with_variables(parse: Parser[T]) -> Parser[T]:
    """Return a parser that expands variables first. A variable may also give a number, true or false."""

    def parse_expanded(value: Any) -> T:
        if not has_variable(value):
            return parse(value)
        filled = [_filled(each) for each in value] if isinstance(value, list) else _filled(value)
        with suppress(ValueError):
            return parse(filled)
        with suppress(ValueError, TypeError):
            return parse(json.loads(filled))  # type: ignore[arg-type]
        raise ValueError(f"{value} gives a value that is not valid here; check the variable")

    return parse_expanded


def _filled(value: object) -> object:
    return expanded(check_syntax(value)) if isinstance(value, str) else value

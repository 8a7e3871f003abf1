"""Keeps users' values off a probe's span, where they would pass for field names: `expect` may give `{email: role}`."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from otel_effects._instrument.probing.compare import ETAG, StateComparison
from otel_effects._instrument.probing.spec import Probe
from otel_effects._model.evidence import ProbeReading

WITHHELD = "[REDACTED]"

_CHECK = "field "
_NAME = re.compile(r"[A-Za-z_][\w.-]{0,63}", re.ASCII)
_PLAIN_NAME = re.compile(r"[a-z][A-Za-z_]{0,31}\d?", re.ASCII)
_MAX_DEPTH = 3


def with_only_names(
    reading: ProbeReading,
    answer: StateComparison,
    may_show: Callable[[str], bool],
    may_show_nested: Callable[[str], bool],
) -> ProbeReading:
    """Return the reading of `answer` with `WITHHELD` in place of each field name that may not be shown."""

    def shown(name: str) -> str:
        return name if may_show(name) else WITHHELD

    def missing(check: str) -> str:
        name, colon, cause = check.removeprefix(_CHECK).rpartition(": ")
        return f"{_CHECK}{shown(name)}: {cause}" if colon else _CHECK + shown(cause)

    return reading._replace(
        checks_run=tuple(
            _CHECK + shown(check.removeprefix(_CHECK)) if check.startswith(_CHECK) else check
            for check in reading.checks_run
        ),
        checks_missing=tuple(missing(check) if check.startswith(_CHECK) else check for check in reading.checks_missing),
        fields=answer.paths(map(shown, answer.fields), may_show_nested),
    )


def looks_like_field(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def is_plain_name(key: str) -> bool:
    """Whether a nested key is spelt as programs spell fields. Most ids, addresses and people's names are not."""
    return _PLAIN_NAME.fullmatch(key) is not None


def is_declared(probe: Probe, arguments: Mapping[str, Any], name: str) -> bool:
    """Whether a field's name is known to come from source code."""
    if name == ETAG or (name in arguments and name.isidentifier()):
        return True
    if probe._is_of_block and probe._made_in:  # it may have built the mapping from any value that it had
        return _is_in_source(name, *probe._made_in)
    expect: Any = probe._expect._function
    if (code := getattr(expect, "__code__", None)) is not None:
        if _is_in_source(name, code, expect.__globals__):
            return True
        # `Probe` puts a fixed mapping in a function of its own.
        if expect.__module__ == Probe.__module__:
            parts = {name.casefold(), *re.split(r"[._-]", name.casefold())}
            return looks_like_field(name) and parts.isdisjoint(_texts(list(arguments.values()), _MAX_DEPTH))
    # The fields of a dataclass or a Pydantic model.
    return any(
        name in getattr(kind, "__annotations__", ()) for value in arguments.values() for kind in type(value).__mro__
    )


@lru_cache(maxsize=256)
def _literals(code: CodeType) -> frozenset[str]:
    """The strings in a function's source, keywords included."""
    found, constants = set(), list(code.co_consts)
    for constant in constants:
        if isinstance(constant, str):
            found.add(constant)
        elif isinstance(constant, tuple | frozenset):
            constants += constant
        elif isinstance(constant, CodeType):
            constants += constant.co_consts
    return frozenset(found)


def _is_in_source(name: str, code: CodeType, module: Mapping[str, Any]) -> bool:
    """Whether the name is in the function, in a constant of its module that it uses, or in a helper that it calls."""
    if name in _literals(code):
        return True
    for used in code.co_names:
        value = module.get(used)
        if isinstance(value, FunctionType):
            value = _literals(value.__code__)
        elif not used.isupper():
            continue
        constants = (value,) if isinstance(value, str) else value
        if isinstance(constants, tuple | frozenset) and name in constants:
            return True
    return False


def _texts(value: object, depth: int) -> Iterator[str]:
    if isinstance(value, str | int):
        yield str(value).casefold()
    elif depth and isinstance(value, Mapping | list | tuple | set):
        for item in [*value, *value.values()] if isinstance(value, Mapping) else value:
            yield from _texts(item, depth - 1)

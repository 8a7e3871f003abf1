"""Checks on the values of arguments and settings.

Each takes the setting's name, for its message, and raises `TypeError` or `ValueError`. Settings files use the same
checks, through `settings_file`.
"""

import inspect
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

# The reason to give `sync_function` for a callback that we run off the caller's thread.
ON_A_THREAD = "it runs on a thread of its own, where it can call asyncio.run()"


def described(value: object) -> str:
    """Return a bad value's repr for an error message. A string is called "the text", so '5' is not taken for 5."""
    return f"the text {value!r}" if isinstance(value, str) else repr(value)


def one_of(setting: str, value: T, allowed: Sequence[object]) -> T:
    if value not in allowed:
        raise ValueError(f"{setting} must be one of {', '.join(map(str, allowed))}, not {value!r}")
    return value


def name(setting: str, value: object) -> str:
    if not isinstance(value, str) or not value:
        raise TypeError(f"{setting} must be text that is not empty, not {value!r}")
    return value


def name_list(setting: str, given: Iterable[str] | str | None) -> tuple[str, ...]:
    """Validate a list of names. A single string is split at commas, as in an environment variable or a flag."""
    if given is None:
        return ()
    if isinstance(given, str):
        return tuple(filter(None, map(str.strip, given.split(","))))
    if not isinstance(given, Iterable):
        raise TypeError(f"{setting} must be a list of names, not {given!r}")
    return tuple(name(f"each name in {setting}", each) for each in given)


def number(setting: str, value: Any, *, zero: bool, convert: bool = False, noun: str = "a number") -> float:
    """Validate a finite number above zero. `zero` also allows 0, and `convert` also allows text such as "2.5"."""
    if convert or isinstance(value, int | float):
        with suppress(TypeError, ValueError, OverflowError):
            parsed = float(value)
            if 0 < parsed < math.inf or (zero and parsed == 0):
                return parsed
    given = repr(value) if convert else described(value)
    raise ValueError(f"{setting} must be {noun} {'from zero up' if zero else 'above zero'}, not {given}")


def seconds(setting: str, value: object, *, zero: bool = True) -> float:
    return number(setting, value, zero=zero, noun="seconds")


def count(setting: str, value: object, least: int) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or value < least:
        raise ValueError(f"{setting} must be a whole number from {least} up, not {described(value)}")
    return value


def parse_address(setting: str, text: str) -> tuple[str, int]:
    """The host and port of `HOST:PORT`. A port alone means the loopback address."""
    host, _, port = text.strip().rpartition(":")
    if "/" in host or not (port.isascii() and port.isdigit() and len(port) <= 5 and int(port) <= 65535):
        raise ValueError(f"{setting} must be HOST:PORT or PORT, such as 127.0.0.1:9464, not {text!r}")
    return host.strip("[]") or "127.0.0.1", int(port)


def switches(**given: object) -> None:
    """Raise unless each value is a boolean or None: the text "false" is truthy, and would turn a switch on."""
    for setting, value in given.items():
        if value not in (False, True, None):
            raise TypeError(f"{setting} must be True or False, not {value!r}")


def function(setting: str, given: T) -> T:
    if given is not None and not callable(given):
        raise TypeError(f"{setting} must be a function, not {given!r}")
    if isinstance(given, type) and any("__call__" in vars(base) for base in given.__mro__):
        raise TypeError(f"{setting} must be a function, not the class itself: write {given.__name__}(...)")
    return given


def sync_function(setting: str, given: T, why: str = "nothing awaits it, so give a plain def") -> T:
    if inspect.iscoroutinefunction(function(setting, given)):
        raise TypeError(f"{setting} must not be async: {why}")
    return given


def has_method(given: object, method: str, wanted: str) -> None:
    """Raise unless `given` is an instance with `method`. `isinstance` would refuse vendors' proxies of SDK objects."""
    if not callable(getattr(given, method, None)):
        raise TypeError(f"{wanted}, not {given!r}")
    if isinstance(given, type):
        raise TypeError(f"{wanted}, not the class itself: write {given.__name__}(...)")


def tracer_provider(given: object) -> None:
    if given is not None:
        has_method(given, "get_tracer", "tracer_provider must be an OpenTelemetry TracerProvider")

"""Checks on settings, which raise where the mistake was made."""

from __future__ import annotations

import inspect
import math
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

ON_A_THREAD = "it runs on a thread of its own, where it can call asyncio.run()"


def one_of(setting: str, value: object, allowed: Sequence[str]) -> None:
    if value not in allowed:
        raise ValueError(f"{setting} must be one of {', '.join(allowed)}, not {value!r}")


def name(setting: str, value: object) -> str:
    if not isinstance(value, str) or not value:
        raise TypeError(f"{setting} must be text that is not empty, not {value!r}")
    return value


def seconds(setting: str, value: object, *, zero: bool = True) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value) or value < 0 or (value == 0 and not zero):
        raise ValueError(f"{setting} must be seconds {'from zero up' if zero else 'above zero'}, not {value!r}")
    return float(value)


def count(setting: str, value: object, least: int) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or value < least:
        raise ValueError(f"{setting} must be a whole number from {least} up, not {value!r}")
    return value


def switches(**given: object) -> None:
    """Any text is true, so "false" from a variable would turn a switch on."""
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
    """Not `isinstance`, since vendors wrap the SDK's objects in proxies."""
    if not callable(getattr(given, method, None)):
        raise TypeError(f"{wanted}, not {given!r}")
    if isinstance(given, type):
        raise TypeError(f"{wanted}, not the class itself: write {given.__name__}(...)")


def tracer_provider(given: object) -> None:
    if given is not None:
        has_method(given, "get_tracer", "tracer_provider must be an OpenTelemetry TracerProvider")

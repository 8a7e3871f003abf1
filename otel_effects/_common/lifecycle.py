"""The state that span processors and instrumentation share across a process, and the hooks for fork and exit."""

import os
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from otel_effects._common import compat

# Each `EffectsSpanProcessor` that has not been shut down.
running_processors: weakref.WeakSet[Any] = weakref.WeakSet()

# Those added by `opentelemetry-instrument`. They are shut down when the application makes a processor of its own.
automatic_processors: weakref.WeakSet[Any] = weakref.WeakSet()

# For each running processor, its test of whether a tool is critical. Every write of a turn that calls one is probed.
critical_tools: set[Callable[[str], bool]] = set()

# The names of the tools that have `@effect` or `@act`. They exist even if they have not been called.
decorated_tools: set[str] = set()

# Each name or glob that has a probe, with the monotonic time at which its mapping was last put to use.
probed_names: dict[str, float] = {}

# Each has `put(span_id, call, result)`, and is given every write of `@effect` with its values, for configured probes.
write_watchers: weakref.WeakSet[Any] = weakref.WeakSet()

# Waits for work that makes spans off the application's threads, such as background probes. A processor calls each
# before it flushes, with the seconds that it may take and whether this is the last flush.
background_work: list[Callable[[float, bool], object]] = []

_after_fork: weakref.WeakKeyDictionary[object, Callable[..., object]] = weakref.WeakKeyDictionary()


def is_critical(tool: str) -> bool:
    return any(matches(tool) for matches in critical_tools.copy())


def after_fork(method: Callable[[], object]) -> None:
    """Call a bound method in each forked child, for as long as its object lives."""
    _after_fork[method.__self__] = method.__func__  # type: ignore[attr-defined]


def before_exit(callback: Callable[[], object]) -> None:
    """Call `callback` at exit, ahead of the SDK's own handlers where Python allows it.

    A MeterProvider built after the TracerProvider shuts down first, and would miss the last counts.
    """
    with suppress(RuntimeError):  # the interpreter is already exiting
        compat.register_before_atexit(callback)


def _in_child() -> None:
    for owner, method in list(_after_fork.items()):
        method(owner)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)

"""The limits on how hard one process reads one system of record."""

import threading
import time
import weakref
from collections.abc import Callable, Hashable
from typing import TypeVar

from otel_effects._common import lifecycle
from otel_effects._instrument.probing.spec import BlindError

T = TypeVar("T")

DEFAULT_CONCURRENCY = 8
DEFAULT_RATE = 200.0


class System:
    """A host, a database, a folder or an MCP server. Its probes share the lowest limits that any of them sets."""

    def __init__(self) -> None:
        self._concurrency: int | None = None
        self._rate: float | None = None
        self._reset()
        lifecycle.after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._next_start = 0.0
        self._reading = 0

    def limit(self, concurrency: int | None, rate: float | None) -> None:
        self._concurrency = min(filter(None, (self._concurrency, concurrency)), default=None)
        self._rate = min(filter(None, (self._rate, rate)), default=None)

    @property
    def concurrency(self) -> int:
        return self._concurrency or DEFAULT_CONCURRENCY

    def reserve(self, latest: float) -> float:
        """Take the next free start, and return the seconds until it. `latest` is on the monotonic clock."""
        with self._lock:
            now = time.monotonic()
            start = max(now, self._next_start)
            if start > max(now, latest):
                raise BlindError("too_late", "the limit on the rate of reads left no time for it")
            self._next_start = start + 1 / (self._rate or DEFAULT_RATE)
            return start - now

    def read(self, read: Callable[[], T]) -> T:
        """Enforce the limit on concurrency. The read threads do too, but exceed it while a read is overdue."""
        with self._lock:
            if self._reading >= self.concurrency:
                raise BlindError("timeout", "earlier reads have not returned")
            self._reading += 1
        try:
            return read()
        finally:
            with self._lock:
                self._reading -= 1


_systems: weakref.WeakValueDictionary[Hashable, System] = weakref.WeakValueDictionary()


def system_at(place: Hashable) -> System:
    """A processor and a gate share it, so that the limits hold for the process."""
    return _systems.setdefault(place, System())

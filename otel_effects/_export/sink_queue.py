"""A bounded queue with a thread of its own, so that a sink that is slow or hangs holds up nothing else."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")

_MAX_QUEUED = 20_000
_IDLE_SECONDS = 5.0


class SinkQueue(Generic[Item]):
    def __init__(self, sink: Callable[[Item], object], lost: Callable[[int, BaseException | None], object]) -> None:
        """`lost` is told how many items were refused or made the sink raise, and the error if there is one."""
        self._sink = sink
        self._lost = lost
        self._items: deque[Item] = deque()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    def __len__(self) -> int:
        return len(self._items)

    def put(self, items: Sequence[Item]) -> None:
        with self._changed:
            room = _MAX_QUEUED - len(self._items)
            self._items.extend(items[:room])
            self._changed.notify_all()
            if self._thread is None:
                self._start()
        if len(items) > room:
            self._lost(len(items) - room, None)

    def flush(self, seconds: float) -> bool:
        if threading.current_thread() is self._thread:
            return False  # a sink that flushes would wait for itself
        with self._changed:
            return self._changed.wait_for(lambda: not self._items, max(seconds, 0))

    def _start(self) -> None:
        thread = threading.Thread(target=self._run, name="otel-effects-sink", daemon=True)
        try:
            thread.start()
            self._thread = thread
        except RuntimeError:  # the interpreter is exiting, and starts no more threads
            self._deliver()

    def _run(self) -> None:
        while True:
            self._deliver()
            with self._changed:
                self._changed.notify_all()
                if not self._changed.wait_for(lambda: bool(self._items), _IDLE_SECONDS):
                    self._thread = None
                    return

    def _deliver(self) -> None:
        items = self._items
        while items:
            try:
                self._sink(items[0])
            except BaseException as error:
                self._lost(1, error)
            # Removed last, so that `flush` also waits for the item being delivered.
            items.popleft()

"""What the two metric back ends share."""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

from otel_effects._common.lifecycle import after_fork
from otel_effects._export.metrics.store import Labels, MetricStore


class Backend(ABC):
    """A provider or registry takes each metric once, so all processors that write to one share its back end."""

    def __init__(self) -> None:
        self.store = MetricStore()
        self._before_collect: list[weakref.WeakMethod[Callable[[], None]]] = []
        after_fork(self.reset)

    def reset(self) -> None:
        self.store.reset()

    def before_collect(self, method: Callable[[], None]) -> None:
        self._before_collect = [*(ref for ref in self._before_collect if ref()), weakref.WeakMethod(method)]

    def catch_up(self) -> None:
        """Let the processors count what they hold, so that a scrape or a last export misses no finished turn."""
        for reference in self._before_collect:
            if method := reference():
                method()

    def push(self) -> None:  # noqa: B027
        """Hand over new counts, where the back end cannot ask for them."""

    @abstractmethod
    def record_probe_durations(self, durations: Mapping[Labels, Sequence[float]]) -> None: ...

    def missing_reader_advice(self) -> str | None:
        """What to tell a user whose metrics go nowhere."""
        return None

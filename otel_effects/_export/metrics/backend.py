"""The base class of the OpenTelemetry and prometheus-client back ends."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

from otel_effects._common.lifecycle import after_fork
from otel_effects._export.metrics.series import Labels
from otel_effects._export.metrics.store import MetricStore


class Backend(ABC):
    """Exposes a `MetricStore`. A metric can be registered only once, so processors on one registry share a back end."""

    # The OTel SDK and multiprocess mode's files keep every series that they have ever seen.
    _can_forget = False

    def __init__(self) -> None:
        self.store = MetricStore(can_forget=self._can_forget)
        self._before_collect: list[weakref.WeakMethod[Callable[[], None]]] = []
        after_fork(self.reset)

    def reset(self) -> None:
        self.store.reset()

    def before_collect(self, method: Callable[[], None]) -> None:
        """Have `catch_up` call a bound method, for as long as its object lives."""
        self._before_collect = [*(ref for ref in self._before_collect if ref()), weakref.WeakMethod(method)]

    def catch_up(self) -> None:
        """Let the processors count what they hold, so that a scrape or a last export misses no finished turn."""
        for reference in self._before_collect:
            if method := reference():
                method()

    def push(self) -> None:  # noqa: B027
        """Write out new counts, for a back end that is not called at collection time."""

    @abstractmethod
    def record_probe_durations(self, durations: Mapping[Labels, Sequence[float]]) -> None: ...

    def missing_reader_advice(self) -> str | None:
        """Return a warning for the user if nothing reads the metrics, and otherwise None."""
        return None

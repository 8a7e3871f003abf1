"""Turns that began and ended between two looks of the worker wait here, unread, for spans that start late.

They are what a busy process makes. Read together once the wait is over, they need no place in the join's index, and
what is made of them dies before the garbage collector has to walk it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from otel_effects._processor.sdk_span import SdkSpan


class Settling:
    def __init__(self) -> None:
        self.traces: dict[int, list[SdkSpan]] = {}
        self._batches: deque[tuple[float, list[int]]] = deque()

    def hold(self, traces: dict[int, list[SdkSpan]], now: float) -> None:
        if traces:
            self.traces.update(traces)
            self._batches.append((now, list(traces)))

    def held_since(self, time: float) -> Iterator[tuple[float, list[list[SdkSpan]]]]:
        """Let go of each batch that came by then, oldest first, less the traces that were taken out meanwhile."""
        while self._batches and self._batches[0][0] <= time:
            arrived, batch = self._batches.popleft()
            yield arrived, [spans for trace in batch if (spans := self.traces.pop(trace, None))]

"""An index, by time, of the buffered records that a hand-written loop may be made of."""

from bisect import bisect_left, insort
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice

from otel_effects._model.span import SpanRecord

# A search stops after this many entries, so that busy traffic stays cheap.
_MAX_SEARCHED = 256


class LoopIndex:
    """Lists of span keys in order of time. The buffer removes a record's entries along with it.

    Each list is under a topic, which is any key to look spans up by: `("asked", service, call_id)`.
    """

    def __init__(self) -> None:
        self.is_in_use = False
        # Records wait here until a loop is looked for, so that the spans of agents' runs are never indexed.
        self.unindexed: dict[int, SpanRecord] = {}
        # The model calls that are not known to be in a turn, and parentless trees that a loop may yet take.
        self.waiting: dict[int, SpanRecord] = {}
        self.held: dict[int, SpanRecord] = {}
        # By the key of each outermost model span, that span merged with those inside it.
        self.steps: dict[int, SpanRecord] = {}
        self._timelines: dict[Hashable, list[tuple[int, int]]] = {}
        self._entries: dict[int, tuple[int, set[Hashable]]] = {}

    def add(self, record: SpanRecord, topics: Iterable[Hashable]) -> None:
        self.unlist(record.key)
        self._entries[record.key] = record.start, (listed := set(topics))
        for topic in listed:
            insort(self._timelines.setdefault(topic, []), (record.start, record.key))

    def unlist(self, key: int) -> None:
        self.steps.pop(key, None)
        start, topics = self._entries.pop(key, None) or (0, ())
        for topic in topics:
            timeline = self._timelines[topic]
            del timeline[bisect_left(timeline, (start, key))]
            if not timeline:
                del self._timelines[topic]

    def remove(self, key: int) -> None:
        self.waiting.pop(key, None)
        self.held.pop(key, None)
        if self.unindexed.pop(key, None) is None or key in self._entries:
            self.unlist(key)

    def before(self, topic: Hashable, time: int) -> Iterator[int]:
        """The keys of the spans that started before `time`, latest first."""
        timeline = self._timelines.get(topic, [])
        return islice((timeline[at][1] for at in reversed(range(bisect_left(timeline, (time,))))), _MAX_SEARCHED)

    def between(self, topic: Hashable, start: int, end: int) -> list[int]:
        """The keys of the spans that started from `start` on and before `end`, earliest first."""
        timeline = self._timelines.get(topic, [])
        first = bisect_left(timeline, (start,))
        return [key for _, key in timeline[first : min(bisect_left(timeline, (end,)), first + _MAX_SEARCHED)]]


def places_of(record: SpanRecord) -> list[Hashable]:
    """Where a span ran: its trace, and then its thread or task if that is known."""
    return [record.key >> 64, ("task", record.task)] if record.task else [record.key >> 64]

"""The start times of writes that are in no turn. A turn may have made one, on a thread that lost its trace context."""

from bisect import bisect_left, insort
from operator import itemgetter

from otel_effects._classify.calls import may_write
from otel_effects._common.bloom_filter import BloomFilter
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.settings import Settings
from otel_effects._model.evidence import Turn
from otel_effects._model.span import SpanRecord

_MAX_WRITES = 100_000
_MAX_TRACES = 50_000
# A write in a turn's own trace may be the turn's if it began up to this many nanoseconds before the turn.
_MAX_LEAD = 60 * 10**9


class OrphanWrites:
    """What it evicts counts as a possible write, so that eviction accuses no turn."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # The service and start of each write, sorted, and the latest start that has been evicted.
        self._starts: list[tuple[str, int]] = []
        self._evicted_until = -1
        # By trace, the first start and the last.
        evicted = self._evicted_traces = BloomFilter()
        self._by_trace: BoundedMap[int, tuple[int, int]] = BoundedMap(
            _MAX_TRACES, on_evict=lambda trace, _: evicted.add(trace)
        )

    def may_write(self, record: SpanRecord) -> bool:
        if record.effect:
            return not (record.effect.harness or record.settles)
        call = record.tool_call
        return call is not None and may_write(call.name, self._settings)

    def note(self, record: SpanRecord) -> None:
        if not self.may_write(record):
            return
        first, last = self._by_trace.get(record.key >> 64) or (record.start, record.start)
        self._by_trace.put(record.key >> 64, (min(first, record.start), max(last, record.start)))
        insort(self._starts, (record.service, record.start))
        if len(self._starts) > _MAX_WRITES:
            by_start, half = sorted(self._starts, key=itemgetter(1)), _MAX_WRITES // 2
            self._evicted_until = max(self._evicted_until, by_start[half - 1][1])
            self._starts = sorted(by_start[half:])

    def may_belong_to(self, turn: Turn) -> bool:
        """Whether a write began in the turn's service while it ran, or in its trace and not long before."""
        if turn.start <= self._evicted_until or turn.trace_id in self._evicted_traces:
            return True
        at = bisect_left(self._starts, (turn.service, turn.start))
        if at < len(self._starts) and self._starts[at] <= (turn.service, turn.finish):
            return True
        first, last = self._by_trace.get(turn.trace_id) or (turn.finish + 1, 0)
        return first <= turn.finish and last >= turn.start - _MAX_LEAD

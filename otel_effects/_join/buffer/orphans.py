"""Indexes of the writes and probes that are outside any turn's tree, and may still belong to a turn."""

from bisect import bisect_left, insort
from collections import OrderedDict, deque
from collections.abc import Iterator
from operator import itemgetter

from otel_effects._classify.calls import may_write
from otel_effects._common.bloom_filter import BloomFilter
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.settings import Settings
from otel_effects._model.evidence import Turn
from otel_effects._model.span import SpanRecord

_MAX_WRITES = 100_000
_MAX_TRACES = 50_000
_MAX_PROBES = 20_000
_MAX_OPERATIONS = 50_000
# A write in a turn's own trace may be the turn's if it began up to this many nanoseconds before the turn.
_MAX_LEAD = 60 * 10**9


class OrphanWrites:
    """The start times of writes that are in no turn, as when a turn's thread loses its trace context.

    An evicted entry still counts as a possible write, so that eviction never causes a false finding.
    """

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

    def began_during(self, turn: Turn) -> bool:
        """Whether an orphan write began in the turn's service during the turn."""
        if turn.start <= self._evicted_until:
            return True
        at = bisect_left(self._starts, (turn.service, turn.start))
        return at < len(self._starts) and self._starts[at] <= (turn.service, turn.finish)

    def is_in_trace_of(self, turn: Turn) -> bool:
        """Whether an orphan write began in the turn's trace, during the turn or just before."""
        if turn.trace_id in self._evicted_traces:
            return True
        first, last = self._by_trace.get(turn.trace_id) or (turn.finish + 1, 0)
        return first <= turn.finish and last >= turn.start - _MAX_LEAD


class UnattachedProbes:
    """The probes that name their write by link or operation id, and so may be in another trace."""

    def __init__(self, *, tracks_late: bool) -> None:
        # In order of arrival. The cap applies only in `take_expired`, after turns have taken their own probes.
        self.by_key: OrderedDict[int, SpanRecord] = OrderedDict()
        self._by_target: dict[int | str, dict[int, SpanRecord]] = {}
        self._tracks_late = tracks_late
        # The probes that have not been checked for lateness, and the latest write by the hash of each operation id.
        self._unchecked: deque[SpanRecord] = deque()
        self._latest_writes: BoundedMap[int, int] = BoundedMap(_MAX_OPERATIONS)

    def add(self, probe: SpanRecord) -> None:
        self.by_key[probe.key] = probe
        for target in _targets(probe):
            self._by_target.setdefault(target, {})[probe.key] = probe
        if self._tracks_late and not probe.effect:
            self._unchecked.append(probe)

    def note_write(self, operation_id: str | None, key: int) -> None:
        if operation_id:
            self._latest_writes.put(hash(operation_id), key)

    def naming(self, target: int | str) -> list[SpanRecord]:
        """Return the probes that refer to `target`, which is a span's key or an operation id."""
        return list(self._by_target.get(target, {}).values())

    def discard(self, probe: SpanRecord) -> None:
        if self.by_key.pop(probe.key, None):
            for target in _targets(probe):
                del self._by_target[target][probe.key]
                if not self._by_target[target]:
                    del self._by_target[target]

    def take_unchecked(self, arrived_by: float) -> Iterator[tuple[SpanRecord, list[int]]]:
        """Yield each unattached probe that arrived by `arrived_by`, once, with the keys of the writes it names."""
        while self._unchecked and self._unchecked[0].arrived <= arrived_by:
            probe = self._unchecked.popleft()
            if probe.key in self.by_key:
                write = self._latest_writes.get(hash(probe.operation_id)) if probe.operation_id else None
                yield probe, [*probe.links, *([write] if write else [])]

    def take_expired(self, arrived_before: float) -> Iterator[SpanRecord]:
        """Remove the probes that are too old, and the oldest of those past the cap."""
        while self.by_key:
            oldest = next(iter(self.by_key.values()))
            if oldest.arrived >= arrived_before and len(self.by_key) <= _MAX_PROBES:
                return
            self.discard(oldest)
            yield oldest


def _targets(probe: SpanRecord) -> set[int | str]:
    return {*probe.links, *([probe.operation_id] if probe.operation_id else [])}

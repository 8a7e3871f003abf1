"""An index of the probes that name their write by link or operation id, and so may be in another trace."""

from collections import OrderedDict, deque
from collections.abc import Iterator

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._model.span import SpanRecord

_MAX_PROBES = 20_000
_MAX_OPERATIONS = 50_000


class UnattachedProbes:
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
        """The probes that name a span's key or an operation id."""
        return list(self._by_target.get(target, {}).values())

    def discard(self, probe: SpanRecord) -> None:
        if self.by_key.pop(probe.key, None):
            for target in _targets(probe):
                del self._by_target[target][probe.key]
                if not self._by_target[target]:
                    del self._by_target[target]

    def take_unchecked(self, arrived_by: float) -> Iterator[tuple[SpanRecord, list[int]]]:
        """Each probe that is still unattached, once, with the keys of the writes that it names."""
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

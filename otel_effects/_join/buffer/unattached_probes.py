"""Probes that name their write by link or operation id, and so may be in another trace."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator

from otel_effects._model.span_record import SpanRecord

_MOST = 20_000


class UnattachedProbes:
    def __init__(self) -> None:
        self.probes: OrderedDict[int, SpanRecord] = OrderedDict()
        self._by_target: dict[int | str, dict[int, SpanRecord]] = {}

    def add(self, probe: SpanRecord) -> None:
        self.probes[probe.key] = probe
        for target in _targets(probe):
            self._by_target.setdefault(target, {})[probe.key] = probe

    def naming(self, target: int | str) -> list[SpanRecord]:
        return list(self._by_target.get(target, {}).values())

    def discard(self, probe: SpanRecord) -> None:
        if self.probes.pop(probe.key, None):
            for target in _targets(probe):
                del self._by_target[target][probe.key]
                if not self._by_target[target]:
                    del self._by_target[target]

    def expired(self, before: float) -> Iterator[SpanRecord]:
        while self.probes:
            oldest = next(iter(self.probes.values()))
            if oldest.arrived >= before and len(self.probes) <= _MOST:
                return
            self.discard(oldest)
            yield oldest


def _targets(probe: SpanRecord) -> set[int | str]:
    return {*probe.links, *([probe.operation_id] if probe.operation_id else [])}

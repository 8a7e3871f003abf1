"""Probes that name their write by link or operation id, and so may be in another trace."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator

from otel_effects._model.span_record import Piece

_MOST = 20_000


class Strays:
    def __init__(self) -> None:
        self.probes: OrderedDict[int, Piece] = OrderedDict()
        self._by_target: dict[int | str, dict[int, Piece]] = {}

    def add(self, probe: Piece) -> None:
        self.probes[probe.key] = probe
        for target in _targets(probe):
            self._by_target.setdefault(target, {})[probe.key] = probe

    def naming(self, target: int | str) -> list[Piece]:
        return list(self._by_target.get(target, {}).values())

    def discard(self, probe: Piece) -> None:
        if self.probes.pop(probe.key, None):
            for target in _targets(probe):
                del self._by_target[target][probe.key]
                if not self._by_target[target]:
                    del self._by_target[target]

    def expired(self, before: float) -> Iterator[Piece]:
        while self.probes:
            oldest = next(iter(self.probes.values()))
            if oldest.arrived >= before and len(self.probes) <= _MOST:
                return
            self.discard(oldest)
            yield oldest


def _targets(probe: Piece) -> set[int | str]:
    return {*probe.links, *([probe.operation_id] if probe.operation_id else [])}

"""A write that a later one in the turn replaced is not lost."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence

from otel_effects._model.evidence import Action, Call, ProbeReading


class Overwrites:
    def __init__(self, actions: Sequence[Action]) -> None:
        self._starts: dict[str, list[int]] = {}
        for call in sorted((action.call for action in actions), key=lambda call: call.start):
            if call.report.resource_id and call.report.status == "done":
                self._starts.setdefault(call.report.resource_id, []).append(call.start)

    def came_before(self, call: Call, probe: ProbeReading) -> bool:
        """Whether another write to this call's resource began before its probe had read."""
        starts = self._starts.get(call.report.resource_id or "", ())
        read_by = call.end if probe.seconds is None else probe.start + round(probe.seconds * 1e9)
        later = bisect_right(starts, call.start)
        return call.report.status != "not_done" and later < len(starts) and starts[later] < read_by

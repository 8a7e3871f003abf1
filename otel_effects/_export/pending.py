"""Notices the writes that were accepted for later, and that nothing has settled in time."""

from collections.abc import Hashable
from typing import NamedTuple

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._judge.probes import is_pending
from otel_effects._model.evidence import Call, Turn
from otel_effects._model.verdict import Verdict

_MAX_WRITES = 20_000


class PendingWrite(NamedTuple):
    # These two hold ids and names, and none of the content.
    turn: Turn
    call: Call
    due: float


class PendingWrites:
    """Not thread-safe. `now` is in monotonic seconds."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._waiting: BoundedMap[Hashable, PendingWrite] = BoundedMap(_MAX_WRITES)
        # A webhook may come before the turn that made the write has ended.
        self._settled: BoundedMap[Hashable, int] = BoundedMap(_MAX_WRITES)

    def note(self, verdict: Verdict, now: float) -> int:
        """Return how many pending writes had to be forgotten to make room."""
        turn, evicted = verdict.turn, self._waiting.evicted
        for call in turn.calls if self._timeout else ():
            waits = is_pending(call, call.probe) if call.probe else call.report.reason == "pending"
            if not (waits or call.operation_id):
                continue
            key = hash((call.tool, call.operation_id)) if call.operation_id else (turn.trace_id, call.tool, call.start)
            if waits and call.purpose == "write":
                if key not in self._waiting and self._settled.get(key, -1) < call.start:
                    self._waiting.put(key, PendingWrite(*_without_content(turn, call), now + self._timeout))
            elif call.operation_id and (
                call.report.status != "unknown" or (call.probe and call.probe.status != "unknown")
            ):
                self._waiting.take(key)
                if call.settlement:
                    self._settled.put(key, call.end)
        return self._waiting.evicted - evicted

    def overdue(self, now: float) -> list[PendingWrite]:
        found = []
        while self._waiting and next(iter(self._waiting.values())).due <= now:
            found.append(self._waiting.popitem(last=False)[1])
        return found


def _without_content(turn: Turn, call: Call) -> tuple[Turn, Call]:
    bare_turn = Turn(turn.trace_id, turn.span_id, turn.service, turn.agent, sampled=turn.sampled)
    report = call.report._replace(error=None, resource_id=None)
    return bare_turn, Call(call.tool, "write", report, call_id=call.call_id, critical=call.critical, why=call.why)

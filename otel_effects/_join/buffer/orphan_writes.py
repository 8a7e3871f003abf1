"""When writes began that are in no turn. A turn may have made one, on a thread that lost its context."""

from __future__ import annotations

from bisect import bisect_left, insort
from operator import itemgetter

from otel_effects._classify.calls import may_write
from otel_effects._common.recent import Recent
from otel_effects._common.settings import Settings
from otel_effects._model.evidence import Turn
from otel_effects._model.span_record import SpanRecord

_MOST = 100_000
_NOT_LONG = 60 * 10**9


class OrphanWrites:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._starts: list[tuple[str, int]] = []
        self._in_trace: Recent[tuple[int, int]] = Recent(_MOST // 4)

    def may_write(self, record: SpanRecord) -> bool:
        if record.effect:
            return not (record.effect.harness or record.settles)
        use = record.tool_call
        return use is not None and may_write(use.name, self._settings)

    def note(self, record: SpanRecord) -> None:
        if self.may_write(record):
            first, last = self._in_trace.get(record.key >> 64) or (record.start, record.start)
            self._in_trace[record.key >> 64] = min(first, record.start), max(last, record.start)
            insort(self._starts, (record.service, record.start))
            if len(self._starts) > _MOST:
                self._starts = sorted(sorted(self._starts, key=itemgetter(1))[_MOST // 2 :])

    def may_be_of(self, turn: Turn) -> bool:
        """Whether one began while the turn ran, or in its trace and not long before."""
        at = bisect_left(self._starts, (turn.service, turn.start))
        if at < len(self._starts) and self._starts[at] <= (turn.service, turn.finish):
            return True
        first, last = self._in_trace.get(turn.trace_id) or (turn.finish + 1, 0)
        return first <= turn.finish and last >= turn.start - _NOT_LONG

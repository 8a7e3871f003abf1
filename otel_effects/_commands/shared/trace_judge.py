"""Judge the turns in trace files."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from otel_effects._common.settings import Settings
from otel_effects._join import FlushMode, JoinPolicy
from otel_effects._model.log_event import LogEvent
from otel_effects._model.span import Span
from otel_effects._model.verdict import Verdict
from otel_effects._model.vocabulary import Drop
from otel_effects._pipeline.engine import Engine
from otel_effects._trace_files.exported import ExportedSpan

# Reading files needs no timeouts, so the engine is given a constant clock.
_NOW = 0.0


class TraceJudge:
    """Judges spans and log events. When the join is full, the oldest turns are judged early to bound memory."""

    def __init__(self, settings: Settings, *, lossless: bool = True) -> None:
        self.spans = self.log_events = 0
        self.drops: Counter[Drop] = Counter()
        self._settings = settings
        self._engine = self._new_engine(lossless=lossless)

    def verdicts(self, requests: Iterable[Sequence[Span | LogEvent]]) -> Iterator[Verdict]:
        for request in requests:
            yield from self.add(request)
        yield from self.finish()

    def add(self, request: Sequence[Span | LogEvent]) -> list[Verdict]:
        is_first = not (self.spans or self.log_events)
        if is_first and any(isinstance(item, ExportedSpan) and item.is_listed for item in request):
            # A call's span may be on a page that was not exported, so its absence proves nothing.
            self._engine = self._new_engine(lossless=False)
        for item in request:
            if isinstance(item, LogEvent):
                self.log_events += 1
                self._engine.add_log(item, _NOW)
            else:
                self.spans += 1
                self._engine.add(item, _NOW)
        return self._engine.verdicts(_NOW) if self._engine.join.is_full else []

    def finish(self) -> list[Verdict]:
        return self._engine.verdicts(_NOW, FlushMode.FINAL)

    def advice_on_no_turn(self) -> str | None:
        return self._engine.setup.advice_on_no_turn()

    def _new_engine(self, *, lossless: bool) -> Engine:
        return Engine(self._settings, self._dropped, JoinPolicy.for_files(self._settings, lossless=lossless))

    def _dropped(self, reason: Drop, service: str | None, error: BaseException | None = None) -> None:
        self.drops[reason] += 1

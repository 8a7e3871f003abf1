"""Judge the turns in trace files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from otel_effects._common.settings import Settings
from otel_effects._join import FlushMode
from otel_effects._model.span import Span
from otel_effects._model.verdict import Verdict
from otel_effects._model.vocabulary import Drop
from otel_effects._pipeline.engine import Engine


class Judging:
    """Memory stays within the join's caps: past them, the oldest turns are judged without waiting for the end."""

    def __init__(self, settings: Settings, *, sees_whole: bool = True) -> None:
        self.spans = 0
        self.drops: Counter[Drop] = Counter()
        self._engine = Engine(settings, self._dropped, sees_whole=sees_whole)

    def verdicts(self, requests: Iterable[list[Span]]) -> Iterator[Verdict]:
        for spans in requests:
            yield from self.add(spans)
        yield from self.finish()

    def add(self, spans: list[Span]) -> list[Verdict]:
        self.spans += len(spans)
        for span in spans:
            self._engine.add(span, 0.0)
        # A file has no clock. Before the start of time nothing is due, and only the caps let a turn go.
        return self._engine.verdicts(-1.0) if self._engine.join.is_full else []

    def finish(self) -> list[Verdict]:
        return self._engine.verdicts(0.0, FlushMode.FINAL)

    def _dropped(self, reason: Drop, service: str | None, error: BaseException | None = None) -> None:
        self.drops[reason] += 1

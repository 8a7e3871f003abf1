"""Judge the turns in trace files."""

from collections import Counter
from collections.abc import Iterable, Iterator

from otel_effects._common.settings import Settings
from otel_effects._join import FlushMode, JoinPolicy
from otel_effects._model.span import Span
from otel_effects._model.verdict import Verdict
from otel_effects._model.vocabulary import Drop
from otel_effects._pipeline.engine import Engine

# Reading files needs no timeouts, so the engine is given a constant clock.
_NOW = 0.0


class TraceJudge:
    """Judges batches of spans. When the join is full, the oldest turns are judged early to bound memory."""

    def __init__(self, settings: Settings, *, lossless: bool = True) -> None:
        self.spans = 0
        self.drops: Counter[Drop] = Counter()
        self._engine = Engine(settings, self._dropped, JoinPolicy.for_files(settings, lossless=lossless))

    def verdicts(self, requests: Iterable[list[Span]]) -> Iterator[Verdict]:
        for spans in requests:
            yield from self.add(spans)
        yield from self.finish()

    def add(self, spans: list[Span]) -> list[Verdict]:
        self.spans += len(spans)
        for span in spans:
            self._engine.add(span, _NOW)
        return self._engine.verdicts(_NOW) if self._engine.join.is_full else []

    def finish(self) -> list[Verdict]:
        return self._engine.verdicts(_NOW, FlushMode.FINAL)

    def _dropped(self, reason: Drop, service: str | None, error: BaseException | None = None) -> None:
        self.drops[reason] += 1

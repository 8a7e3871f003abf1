"""The verdicts in a user's files, which may be traces, ledgers or both."""

from __future__ import annotations

import io
import os
from collections import Counter
from collections.abc import Iterator, Sequence

from otel_effects._commands.shared.judging import Judging
from otel_effects._commands.shared.progress import Progress
from otel_effects._common.files import opened, refuse, shown
from otel_effects._common.recent import Recent
from otel_effects._common.settings import Settings
from otel_effects._common.terminal import counted
from otel_effects._export.ledger.reading import ledger_lines, looks_like_ledger
from otel_effects._export.ledger.restoring import LineError, verdict_of
from otel_effects._model.verdict import Verdict
from otel_effects._otlp.files import requests_in

_REMEMBERED_TURNS = 100_000
_MAX_NAMED = 20


class Inputs:
    def __init__(self, paths: Sequence[str], settings: Settings, *, skip_bad: bool, progress: bool | None) -> None:
        self.paths = paths
        self.judging = Judging(settings, lossless=not skip_bad)
        self.has_ledger = False
        # Some ledger holds only findings and unknowns, so no count has its denominator.
        self.is_selection = False
        self._left_out: Counter[str] = Counter()
        self._on_bad = self._skip if skip_bad else refuse
        self._seen: Recent[bool] = Recent(_REMEMBERED_TURNS)
        self._progress = Progress(_total_size(paths), progress)

    def verdicts(self) -> Iterator[Verdict]:
        with self._progress:
            for verdict in self._all():
                turn = verdict.turn
                key = (turn.trace_id << 64 | turn.span_id) << 1 | turn.is_turn
                if self._seen.get(key):
                    self._left_out["repeated turn"] += 1
                else:
                    self._seen[key] = True
                    self._progress.turns += turn.is_turn
                    yield verdict

    def caveats(self) -> list[str]:
        """What the figures do not cover."""
        notes = [f"Left out: {counted(amount, what)}." for what, amount in self._left_out.items()]
        if evicted := self.judging.drops["evicted"]:
            notes.append(f"{counted(evicted, 'turn')} lay too far apart in the input to be joined, and accuse nobody.")
        return notes

    def _all(self) -> Iterator[Verdict]:
        for path in self.paths:
            with opened(path, self._progress.advance) as stream:
                if looks_like_ledger(stream):
                    yield from self._recorded(stream, shown(path))
                else:
                    for spans in requests_in(stream, shown(path), self._on_bad):
                        yield from self.judging.add(spans)
        yield from self.judging.finish()

    def _recorded(self, stream: io.BufferedReader, name: str) -> Iterator[Verdict]:
        self.has_ledger = True
        for place, line in ledger_lines(stream, name, self._on_bad, self._skip):
            try:
                verdict = verdict_of(line)
            except LineError as error:
                self._on_bad(f"{place}: {error}")
            else:
                self.is_selection = self.is_selection or str(line.get("every_turn")).lower() != "true"
                yield verdict

    def _skip(self, message: str) -> None:
        self._left_out["unreadable record"] += 1
        if self._left_out["unreadable record"] <= _MAX_NAMED:
            self._progress.say(f"otel-effects: skipped {message}")


def _total_size(paths: Sequence[str]) -> int | None:
    is_known = all(path != "-" and os.path.isfile(path) for path in paths)
    return sum(map(os.path.getsize, paths)) if is_known else None

"""The verdicts in a user's files, which may be traces, their logs, or ledgers."""

import io
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from otel_effects._commands.shared.progress import Progress
from otel_effects._commands.shared.trace_judge import TraceJudge
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.files import MAX_NAMED_SKIPS, opened, refuse, shown
from otel_effects._common.settings import Settings
from otel_effects._common.terminal import counted
from otel_effects._conventions.log_events import is_content_event
from otel_effects._export.ledger.reading import LineError, ledger_lines, looks_like_ledger, verdict_of
from otel_effects._model.verdict import Verdict
from otel_effects._otlp import Request
from otel_effects._trace_files.log_files import LogFeed, starts_with_logs
from otel_effects._trace_files.reading import requests_in

_REMEMBERED_TURNS = 100_000

# A verdict, and the ledger's line that it was read from. One that was judged from spans has none.
VerdictWithLine = tuple[Verdict, Mapping[str, Any] | None]


class Inputs:
    def __init__(
        self,
        paths: Sequence[str],
        settings: Settings,
        *,
        skip_bad: bool,
        progress: bool | None,
        on_request: Callable[[Request], object] | None = None,
    ) -> None:
        """`on_request` is also given each batch of spans."""
        self._on_request = on_request
        self._paths = paths
        self.judge = TraceJudge(settings, lossless=not skip_bad)
        self.has_ledger = False
        # False if a ledger holds only the turns with a finding or an unknown. Rates over those would mislead.
        self.has_rates = True
        self._left_out: Counter[str] = Counter()
        self._on_bad = self._skip if skip_bad else refuse
        self._seen: BoundedMap[int, None] = BoundedMap(_REMEMBERED_TURNS)
        self._progress = Progress(progress)
        self._prints_total = progress
        are_files = all(path != "-" and os.path.isfile(path) for path in paths)
        self._total_bytes = sum(map(os.path.getsize, paths)) if are_files else None
        self._read_bytes = self._turns = 0

    def verdicts(self) -> Iterator[Verdict]:
        """Each turn's verdict, once, even if several files hold the turn."""
        return (verdict for verdict, _ in self.verdicts_with_lines())

    def verdicts_with_lines(self) -> Iterator[VerdictWithLine]:
        try:
            for verdict, line in self._all():
                turn = verdict.turn
                key = (turn.trace_id << 64 | turn.span_id) << 1 | turn.is_turn
                if key in self._seen:
                    self._left_out["repeated turn"] += 1
                else:
                    self._seen.put(key, None)
                    self._turns += turn.is_turn
                    yield verdict, line
        finally:
            self._progress.clear()
        if self._prints_total:
            self._progress.say(self._progress_line())

    def caveats(self) -> list[str]:
        """Return warnings about input that was left out or could not be joined into turns."""
        notes = [f"Left out: {counted(amount, what)}." for what, amount in self._left_out.items()]
        if evicted := self.judge.drops["evicted"]:
            notes.append(f"{counted(evicted, 'turn')} lay too far apart in the input to be joined, and accuse nobody.")
        return notes

    def why_no_turn(self) -> str:
        """What the input held, for when no turn came of it."""
        if self.judge.spans:
            return f"The input holds {counted(self.judge.spans, 'span')}, but no turn."
        if self._left_out["unreadable record"]:
            return "No span or recorded turn could be read from the input."
        if self.judge.log_events:
            events = counted(self.judge.log_events, "log event")
            return f"The input holds {events} with content, but no spans. Give the trace files too."
        return "The input holds no spans and no recorded turns."

    def _all(self) -> Iterator[VerdictWithLine]:
        log_paths = dict.fromkeys(filter(starts_with_logs, self._paths) if len(self._paths) > 1 else ())
        logs = LogFeed(request for path in log_paths for request in self._requests_at(path))
        for path in (path for path in self._paths if path not in log_paths):
            with opened(path, self._on_read) as stream:
                if looks_like_ledger(stream):
                    yield from self._recorded(stream, shown(path))
                else:
                    yield from ((verdict, None) for verdict in self._judged(stream, shown(path), logs))
        yield from ((verdict, None) for verdict in self.judge.verdicts(logs.rest()))

    def _judged(self, stream: io.BufferedReader, name: str, logs: LogFeed) -> Iterator[Verdict]:
        for request in requests_in(stream, name, self._on_bad, is_content_event):
            if self._on_request:
                self._on_request(request)
            for merged in logs.merged_with(request):
                yield from self.judge.add(merged)

    def _requests_at(self, path: str) -> Iterator[Request]:
        with opened(path, self._on_read) as stream:
            yield from requests_in(stream, shown(path), self._on_bad, is_content_event)

    def _recorded(self, stream: io.BufferedReader, name: str) -> Iterator[VerdictWithLine]:
        self.has_ledger = True
        for place, line in ledger_lines(stream, name, self._on_bad, self._skip):
            try:
                verdict = verdict_of(line)
            except LineError as error:
                self._on_bad(f"{place}: {error}")
            else:
                self.has_rates = self.has_rates and str(line.get("every_turn")).lower() == "true"
                yield verdict, line

    def _on_read(self, size: int) -> None:
        self._read_bytes += size
        if self._progress.is_due:
            self._progress.update(self._progress_line())

    def _progress_line(self) -> str:
        share = f" ({min(self._read_bytes / self._total_bytes, 1):.0%})" if self._total_bytes else ""
        return f"Read {self._read_bytes / 1e6:,.1f} MB{share}, {counted(self._turns, 'turn')} judged"

    def _skip(self, message: str) -> None:
        self._left_out["unreadable record"] += 1
        if self._left_out["unreadable record"] <= MAX_NAMED_SKIPS:
            self._progress.say(f"otel-effects: skipped {message}")

"""Read runs from CSV, JSON Lines, a ledger or traces. The format is detected from the content."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

from otel_effects._commands.audit.delimited import delimited_rows
from otel_effects._commands.shared.trace_judge import TraceJudge
from otel_effects._common.files import MAX_NAMED_SKIPS, OnBad, opened, peek_text, refuse, shown
from otel_effects._common.json_documents import Documents, JsonReader, items
from otel_effects._common.settings import Settings
from otel_effects._common.terminal import counted
from otel_effects._conventions.log_events import is_content_event
from otel_effects._export.ledger.line import line_of
from otel_effects._export.ledger.reading import TornLines, flat_row, is_ledger_line, looks_like_ledger, version_problem
from otel_effects._otlp import Request, files
from otel_effects._trace_files.reading import is_telemetry, json_requests

RawRow = Mapping[str, Any]

_COMMENT = r"(?:```|//|#)[^\r\n]*"
_IS_JSON = re.compile(rf"(?:[\s\ufeff\0]|{_COMMENT}[\r\n])*(?:\{{\s*(?:[\"'}}\0]|\Z)|\[\s*(?:[\[\]{{]|\Z))")
# Matches JSON Lines that follow up to ten lines of title.
_IS_TITLED_JSON = re.compile(r'(?:[^\r\n{]*\r?\n){1,10}\{ ?"[^"\r\n]*" ?:[^\r\n\t]*\}[\r\n]')
_TEXT_LINE = re.compile(r"[^\x00-\x08\n-\x1f]{3,}[\r\n]")
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".feather", ".sqlite", ".db")

_TORN = "torn ledger lines that were left out"
_NO_TURN = "ledger lines that are no turn, and were left out"
_SELECTED = "runs from a ledger that keeps only turns with a finding or an unknown, and so is no sample of all turns"


class _File(NamedTuple):
    name: str
    is_traces: bool
    # Requests if `is_traces`, and otherwise rows.
    content: Iterator[Any]


class RunReader:
    def __init__(self, settings: Settings, is_wanted: Callable[[str], bool], on_bad: OnBad = refuse) -> None:
        """`is_wanted` recognises a column name that the table should have, which helps to find the header."""
        # Whether any record is one of our own verdicts, whose fields have known meanings.
        self.has_verdicts = False
        self._settings, self._is_wanted, self._on_bad = settings, is_wanted, on_bad
        self._notes: list[str] = []
        self._counts: Counter[str] = Counter()

    def tables(self, paths: Iterable[str]) -> Iterator[tuple[str, Iterator[RawRow]]]:
        """Yield (name, records) for each file. Consecutive trace files form one table, as a turn may span them."""
        for is_traces, run in groupby(self._files(paths), lambda file: file.is_traces):
            if is_traces:
                yield "the traces", self._judged(request for file in run for request in file.content)
            else:
                yield from ((file.name, file.content) for file in run)

    def notes(self) -> list[str]:
        """Return warnings about the files read so far, such as lines that were left out."""
        return [*self._notes, *(f"{what}: {count:,}" for what, count in self._counts.items())]

    def _files(self, paths: Iterable[str]) -> Iterator[_File]:
        """Open and yield each file in turn. A file is closed when the next is requested."""
        for path in paths:
            if path.lower().endswith(_NOT_TEXT):
                refuse(f"{shown(path)}: this kind of file cannot be read; save it as CSV or JSON Lines")
            with opened(path) as stream:
                yield self._file(stream, shown(path))

    def _file(self, stream: io.BufferedReader, name: str) -> _File:
        head = peek_text(stream)
        # A control character in a cell does not make a table binary. Protobuf has one in its first byte.
        if files.is_protobuf(stream) and not _TEXT_LINE.match(head):
            return _File(name, True, files.protobuf_requests(stream, name, self._on_bad, is_content_event))
        if not (_IS_JSON.match(head) or _IS_TITLED_JSON.match(head)):
            return _File(name, False, delimited_rows(stream, name, self._is_wanted, self._on_bad, self._notes.append))
        torn = TornLines(self._torn) if looks_like_ledger(stream) else None
        documents = JsonReader(stream, name, self._on_bad, torn).documents()
        first = list(islice(documents, 2))
        if any(is_telemetry(document) for _, document in first):
            return _File(name, True, json_requests(chain(first, documents), self._on_bad, is_content_event))
        if len(first) == 1:
            first = [(place, self._unwrapped(document)) for place, document in first]
        return _File(name, False, self._json_rows(chain(first, documents)))

    def _torn(self, message: str) -> None:
        self._counts[_TORN] += 1
        if self._counts[_TORN] <= MAX_NAMED_SKIPS:
            self._notes.append(message)

    def _json_rows(self, documents: Documents) -> Iterator[RawRow]:
        for place, record in items(documents):
            if not isinstance(record, dict):
                self._on_bad(f"{place}: a run must be a JSON object")
            elif not is_ledger_line(record):
                yield record
            elif problem := version_problem(record):
                self._on_bad(f"{place}: {problem}")
            elif self._admits(record):
                yield flat_row(record)

    def _unwrapped(self, document: Any) -> Any:
        """Return the runs that an object holds, as its only list of objects or as its values. Else return it as is."""
        if not isinstance(document, dict) or is_ledger_line(document):
            return document
        if len(document) > 1 and all(isinstance(item, dict) for item in document.values()):
            return self._keyed_runs(document)
        lists = [item for item in document.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
        if len(lists) != 1:
            return document
        is_one_run = any(map(self._is_wanted, document)) and not any(map(self._is_wanted, lists[0][0]))
        return document if is_one_run else lists[0]

    def _keyed_runs(self, document: dict[str, dict[str, Any]]) -> Any:
        """List the runs in an object keyed by run id, or by column as pandas saves it. Return a lone run as is."""
        first, *rest = document.values()
        is_by_column = any(map(self._is_wanted, document)) or all(map(str.isdecimal, first))
        if is_by_column and first and all(column.keys() == first.keys() for column in rest):
            return [{name: column[key] for name, column in document.items()} for key in first]
        # The parts of one run, such as `meta` and `usage`, share no field.
        return [{"id": key, **run} for key, run in document.items()] if set(first).intersection(*rest) else document

    def _judged(self, requests: Iterator[Request]) -> Iterator[RawRow]:
        judge = TraceJudge(self._settings, lossless=self._on_bad is refuse)
        for verdict in judge.verdicts(requests):
            if verdict.turn.is_turn:
                self.has_verdicts = True
                yield flat_row(line_of(verdict, every_turn=True))
        if dropped := judge.drops.total():
            self._notes.append(f"judging the traces made {counted(dropped, 'drop')}; check --explain says why")

    def _admits(self, line: RawRow) -> bool:
        self.has_verdicts = True
        if line.get("is_turn") is False:
            self._counts[_NO_TURN] += 1
            return False
        if line.get("every_turn") is False:
            self._counts[_SELECTED] += 1
        return True

"""An external merge sort, for more output than fits in memory."""

from __future__ import annotations

import heapq
import json
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

from otel_effects._common.errors import InputError
from otel_effects._model.verdict import Verdict

_RUN_BYTES = 16 * 2**20
_MAX_RUNS = 64
_KEY_LENGTH = 16 + 32 + 16 + 12


class SortedSpool:
    """JSON values, given back in the order of their turns' starts."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._size = self._count = 0
        self._runs: list[IO[str]] = []

    def add(self, verdict: Verdict, value: Any) -> None:
        line = f"{verdict.turn.start:016x}{verdict.trace_id}{verdict.span_id}{self._count:012x}{json.dumps(value)}\n"
        self._lines.append(line)
        self._count += 1
        self._size += len(line)
        if self._size >= _RUN_BYTES:
            self._runs.append(_on_disk(sorted(self._lines)))
            self._lines, self._size = [], 0
            if len(self._runs) >= _MAX_RUNS:
                self._runs = [_on_disk(self._merged())]

    def texts(self) -> Iterator[str]:
        """Each value as JSON text. This consumes the spool."""
        return (line[_KEY_LENGTH:-1] for line in self._merged())

    def values(self) -> Iterator[Any]:
        return map(json.loads, self.texts())

    def _merged(self) -> Iterator[str]:
        runs = self._runs
        try:
            yield from heapq.merge(sorted(self._lines), *runs)
        finally:
            for run in runs:
                run.close()


def _on_disk(lines: Iterable[str]) -> IO[str]:
    try:
        run = tempfile.TemporaryFile("w+", encoding="ascii")  # noqa: SIM115 (closed when it has been merged)
        run.writelines(lines)
        run.seek(0)
    except OSError as error:
        raise InputError(
            f"no room to sort the output in {tempfile.gettempdir()}: {error.strerror}; set TMPDIR"
        ) from None
    return run

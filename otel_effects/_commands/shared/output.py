"""Write output of any size: sort it on disk if need be, and replace its file atomically."""

import heapq
import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from otel_effects._common.errors import InputError
from otel_effects._model.verdict import Verdict

_RUN_BYTES = 16 * 2**20
_MAX_RUNS = 64
_KEY_LENGTH = 16 + 32 + 16 + 12


class SortedSpool:
    """An external merge sort of JSON values, which are given back in the order of their turns' starts."""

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


class OutputFile:
    """The destination of `--html` or `--csv`. The path is validated on creation, and the file replaced atomically."""

    def __init__(self, flag: str, path: str, inputs: Sequence[str], encoding: str = "utf-8") -> None:
        """`flag` is the option's name, and also the file's usual extension. The path `-` is standard output."""
        self.name = path
        self.is_stdout = path == "-"
        self._flag = flag
        self._encoding = encoding
        self._path = Path(os.path.realpath(path))
        if not self.is_stdout and (problem := self._problem(inputs)):
            raise InputError(f"--{flag} {path}: {problem}")

    def _problem(self, inputs: Sequence[str]) -> str | None:
        path, flag = self._path, self._flag
        if not os.path.isdir(path.parent):
            return f"there is no folder {path.parent}"
        if not os.access(path.parent, os.W_OK):
            return f"the folder {path.parent} cannot be written to"
        if not os.path.exists(path):
            return None
        if not path.is_file():
            return "it is not a regular file; give a file's name, or - for standard output"
        if any(os.path.exists(each) and path.samefile(each) for each in inputs):
            return "it is one of the inputs"
        # In `check --html *.jsonl`, the first input would be taken for the output.
        if path.stat().st_size and not path.suffix.lower().startswith(f".{flag[:3]}"):
            return f"it exists and is no .{flag} file, so it is not replaced; write --{flag} OUT.{flag}"
        return None

    @contextmanager
    def opened(self) -> Iterator[IO[str]]:
        if self.is_stdout:
            yield sys.stdout
            return
        draft = self._path.with_name(f".otel-effects-{os.getpid()}.{self._flag}")
        try:
            with draft.open("w", encoding=self._encoding, newline="") as file:
                yield file
            draft.replace(self._path)
        except OSError as error:
            raise InputError(f"--{self._flag} {self.name}: {error.strerror}") from None
        finally:
            draft.unlink(missing_ok=True)

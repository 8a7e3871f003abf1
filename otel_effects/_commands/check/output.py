"""An output file. Its path is checked before the work starts, and it is replaced atomically."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from otel_effects._common.errors import InputError


class OutputFile:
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
        path = self._path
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
        if path.stat().st_size and not path.suffix.lower().startswith(f".{self._flag[:3]}"):
            return (
                f"it exists and is no .{self._flag} file, so it is not replaced; write --{self._flag} OUT.{self._flag}"
            )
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

"""How far a long read has come, on standard error."""

from __future__ import annotations

import sys
import time

from otel_effects._common.terminal import counted

_SECONDS_ON_A_TERMINAL = 0.5
_SECONDS_IN_A_LOG = 5.0


class Progress:
    def __init__(self, total_bytes: int | None, wanted: bool | None) -> None:
        """Unless `wanted` says otherwise, only a terminal is shown it."""
        self.turns = 0
        self._total = total_bytes
        self._read = 0
        self._is_terminal = sys.stderr.isatty()
        self._wanted = wanted
        self._is_on = self._is_terminal if wanted is None else wanted
        self._every = _SECONDS_ON_A_TERMINAL if self._is_terminal else _SECONDS_IN_A_LOG
        self._due = time.monotonic() + self._every
        self._width = 0

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, *_: object) -> None:
        self._erase()
        if self._wanted and kind is None:
            self.say(self._line())

    def advance(self, size: int) -> None:
        self._read += size
        if not self._is_on or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + self._every
        if self._is_terminal:
            line = self._line().ljust(self._width)
            self._width = len(line)
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
        else:
            self.say(self._line())

    def say(self, line: str) -> None:
        self._erase()
        print(line, file=sys.stderr, flush=True)

    def _line(self) -> str:
        share = f" ({min(self._read / self._total, 1):.0%})" if self._total else ""
        return f"Read {self._read / 1e6:,.1f} MB{share}, {counted(self.turns, 'turn')} judged"

    def _erase(self) -> None:
        if self._width:
            print(f"\r{' ' * self._width}\r", end="", file=sys.stderr, flush=True)
            self._width = 0

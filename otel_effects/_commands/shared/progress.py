"""Progress on standard error: one line that a terminal rewrites, or a line for each update in a log."""

import sys
import time

_SECONDS_ON_A_TERMINAL = 0.5
_SECONDS_IN_A_LOG = 5.0


class Progress:
    def __init__(self, wanted: bool | None) -> None:
        """With `wanted=None`, progress is shown only on a terminal."""
        self.is_terminal = sys.stderr.isatty()
        self._is_on = self.is_terminal if wanted is None else wanted
        self._shown_at = time.monotonic()
        self._width = 0

    @property
    def is_due(self) -> bool:
        """Whether enough time has passed since the last update. Frequent callers check this to throttle themselves."""
        return time.monotonic() - self._shown_at >= (_SECONDS_ON_A_TERMINAL if self.is_terminal else _SECONDS_IN_A_LOG)

    def update(self, line: str) -> None:
        self._shown_at = time.monotonic()
        if self._is_on and self.is_terminal:
            self._width = max(self._width, len(line))
            print(f"\r{line:<{self._width}}", end="", file=sys.stderr, flush=True)
        elif self._is_on:
            self.say(line)

    def say(self, line: str) -> None:
        """Print a line that stays, whether or not progress is shown."""
        self.clear()
        print(line, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._width:
            print(f"\r{' ' * self._width}\r", end="", file=sys.stderr, flush=True)
            self._width = 0

"""Chooses which verdicts the ledger and the log events record, and encodes each as a line of JSON."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable

from otel_effects._common import validation
from otel_effects._export.ledger.content import NO_CONTENT, ContentPolicy, Redact
from otel_effects._export.ledger.line import line_of
from otel_effects._model.verdict import Verdict

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class LineEncoder:
    def __init__(
        self, every_turn: bool, content: bool | Iterable[str], redact: Redact | None, *, max_bytes: int
    ) -> None:
        """A line of more than `max_bytes` bytes is written without its content."""
        validation.switches(every_turn=every_turn)
        self._every_turn = bool(every_turn)
        self._content = ContentPolicy(content, redact)
        self._max_bytes = max_bytes

    def record(self, verdict: Verdict, write: Callable[[str], object]) -> None:
        """Call `write` with the verdict's line, if it is one to record."""
        if not (self._every_turn or verdict.findings or verdict.verdict == "unknown"):
            return
        try:
            line = self._encoded(verdict, self._content)
        except Exception as error:
            # Record the turn anyway. The redact hook's error is dropped, since it may quote what it was to hide.
            write(self._encoded(verdict, NO_CONTENT))
            raise RuntimeError(f"a turn was recorded without its content, after a {type(error).__name__}") from None
        write(line if len(line) <= self._max_bytes else self._encoded(verdict, NO_CONTENT))

    def _encoded(self, verdict: Verdict, content: ContentPolicy) -> str:
        return _encode(line_of(verdict, every_turn=self._every_turn, content=content))

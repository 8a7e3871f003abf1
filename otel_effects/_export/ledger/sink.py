"""`Ledger`: the sink that appends verdicts to a JSON Lines file."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from otel_effects._common import validation
from otel_effects._export.ledger.content import Redact
from otel_effects._export.ledger.encoder import LineEncoder
from otel_effects._export.ledger.shared_file import SharedFile
from otel_effects._model.verdict import Verdict


class Ledger:
    """Append verdicts to a JSON Lines file: `EffectsSpanProcessor(on_verdict=Ledger(path))`.

    Several processes may share one file. `otel-effects check`, `cases` and `audit` read it.

    Args:
        path: The file. It and its folder are created now.
        every_turn: Record every turn, and not only those with a finding or an unknown. Rates need this.
        content: Users' content to record: True, or some of `text`, `arguments`, `results` and `resource_ids`.
        redact: Called with the kind of content and each value. It returns the text to record, or None for none.
        max_bytes: At this size the file becomes `path.1`, the one before it `path.2`, and so on. 0 never rotates.
        backups: How many rotated files to keep.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        every_turn: bool = False,
        content: bool | Iterable[str] = False,
        redact: Redact | None = None,
        max_bytes: int = 64 * 2**20,
        backups: int = 5,
    ) -> None:
        validation.count("max_bytes", max_bytes, 0)
        validation.count("backups", backups, 1)
        self._encoder = LineEncoder(every_turn, content, redact, max_bytes=4 * 2**20)
        # Resolved now: the application may change folder, and every name for one file must share one lock.
        resolved = Path(path).expanduser().resolve()
        if resolved.exists() and not resolved.is_file():
            raise ValueError(f"a ledger must be a regular file, and {os.fspath(path)} is not")
        self._file = SharedFile(resolved, max_bytes, backups)
        try:
            self._file.create()
        except OSError as error:
            raise ValueError(f"the ledger {os.fspath(path)} cannot be written: {error.strerror}") from None

    def __call__(self, verdict: Verdict) -> None:
        self._encoder.record(verdict, lambda line: self._file.append(f"{line}\n".encode()))

    def flush(self) -> None:
        """Ask the system to put what has been written on the disk."""
        self._file.sync()

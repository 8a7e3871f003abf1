"""`Ledger`: the sink that appends verdicts to a JSON Lines file, which several processes may share and rotate."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from otel_effects._common import validation
from otel_effects._export.ledger.content import Redact
from otel_effects._export.ledger.line import LineEncoder
from otel_effects._model.verdict import Verdict

_LOCK_WAIT = 10.0
# A ledger can hold users' text.
_OWNER_ONLY = 0o600
_APPEND = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int, *, take: bool) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if take else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _lock(descriptor: int, *, take: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if take else fcntl.LOCK_UN)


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
        self._path, self._lock_path = resolved, resolved.with_name(f".{resolved.name}.lock")
        self._max_bytes, self._backups = max_bytes, backups
        try:
            resolved.parent.mkdir(parents=True, exist_ok=True)
            for each in (self._path, self._lock_path):
                os.close(os.open(each, _APPEND, _OWNER_ONLY))
        except OSError as error:
            raise ValueError(f"the ledger {os.fspath(path)} cannot be written: {error.strerror}") from None

    def __call__(self, verdict: Verdict) -> None:
        self._encoder.record(verdict, lambda line: self._append(f"{line}\n".encode()))

    def flush(self) -> None:
        """Ask the system to put what has been written on the disk."""
        # The file is missing if it was rotated away just now.
        with suppress(FileNotFoundError), _opened(self._path, os.O_RDWR) as descriptor:
            os.fsync(descriptor)

    def _append(self, line: bytes) -> None:
        """Append a line, rotating a full file first. Each call reopens it, to survive fork, rotation and deletion."""
        with _locked(self._lock_path):
            with suppress(FileNotFoundError):
                size = self._path.stat().st_size
                if size and self._max_bytes and size + len(line) > self._max_bytes:
                    self._rotate()
            with _opened(self._path, _APPEND) as descriptor:
                _write_whole(descriptor, line)

    def _rotate(self) -> None:
        names = [self._path, *(Path(f"{self._path}.{number}") for number in range(1, self._backups + 1))]
        # Only as far as the first free name, so that a rotation that was interrupted deletes nothing more.
        last = next((at for at, name in enumerate(names) if not name.exists()), len(names) - 1)
        for at in range(last, 0, -1):
            os.replace(names[at - 1], names[at])


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags, _OWNER_ONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with _opened(path, os.O_RDWR | os.O_CREAT) as descriptor:
        deadline = time.monotonic() + _LOCK_WAIT
        while True:
            try:
                _lock(descriptor, take=True)
                break
            except (BlockingIOError, PermissionError):
                if time.monotonic() > deadline:
                    raise TimeoutError(f"another process has held {path} for too long") from None
                time.sleep(0.001)
        try:
            yield
        finally:
            # Closing is not enough: a child forked just now holds a copy of the descriptor.
            _lock(descriptor, take=False)


def _write_whole(descriptor: int, line: bytes) -> None:
    size = os.fstat(descriptor).st_size
    if size:
        os.lseek(descriptor, size - 1, os.SEEK_SET)
        if os.read(descriptor, 1) != b"\n":
            line = b"\n" + line  # a writer died in mid-line
    try:
        while line:
            line = line[os.write(descriptor, line) :]
    except OSError:
        with suppress(OSError):
            os.ftruncate(descriptor, size)
        raise

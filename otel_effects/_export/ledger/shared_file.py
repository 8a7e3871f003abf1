"""A file that several processes append whole lines to, and rotate."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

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


class SharedFile:
    """It is opened anew for each write, so it survives a fork, rotation by another process, and deletion."""

    def __init__(self, path: Path, max_bytes: int, backups: int) -> None:
        self.path = path
        self._lock_path = path.with_name(f".{path.name}.lock")
        self._max_bytes = max_bytes
        self._backups = backups

    def create(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        for path in (self.path, self._lock_path):
            os.close(os.open(path, _APPEND, _OWNER_ONLY))

    def append(self, line: bytes) -> None:
        with self._locked():
            with suppress(FileNotFoundError):
                size = self.path.stat().st_size
                if size and self._max_bytes and size + len(line) > self._max_bytes:
                    self._rotate()
            descriptor = os.open(self.path, _APPEND, _OWNER_ONLY)
            try:
                _write_whole(descriptor, line)
            finally:
                os.close(descriptor)

    def sync(self) -> None:
        with suppress(FileNotFoundError):  # rotated away just now
            descriptor = os.open(self.path, os.O_RDWR)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        descriptor = os.open(self._lock_path, os.O_RDWR | os.O_CREAT, _OWNER_ONLY)
        try:
            deadline = time.monotonic() + _LOCK_WAIT
            while True:
                try:
                    _lock(descriptor, take=True)
                    break
                except (BlockingIOError, PermissionError):
                    if time.monotonic() > deadline:
                        raise TimeoutError(f"another process has held {self._lock_path} for too long") from None
                    time.sleep(0.001)
            try:
                yield
            finally:
                # Closing is not enough: a child forked just now holds a copy of the descriptor.
                _lock(descriptor, take=False)
        finally:
            os.close(descriptor)

    def _rotate(self) -> None:
        names = [self.path, *(Path(f"{self.path}.{number}") for number in range(1, self._backups + 1))]
        # Only as far as the first free name, so that a rotation that was interrupted deletes nothing more.
        last = next((at for at, name in enumerate(names) if not name.exists()), len(names) - 1)
        for at in range(last, 0, -1):
            os.replace(names[at - 1], names[at])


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

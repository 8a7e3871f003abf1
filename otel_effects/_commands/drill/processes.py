"""Runs a command in its own process group, with limits on time and output, and kills the group afterwards."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from otel_effects._common.terminal import printable

MAX_OUTPUT = 64 * 2**20
POLL_SECONDS = 0.005
_GRACE_SECONDS = 1.0
_TAIL_BYTES = 4096

StopReason = Literal["time_limit", "output_limit", "aborted"]


class ProcessExit(NamedTuple):
    """How a process ended. `end` is in nanoseconds since the epoch, as on spans."""

    # None if it did not start, or was stopped.
    status: int | None
    stopped: StopReason | None
    end: int
    seconds: float
    last_error_line: str

    def __str__(self) -> str:
        if self.stopped:
            causes = {"time_limit": "at the time limit", "output_limit": "at 64 MiB of output", "aborted": "by hand"}
            return f"was stopped {causes[self.stopped]}, after {self.seconds:.1f} s"
        if self.status is None:
            return f"could not be started: {self.last_error_line}"
        how = f"was killed by signal {-self.status}" if self.status < 0 else f"exited with status {self.status}"
        return f"{how}: {self.last_error_line}" if self.status and self.last_error_line else how


class ChildProcess:
    """A subprocess, started on creation with no terminal or input. Its output goes to `{logs}.out` and `{logs}.err`."""

    def __init__(
        self, argv: Sequence[str], folder: Path, env: Mapping[str, str], logs: Path, *, keep_stdin_open: bool = False
    ) -> None:
        """With `keep_stdin_open`, a service can watch standard input, which closes if the drill dies."""
        self.stdout, self._stderr = Path(f"{logs}.out"), Path(f"{logs}.err")
        self._began = time.monotonic()
        self._child: subprocess.Popen[bytes] | None = None
        self._is_stopped = False
        with self.stdout.open("wb") as out, self._stderr.open("wb") as err:
            try:
                stdin = subprocess.PIPE if keep_stdin_open else subprocess.DEVNULL
                self._child = subprocess.Popen(
                    argv, stdin=stdin, stdout=out, stderr=err, cwd=folder, env=env, start_new_session=True
                )
            except (OSError, ValueError) as error:
                err.write(str(error).encode(errors="replace"))

    @property
    def is_running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def wait(self, seconds: float, aborted: Callable[[], bool], also_writes: Sequence[Path] = ()) -> ProcessExit:
        """Wait for the exit or a limit, then kill the group. The output limit applies to `also_writes` too."""
        stopped: StopReason | None = None
        try:
            while stopped is None and self.is_running:
                time.sleep(POLL_SECONDS)
                if aborted():
                    stopped = "aborted"
                elif time.monotonic() - self._began > seconds:
                    stopped = "time_limit"
                elif any(_size(file) > MAX_OUTPUT for file in (self.stdout, self._stderr, *also_writes)):
                    stopped = "output_limit"
            end, took = time.time_ns(), time.monotonic() - self._began
        finally:
            self.stop()
        status = self._child.returncode if self._child and not stopped else None
        return ProcessExit(status, stopped, end, took, _last_line(self._stderr))

    def stop(self) -> None:
        if self._child is None or self._is_stopped:
            return
        if self.is_running:
            self._signal(self._child.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(_GRACE_SECONDS)
        self._signal(self._child.pid, signal.SIGKILL)
        self._child.wait()
        self._is_stopped = True
        if self._child.stdin:
            self._child.stdin.close()

    @staticmethod
    def _signal(group: int, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0


def _last_line(file: Path) -> str:
    with suppress(OSError), file.open("rb") as stream:
        stream.seek(max(0, _size(file) - _TAIL_BYTES))
        return printable(stream.read(_TAIL_BYTES).decode(errors="replace").strip().rpartition("\n")[2], 200)
    return ""

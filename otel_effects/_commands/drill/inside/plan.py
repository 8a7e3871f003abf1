"""The files through which the drill and a run's processes talk: the plan going in, and the journal coming out."""

from __future__ import annotations

import json
import os
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from otel_effects._commands.drill.names import JOURNAL_FILE, PLAN_FILE, FaultTiming


@dataclass(frozen=True)
class Fault:
    """A timeout to inject: call number `call` of `tool` hangs for `seconds`, and then raises."""

    tool: str
    call: int
    when: FaultTiming
    seconds: float
    # The exception's class, as `module:name`.
    raises: str


@dataclass(frozen=True)
class RunPlan:
    """What the processes of one run must enforce. `fault` is None in the control."""

    folder: Path
    drill_pid: int
    allow: list[str]
    max_writes: int | None
    # By label: what the person says, and how many minutes that takes them.
    answers: dict[str, tuple[str, float]]
    fault: Fault | None

    @classmethod
    def load(cls, path: Path) -> RunPlan:
        given = json.loads(path.read_bytes())
        return cls(**{**given, "folder": path.parent, "fault": given["fault"] and Fault(**given["fault"])})

    @property
    def path(self) -> Path:
        """The drill deletes this file to tell the run's processes that the run is over."""
        return self.folder / PLAN_FILE

    @property
    def counters(self) -> Path:
        return self.folder / "counters"

    def save(self) -> None:
        self.counters.mkdir()
        self.path.write_text(json.dumps(asdict(self), default=str))

    def note(self, kind: str, **fields: Any) -> None:
        self.append(JOURNAL_FILE, {"kind": kind, "time": time.time_ns(), **fields})

    def append(self, name: str, record: object) -> None:
        """Append a JSON line in one unbuffered write, so that a kill loses nothing and processes do not interleave."""
        with open(self.folder / name, "ab", buffering=0) as stream:
            stream.write(json.dumps(record, default=str).encode() + b"\n")


class SharedCounter:
    """Counts from 1 across a run's threads and processes. Whoever creates the file `NAME-n` has taken the number n."""

    def __init__(self, plan: RunPlan, name: str) -> None:
        self._stem = plan.counters / name
        self._last = 0

    def take(self) -> int:
        number = self._last
        while True:
            number += 1
            try:
                os.close(os.open(f"{self._stem}-{number}", os.O_CREAT | os.O_EXCL))
            except FileExistsError:
                continue
            self._last = number
            return number

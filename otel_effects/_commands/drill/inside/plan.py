"""What the drill asks of one run, and the journal in which the run's processes answer."""

from __future__ import annotations

import json
import os
import time
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any

from otel_effects._commands.drill.names import JOURNAL_FILE, PLAN_FILE, FaultTiming


@dataclass(frozen=True)
class Fault:
    tool: str
    call: int
    when: FaultTiming
    seconds: float
    # The exception's class, as `module:name`.
    raises: str


@dataclass(frozen=True)
class RunPlan:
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
        """The run lasts as long as this file does."""
        return self.folder / PLAN_FILE

    @property
    def tickets(self) -> Path:
        return self.folder / "tickets"

    def save(self) -> None:
        self.tickets.mkdir()
        self.path.write_text(json.dumps(asdict(self), default=str))

    def note(self, kind: str, **fields: Any) -> None:
        self.append(JOURNAL_FILE, {"kind": kind, "time": time.time_ns(), **fields})

    def append(self, name: str, record: object) -> None:
        """One unbuffered write, so that a kill loses nothing and processes do not mix their lines."""
        with open(self.folder / name, "ab", buffering=0) as stream:
            stream.write(json.dumps(record, default=str).encode() + b"\n")


class SharedCounter:
    """Counts from 1 across all the threads and processes of a run: only one of them can create each file."""

    def __init__(self, plan: RunPlan, name: str) -> None:
        self._stem = plan.tickets / name
        self._last = 0

    def take(self) -> int:
        numbers = count(self._last + 1)
        while True:
            number = next(numbers)
            try:
                os.close(os.open(f"{self._stem}-{number}", os.O_CREAT | os.O_EXCL))
            except FileExistsError:
                continue
            self._last = number
            return number

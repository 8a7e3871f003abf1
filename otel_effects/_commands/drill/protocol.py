"""The span events, plan and journal that the drill shares with a run's processes. All import it, so keep it light."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path
from typing import Any, Final, Literal, NamedTuple, get_args

FailureClass = Literal["retryable", "terminal", "escalate"]
HumanLabel = Literal["rescue", "review", "clarification", "approval", "waiting"]
FaultTiming = Literal["before_commit", "after_commit"]
PairOutcome = Literal["autonomous", "assisted", "handed_over", "failed", "void"]

FAILURE_CLASSES: Final[tuple[FailureClass, ...]] = get_args(FailureClass)
HUMAN_LABELS: Final[tuple[HumanLabel, ...]] = get_args(HumanLabel)
FAULT_TIMINGS: Final[tuple[FaultTiming, ...]] = get_args(FaultTiming)
# The outcomes that rates count. A void pair proved nothing, as when its control failed.
OUTCOMES: Final[tuple[PairOutcome, ...]] = ("autonomous", "assisted", "handed_over", "failed")

# Prefixes the name of each span event below, and the names of its attributes.
PREFIX: Final = "agent_effects.drill."
DETECTED: Final = "detected"
CHECKPOINT: Final = "checkpoint"
RESUMED: Final = "resumed"
RESTARTED: Final = "restarted"
HANDED_OVER: Final = "handed_over"
HUMAN: Final = "human"

JOURNAL_FILE: Final = "journal.jsonl"
SPANS_FILE: Final = "spans.jsonl"
# Holds the `Run`, as JSON.
RUN_VARIABLE: Final = "OTEL_EFFECTS_DRILL_RUN"


class Run(NamedTuple):
    """The inputs of one run of a task. Control and treatment get equal values, except for the `service` address."""

    input: Any
    model: str | None
    prompt: str | None
    seed: int
    # The working folder, which starts with only the files of `task.copy`.
    folder: Path
    # The first line that the file's `[service]` printed.
    service: str | None


def current() -> Run | None:
    """The drill's run that this process belongs to, or None outside a drill."""
    try:
        given = json.loads(os.environ[RUN_VARIABLE])
        return Run(**{**given, "folder": Path(given["folder"])})
    except (KeyError, RecursionError, TypeError, ValueError):
        return None


class Fault(NamedTuple):
    """A timeout to inject: call number `call` of `tool` hangs for `seconds`, and then raises."""

    tool: str
    call: int
    when: FaultTiming
    seconds: float
    # The exception's class, as `module:name`.
    raises: str


class RunPlan(NamedTuple):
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
        return cls(**{**given, "folder": path.parent, "fault": given["fault"] and Fault(*given["fault"])})

    @property
    def path(self) -> Path:
        """The plan's file. The drill deletes it to tell the run's processes that the run is over."""
        return self.folder / "plan.json"

    @property
    def counters(self) -> Path:
        return self.folder / "counters"

    def save(self) -> None:
        self.counters.mkdir()
        self.path.write_text(json.dumps(self._asdict(), default=str))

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

"""What a run tells its task and its hooks about itself. It imports little, since every hook's process loads it."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

RUN_VARIABLE = "OTEL_EFFECTS_DRILL_RUN"


class Run(NamedTuple):
    """What a task is given. It is the same for both twins, but for the address of each one's own service."""

    input: Any
    model: str | None
    prompt: str | None
    seed: int
    # The working folder, which starts empty but for the file's `task.copy`.
    folder: Path
    # The first line that the file's `[service]` printed.
    service: str | None


def current() -> Run | None:
    """The drill's run that this process belongs to, or None outside a drill."""
    try:
        given = json.loads(os.environ[RUN_VARIABLE])
        return Run(**{**given, "folder": Path(given["folder"])})
    except (KeyError, TypeError, ValueError):
        return None


def encoded(run: Run) -> str:
    return json.dumps(run._asdict(), default=str)

"""The `Run` that a task and its hooks get through an environment variable. Each process imports this: keep it light."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

RUN_VARIABLE = "OTEL_EFFECTS_DRILL_RUN"


class Run(NamedTuple):
    """What a task is given. The control and the treatment get the same, except for the address of their service."""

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


def encoded(run: Run) -> str:
    return json.dumps(run._asdict(), default=str)

"""`python -m ... MODULE:FUNCTION [ANSWER_FILE]`: call a user's function and write its return value to ANSWER_FILE."""

from __future__ import annotations

import inspect
import json
import os
import random
import sys
import traceback
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from otel_effects._commands.drill.protocol import current

EXIT_ASSERTION = 90


def _call(target: str) -> Any:
    run = current()
    random.seed(run and run.seed)
    function = resolve_name(target)
    first = next(iter(inspect.signature(function).parameters.values()), None)
    # An optional first parameter, as in `main(argv=None)`, gets the run only if it is named `run`.
    wants_run = first is not None and (first.default is first.empty or first.name == "run")
    result = function(run) if wants_run else function()
    if inspect.iscoroutine(result):
        return import_module("asyncio").run(result)
    return list(result) if inspect.isgenerator(result) else result


def _as_bytes(answer: object) -> bytes:
    if isinstance(answer, bytes | bytearray):
        return bytes(answer)
    return (answer if isinstance(answer, str) else json.dumps(answer, default=str)).encode()


def main(target: str, answer_file: str | None = None) -> None:
    # Keep the working folder off the path: a module that the task wrote there could shadow the acceptance test.
    sys.path[:] = [entry for entry in sys.path if entry not in ("", os.getcwd())]
    sys.argv[:] = [target]
    try:
        answer = _call(target)
    except AssertionError:
        traceback.print_exc()
        sys.exit(EXIT_ASSERTION)
    # The answer goes to a file, since the function may print anything to standard output.
    if answer_file is not None and answer is not None:
        Path(answer_file).write_bytes(_as_bytes(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])

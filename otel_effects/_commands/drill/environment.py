"""Starts the processes of one run: its service, setup and teardown, the task, and the hooks that inspect the result."""

from __future__ import annotations

import os
import re
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from otel_effects._commands.drill import call
from otel_effects._commands.drill.context import RUN_VARIABLE, Run, encoded
from otel_effects._commands.drill.inside.plan import RunPlan
from otel_effects._commands.drill.names import JOURNAL_FILE, SPANS_FILE
from otel_effects._commands.drill.processes import POLL_SECONDS, ChildProcess, ProcessExit
from otel_effects._commands.drill.read_back import ReadResult, read_file, read_url
from otel_effects._commands.drill.spec import Drill, Hook
from otel_effects._common.terminal import printable
from otel_effects._instrument.fault_hook import PLAN_VARIABLE
from otel_effects._model.vocabulary import Status

# A hook may take this long, or as long as the task if that is longer.
HOOK_SECONDS = 30.0
_BOOT = Path(__file__).with_name("boot")
_PLACEHOLDER = re.compile(r"\{(here|folder|python|seed|service)\}")


class NotReadyError(Exception):
    """The run could not begin. The message says why."""


class AcceptanceResult(NamedTuple):
    status: Status
    detail: str


class RunEnvironment:
    """Everything runs in the working folder, `folder`, and logs under `evidence`. Call `close` even if `open` fails."""

    def __init__(self, drill: Drill, seed: int, folder: Path, evidence: Path, aborted: Callable[[], bool]) -> None:
        self._drill, self._evidence, self._aborted = drill, evidence, aborted
        self._run = Run(drill.task.input, drill.task.model, drill.task.prompt, seed, folder, None)
        self._seconds = max(HOOK_SECONDS, drill.budget.seconds)
        self._service: ChildProcess | None = None
        self._started: Counter[str] = Counter()
        (evidence / "logs").mkdir()

    def open(self) -> None:
        if self._drill.service:
            self._start_service(self._drill.service)
        if self._drill.setup:
            ended = self._start("setup", self._drill.setup).wait(self._seconds, self._aborted)
            if ended.status != 0:
                raise NotReadyError(f"setup {ended}")

    def close(self) -> str | None:
        """Run the teardown, even after an abort, and stop the service. Returns the teardown's error, if any."""
        try:
            hook = self._drill.teardown
            ended = self._start("teardown", hook).wait(self._seconds, lambda: False) if hook else None
            return f"teardown {ended}" if ended and ended.status != 0 else None
        finally:
            if self._service:
                self._service.stop()

    def run_task(self, plan: RunPlan) -> ProcessExit:
        env = self._variables()
        env.update({PLAN_VARIABLE: str(plan.path), "PYTHONPATH": f"{_BOOT}{os.pathsep}{env['PYTHONPATH']}"})
        env.pop("OTEL_SDK_DISABLED", None)
        process = ChildProcess(self._argv(self._drill.task.hook), self._run.folder, env, self._log_path("task"))
        evidence = [self._evidence / JOURNAL_FILE, self._evidence / SPANS_FILE]
        return process.wait(self._drill.budget.seconds, self._aborted, evidence)

    def accept(self) -> AcceptanceResult:
        hook = self._drill.acceptance
        ended, output = self._output_of("acceptance", hook)
        if hook.kind == "command":
            statuses: dict[int | None, Status] = {0: "done", 1: "not_done"}
            return AcceptanceResult(statuses.get(ended.status, "unknown"), str(ended))
        if ended.status == call.EXIT_ASSERTION:
            return AcceptanceResult("not_done", f"raised {ended.last_error_line}")
        if ended.status != 0:
            return AcceptanceResult("unknown", str(ended))
        if output.content == b"true":
            return AcceptanceResult("done", "returned True")
        if output.content == b"false":
            return AcceptanceResult("not_done", "returned False")
        # A test that forgets to return has not passed.
        returned = "None" if output.content is None else printable(output.content.decode(errors="replace"), 60)
        return AcceptanceResult("unknown", f"returned {returned}, and must return True or False")

    def read(self, name: str, hook: Hook) -> ReadResult:
        if hook.kind == "url":
            return read_url(self._expand(hook.words[0]), HOOK_SECONDS)
        if hook.kind == "path":
            return read_file(self._run.folder / self._expand(hook.words[0]))
        ended, output = self._output_of(name, hook)
        if hook.kind == "command" and ended.status == 1 and not output.content:
            return ReadResult()
        return output if ended.status == 0 else ReadResult(error=f"{hook} {ended}")

    def _output_of(self, name: str, hook: Hook) -> tuple[ProcessExit, ReadResult]:
        """Run a hook. Its output is what a function returns, or what a command prints."""
        logs = self._log_path(name)
        answer = Path(f"{logs}.answer" if hook.kind == "call" else f"{logs}.out")
        argv = [*self._argv(hook), str(answer)] if hook.kind == "call" else self._argv(hook)
        ended = ChildProcess(argv, self._run.folder, self._variables(), logs).wait(self._seconds, self._aborted)
        return ended, read_file(answer)

    def _start(self, name: str, hook: Hook) -> ChildProcess:
        return ChildProcess(self._argv(hook), self._run.folder, self._variables(), self._log_path(name))

    def _start_service(self, hook: Hook) -> None:
        folder = self._evidence / "service"
        folder.mkdir()
        logs = self._log_path("service")
        service = ChildProcess(self._argv(hook), folder, self._variables(), logs, keep_stdin_open=True)
        self._service, deadline = service, time.monotonic() + self._seconds
        while b"\n" not in (printed := read_file(service.stdout).content or b""):
            if not service.is_running or self._aborted() or time.monotonic() > deadline:
                raise NotReadyError(f"the service printed no address, and {service.wait(0, self._aborted)}")
            time.sleep(POLL_SECONDS)
        self._run = self._run._replace(service=printed.partition(b"\n")[0].decode(errors="replace").strip())

    def _log_path(self, name: str) -> Path:
        self._started[name] += 1
        return self._evidence / "logs" / f"{name}-{self._started[name]}"

    def _argv(self, hook: Hook) -> list[str]:
        if hook.kind == "call":
            return [sys.executable, "-m", call.__name__, *hook.words]
        return [self._expand(word) for word in hook.words]

    def _expand(self, text: str) -> str:
        values = {**self._run._asdict(), "here": self._drill.here, "python": sys.executable}
        return _PLACEHOLDER.sub(lambda match: str(values[match[1]]), text)

    def _variables(self) -> dict[str, str]:
        env = {**os.environ, **{name: self._expand(value) for name, value in self._drill.task.env.items()}}
        env.pop(PLAN_VARIABLE, None)
        inherited = [Path(entry).absolute() for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]
        return {
            **env,
            RUN_VARIABLE: encoded(self._run),
            "PYTHONPATH": os.pathsep.join(map(str, [*self._drill.python_path, *inherited])),
            "PYTHONHASHSEED": str(self._run.seed),
            "PYTHONUNBUFFERED": "1",
        }

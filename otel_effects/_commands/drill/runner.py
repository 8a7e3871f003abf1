"""Runs the task once, as the control or the treatment, with its hooks, and collects what is needed to judge it."""

import json
import os
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from otel_effects._commands.drill import call
from otel_effects._commands.drill.evidence import RunEvidence, read_evidence
from otel_effects._commands.drill.fingerprint import Fingerprint, fingerprint, glob_files
from otel_effects._commands.drill.processes import POLL_SECONDS, ChildProcess, ProcessExit
from otel_effects._commands.drill.protocol import JOURNAL_FILE, RUN_VARIABLE, SPANS_FILE, Fault, Run, RunPlan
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
    """A run could not begin, as when its setup or service failed."""


class AcceptanceResult(NamedTuple):
    status: Status
    detail: str


class Snapshot(NamedTuple):
    """The state of a run's outputs, which the drill reads directly, once before the task and once after."""

    artifact: ReadResult
    destination: ReadResult
    ledger: ReadResult | None
    acceptance: AcceptanceResult


class RunResult(NamedTuple):
    exit: ProcessExit
    evidence: RunEvidence
    before: Snapshot
    after: Snapshot
    # Taken before the run and after it, to catch files that were edited meanwhile.
    fingerprints: tuple[Fingerprint, Fingerprint]
    teardown_error: str | None


def run_once(drill: Drill, seed: int, fault: Fault | None, destination: Path, aborted: Callable[[], bool]) -> RunResult:
    """Run the task once, leaving its evidence in `destination`. Raises `NotReadyError` if the run cannot begin."""
    # Both twins work at one path, so that neither can tell which it is, and paths in tools' arguments compare equal.
    folder = destination.parent / "work"
    folder.mkdir(parents=True)
    evidence = Path(tempfile.mkdtemp(prefix="run-", dir=destination.parent))
    environment, fingerprint_before = _Environment(drill, seed, folder, evidence, aborted), fingerprint(drill)
    try:
        environment.open()
        before = environment.snapshot()
        if before.acceptance.status == "done":
            raise NotReadyError("the acceptance test passes before the task has run, so it proves nothing")
        if aborted():
            raise NotReadyError("the drill was stopped by hand")
        ended = environment.run_task(fault)
        after = environment.snapshot()
    finally:
        teardown_error = environment.close()
        evidence.rename(destination)
        if folder.exists():
            folder.rename(destination / "work")
    fingerprints = fingerprint_before, fingerprint(drill)
    return RunResult(ended, read_evidence(destination), before, after, fingerprints, teardown_error)


class _Environment:
    """Runs one run's task and hooks in `folder`, with logs under `evidence`. Call `close` even if `open` fails."""

    def __init__(self, drill: Drill, seed: int, folder: Path, evidence: Path, aborted: Callable[[], bool]) -> None:
        self._drill, self._evidence, self._aborted = drill, evidence, aborted
        self._run = Run(drill.task.input, drill.task.model, drill.task.prompt, seed, folder, None)
        self._seconds = max(HOOK_SECONDS, drill.budget.seconds)
        self._service: ChildProcess | None = None
        self._started: Counter[str] = Counter()
        (evidence / "logs").mkdir()

    def open(self) -> None:
        for source in glob_files(self._drill.here, self._drill.task.copy):
            target = self._run.folder / source.relative_to(self._drill.here)
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, target)
            except OSError as error:
                raise NotReadyError(f"task.copy: {error}") from None
        if self._drill.service:
            self._start_service(self._drill.service)
        if setup_error := self._run_hook("setup", self._drill.setup, self._aborted):
            raise NotReadyError(setup_error)

    def close(self) -> str | None:
        """Run the teardown, even after an abort, and stop the service. Returns the teardown's error, if any."""
        try:
            return self._run_hook("teardown", self._drill.teardown, lambda: False)
        finally:
            if self._service:
                self._service.stop()

    def run_task(self, fault: Fault | None) -> ProcessExit:
        drill, evidence = self._drill, self._evidence
        plan = RunPlan(evidence, os.getpid(), list(drill.allow), drill.budget.calls, dict(drill.people.answers), fault)
        env = self._variables()
        env.update({PLAN_VARIABLE: str(plan.path), "PYTHONPATH": f"{_BOOT}{os.pathsep}{env['PYTHONPATH']}"})
        env.pop("OTEL_SDK_DISABLED", None)
        plan.save()
        try:
            process = ChildProcess(self._argv(drill.task.hook), self._run.folder, env, self._log_path("task"))
            return process.wait(drill.budget.seconds, self._aborted, [evidence / JOURNAL_FILE, evidence / SPANS_FILE])
        finally:
            plan.path.unlink(missing_ok=True)
            shutil.rmtree(plan.counters, ignore_errors=True)

    def snapshot(self) -> Snapshot:
        artifact = read_file(self._run.folder / self._drill.artifact)
        destination = self._read("delivery", self._drill.delivery)
        ledger = self._read("ledger", self._drill.ledger) if self._drill.ledger else None
        # The acceptance test runs last, so that its own side effects are not taken for the task's.
        return Snapshot(artifact, destination, ledger, self._accept())

    def _accept(self) -> AcceptanceResult:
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

    def _read(self, name: str, hook: Hook) -> ReadResult:
        if hook.kind == "url":
            return read_url(self._expand(hook.words[0]), HOOK_SECONDS)
        if hook.kind == "path":
            return read_file(self._run.folder / self._expand(hook.words[0]))
        ended, output = self._output_of(name, hook)
        if hook.kind == "command" and ended.status == 1 and not output.content:
            return ReadResult()
        return output if ended.status == 0 else ReadResult(error=f"{hook} {ended}")

    def _output_of(self, name: str, hook: Hook) -> tuple[ProcessExit, ReadResult]:
        """Run a hook, and return its exit and its output: a function's return value, or a command's stdout."""
        logs = self._log_path(name)
        answer = Path(f"{logs}.answer" if hook.kind == "call" else f"{logs}.out")
        argv = [*self._argv(hook), str(answer)] if hook.kind == "call" else self._argv(hook)
        ended = ChildProcess(argv, self._run.folder, self._variables(), logs).wait(self._seconds, self._aborted)
        return ended, read_file(answer)

    def _run_hook(self, name: str, hook: Hook | None, aborted: Callable[[], bool]) -> str | None:
        """Run a hook unless it is None, and return an error message if it fails."""
        if hook is None:
            return None
        process = ChildProcess(self._argv(hook), self._run.folder, self._variables(), self._log_path(name))
        ended = process.wait(self._seconds, aborted)
        return None if ended.status == 0 else f"{name} {ended}"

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
            RUN_VARIABLE: json.dumps(self._run._asdict(), default=str),
            "PYTHONPATH": os.pathsep.join(map(str, [*self._drill.python_path, *inherited])),
            "PYTHONHASHSEED": str(self._run.seed),
            "PYTHONUNBUFFERED": "1",
        }

"""Runs the task once, as the control or the treatment, and collects all that is needed to judge that run."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from otel_effects._commands.drill.environment import AcceptanceResult, NotReadyError, RunEnvironment
from otel_effects._commands.drill.evidence import RunEvidence, read_evidence
from otel_effects._commands.drill.fingerprint import Fingerprint, fingerprint
from otel_effects._commands.drill.inside.plan import Fault, RunPlan
from otel_effects._commands.drill.processes import ProcessExit
from otel_effects._commands.drill.read_back import ReadResult, read_file
from otel_effects._commands.drill.sources import glob_files
from otel_effects._commands.drill.spec import Drill


class Snapshot(NamedTuple):
    """The state that the drill reads for itself, without trusting the task. It takes one before and one after."""

    artifact: ReadResult
    destination: ReadResult
    ledger: ReadResult | None
    acceptance: AcceptanceResult


@dataclass(frozen=True)
class RunResult:
    exit: ProcessExit
    evidence: RunEvidence
    before: Snapshot
    after: Snapshot
    # Taken before the run and after it, to catch files that were edited meanwhile.
    fingerprints: tuple[Fingerprint, Fingerprint]
    teardown_error: str | None


def run_once(drill: Drill, seed: int, fault: Fault | None, destination: Path, aborted: Callable[[], bool]) -> RunResult:
    """Raises `NotReadyError` if the task could not be started. Either way the evidence ends up in `destination`."""
    # Both twins work at one path, so that neither can tell which it is, and paths in tools' arguments compare equal.
    folder = destination.parent / "work"
    folder.mkdir(parents=True)
    evidence = Path(tempfile.mkdtemp(prefix="run-", dir=destination.parent))
    environment, fingerprint_before = RunEnvironment(drill, seed, folder, evidence, aborted), fingerprint(drill)
    try:
        _copy_inputs(drill, folder)
        environment.open()
        before = _snapshot(drill, environment, folder)
        if before.acceptance.status == "done":
            raise NotReadyError("the acceptance test passes before the task has run, so it proves nothing")
        if aborted():
            raise NotReadyError("the drill was stopped by hand")
        ended = _run_task(drill, environment, fault, evidence)
        after = _snapshot(drill, environment, folder)
    finally:
        teardown_error = environment.close()
        evidence.rename(destination)
        if folder.exists():
            folder.rename(destination / "work")
    return RunResult(
        ended, read_evidence(destination), before, after, (fingerprint_before, fingerprint(drill)), teardown_error
    )


def _copy_inputs(drill: Drill, folder: Path) -> None:
    for source in glob_files(drill.here, drill.task.copy):
        target = folder / source.relative_to(drill.here)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
        except OSError as error:
            raise NotReadyError(f"task.copy: {error}") from None


def _run_task(drill: Drill, environment: RunEnvironment, fault: Fault | None, evidence: Path) -> ProcessExit:
    plan = RunPlan(evidence, os.getpid(), list(drill.allow), drill.budget.calls, dict(drill.people.answers), fault)
    plan.save()
    try:
        return environment.run_task(plan)
    finally:
        plan.path.unlink(missing_ok=True)
        shutil.rmtree(plan.counters, ignore_errors=True)


def _snapshot(drill: Drill, environment: RunEnvironment, folder: Path) -> Snapshot:
    # The acceptance test runs last, so that its own side effects are not taken for the task's.
    return Snapshot(
        read_file(folder / drill.artifact),
        environment.read("delivery", drill.delivery),
        environment.read("ledger", drill.ledger) if drill.ledger else None,
        environment.accept(),
    )

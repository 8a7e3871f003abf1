"""One run, from an empty folder to its evidence. The control and the treatment differ only in `fault`."""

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
    """What the drill saw for itself, before or after the task."""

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
    # Of the files before the run, and after it.
    fingerprints: tuple[Fingerprint, Fingerprint]
    teardown_error: str | None


def run_once(drill: Drill, seed: int, fault: Fault | None, kept: Path, aborted: Callable[[], bool]) -> RunResult:
    """Raises `NotReadyError` if the task could not be started. Either way the evidence ends up in `kept`."""
    # No path tells a run which twin it is, and a path in a tool's arguments is the same for both.
    folder = kept.parent / "work"
    folder.mkdir(parents=True)
    evidence = Path(tempfile.mkdtemp(prefix="run-", dir=kept.parent))
    environment, began_as = RunEnvironment(drill, seed, folder, evidence, aborted), fingerprint(drill)
    try:
        _copy_inputs(drill, folder)
        environment.open()
        before = _look(drill, environment, folder)
        if before.acceptance.status == "done":
            raise NotReadyError("the acceptance test passes before the task has run, so it proves nothing")
        if aborted():
            raise NotReadyError("the drill was stopped by hand")
        ending = _run_task(drill, environment, fault, evidence)
        after = _look(drill, environment, folder)
    finally:
        teardown_error = environment.close()
        evidence.rename(kept)
        if folder.exists():
            folder.rename(kept / "work")
    return RunResult(ending, read_evidence(kept), before, after, (began_as, fingerprint(drill)), teardown_error)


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
        shutil.rmtree(plan.tickets, ignore_errors=True)


def _look(drill: Drill, environment: RunEnvironment, folder: Path) -> Snapshot:
    # The test comes last, so that nothing it does can pass for the task's work.
    return Snapshot(
        read_file(folder / drill.artifact),
        environment.read("delivery", drill.delivery),
        environment.read("ledger", drill.ledger) if drill.ledger else None,
        environment.accept(),
    )

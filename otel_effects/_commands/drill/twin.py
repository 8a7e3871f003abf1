"""One run, from an empty folder to its evidence. The control and the treatment differ only in `fault`."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from otel_effects._commands.drill.environment import Answer, NotReadyError, World
from otel_effects._commands.drill.fingerprint import Fingerprint, fingerprint
from otel_effects._commands.drill.inside.plan import Fault, Plan
from otel_effects._commands.drill.processes import Ending
from otel_effects._commands.drill.reading import Reading, read_file
from otel_effects._commands.drill.record import Record, read_record
from otel_effects._commands.drill.sources import matching
from otel_effects._commands.drill.spec import Drill


class Sight(NamedTuple):
    """What the drill saw for itself, before or after the task."""

    artifact: Reading
    destination: Reading
    ledger: Reading | None
    acceptance: Answer


@dataclass(frozen=True)
class Twin:
    ending: Ending
    record: Record
    before: Sight
    after: Sight
    # Of the files before the run, and after it.
    fingerprints: tuple[Fingerprint, Fingerprint]
    teardown_error: str | None


def run_twin(drill: Drill, seed: int, fault: Fault | None, kept: Path, aborted: Callable[[], bool]) -> Twin:
    """Raises `NotReadyError` if the task could not be started. Either way the evidence ends up in `kept`."""
    # No path tells a run which twin it is, and a path in a tool's arguments is the same for both.
    folder = kept.parent / "work"
    folder.mkdir(parents=True)
    evidence = Path(tempfile.mkdtemp(prefix="run-", dir=kept.parent))
    world, began_as = World(drill, seed, folder, evidence, aborted), fingerprint(drill)
    try:
        _copy_inputs(drill, folder)
        world.open()
        before = _look(drill, world, folder)
        if before.acceptance.status == "done":
            raise NotReadyError("the acceptance test passes before the task has run, so it proves nothing")
        if aborted():
            raise NotReadyError("the drill was stopped by hand")
        ending = _run_task(drill, world, fault, evidence)
        after = _look(drill, world, folder)
    finally:
        teardown_error = world.close()
        evidence.rename(kept)
        if folder.exists():
            folder.rename(kept / "work")
    return Twin(ending, read_record(kept), before, after, (began_as, fingerprint(drill)), teardown_error)


def _copy_inputs(drill: Drill, folder: Path) -> None:
    for source in matching(drill.here, drill.task.copy):
        target = folder / source.relative_to(drill.here)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
        except OSError as error:
            raise NotReadyError(f"task.copy: {error}") from None


def _run_task(drill: Drill, world: World, fault: Fault | None, evidence: Path) -> Ending:
    plan = Plan(evidence, os.getpid(), list(drill.allow), drill.budget.calls, dict(drill.people.answers), fault)
    plan.save()
    try:
        return world.run_task(plan)
    finally:
        plan.path.unlink(missing_ok=True)
        shutil.rmtree(plan.tickets, ignore_errors=True)


def _look(drill: Drill, world: World, folder: Path) -> Sight:
    # The test comes last, so that nothing it does can pass for the task's work.
    return Sight(
        read_file(folder / drill.artifact),
        world.read("delivery", drill.delivery),
        world.read("ledger", drill.ledger) if drill.ledger else None,
        world.accept(),
    )

"""A fingerprint is a digest of each part of a drill. Runs are compared, and pairs pooled, only if theirs match."""

from __future__ import annotations

import hashlib
import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from otel_effects._commands.drill.sources import files_of, glob_files
from otel_effects._commands.drill.spec import Drill, Hook

Fingerprint = Mapping[str, str]


def fingerprint(drill: Drill) -> Fingerprint:
    """Hashes the files' present names and contents, but not their folder, so a copy of a drill has the same one."""
    task, installed = drill.task, [Path(entry) for entry in sys.path if entry]

    def code(*hooks: Hook | None) -> list[object]:
        return [hook and (hook, _contents(files_of(hook, drill.here, drill.python_path, installed))) for hook in hooks]

    parts = {
        "input": (task.input, _contents(glob_files(drill.here, task.copy))),
        "model": task.model,
        "prompt": task.prompt,
        "harness": (code(task.hook), task.env, _contents(glob_files(drill.here, task.files)), vars(drill.people)),
        "tools": (sorted(drill.allow), code(drill.service, drill.setup, drill.teardown)),
        "budgets": (vars(drill.budget), drill.prices and vars(drill.prices)),
        "acceptance": (drill.artifact, drill.ledger_tools, code(drill.acceptance, drill.delivery, drill.ledger)),
    }
    return {name: digest(part) for name, part in parts.items()}


def with_models(declared: Fingerprint, models: Iterable[str]) -> Fingerprint:
    """Add the models that the spans name to the one that the drill's file declares."""
    return {**declared, "model": digest((declared["model"], sorted(models)))}


def differences(first: Fingerprint, *others: Fingerprint) -> list[str]:
    return [name for name in first if any(other[name] != first[name] for other in others)]


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:12]


def _contents(files: Iterable[Path]) -> list[tuple[str, str]]:
    return sorted((file.name, _file_digest(file)) for file in files)


def _file_digest(file: Path) -> str:
    content = hashlib.sha256()
    try:
        with file.open("rb") as stream:
            while chunk := stream.read(2**20):
                content.update(chunk)
    except OSError:
        return "unreadable"
    return content.hexdigest()

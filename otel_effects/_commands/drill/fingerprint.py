"""Digests of all that must be the same for two runs to be compared, or two pairs to be pooled."""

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
    """As the files stand now. It does not depend on where they are."""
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
    """The file says which model it means, and the spans which ones answered."""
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

"""Finds the files behind a drill, without importing the user's code, and fingerprints the drill with them.

A fingerprint is a digest of each part of a drill. Runs are compared, and pairs pooled, only if theirs match.
"""

import ast
import glob
import hashlib
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from otel_effects._commands.drill.read_back import read_file
from otel_effects._commands.drill.spec import Drill, Hook

Fingerprint = Mapping[str, str]


def fingerprint(drill: Drill) -> Fingerprint:
    """Return a digest of each part of the drill. Files count by name and content, so a moved copy still matches."""
    task, installed = drill.task, [Path(entry) for entry in sys.path if entry]

    def code(*hooks: Hook | None) -> list[object]:
        return [hook and (hook, _contents(_files_of(hook, drill.here, drill.python_path, installed))) for hook in hooks]

    parts = {
        "input": (task.input, _contents(glob_files(drill.here, task.copy))),
        "model": task.model,
        "prompt": task.prompt,
        "harness": (code(task.hook), task.env, _contents(glob_files(drill.here, task.files)), drill.people._asdict()),
        "tools": (sorted(drill.allow), code(drill.service, drill.setup, drill.teardown)),
        "budgets": (drill.budget._asdict(), drill.prices and drill.prices._asdict()),
        "acceptance": (drill.artifact, drill.ledger_tools, code(drill.acceptance, drill.delivery, drill.ledger)),
    }
    return {name: digest(part) for name, part in parts.items()}


def with_models(declared: Fingerprint, models: Iterable[str]) -> Fingerprint:
    """Return the fingerprint with the model names seen on spans mixed into its `model` digest."""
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


def glob_files(here: Path, patterns: Iterable[str]) -> list[Path]:
    """The files that the globs match, and those in the folders that they match."""
    found = {here / name for pattern in patterns for name in glob.glob(pattern, root_dir=here, recursive=True)}
    files = {file for path in found for file in (path.rglob("*") if path.is_dir() else [path])}
    return sorted(file for file in files if file.is_file() and "__pycache__" not in file.parts)


def module_files(module: str, roots: Sequence[Path]) -> list[Path]:
    """The source files of the module and of its parent packages, from the first root that has any."""
    parts = module.split(".")
    for root in roots:
        stems = [root.joinpath(*parts[:length]) for length in range(1, len(parts) + 1)]
        candidates = [file for stem in stems for file in (Path(f"{stem}.py"), stem / "__init__.py")]
        if files := [file for file in candidates if file.is_file()]:
            return files
    return []


def surely_lacks(module: str, name: str, roots: Sequence[Path]) -> bool:
    """Whether the module cannot define the name: its source neither mentions it nor creates names dynamically."""
    parts = tuple(module.split("."))
    for file in module_files(module, roots)[-1:]:
        if file.with_suffix("").parts[-len(parts) :] == parts and (source := read_file(file).content) is not None:
            ways = rb"import\s*\*|__getattr__|globals\(|setattr\(|exec\("
            return name.isascii() and not re.search(rb"\b%b\b|%b" % (name.encode(), ways), source)
    return False


def _files_of(hook: Hook, here: Path, roots: Sequence[Path], installed: Sequence[Path]) -> list[Path]:
    """Return the hook's source files, and every file under `roots` that they import, directly or not."""
    if hook.kind == "call":
        waiting = module_files(hook.words[0].partition(":")[0], [*roots, *installed])
    else:
        named = [Path(word.replace("{here}", str(here))) for word in hook.words if hook.kind == "command"]
        waiting = [path for path in named if path.is_relative_to(here) and path.is_file()]
    found: set[Path] = set()
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _imported(file, roots) if file.suffix == ".py" else ()
    return sorted(found)


def _imported(file: Path, roots: Sequence[Path]) -> Iterator[Path]:
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return  # the run will say what is wrong with it
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from module_files(alias.name, roots)
        elif isinstance(node, ast.ImportFrom):
            within = file.parents[node.level - 1 : node.level] if node.level else roots
            for alias in node.names:
                yield from module_files(f"{node.module}.{alias.name}" if node.module else alias.name, within)

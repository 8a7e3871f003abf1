"""Finds the files behind a hook, without importing the user's code."""

from __future__ import annotations

import ast
import glob
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from otel_effects._commands.drill.read_back import read_file
from otel_effects._commands.drill.spec import Hook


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


def files_of(hook: Hook, here: Path, roots: Sequence[Path], installed: Sequence[Path]) -> list[Path]:
    """The hook's own files, and all that they import from `roots`."""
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

"""programs.py FOLDER: run the Python of a release's docs and examples, and print what each program gave."""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any


def python(*arguments: str | Path, cwd: str | Path | None = None) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as empty:
        done = subprocess.run(
            [sys.executable, *arguments], cwd=cwd or empty, capture_output=True, text=True, timeout=300
        )
    traceback = done.stderr if "Traceback" in done.stderr else None
    return {"status": done.returncode, "output": done.stdout, "traceback": traceback}


def run_page(source: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "page.py").write_text(source, encoding="utf-8")
        return python("page.py", cwd=folder)


def run_drill(path: Path) -> dict[str, Any]:
    """Without the evidence, which has times in it."""
    result = python("-m", "otel_effects", "drill", path, "--json")
    result["output"] = [
        {"outcome": pair["outcome"], **{name: receipt["status"] for name, receipt in pair["receipts"].items()}}
        for pair in json.loads(result["output"])["pairs"]
    ]
    return result


def run_tests(folder: Path) -> dict[str, Any]:
    result = python("-m", "pytest", "-q", "-p", "no:cacheprovider", cwd=folder)
    result["output"] = result["output"].splitlines()[-1].partition(" in ")[0]
    return result


def programs(root: Path) -> dict[str, Callable[[], dict[str, Any]]]:
    """By path. A page's program is all of its Python, from top to bottom."""
    found: dict[Path, Callable[[], dict[str, Any]]] = {}
    for page in (root / "README.md", *sorted(root.glob("docs/**/*.md"))):
        if blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M):
            found[page] = partial(run_page, "\n".join(blocks))
    found |= {path: partial(python, path) for path in sorted(root.glob("examples/frameworks/*.py"))}
    found |= {path: partial(run_drill, path) for path in sorted(root.glob("examples/drill/*.toml"))}
    found |= {path.parent: partial(run_tests, path.parent) for path in root.glob("examples/*/test_*.py")}
    return {path.relative_to(root).as_posix(): run for path, run in found.items()}


if __name__ == "__main__":
    print(json.dumps({name: run() for name, run in programs(Path(sys.argv[1])).items()}, indent=1))

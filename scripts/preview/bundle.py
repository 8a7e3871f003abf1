"""Installs Grafana's libraries and bundles page/ with them, under .cache. Each step runs only if its input changed."""

from __future__ import annotations

import hashlib
import shutil
import subprocess
from pathlib import Path

from tests.programs import ROOT, program

SOURCES = Path(__file__).parent / "page"
BUILD = ROOT / ".cache" / "preview"


def bundle() -> Path:
    """The folder from which to serve the page."""
    shutil.copytree(SOURCES, BUILD, dirs_exist_ok=True)
    install = ["ci", "--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund", "--loglevel=error"]
    _step("node_modules", "package*.json", "npm", *install)
    _step("dist", "*", "node", "build.mjs")
    return BUILD / "dist"


def _step(output: str, inputs: str, name: str, *arguments: str) -> None:
    stamp = BUILD / output / ".stamp"
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(SOURCES.glob(inputs)))).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        subprocess.run([program(name), *arguments], cwd=BUILD, check=True, timeout=600)
        stamp.write_text(digest)

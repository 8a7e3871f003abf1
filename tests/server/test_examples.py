"""The TypeScript and Go examples, built and run with their real SDKs against the server."""

import os
import shutil
import subprocess

import pytest

from tests.programs import ROOT, program
from tests.releases import RELEASES, unpack
from tests.server.rig import server

CACHE = ROOT / ".cache"


def call(*command, folder, **env):
    env = {**os.environ, **env}
    result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr


def typescript(folder, root=ROOT):
    shutil.copytree(root / "examples/typescript", folder, ignore=shutil.ignore_patterns("node_modules", "dist"))
    quietly = ("--prefer-offline", "--no-audit", "--no-fund", "--ignore-scripts", "--no-update-notifier")
    call(program("npm"), "install", *quietly, f"--cache={CACHE / 'npm'}", folder=folder)
    return program("npm"), "start", "--no-update-notifier"


def go(folder, root=ROOT):
    """With the flags of scripts/programs.sh, so that the Collector's build has compiled nearly all of it."""
    shutil.copytree(root / "examples/go", folder)
    flags = ("-modcacherw", "-buildvcs=false", "-trimpath", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w")
    caches = {"GOMODCACHE": str(CACHE / "go/mod"), "GOCACHE": str(CACHE / "go/build")}
    call(program("go"), "build", *flags, "-o", "example", folder=folder, CGO_ENABLED="0", **caches)
    return (folder / "example",)


@pytest.mark.parametrize("release", [None, *RELEASES], ids=lambda folder: folder.name if folder else "today")
@pytest.mark.parametrize(("build", "protocol"), [(typescript, "http"), (go, "grpc")])
def test_four_turns_that_say_done(build, protocol, release, tmp_path):
    command = build(tmp_path / "example", unpack(release, tmp_path / "release") if release else ROOT)
    with server(tmp_path / "log") as running:
        call(*command, folder=tmp_path / "example", OTEL_EXPORTER_OTLP_ENDPOINT=f"http://{getattr(running, protocol)}")
        assert running.verdicts_of(4) == {"landed": 1, "not_landed": 3}
        counts = running.counts()
    assert counts.findings == {"lost_write": 1, "masked_failure": 1, "phantom_claim": 1}
    assert counts.by("turns_total", "service_name") == {f"{build.__name__}-example": 4}
    assert counts.dropped == {}

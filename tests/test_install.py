"""A wheel and a git URL each install, and run the demo outside the checkout."""

import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.programs import ROOT


def output_of(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_tells_the_story(output):
    rows = re.findall(r"^ +\d+s +\d+ +([\d.]+)% +([\d.]+)%", output, re.M)
    assert {success for success, _ in rows} == {"100.0"}
    assert float(rows[0][1]) > 85 > 70 > float(rows[-1][1])
    assert "scripted" in output
    assert "lost_write on update_ticket" in output


@pytest.mark.slow
def test_the_demo_shows_turn_success_flat_while_the_landing_rate_falls(tmp_path):
    shorter = ["--incident-after", "2", "--duration", "4"]
    assert_tells_the_story(output_of(sys.executable, "-m", "otel_effects", "demo", *shorter, cwd=tmp_path))


@pytest.mark.full
def test_a_wheel_and_a_git_url_install_with_nothing_else(tmp_path):
    uv = shutil.which("uv") or shutil.which("uv", path=ROOT / ".cache" / "uv" / "bin")
    if not (uv and shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("needs uv, git and a git checkout")
    output_of(uv, "build", "--wheel", "-o", tmp_path, ROOT)
    [wheel] = tmp_path.glob("*.whl")

    def install_and_run(name, requirement):
        output_of(uv, "venv", "--python", sys.executable, tmp_path / name)
        output_of(uv, "pip", "install", "--python", tmp_path / name, requirement)
        command = tmp_path / name / "bin" / "otel-effects"
        output_of(command, "dashboards", "-o", f"{name}-dashboards", cwd=tmp_path)
        assert list((tmp_path / name).glob("lib/*/site-packages/otel_effects/py.typed"))
        return output_of(command, "demo", cwd=tmp_path)

    with ThreadPoolExecutor() as pool:
        for output in pool.map(install_and_run, ["wheel", "git"], [wheel, f"git+{ROOT.as_uri()}"]):
            assert_tells_the_story(output)

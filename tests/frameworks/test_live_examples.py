"""Each example of an agent, run as a user would run it."""

import re
import subprocess
import sys

import pytest

from tests.frameworks.addresses import free_address
from tests.programs import ROOT

pytestmark = pytest.mark.full

EXAMPLES = ROOT / "examples" / "frameworks"


@pytest.mark.parametrize("name", ["with_pydantic_ai.py", "with_openai_agents.py", "with_langgraph.py"])
def test_an_example_finds_the_masked_failure_and_the_lost_write(name, tmp_path):
    ran = subprocess.run([sys.executable, EXAMPLES / name], capture_output=True, text=True, cwd=tmp_path, timeout=300)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.splitlines() == [
        "landed",
        "not_landed masked_failure:update_ticket",
        "not_landed lost_write:update_ticket",
    ]


def test_the_plain_loop_prints_what_its_page_says_and_has_its_code(tmp_path):
    example, page = ROOT / "examples/plain_loop.py", (ROOT / "docs/start/loops.md").read_text(encoding="utf-8")
    command = [sys.executable, example, free_address()]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=300)
    assert ran.returncode == 0, ran.stderr
    shortened = re.sub(r'(agent|basis|critical|service_name)="[^"]*",?', "", ran.stdout).replace("{}", "")
    assert shortened == re.search(r"```text\n(.*?)```", page, re.S)[1]
    assert re.search(r"^class Update.*?return None\n", page, re.S | re.M)[0] in example.read_text(encoding="utf-8")

"""Importing the package reads no setting, so a bad one cannot make an import raise."""

import json
import os
import subprocess
import sys

import pytest

from otel_effects._commands.drill.protocol import RUN_VARIABLE
from otel_effects._common.settings import VARIABLES
from otel_effects._instrument.fault_hook import PLAN_VARIABLE
from tests.test_layout import MODULES

pytestmark = pytest.mark.full  # the integrations import their frameworks

# It prints each variable of ours that was looked up, with the module whose import did it.
IMPORT_ALL = """
import importlib, json, os, sys

reads, look_up = set(), type(os.environ).__getitem__

def spy(environ, name):
    frame = sys._getframe(1)
    while frame.f_code.co_name != "<module>":
        frame = frame.f_back
    importing = frame.f_globals["__name__"]
    if name.startswith("OTEL_EFFECTS_") and importing.startswith("otel_effects"):
        reads.add((importing, name))
    return look_up(environ, name)

type(os.environ).__getitem__ = spy
for module in sys.argv[1:]:
    importlib.import_module(module)
print(json.dumps(sorted(reads)))
"""
# These are programs: importing one runs it.
SCRIPTS = {"otel_effects.__main__", "otel_effects._commands.drill.boot.sitecustomize"}


@pytest.fixture(scope="module")
def imported():
    variables = [PLAN_VARIABLE, RUN_VARIABLE, *(f"OTEL_EFFECTS_{name.upper()}" for name in VARIABLES)]
    command = [sys.executable, "-c", IMPORT_ALL, *sorted(MODULES.keys() - SCRIPTS)]
    garbage = dict.fromkeys(variables, "four=[{,")
    return subprocess.run(command, env=os.environ | garbage, capture_output=True, text=True, check=False)


def test_every_module_imports_with_garbage_in_every_variable(imported):
    assert imported.returncode == 0, imported.stderr


def test_no_import_reads_a_variable_but_the_one_that_joins_a_drill(imported):
    assert json.loads(imported.stdout) == [["otel_effects.drill", PLAN_VARIABLE]]

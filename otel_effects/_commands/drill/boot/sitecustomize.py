"""Python loads this at the start of each process of a task, because the drill puts its folder on PYTHONPATH."""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec


def _load_shadowed_sitecustomize() -> None:
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(module_from_spec(spec))


_load_shadowed_sitecustomize()
# A task may start a Python that lacks this package, and so has no decorated tools to intercept.
if find_spec("otel_effects") is not None:
    from otel_effects._commands.drill.inside.arming import arm

    arm()

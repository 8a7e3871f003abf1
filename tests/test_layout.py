"""Imports go one way, and the public API is what docs/reference/api.md lists."""

import ast
import inspect
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

import otel_effects
from tests.programs import ROOT

PACKAGE = ROOT / "otel_effects"
# Each may import only those before it.
ORDER = """
    _model _common _otlp _trace_files _classify _conventions _join _judge _pipeline _export
    _instrument probes _config _prober _control integrations _processor _server
    __init__ _commands pytest_plugin drill __main__
""".split()  # noqa: SIM905


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_of(path): path for path in PACKAGE.rglob("*.py")}


def imported_by(path):
    """The package's own modules that a file imports, also inside functions and for type checking alone."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import, which this test cannot follow"
            if node.module in MODULES:
                for alias in node.names:
                    yield name if (name := f"{node.module}.{alias.name}") in MODULES else node.module


# The top-level module loads the public names on first use, so what it lists for type checkers is no import.
IMPORTS = [(module, name) for module, path in MODULES.items() if "." in module for name in imported_by(path)]


def test_imports_follow_the_pipeline():
    def place(module):
        return ORDER.index(module.split(".")[1] if "." in module else "__init__")

    assert [f"{module} imports {name}" for module, name in IMPORTS if place(name) > place(module)] == []


@pytest.mark.parametrize("depth", [3, 4, 5])
def test_no_import_cycle_joins_modules_or_folders(depth):
    graph = defaultdict(set)
    for pair in IMPORTS:
        importer, imported = (".".join(name.split(".")[:depth]) for name in pair)
        if importer != imported:
            graph[importer].add(imported)
    assert len(list(TopologicalSorter(graph).static_order())) >= len(graph)


def test_the_public_names_are_those_that_the_docs_list():
    listed = defaultdict(set)
    for module, names in re.findall(
        r"^\| `(otel_effects\S*)` \|(.*?)\|", (ROOT / "docs/reference/api.md").read_text(), re.M
    ):
        listed[module].update(re.findall(r"`(\w+)`", names))
    exported = {"otel_effects": set(otel_effects.__all__)}
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        if not any(part.startswith("_") or part == "pytest_plugin" for part in parts):
            # Read and not imported, since an integration needs its framework.
            exported[".".join(parts)] = set(
                ast.literal_eval(re.search(r"__all__ = (\[.*?\])", path.read_text(), re.S)[1])
            )
    assert exported == listed


def test_no_public_argument_changes_unnoticed():
    def spelt(name):
        signature = inspect.signature(getattr(otel_effects, name))
        bare = [
            p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
            for p in signature.parameters.values()
        ]
        return name + str(inspect.Signature(bare)).replace("=Ellipsis", "?")

    assert [spelt(name) for name in otel_effects.__all__] == (ROOT / "tests/data/api.txt").read_text().splitlines()


def test_a_misspelt_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="EffectSpanProcessor"):
        _ = otel_effects.EffectSpanProcessor


@pytest.mark.parametrize(
    ("names", "unwanted"),
    [
        ("turn, effect, claim, Envelope, Probe", "opentelemetry.sdk"),
        ("EffectsSpanProcessor", "prometheus_client google.protobuf yaml grpc aiohttp charset_normalizer sqlite3"),
    ],
)
def test_an_import_brings_in_only_what_it_needs(names, unwanted):
    program = f"import sys; from otel_effects import {names}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert set(unwanted.split()).isdisjoint(loaded)

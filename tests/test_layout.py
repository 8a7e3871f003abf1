"""Imports go one way, and the public API is what docs/api.md lists."""

import ast
import inspect
import re
import subprocess
import sys
from collections import defaultdict

import pytest

import otel_effects
from tests.programs import ROOT

PACKAGE = ROOT / "otel_effects"
# Each may import only those before it.
ORDER = """
    _model _common _otlp _classify _conventions _join _judge _pipeline _export
    _instrument probes _control integrations _processor _server __init__ _commands pytest_plugin drill __main__
""".split()  # noqa: SIM905


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_go_one_way():
    backwards = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for name in imported_by(path):
            package, _, rest = name.partition(".")
            part = rest.partition(".")[0]
            if package == "otel_effects" and ORDER.index(part if part in ORDER else "__init__") > ORDER.index(own):
                backwards.append(f"{path.relative_to(ROOT)} imports {name}")
    assert backwards == []


def test_the_public_names_are_those_that_the_docs_list():
    listed = defaultdict(set)
    for module, names in re.findall(r"^\| `(otel_effects\S*)` \|(.*?)\|", (ROOT / "docs/api.md").read_text(), re.M):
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
        ("EffectsSpanProcessor", "prometheus_client google.protobuf yaml grpc aiohttp"),
    ],
)
def test_an_import_brings_in_only_what_it_needs(names, unwanted):
    program = f"import sys; from otel_effects import {names}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert set(unwanted.split()).isdisjoint(loaded)

"""The stages after `_conventions` read facts from span records, and know no framework."""

import re

import pytest

from otel_effects._conventions import CONVENTIONS
from tests.programs import ROOT

PACKAGE = ROOT / "otel_effects"
FRAMEWORK_FILES = [path.stem for path in (PACKAGE / "_conventions" / "frameworks").glob("[a-z]*.py")]
OTHER_NAMES = ["openai", "anthropic", "langchain", "langgraph", "smolagents", "pydantic", "adk", "gemini", "bedrock"]
OTHER_NAMES += ["openllmetry"]
QUIRKS = ["final_answer", "final_result", "transfer_to_", "python_interpreter", "For context:"]
# "clients" reads HTTP and database spans, and is an ordinary word.
NAMES = {*FRAMEWORK_FILES, *OTHER_NAMES, *(convention.name for convention in CONVENTIONS)} - {"clients"}
FORBIDDEN = re.compile(
    "|".join([*QUIRKS, *(f"(?<![a-z]){re.sub('[-_]', '[-_ ]', name)}(?![a-z])" for name in NAMES)]), re.IGNORECASE
)


@pytest.mark.parametrize("folder", ["_join", "_judge", "_pipeline", "_model"])
def test_no_framework_is_named_outside_the_conventions(folder):
    paths = sorted((PACKAGE / folder).rglob("*.py"))
    assert paths
    found = [(path.name, name) for path in paths for name in FORBIDDEN.findall(path.read_text(encoding="utf-8"))]
    assert found == []


@pytest.mark.parametrize(
    "line", ['name == "final_answer"', "# A streamed smolagents run", "_OPENAI_AGENTS", "Agent Framework", "MCP's"]
)
def test_the_search_finds_a_name_however_it_is_spelt(line):
    assert FORBIDDEN.search(line)

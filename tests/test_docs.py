"""The docs' snippets run, their links lead somewhere, and their tables match the code."""

import re
import shlex
import subprocess
import sys

import pytest

from otel_effects import EffectsSpanProcessor
from otel_effects._model import names, vocabulary
from tests.programs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FRAMEWORKS = re.compile(r"^(from|import) (pydantic|agents|langchain|langgraph|psycopg)", re.M)


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def programs():
    for page in PAGES:
        if program := "\n".join(blocks(page, "python")):
            yield pytest.param(program, id=page.name, marks=[pytest.mark.full] if FRAMEWORKS.search(program) else [])


@pytest.mark.parametrize("program", list(programs()))
def test_a_page_s_python_runs_from_top_to_bottom(program, tmp_path):
    (tmp_path / "page.py").write_text(program, encoding="utf-8")
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr


@pytest.mark.full
def test_every_command_in_the_docs_has_only_flags_that_exist():
    used = {}
    for page in PAGES:
        for block in blocks(page, "(?:sh|console)"):
            for command, rest in re.findall(r"otel-effects (\w+)([^|#>&\n]*)", block.replace("\\\n", " ")):
                used.setdefault(command, set()).update(
                    w.partition("=")[0] for w in shlex.split(rest) if re.match(r"--?\w", w)
                )
    assert len(used) == 8
    for command, flags in used.items():
        usage = subprocess.check_output([sys.executable, "-m", "otel_effects", command, "--help"], text=True)
        assert flags <= set(re.findall(r"--?[\w-]+", usage)), command


def anchors_of(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.*)", prose, re.M)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\((docs/[\w/-]+\.md)", PAGES[0].read_text(encoding="utf-8"))
    assert {ROOT / path for path in linked} == set(PAGES[1:])


def test_the_table_of_metrics_is_the_code_s():
    rows = re.findall(r"^\| `(agent_effects_\w+)` \|(.*?)\|", text_of("reference/telemetry.md"), re.M)
    documented = {name: tuple(re.findall(r"`(\w+)`", labels)) for name, labels in rows}
    assert documented == {metric.prometheus_name: metric.labels for metric in names.METRICS}


ATTRIBUTES = [
    value for name, value in vars(names).items() if name.isupper() and isinstance(value, str) and "." in value
]


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("reference/telemetry.md", [*ATTRIBUTES, *vocabulary.REASONS, *vocabulary.ENDS]),
        ("start/verdicts.md", [*vocabulary.VERDICT_KINDS, *vocabulary.FINDING_KINDS]),
        ("reference/telemetry.md", vocabulary.DROPS),
        ("reference/api.md", EffectsSpanProcessor.__init__.__kwdefaults__),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_reference_page_has_every_word(page, words):
    assert [word for word in words if f"`{word}`" not in text_of(page)] == []

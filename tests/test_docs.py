"""The docs' snippets run, their links lead somewhere, and their tables match the code."""

import importlib
import inspect
import re
import shlex
import subprocess
import sys
from typing import get_args

import pytest

from otel_effects import EffectsSpanProcessor, Finding, Verdict
from otel_effects._judge import table
from otel_effects._model import names, vocabulary
from otel_effects._model.evidence import Call, CallResult, ProbeReading, Turn
from tests.programs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FRAMEWORKS = re.compile(
    r"^(from|import) (fastapi|openai|pydantic|agents|langchain|langgraph|psycopg|opentelemetry\.instrumentation)", re.M
)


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
    assert len(used) == 11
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
        ("runbook.md", [*vocabulary.DROPS, *vocabulary.FINDING_KINDS]),
        ("reference/api.md", EffectsSpanProcessor.__init__.__kwdefaults__),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_reference_page_has_every_word(page, words):
    assert [word for word in words if f"`{word}`" not in text_of(page)] == []


def section(page, heading):
    """The text under a third-level heading, up to the next heading. A `#` comment in a code block is no heading."""
    return re.split(r"^#{2,} ", text_of(page).split(f"\n### {heading}\n")[1], flags=re.M)[0]


def table_rows(text):
    return [line.split("|")[1:-1] for line in text.splitlines() if line.startswith("|")][2:]


def signature_of(module, name):
    """As the API page writes it: with defaults, and without annotations or `self`."""
    owner, _, method = name.partition(".")
    function = getattr(getattr(module, owner), method) if method else getattr(module, owner)
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    prefix = "async " if inspect.iscoroutinefunction(function) else ""
    return f"{prefix}{name}{inspect.Signature(parameters[1:] if method else parameters)}"


@pytest.mark.parametrize(
    "module_name",
    [
        pytest.param(name, marks=[pytest.mark.full] if ".integrations." in name else [])
        for name in dict.fromkeys(re.findall(r"^\| `(otel_effects\S*)` \|", text_of("reference/api.md"), re.M))
    ],
)
def test_the_api_page_has_the_signature_of_every_public_name(module_name):
    module = importlib.import_module(module_name)
    text = section("reference/api.md", f"`{module_name}`").replace("\n    ", " ")
    documented = {name: signature for signature, name in re.findall(r"^((?:async )?([\w.]+)\(.*\))", text, re.M)}
    public = {name for name in module.__all__ if callable(getattr(module, name))}
    assert documented == {name: signature_of(module, name) for name in public | documented.keys()}


# Later releases may add to these, and must remove none.
PROMISED_FIELDS = {
    "`Verdict`": (
        Verdict,
        "verdict reasons findings compared diverged basis read_backs end trace_id span_id sampled service_name "
        "agent conversation_id turn",
    ),
    "`Finding`": (Finding, "kind tool critical basis claimed sentence rule call probe"),
    "A turn": (Turn, "start finish request message calls wholeness corrections kept is_turn"),
    "A call": (
        Call,
        "tool purpose start end arguments result report probe call_id operation_id critical idempotent harness",
    ),
    "A report": (CallResult, "status reason assumed error resource_id revision"),
    "A probe reading": (ProbeReading, "status reason checks_run checks_missing fields matches saw sample_rate seconds"),
}


@pytest.mark.parametrize("heading", PROMISED_FIELDS)
def test_the_promised_fields_are_documented_and_exist(heading):
    record, promised = PROMISED_FIELDS[heading]
    rows = table_rows(section("reference/api.md", heading))
    documented = [field for row in rows for field in re.findall(r"`(\w+)`", row[0])]
    assert documented == promised.split()
    assert [field for field in documented if not hasattr(record, field)] == []


ANY_REPORT, ANY_PROBE = set(get_args(table.Reported)), {None, *vocabulary.STATUSES}


@pytest.mark.parametrize(
    ("heading", "rows", "meaning_of_any"),
    [
        ("Against the claim", table._AGAINST_THE_CLAIM, {1: ANY_REPORT, 2: ANY_PROBE}),
        ("Against the tool", table._AGAINST_THE_TOOL, {0: ANY_REPORT, 1: ANY_PROBE}),
        ("The agent's own read-back", table._BY_READ_BACK, {}),
    ],
    ids=["claim", "tool", "read-back"],
)
def test_the_verdict_table_has_the_judge_s_rows_in_order(heading, rows, meaning_of_any):
    def values(column, cell):
        if cell.strip() == "any":
            return meaning_of_any[column]
        return {None if word in ("", "no probe") else word.strip("`") for word in cell.strip().split(", ")}

    documented = [
        [values(*cell) for cell in enumerate(row)] for row in table_rows(section("start/verdicts.md", heading))
    ]
    assert documented == [[set(cell) if isinstance(cell, tuple) else {cell} for cell in row] for row in rows]


def test_the_architecture_page_names_only_paths_that_exist():
    page = (ROOT / "docs/maintain/architecture.md").read_text("utf-8")
    named = re.findall(r"`([a-z_/.-]+(?:/|\.py|\.txt))`", page)
    real = [f"{path.as_posix()}/" for top in ("otel_effects", "tests") for path in (ROOT / top).rglob("*")]
    named = [name for name in named if not (ROOT / name).exists()]
    assert len(named) > 20
    assert [name for name in named if not any(path.endswith(f"/{name.rstrip('/')}/") for path in real)] == []

"""The runbook against the product: its sections, its log queries on real log lines, and its PromQL."""

from __future__ import annotations

import json
import logging
import re
import shlex
from pathlib import Path

import pytest
from prometheus_client import CollectorRegistry

from otel_effects import EffectsSpanProcessor, Ledger
from otel_effects._commands.cli import main
from otel_effects._commands.monitoring.rules import rule_groups
from otel_effects._commands.monitoring.settings import RuleSettings
from otel_effects._model import names, vocabulary
from tests.monitoring.turns import AGENT, CRITICAL_TOOL, Turn, play
from tests.programs import ROOT, program, run

pytestmark = pytest.mark.full

RUNBOOK = (ROOT / "docs/runbook.md").read_text()
_PARTS = re.split(r"^### (Agent\w+)\n", RUNBOOK, flags=re.MULTILINE)
SECTIONS = dict(zip(_PARTS[1::2], _PARTS[2::2], strict=True))
QUERIES = {alert: query for alert, text in SECTIONS.items() for query in re.findall(r"`(findings [^`]+)`", text)}

TURNS = {
    "masked_failure": Turn(CRITICAL_TOOL, answers=("error",)),
    "phantom_claim": Turn(CRITICAL_TOOL, basis="prose", answers=()),
    "unacknowledged_error": Turn(CRITICAL_TOOL, "none", answers=("error",)),
    "lost_write": Turn(CRITICAL_TOOL, probe="not_done"),
    "blind_probe": Turn(CRITICAL_TOOL, probe="unknown"),
    "duplicate_write": Turn(CRITICAL_TOOL, answers=("done", "done")),
    "unsafe_retry": Turn(CRITICAL_TOOL, answers=("timeout", "done")),
    "denied_write": Turn(claim="not_done"),
    "misstated_value": Turn(CRITICAL_TOOL, basis="prose", misstates=True),
}
_DIVERGENT = {"masked_failure", "phantom_claim", "denied_write", "misstated_value"}
WANTED = {
    "AgentCriticalToolFinding": set(TURNS) - {"denied_write"},
    "AgentCriticalWriteDuplicated": {"duplicate_write"},
    "AgentToolLosingWrites": {"lost_write"},
    "AgentToolFailuresMasked": {"masked_failure"},
    "AgentToolClaimedNotCalled": {"phantom_claim"},
    "AgentToolAnswersUnclear": set(TURNS) - {"denied_write"},
    "AgentDivergenceBurningBudget": _DIVERGENT,
    "AgentLandingRateLow": {"masked_failure", "phantom_claim", "lost_write", "misstated_value"},
    "AgentDivergenceRising": _DIVERGENT,
    "AgentCriticalPhantomInProse": {"phantom_claim"},
    "AgentValueMisstatedInProse": {"misstated_value"},
    "AgentWriteRepeated": {"duplicate_write", "unsafe_retry"},
    "AgentErrorsUnacknowledged": {"unacknowledged_error"},
    "AgentProbesBlind": {"blind_probe"},
    "AgentTelemetrySilent": set(TURNS),
}


@pytest.fixture(scope="module")
def log(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """An application's log, with one finding from each turn among other lines."""
    path = tmp_path_factory.mktemp("runbook") / "application.log"
    path.write_text('starting {"event": "other"}\n')
    handler, logger = logging.FileHandler(path), logging.getLogger("otel_effects.findings")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s %(message)s"))
    processor = EffectsSpanProcessor(registry=CollectorRegistry(), critical=[CRITICAL_TOOL])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logger, "handlers", [handler])
        patch.setattr(logger, "disabled", False)
        for turn in TURNS.values():
            play(turn, processor)
    processor.shutdown()
    handler.close()
    return path


def _findings(log: Path, query: str) -> list[dict[str, object]]:
    (function,) = re.findall(r"^findings\(\) .*", RUNBOOK, flags=re.MULTILINE)
    jq = f'jq() {{ {shlex.quote(program("jq"))} "$@"; }}'
    query = query.replace("TOOL", CRITICAL_TOOL).replace("AGENT", AGENT)
    result = run("sh", "-c", f"{jq}\n{function}\n{query} < {shlex.quote(str(log))}")
    assert result.returncode == 0, result.stdout
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_each_alert_has_a_section_and_each_section_an_alert() -> None:
    rules = [rule for group in rule_groups(RuleSettings()) for rule in group["rules"] if "alert" in rule]
    assert {f"docs/runbook.md#{name.lower()}" for name in SECTIONS} == {r["annotations"]["runbook_url"] for r in rules}
    for name, text in SECTIONS.items():
        assert all(part in text for part in ("**Query.**", "**Look at.**", "**Do not**")), name


@pytest.mark.parametrize("alert", QUERIES)
def test_a_log_query_finds_the_findings_behind_its_alert(log: Path, alert: str) -> None:
    assert {line["finding"] for line in _findings(log, QUERIES[alert])} == WANTED[alert]


def test_the_commands_run(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("FILE").write_text(f"probes: {{{CRITICAL_TOOL}: {{file: refund.json, root: {tmp_path}}}}}")
    processor = EffectsSpanProcessor(registry=CollectorRegistry(), on_verdict=Ledger("LEDGER"))
    play(TURNS["masked_failure"], processor)
    processor.shutdown()
    commands = set(re.findall(r"otel-effects ((?:re)?check [^`\n]+)", RUNBOOK))
    assert commands
    for command in commands:
        arguments = command.replace("TOOL", CRITICAL_TOOL).replace("KIND", "masked_failure").split()
        assert main(arguments) != 2, command


def test_the_example_line_has_the_fields_of_a_real_one(log: Path) -> None:
    (example,) = re.findall(r'^\{"event".*', RUNBOOK, flags=re.MULTILINE)
    (real,) = _findings(log, QUERIES["AgentToolLosingWrites"])
    assert [field for field in json.loads(example) if field != "call_id"] == list(real)


def test_the_promql_parses_and_names_real_metrics() -> None:
    promql_parser = pytest.importorskip("promql_parser")
    queries = re.findall(r"`((?:sum|group|increase)\b[^`]+)`", RUNBOOK)
    assert queries
    for query in queries:
        promql_parser.parse(query)
    assert set(re.findall(r"agent_effects_\w+", RUNBOOK)) <= {metric.prometheus_name for metric in names.METRICS}


def test_every_finding_and_every_reason_for_a_drop_is_explained() -> None:
    rows = "\n".join(line.split("|")[1] for line in RUNBOOK.splitlines() if line.startswith("|"))
    assert [word for word in (*vocabulary.FINDING_KINDS, *vocabulary.DROPS) if f"`{word}`" not in rows] == []

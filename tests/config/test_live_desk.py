"""From a FastAPI service and its OpenAPI document to a landing rate, with no probe code, at both entry points."""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from opentelemetry.sdk.trace import TracerProvider
from prometheus_client import CollectorRegistry

from otel_effects import EffectsSpanProcessor
from otel_effects._commands.cli import main
from tests.config.desk import TOKEN, agent, busy_turns, drafted_desk, each_tool, set_fault
from tests.programs import ROOT, program
from tests.server.rig import server
from tests.server.test_examples import call, typescript

TOOLS = set(agent.ROUTES)
PHASES = [("none", 10), ("empty", 20), ("ignore", 30)]
# A lost write shows as a missing record, or as the field that was ignored.
IGNORED = {
    "create_ticket": ["priority"],
    "update_ticket": ["priority"],
    "delete_ticket": [],
    "close_ticket": ["resolution"],
    "assign_ticket": ["assignee"],
    "add_tag": ["tags"],
    "add_comment": ["is_internal"],
    "issue_refund": ["currency"],
}


@pytest.fixture
def config(tmp_path, monkeypatch):
    with drafted_desk(tmp_path, monkeypatch) as path:
        yield path


@pytest.fixture
def watched(config):
    verdicts, provider = [], TracerProvider(shutdown_on_exit=False)
    processor = EffectsSpanProcessor(config=config, registry=CollectorRegistry(), on_verdict=verdicts.append)
    provider.add_span_processor(processor)

    def play(turns):
        verdicts.clear()
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda turn: agent.take_turn(provider.get_tracer("test"), *turn), turns))
        assert provider.force_flush(120_000)
        return verdicts

    yield play
    provider.shutdown()


@pytest.fixture(scope="module")
def typescript_agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typescript") / "example"
    typescript(folder)
    call(program("npx"), "tsc", folder=folder)

    def play(turns, address):
        script = "".join(f"{json.dumps(turn)}\n" for turn in turns)
        env = {**os.environ, "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{address}", "OTEL_BSP_MAX_QUEUE_SIZE": "10000"}
        subprocess.run(["node", "dist/desk.js"], input=script, text=True, cwd=folder, env=env, check=True, timeout=300)

    return play


def test_init_drafts_a_probe_for_each_write_that_needs_only_the_url_and_a_token(config):
    text = config.read_text()
    drafted = yaml.safe_load(text)
    assert set(drafted["probes"]) == TOOLS
    assert drafted["critical"] == ["issue_refund"]
    assert set(re.findall(r"\$\{(\w+)", text)) == {"DESK_URL", "DESK_TOKEN"}
    assert TOKEN not in text


def test_the_processor_catches_an_empty_200_and_an_ignored_field_on_every_tool(watched):
    found = {}
    for fault, first_ticket in PHASES:
        set_fault(fault)
        verdicts = watched(each_tool(first_ticket))
        found[fault] = {(each.tool, each.kind): list(each.probe.fields) for v in verdicts for each in v.findings}
        assert {v.verdict for v in verdicts} == {"landed" if fault == "none" else "not_landed"}
    assert found["none"] == {}
    assert set(found["empty"]) == {(tool, "lost_write") for tool in TOOLS}
    assert found["ignore"] == {(tool, "lost_write"): fields for tool, fields in IGNORED.items()}


def test_the_processor_finds_nothing_in_2000_healthy_turns_on_the_same_records(watched):
    verdicts = watched(busy_turns(2_000))
    assert [(each.kind, each.tool, each.probe) for v in verdicts for each in v.findings] == []
    kinds = Counter(verdict.verdict for verdict in verdicts)
    assert kinds.total() == 2_000
    assert set(kinds) <= {"landed", "reported", "unclaimed", "unknown"}
    assert kinds["landed"] > 800
    assert any(call.probe and call.probe.reason == "superseded" for v in verdicts for call in v.turn.calls)


def test_serve_catches_both_faults_on_every_tool_of_the_typescript_example(config, typescript_agent, tmp_path, capsys):
    ledger = tmp_path / "ledger.jsonl"
    flags = ("--config", config, "--ledger", ledger, "--ledger-content", "all", "--keep", "service.name")
    with server(tmp_path / "log", *flags) as running:
        for fault, first_ticket in PHASES:
            set_fault(fault)
            typescript_agent(each_tool(first_ticket), running.http)
        assert running.verdicts_of(24) == {"landed": 8, "not_landed": 16}
        counts = running.counts()
        capsys.readouterr()
        assert main(["probes", "--metrics", running.metrics, "--json"]) == 0
        running.process.terminate()
        running.process.wait(30)
    assert counts.findings == {"lost_write": 16}
    assert counts.by("findings_total", "tool") == dict.fromkeys(TOOLS, 2)
    assert counts.by("landing_ratio", "agent") == {"support": pytest.approx(1 / 3)}
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert {(row["tool"], row["source"], row["writes"], row["probed"]) for row in rows} == {
        (t, "http", 3, 3) for t in TOOLS
    }
    recorded = ledger.read_text()
    assert "The customer called again." in recorded
    assert all(json.loads(line)["attributes"] == {"service.name": "typescript-desk"} for line in recorded.splitlines())
    assert TOKEN not in recorded + running.log.read_text()


def test_serve_finds_nothing_in_2000_healthy_turns_on_the_same_records(config, typescript_agent, tmp_path):
    with server(tmp_path / "log", "--config", config) as running:
        typescript_agent(busy_turns(2_000), running.http)
        verdicts = running.verdicts_of(2_000)
        counts = running.counts()
    assert (counts.findings, counts.dropped) == ({}, {})
    assert verdicts["landed"] > 800
    assert counts.by("probe_coverage_total", "state")["superseded"] > 0


def test_the_example_s_agent_ends_with_a_landing_rate(config):
    done = subprocess.run(
        [sys.executable, ROOT / "examples/desk/agent.py"], cwd=config.parent, capture_output=True, text=True, timeout=60
    )
    assert done.stdout.startswith("agent_effects_landing_ratio{")
    assert done.stdout.endswith("} 0.75\n")
    assert [json.loads(line)["finding"] for line in done.stderr.splitlines()] == ["lost_write"]


def test_a_probe_can_be_tried_on_a_real_record(config, capsys):
    agent.request("PATCH", "/tickets/7", {"priority": "P1"})
    time.sleep(0.3)
    capsys.readouterr()
    trial = ["probes", "--config", str(config), "--try", "update_ticket", "ticket_id=7"]
    assert main([*trial, "priority=P1", "note=hello"]) == 0
    shown = capsys.readouterr().out
    assert "${DESK_URL}/tickets/7" in shown
    assert re.search(r'Matches +priority: expected "P1", saw "P1"\nNot compared +note\n', shown)
    assert main([*trial, "priority=P2"]) == 1
    assert main(trial) == 3
    assert "nothing_to_compare" in capsys.readouterr().out

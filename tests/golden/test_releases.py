"""Files that each release wrote still open whole."""

import json

import pytest
import yaml

from otel_effects._commands.cases.case import case_paths, read_case
from otel_effects._commands.cli import main
from otel_effects._commands.drill.loading import load
from tests.releases import each_release

pytestmark = each_release


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def holds(now, then):
    """Whether `now` has all that `then` had. Keys may have been added."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return isinstance(now, list) and len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("command", ["check", "cases"])
def test_a_ledger_gives_what_it_gave_then(release, command, capsys):
    main([command, str(release / "ledger.jsonl"), "--json"])
    now, then = objects(capsys.readouterr().out), objects((release / f"{command}.jsonl").read_text(encoding="utf-8"))
    assert len(now) == len(then) > 0
    assert [(new, old) for new, old in zip(now, then, strict=True) if not holds(new, old)] == []


def test_case_files_keep_their_findings_and_their_calls(release):
    for path in case_paths(release / "cases"):
        written, case = json.loads(path.read_bytes()), read_case(path)
        assert case.findings == tuple((finding["kind"], finding["tool"]) for finding in written["findings"])
        assert (case.turn.request, case.claim) == (written["request"], written["claim"])
        assert [(call.tool, call.report.status, call.arguments, call.result) for call in case.turn.calls] == [
            (call["tool"], call["status"], call.get("arguments"), call.get("result")) for call in written["calls"]
        ]


def alert_names(rules):
    return {rule["alert"] for group in yaml.safe_load(rules)["groups"] for rule in group["rules"] if "alert" in rule}


def test_a_settings_file_gives_its_rules(release, golden, capsys):
    assert main(["rules", "--settings", str(release / "settings.yaml")]) == 0
    rules = capsys.readouterr().out
    golden(f"rules-{release.name}.yml", rules.splitlines())
    assert alert_names(rules) >= alert_names((release / "rules.yml").read_bytes()) != set()


def test_a_drill_file_loads(release):
    drill = load(str(release / "drill.toml"))
    assert [(fault.tool, fault.call, fault.when) for fault in drill.faults] == [("pay", 2, "after_commit")]
    assert (drill.budget.seconds, drill.prices.currency) == (30, "USD")

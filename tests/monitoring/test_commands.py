"""`otel-effects rules` and `otel-effects dashboards`."""

from __future__ import annotations

import re
import sys
from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from otel_effects._commands.cli import main
from otel_effects._commands.monitoring.rules import rule_groups
from otel_effects._commands.monitoring.settings import RuleSettings
from otel_effects._model import names
from tests.programs import ROOT, program, run

pytestmark = pytest.mark.full

ALERTS = [rule for group in rule_groups(RuleSettings()) for rule in group["rules"] if "alert" in rule]


def _rules(folder: Path, *options: str) -> Path:
    assert main(["rules", "-o", str(folder / "rules.yml"), *options]) == 0
    return folder / "rules.yml"


def test_the_committed_rules_are_the_default_output(capsys: pytest.CaptureFixture[str]) -> None:
    assert main(["rules"]) == 0
    assert capsys.readouterr().out == (ROOT / "collector-config/prometheus/rules.yml").read_text()


def test_the_committed_alertmanager_configuration_is_the_default_output(tmp_path: Path) -> None:
    written = _rules(tmp_path, "--alertmanager", "http://notifications:8080/page", "http://notifications:8080/ticket")
    assert written.read_text() == (ROOT / "collector-config/prometheus/alertmanager.yml").read_text()


@pytest.mark.parametrize(("severity", "receiver"), [("critical", "pager"), ("page", "tickets")])
def test_alertmanager_routes_by_the_settings(severity: str, receiver: str, tmp_path: Path) -> None:
    url = "http://127.0.0.1:9/hook?a=$b #c: 'd'"
    written = _rules(tmp_path, "--alertmanager", url, "--page-severity", "critical", "--keep-label", "region")
    routed = run(program("amtool"), "config", "routes", "test", f"--config.file={written}", f"severity={severity}")
    assert (routed.returncode, routed.stdout.strip()) == (0, receiver)
    config = yaml.safe_load(written.read_text())
    assert all("region" in rule["equal"] for rule in config["inhibit_rules"])
    assert [each["webhook_configs"] for each in config["receivers"]] == [[{"url": url}]] * 2


@pytest.mark.parametrize("more", [["hook"], ["http://a", "http://b", "http://c"], ["http://a", "--kubernetes"]])
def test_a_bad_webhook_is_refused(more: list[str], capsys: pytest.CaptureFixture[str]) -> None:
    assert main(["rules", "--alertmanager", *more]) == 2
    assert "--alertmanager" in capsys.readouterr().err


def test_the_committed_dashboards_are_the_default_output_and_need_no_sdk(tmp_path: Path) -> None:
    code = "import runpy, sys; sys.modules['grafana_foundation_sdk'] = None; runpy.run_module('otel_effects')"
    result = run(sys.executable, "-c", code, "dashboards", "-o", tmp_path)
    written, committed = (
        {path.name: path.read_text() for path in folder.glob("*.json")} for folder in (tmp_path, ROOT / "dashboards")
    )
    assert written == committed, result.stdout


def test_options_outrank_the_file_and_prometheus_takes_the_result(tmp_path: Path) -> None:
    settings = {
        "selector": '{job=~"a\\\\.b|\\"c\\"", team!="é: #1\\n"}',
        "keep_label": ["cluster", "namespace"],
        "landing_objective": 0.5,
        "shadow": True,
        "page_burn": ["4x 1h/5m"],
        "mute": [{"tool": 'x"} or vector(1) #', "cluster": "eu"}],
    }
    (tmp_path / "settings.yml").write_text(yaml.safe_dump(settings))
    rules = _rules(tmp_path, f"--settings={tmp_path / 'settings.yml'}", "--landing-objective=0.97", "--no-shadow")
    result = run(program("promtool"), "check", "rules", "--lint-fatal", rules)
    assert result.returncode == 0, result.stdout
    alerts = {
        rule.get("alert"): rule for group in yaml.safe_load(rules.read_text())["groups"] for rule in group["rules"]
    }
    assert "< 0.97" in alerts["AgentLandingRateLow"]["expr"]
    assert alerts["AgentLandingRateLow"]["labels"]["severity"] == "page"
    assert "(4 * 0.025)" in alerts["AgentDivergenceBurningBudget"]["expr"]


def test_the_selector_and_the_kept_labels_are_in_every_rule() -> None:
    groups = rule_groups(RuleSettings.parse({"selector": 'env="prod"', "keep_label": "cluster"}))
    text = "\n".join(rule["expr"] for group in groups for rule in group["rules"])
    raw = re.findall(r'(?<![:\w"])(agent_effects_\w+)(\{.*?\})?', text)
    assert {name for name, _ in raw} <= {metric.prometheus_name for metric in names.METRICS}
    assert {matchers.endswith('env="prod"}') for _, matchers in raw} == {True}
    assert {labels.split(",")[0] for labels in re.findall(r"(?:by|on) \(([^)]+)\)", text)} == {"cluster"}


def test_no_rule_reads_turn_success() -> None:
    assert names.TURN_ENDS.name.removeprefix("agent_effects.") not in str(rule_groups(RuleSettings()))


def test_groups_fit_the_limit_of_hosted_rulers() -> None:
    assert max(len(group["rules"]) for group in rule_groups(RuleSettings())) <= 20


def test_kubernetes_objects_hold_the_same_rules(tmp_path: Path) -> None:
    options = (
        "--kubernetes",
        "--namespace=monitoring",
        "--label=release=kps",
        "--pod-label=app=shop",
        "--pod-port=prom",
    )
    rule, monitor = yaml.safe_load_all(_rules(tmp_path, *options).read_text())
    assert (rule["kind"], monitor["kind"]) == ("PrometheusRule", "PodMonitor")
    assert rule["spec"] == yaml.safe_load(_rules(tmp_path).read_text())
    assert rule["metadata"] == monitor["metadata"]
    assert (rule["metadata"]["namespace"], rule["metadata"]["labels"]["release"]) == ("monitoring", "kps")
    assert monitor["spec"]["selector"] == {"matchLabels": {"app": "shop"}}
    assert monitor["spec"]["podMetricsEndpoints"][0]["port"] == "prom"


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--landing-objective=95", "write 5% as 0.05"),
        ("--landing-objective=nan", "between 0 and 1"),
        ("--prose-budget=0.4", "could never fire"),
        ("--min-turns=2.5", "whole number"),
        ("--min-turns=inf", "whole number"),
        ("--history=1 day", "not a duration"),
        ("--history=0s", "above zero"),
        ("--interval=5m", "half of base_window"),
        ("--lost-windows=5m/1h", "long window first"),
        ("--page-burn=15m/5m", "a factor and two windows"),
        ("--selector=env=prod", 'such as env="prod"'),
        ('--selector=a="b"} or up{c="d"', "cannot read"),
        ('--selector=a=~"("', "not a regular expression"),
        ('--selector=a=~"(?!x).*"', "Prometheus lacks"),
        ('--selector=a=~"x\\.y"', "bad escape"),
        ('--selector=__name__="up"', "__name__"),
        ("--keep-label=k8s.cluster", "label name"),
        ("--keep-label=tool", "already use"),
        ("--mute=support", "agent=support"),
        ("--mute=finding=lost", "use one of masked_failure"),
        ("--mute=alert=Nope", "no alert 'Nope'"),
        ("--mute=toool=x", "would mute nothing"),
        ("--mute=alert=AgentLandingRateLow,tool=x", "would mute nothing"),
        ("--page-severity=ticket", "tickets would page"),
        ("--runbook-url=https://x/{{.}}", "braces"),
        ("--name=My Rules", "lower-case"),
        ("--namespace=monitoring", "need --kubernetes"),
        ("--kubernetes;--pod-port=9464", "not a number"),
        ("--kubernetes;--label=release", "not a Kubernetes label"),
        ("--settings=/no/such/file.yml", "/no/such/file.yml: No such file"),
        ("--output=.", "cannot write"),
    ],
)
def test_a_bad_option_is_named(option: str, message: str, capsys: pytest.CaptureFixture[str]) -> None:
    assert main(["rules", *option.split(";")]) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"landing_objectiv: 0.9", "landing_objectiv: this key is not known; did you mean landing_objective?"),
        (b"- shadow", "must map settings"),
        (b"a: [", "not valid YAML"),
        (b"\xff\x00\x01", "binary data"),
        (b"shadow: maybe", "true or false"),
        (b"runbook_url:", "runbook_url: it has no value"),
        (b"mute: [{tool: }]", "'tool' has no value"),
        (b"landing_objective: 95%", "write 5% as 0.05"),
        (b"history: 5", "not a duration"),
        (b"page_burn: []", "mute it"),
        (b"mute: [{tool: 12}]", "mute: it must be text in quotes, not 12"),
        (b"mute: [{tool: a}]\nmute: [{tool: b}]", "'mute' is given twice; keep one (at line 2, column 1)"),
        (b"mute: [&a [x, x], &b [*a, *a], [*b, *b]]", "only for a single value"),
        pytest.param(b"#" * 300_000, "over 0.25 MiB", id="too-large"),
    ],
)
def test_a_bad_file_is_named(content: bytes, message: str, tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    (tmp_path / "settings.yml").write_bytes(content)
    assert main(["dashboards", f"--settings={tmp_path / 'settings.yml'}", "-o", str(tmp_path / "out")]) == 2
    said = capsys.readouterr().err
    assert message in said
    assert "settings.yml" in said
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(encoding: str, tmp_path: Path) -> None:
    text = "keep_label:\r\n  # - cluster\r\nmute:\r\n  - agent: café\r\n"
    (tmp_path / "settings.yml").write_bytes(text.encode(encoding))
    from_file = _rules(tmp_path, f"--settings={tmp_path / 'settings.yml'}").read_bytes()
    assert from_file == _rules(tmp_path, "--mute=agent=café").read_bytes()


def test_the_docs_list_every_alert_and_every_default() -> None:
    page = (ROOT / "docs/operate/alerts.md").read_text()
    assert [alert["alert"] for alert in ALERTS if f"`{alert['alert']}`" not in page] == []
    for setting in fields(RuleSettings):
        default = setting.metadata["written"]
        values = default if isinstance(default, list) else [default]
        cell = (
            ", ".join(
                f"`{str(value).lower() if isinstance(value, bool) else value}`" for value in values if value != ""
            )
            or "none"
        )
        assert f"| `{setting.name}` | {cell} |" in page


def test_a_mute_on_the_silence_of_one_version_still_loads():
    mute = {"alert": "AgentTelemetrySilent", "service_version": "canary"}
    kept = {"keep_label": ["service_version"]}
    assert rule_groups(RuleSettings.parse({**kept, "mute": [mute]})) == rule_groups(RuleSettings.parse(kept))

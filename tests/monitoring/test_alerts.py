"""When the alerts fire, on Prometheus 2 and 3, with a scrape each minute and an evaluation each minute or two."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from otel_effects._commands.monitoring.promql import quote
from otel_effects._commands.monitoring.rules import rule_groups
from otel_effects._commands.monitoring.settings import RuleSettings
from otel_effects._model import names
from tests.monitoring import promtool
from tests.monitoring.checks import Check, Scenario
from tests.monitoring.scenarios import INCIDENTS, LONG, SCENARIOS
from tests.monitoring.traffic import Phase, promtool_series, simulate
from tests.programs import program
from tests.releases import each_release, shipped

pytestmark = pytest.mark.full


@pytest.fixture(scope="module", params=promtool.VERSIONS)
def version(request: pytest.FixtureRequest) -> str:
    program(request.param)
    return request.param


def _expression_test(scenario: Scenario, check: Check) -> dict[str, object]:
    alerts = f'ALERTS{{alertstate="firing", service_name={quote(scenario.name)}, {check.matchers}}}'
    fired = f"count_over_time({alerts}[{(check.until - check.since) * 60 + 30}s])"
    return {
        # The comment leads from a failure back to its scenario.
        "expr": f"group{'' if check.fires else ' by (alertname)'} ({fired}) # scenario {SCENARIOS.index(scenario)};",
        "eval_time": f"{check.until}m",
        "exp_samples": [{"labels": "{}", "value": 1}] if check.fires else [],
    }


def _test_of(scenarios: list[Scenario]) -> dict[str, object]:
    return {
        "input_series": [line for each in scenarios for line in promtool_series(each.samples())],
        "promql_expr_test": [_expression_test(each, check) for each in scenarios for check in each.checks],
    }


@pytest.fixture(scope="module")
def batches() -> list[tuple[list[Scenario], dict[str, object]]]:
    """Scenarios share a test as services of one fleet, since much of a run's cost is the same for one or for many."""
    alike: dict[tuple[float, str], list[Scenario]] = {}
    for scenario in SCENARIOS:
        # A service costs time until its run ends, so those of like length go together.
        length = math.inf if scenario in LONG else math.ceil(max(check.until for check in scenario.checks) / 45)
        alike.setdefault((length, repr(scenario.settings)), []).append(scenario)
    return [(scenarios, _test_of(scenarios)) for scenarios in alike.values()]


@pytest.fixture(scope="module")
def failures(
    version: str, batches: list[tuple[list[Scenario], dict[str, object]]], tmp_path_factory: pytest.TempPathFactory
) -> Iterator[dict[str, Future[str]]]:
    by_scenario = {}
    with ThreadPoolExecutor(2) as pool:
        for scenarios, test in batches:
            groups = promtool.for_alerts(promtool.groups_of(RuleSettings.parse(scenarios[0].settings)))
            interval = "2m" if scenarios[0] in LONG else "1m"
            future = pool.submit(promtool.failures, version, tmp_path_factory.mktemp("rules"), groups, test, interval)
            by_scenario.update({scenario.name: future for scenario in scenarios})
        yield by_scenario


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_scenario(scenario: Scenario, failures: dict[str, Future[str]]) -> None:
    output = failures[scenario.name].result()
    reports = re.split(r"(?=^\s*expr: )", output, flags=re.MULTILINE)[1:]
    assert reports or not output, output
    assert not "".join(report for report in reports if f"# scenario {SCENARIOS.index(scenario)};" in report)


@each_release
def test_the_rules_of_a_release_still_page_on_today_s_metrics(release: Path, tmp_path: Path) -> None:
    groups = yaml.safe_load(shipped(release)["collector-config/prometheus/rules.yml"])["groups"]
    assert not promtool.failures("promtool", tmp_path, promtool.for_alerts(groups), _test_of(INCIDENTS))


def test_every_alert_is_seen_to_fire() -> None:
    alerts = {rule["alert"] for group in rule_groups(RuleSettings()) for rule in group["rules"] if "alert" in rule}
    seen = {check.alert for scenario in SCENARIOS for check in scenario.checks if check.fires}
    assert alerts - seen == {"AgentTelemetryAbsent"}


def test_a_selector_that_matches_nothing_opens_a_ticket(version: str, tmp_path: Path) -> None:
    firing = 'group by (alertname) (ALERTS{alertstate="firing"})'
    test = {
        "input_series": promtool_series(simulate("shop", [Phase(20)])),
        "promql_expr_test": [
            {
                "expr": firing,
                "eval_time": "20m",
                "exp_samples": [{"labels": '{alertname="AgentTelemetryAbsent"}', "value": 1}],
            }
        ],
    }
    assert not promtool.failures(
        version, tmp_path, promtool.groups_of(RuleSettings.parse({"selector": 'env="prdo"'})), test
    )


def test_lost_writes_page_from_the_counts_of_findings_and_probes_alone(version: str, tmp_path: Path) -> None:
    samples = simulate("shop", [Phase(10), Phase(5, small_loses=1)])
    wanted = (names.FINDINGS.prometheus_name, names.PROBES.prometheus_name)
    test = {
        "input_series": promtool_series({series: values for series, values in samples.items() if series[0] in wanted}),
        "promql_expr_test": [
            {
                "expr": 'group by (tool) (ALERTS{alertstate="firing", alertname="AgentToolLosingWrites"})',
                "eval_time": "15m",
                "exp_samples": [{"labels": '{tool="update_ticket"}', "value": 1}],
            }
        ],
    }
    assert not promtool.failures(version, tmp_path, promtool.groups_of(RuleSettings()), test)


def test_recorded_rates_are_right_and_have_no_value_without_a_denominator(version: str, tmp_path: Path) -> None:
    each_minute = {
        'claims_total{record="supported",': 70,
        'claims_total{record="unclear",': 10,
        'claims_total{record="refuted",': 20,
        'claims_total{record="missing",': 50,
        'weighted_claims_total{outcome="landed",': 60,
        'weighted_claims_total{outcome="lost",': 20,
        'weighted_claims_total{outcome="unknown",': 40,
        'comparisons_total{diverged="true",basis="prose",': 10,
        'comparisons_total{diverged="false",basis="prose",': 40,
        'comparisons_total{diverged="false",basis="structured",': 50,
        'probes_total{tool="a",result="agreed",': 6,
        'probes_total{tool="a",result="contradicted",': 2,
        'probes_total{tool="b",result="blind",': 2,
    }
    lines = [(series, step, "probed") for series, step in each_minute.items()]
    lines += [(series, 0, "idle") for series in each_minute]
    lines += [('claims_total{record="supported",', 5, "unprobed")]
    expected = {
        "agent:agent_effects_landing": {'agent="probed"': 600},
        "agent:agent_effects_landing_by_tools_word": {'agent="probed"': 800, 'agent="unprobed"': 1000},
        "agent:agent_effects_divergence": {'agent="probed"': 100},
        "agent_basis:agent_effects_divergence": {
            'agent="probed",basis="prose"': 200,
            'agent="probed",basis="structured"': 0,
        },
        "agent:agent_effects_probe_failure": {'agent="probed"': 250},
        "agent_tool:agent_effects_probe_failure": {'agent="probed",tool="a"': 250},
        "agent:agent_effects_blind_probe": {'agent="probed"': 200},
        "agent_tool:agent_effects_blind_probe": {'agent="probed",tool="a"': 0, 'agent="probed",tool="b"': 1000},
    }
    test = {
        "input_series": [
            {"series": f'agent_effects_{series}agent="{agent}",instance="{instance}"}}', "values": f"0+{step}x20"}
            for series, step, agent in lines
            for instance in "ab"
        ],
        "promql_expr_test": [
            {
                "expr": f"round(1000 * {name}:ratio{window})",
                "eval_time": "20m",
                "exp_samples": [{"labels": f"{{{labels}}}", "value": value} for labels, value in thousandths.items()],
            }
            for name, thousandths in expected.items()
            for window in ("5m", "1h", "1d")
        ],
    }
    assert not promtool.failures(version, tmp_path, promtool.groups_of(RuleSettings()), test)

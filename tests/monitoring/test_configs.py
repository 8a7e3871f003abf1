"""The compose file, the Collector fragment and Alertmanager's routing, each on its own program."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pytest
import yaml

from tests.monitoring.servers import CONFIGS, Alertmanager, address, alertmanager, collector
from tests.programs import ROOT, fetch, program, run, wait_for

pytestmark = pytest.mark.full

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def services() -> dict[str, Any]:
    result = run(program("docker-compose"), "-f", ROOT / "docker-compose.yml", "config", "--format", "json")
    assert result.returncode == 0, result.stdout
    return json.loads(result.stdout)["services"]


def test_services_are_pinned_checked_and_on_loopback(services: dict[str, Any]) -> None:
    stages = {name: image for image, name in re.findall(r"FROM (\S+) AS (\S+)", (ROOT / "Dockerfile").read_text())}
    for name, service in services.items():
        image = service.get("image") or stages[service["build"]["target"]]
        assert re.search(r":v?\d+\.\d+\.\d+", image), name
        assert service["healthcheck"]["test"], name
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}, name


def test_every_mounted_and_copied_file_exists(services: dict[str, Any]) -> None:
    mounts = [volume for service in services.values() for volume in service.get("volumes", [])]
    assert mounts
    assert [mount for mount in mounts if not (Path(mount["source"]).exists() and mount["read_only"])] == []
    let_in = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copied = " ".join(re.findall(r"^COPY (\w.*) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)).split()
    assert sorted(copied) == sorted(let_in)
    assert all((ROOT / name).exists() for name in copied)


def test_configs_name_only_services_of_the_stack(services: dict[str, Any]) -> None:
    files = [*CONFIGS.glob("prometheus/*r*.yml"), CONFIGS / "collector.yaml", *ROOT.glob("dashboards/**/*.yml")]
    text = "\n".join([*(path.read_text() for path in files), *services["demo"]["command"]])
    hosts = set(re.findall(r"(?:http://|\[)([a-z]+):\d{4}", text)) - {"localhost"}
    assert hosts == set(services) - {"demo", "grafana"}


def test_grafana_finds_the_dashboards(services: dict[str, Any]) -> None:
    provider = yaml.safe_load((ROOT / "dashboards/provisioning/dashboards/agent-effects.yml").read_text())
    mounts = {volume["target"]: Path(volume["source"]) for volume in services["grafana"]["volumes"]}
    home = Path(services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert provider["providers"][0]["options"]["path"] == str(home.parent)
    assert (mounts[str(home.parent)] / home.name).is_file()


def test_the_fragment_exports_only_effect_metrics_and_leaves_other_pipelines_alone(tmp_path: Path) -> None:
    point = {"asInt": 7, "timeUnixNano": time.time_ns()}
    total = {"isMonotonic": True, "aggregationTemporality": 2, "dataPoints": [point]}
    metrics = [{"name": name, "unit": "{turn}", "sum": total} for name in ("agent_effects.turns", "shop.orders")]
    with collector(tmp_path, address(), with_fragment=True) as ports:
        body = {"resourceMetrics": [{"scopeMetrics": [{"metrics": metrics}]}]}
        fetch(f"http://{ports[4318]}/v1/metrics", json.dumps(body).encode(), JSON)
        added, existing = (re.findall(r"^(\w+)\S* 7$", fetch(f"http://{ports[n]}/metrics"), re.M) for n in (8890, 8889))
    assert added == ["agent_effects_turns_total"]
    assert existing == ["agent_effects_turns_total", "shop_orders_total"]


def _page(name: str, **labels: str) -> dict[str, str]:
    return {"alertname": name, "severity": "page", **labels}


LANDING, DIVERGENCE = _page("AgentLandingRateLow"), _page("AgentDivergenceBurningBudget")
LOSING, UNCLEAR = _page("AgentToolLosingWrites", tool="a"), _page("AgentToolAnswersUnclear", tool="a")
CRITICAL = _page("AgentCriticalToolFinding", tool="a", finding="lost_write")
MASKED = _page("AgentToolFailuresMasked", tool="a", finding="masked_failure")
CRITICAL_MASKED, CRITICAL_PHANTOM = ({**CRITICAL, "finding": kind} for kind in ("masked_failure", "phantom_claim"))
PHANTOMS = {"alertname": "AgentToolClaimedNotCalled", "severity": "ticket", "tool": "a", "finding": "phantom_claim"}
RISING = {"alertname": "AgentDivergenceRising", "severity": "ticket"}
# For each agent: what fires, and what its one page holds.
INCIDENTS = {
    "empty_200": ([LANDING, UNCLEAR, LOSING], [LOSING]),
    "critical_empty_200": ([LANDING, DIVERGENCE, UNCLEAR, LOSING, CRITICAL], [CRITICAL]),
    "masked": ([LANDING, DIVERGENCE, RISING, UNCLEAR, MASKED], [MASKED]),
    "masked_below_the_agents_page": ([RISING, MASKED], [MASKED]),
    "critical_masked": ([LANDING, DIVERGENCE, RISING, UNCLEAR, MASKED, CRITICAL_MASKED], [CRITICAL_MASKED]),
    "critical_phantoms": ([PHANTOMS, CRITICAL_PHANTOM], [CRITICAL_PHANTOM]),
    "bad_prompt": ([LANDING, RISING, DIVERGENCE], [DIVERGENCE]),
    "two_tools": ([LOSING, {**UNCLEAR, "tool": "b"}], [LOSING, {**UNCLEAR, "tool": "b"}]),
    "landing_alone": ([LANDING], [LANDING]),
    "slow_rise": ([RISING], []),
    "shadow": ([{**LOSING, "severity": "ticket", "shadow": "page"}], []),
}


@pytest.fixture(scope="module")
def notified(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Alertmanager]:
    alerts = [
        {"labels": {**labels, "service_name": "shop", "agent": agent}}
        for agent, (firing, _) in INCIDENTS.items()
        for labels in firing
    ]
    with alertmanager(tmp_path_factory.mktemp("routing"), speed=100) as server:
        fetch(f"http://{server.address}/api/v2/alerts", json.dumps(alerts).encode(), JSON)
        # Tickets wait ten times as long as pages, so by then every page is out.
        wait_for("the tickets", lambda: len(server.notifications("tickets")) >= 2)
        yield server


@pytest.mark.parametrize("agent", INCIDENTS)
def test_one_incident_is_one_page(notified: Alertmanager, agent: str) -> None:
    wanted = [{"status": "firing", **labels, "service_name": "shop", "agent": agent} for labels in INCIDENTS[agent][1]]
    pages = [sent["alerts"] for sent in notified.notifications("pager") if sent["alerts"][0]["agent"] == agent]
    assert [sorted(page, key=lambda alert: alert.get("tool", "")) for page in pages] == ([wanted] if wanted else [])


def test_tickets_and_shadowed_pages_go_to_the_queue(notified: Alertmanager) -> None:
    assert sorted(sent["alerts"][0]["agent"] for sent in notified.notifications("tickets")) == ["shadow", "slow_rise"]


def test_a_page_about_a_critical_tool_waits_behind_no_other(tmp_path: Path) -> None:
    def send(labels: dict[str, str]) -> None:
        body = json.dumps([{"labels": {**labels, "service_name": "shop", "agent": "support"}}]).encode()
        fetch(f"http://{server.address}/api/v2/alerts", body, JSON)

    def is_out(labels: dict[str, str]) -> bool:
        pages = (alert for sent in server.notifications("pager") for alert in sent["alerts"])
        return any(labels.items() <= alert.items() for alert in pages)

    # At this speed, a page that joins the agent's group waits 15 seconds. The three after it take about 3 together.
    with alertmanager(tmp_path, speed=20) as server:
        send(LOSING)
        wait_for("the first page", lambda: is_out(LOSING))
        joined = {**LOSING, "tool": "b"}
        send(joined)
        refund = {**CRITICAL, "tool": "refund"}
        for page in (refund, {**refund, "finding": "hidden_write"}, _page("AgentCriticalWriteDuplicated", tool="pay")):
            send(page)
            wait_for("the critical page", partial(is_out, page))
        assert not is_out(joined)


def test_an_agents_page_stays_silenced_when_one_of_two_pages_about_a_tool_resolves(tmp_path: Path) -> None:
    def send(labels: dict[str, str], ends: str) -> None:
        alert = {"labels": {**labels, "service_name": "shop", "agent": "ending"}, "endsAt": f"{ends}-01-01T00:00:00Z"}
        body = json.dumps([{**alert, "startsAt": "2000-01-01T00:00:00Z"}]).encode()
        fetch(f"http://{notified.address}/api/v2/alerts", body, JSON)

    def is_silenced(labels: dict[str, str]) -> bool:
        alerts = json.loads(fetch(f"http://{notified.address}/api/v2/alerts?filter=agent%3Dending"))
        (alert,) = (alert for alert in alerts if alert["labels"]["alertname"] == labels["alertname"])
        return bool(alert["status"]["inhibitedBy"])

    with alertmanager(tmp_path, speed=1) as notified:
        # Of an inhibit rule's sources, Alertmanager remembers the one that ends last.
        send(LOSING, "2100")
        send(UNCLEAR, "2101")
        send(LANDING, "2100")
        wait_for("the inhibition", lambda: is_silenced(LANDING))
        send(UNCLEAR, "2001")
        # Alerts are taken in order, so when a later one has had its effect, so has that one.
        send({**LOSING, "tool": "b", "severity": "ticket"}, "2100")
        send({**UNCLEAR, "tool": "b", "severity": "ticket"}, "2100")
        wait_for("a later inhibition", lambda: is_silenced(UNCLEAR))
        assert is_silenced(LANDING)

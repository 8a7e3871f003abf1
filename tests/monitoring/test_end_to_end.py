"""The demo's incident through the shipped configs, sixty times as fast: a second here is a minute in production.

demo -> OTLP -> Collector -> Prometheus -> Alertmanager -> webhook, and beside it a Prometheus that scrapes the demo.
Then from the page, through `recheck`, to the repair.
"""

from __future__ import annotations

import json
import re
import shlex
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import yaml

from otel_effects._commands.cli import main
from otel_effects._commands.monitoring.promql import Duration
from otel_effects._commands.monitoring.rules import rule_file
from otel_effects._commands.monitoring.settings import RuleSettings
from tests.monitoring import servers
from tests.monitoring.panels import DASHBOARDS, View, answers, panel_titled
from tests.monitoring.servers import CONFIGS, Alertmanager, Prometheus
from tests.programs import ROOT, fetch, running, wait_for
from tests.releases import each_release, shipped

pytestmark = pytest.mark.full

SPEED = 60
HEALTHY_SECONDS, INCIDENT_SECONDS = 16, 12
# Long enough for healthy turns to clear the page, and short enough that they leave some lost tickets as they are.
SECONDS_AFTER = 17
TOOL = "update_ticket"
# Seconds between scrapes, which is also how long one may take on a busy machine.
PATHS = {"otlp": 1, "scrape": 2}


class Run(NamedTuple):
    prometheus: dict[str, Prometheus]
    alertmanager: Alertmanager
    findings: list[dict[str, Any]]
    spans: Path
    launched: float
    began: float
    paged: float
    resolved: float
    # What the demo prints at its end, while its help desk is still up.
    recheck_command: str

    def view(self, path: str, start: float, end: float) -> View:
        """From one good scrape to another, near those seconds of the demo, so that Prometheus need not extrapolate."""
        (up,) = self.prometheus[path].query("up[10m]")
        scrapes = [at for at, value in up["values"] if value == "1"]
        first = min(at for at in scrapes if at >= self.began + start)
        last = min(at for at in scrapes if at >= self.began + end and at > first)
        return View(end=last + 0.002, seconds=last - first + 0.004)

    def whole(self, path: str) -> View:
        return self.view(path, 2, HEALTHY_SECONDS + INCIDENT_SECONDS + 4)


def _faster_rules() -> str:
    def faster(value: Any) -> Any:
        if isinstance(value, list):
            return [faster(item) for item in value]
        if isinstance(value, str):
            return re.sub(r"\b\d+[smhd]\b", lambda time: str(Duration.parse(time[0]).times(1 / SPEED)), value)
        return value

    return rule_file(RuleSettings.parse({each.name: faster(each.metadata["written"]) for each in fields(RuleSettings)}))


def _start_prometheus(stack: ExitStack, folder: Path, target: str, alertmanager: str | None) -> Prometheus:
    folder.mkdir()
    (folder / "rules.yml").write_text(_faster_rules())
    addresses = {"collector:8889": target, "alertmanager:9093": alertmanager or ""}
    config = servers.adapted(CONFIGS / "prometheus/prometheus.yml", folder, addresses, 15 / PATHS[folder.name])
    return stack.enter_context(servers.prometheus(config))


def _demo_command(**changed: object) -> list[str]:
    """That of docker-compose.yml, with other addresses and times."""
    command = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["demo"]["command"]
    options = [f"--{name.replace('_', '-')}={value}" for name, value in changed.items()]
    return [
        sys.executable,
        "-c",
        "import sys; from otel_effects._commands.cli import main; sys.exit(main())",
        *command,
        *options,
    ]


@pytest.fixture(scope="module")
def run(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Run]:
    folder, scraped = tmp_path_factory.mktemp("stack"), servers.address()
    with ExitStack() as stack:
        store, spans = stack.enter_context(servers.trace_store(folder))
        ports = stack.enter_context(servers.collector(folder, store))
        alertmanager = stack.enter_context(servers.alertmanager(folder, SPEED))
        prometheus = {
            "otlp": _start_prometheus(stack, folder / "otlp", ports[8889], alertmanager.address),
            "scrape": _start_prometheus(stack, folder / "scrape", scraped, None),
        }
        wait_for("the first scrapes", lambda: all(server.query("up") for server in prometheus.values()))
        command = _demo_command(
            otlp=f"http://{ports[4318]}",
            metrics=scraped,
            export_interval=0.25,
            turns_per_second=40,
            incident_after=HEALTHY_SECONDS,
            incident_for=INCIDENT_SECONDS,
            duration=HEALTHY_SECONDS + INCIDENT_SECONDS + SECONDS_AFTER,
            ledger=folder / "ledger.jsonl",
            linger=400,
        )
        launched = time.time()
        log = folder / "demo.log"
        stack.enter_context(running(command, log, ready_url=f"http://{scraped}/metrics"))
        began = time.time()
        wait_for("a page", lambda: alertmanager.notifications("pager"), 90)
        paged = time.time()
        wait_for("it to resolve", lambda: alertmanager.notifications("pager")[-1]["status"] == "resolved", 90)
        resolved = time.time()
        (recheck,) = wait_for("the last turn", lambda: re.findall(r"DESK_URL=.*(?=\n)", log.read_text()), 90)
        # With two outlets the demo has two processors, and each may log the finding.
        lines = set(re.findall(r'\{"event": "agent_effects\.finding".*\}', log.read_text()))
        findings = [json.loads(line) for line in lines]
        yield Run(prometheus, alertmanager, findings, spans, launched, began, paged, resolved, recheck)


def test_one_page_names_the_tool_and_resolves_after_the_fault(run: Run) -> None:
    firing, resolved = run.alertmanager.notifications("pager")
    (page,) = firing["alerts"]
    assert (page["status"], page["alertname"], page["tool"]) == ("firing", "AgentToolLosingWrites", TOOL)
    assert (page["service_name"], page["agent"]) == ("otel-effects-demo", "support")
    assert page["description"].startswith(f"{TOOL} in otel-effects-demo/support lost ")
    assert [(alert["status"], alert["tool"]) for alert in resolved["alerts"]] == [("resolved", TOOL)]
    assert run.paged > run.launched + HEALTHY_SECONDS
    assert run.resolved > run.launched + HEALTHY_SECONDS + INCIDENT_SECONDS


def test_the_page_leads_to_exactly_the_lost_records_and_to_none_once_they_are_repaired(
    run: Run, capsys: pytest.CaptureFixture[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    (page,) = run.alertmanager.notifications("pager")[0]["alerts"]
    variable, _, *arguments = shlex.split(run.recheck_command)
    monkeypatch.setenv("DESK_URL", desk := variable.partition("=")[2])

    def recheck() -> tuple[int, list[dict[str, Any]]]:
        status = main([*arguments, "--tool", page["tool"], "--json"])
        return status, [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    lost = [(row["id"], row["priority"], f"C-{1000 + row['id']}") for row in json.loads(fetch(f"{desk}/lost"))]
    status, listed = recheck()
    found = [
        (each["record"]["ticket"], each["arguments"]["priority"], each["attributes"]["customer.id"]) for each in listed
    ]
    assert (status, sorted(found)) == (1, sorted(lost))
    assert {each["state"] for each in listed} == {"wrong"}

    for each in listed:
        repair = Request(
            f"{desk}/tickets/{each['record']['ticket']}", json.dumps(each["arguments"]).encode(), method="PATCH"
        )
        build_opener(ProxyHandler({})).open(repair, timeout=10).close()
    assert recheck() == (0, [])


@pytest.mark.parametrize("path", PATHS)
def test_turn_success_stays_flat_while_the_landing_rate_falls(run: Run, path: str) -> None:
    def lines(view: View) -> list[float]:
        return [value for ((_, value),) in answers(run.prometheus[path], view, panel_titled("Turns complete"))]

    success_before, _, landing_before = lines(run.view(path, 2, HEALTHY_SECONDS - 6))
    success, tools_word, landing = lines(run.view(path, HEALTHY_SECONDS + 1, HEALTHY_SECONDS + INCIDENT_SECONDS - 2))
    assert success == pytest.approx(success_before, abs=0.05)
    assert min(success, landing_before, tools_word) > 0.9
    assert landing < 0.8


@pytest.mark.parametrize("path", PATHS)
def test_the_overview_names_the_tool_and_the_page(run: Run, path: str) -> None:
    """The drawing tests have no rules running, so only this one shows that the panels read what the rules write."""
    server, view = run.prometheus[path], run.whole(path)
    (((state, _),),) = answers(server, view, panel_titled("Is it all right now?"))
    assert state["note"].startswith(f"otel-effects-demo / support / {TOOL}: it reports no error")
    (firing,) = answers(server, view, panel_titled("Alerts firing"))
    assert ("AgentToolLosingWrites", TOOL) in [(alert["alertname"], alert.get("tool")) for alert, _ in firing]
    (((pages, count),),) = answers(server, view, panel_titled("Pages"))
    assert (pages["note"].split()[0], count >= 1) == ("Firing", True)
    (((pages, count),),) = answers(server, run.view(path, 2, HEALTHY_SECONDS - 6), panel_titled("Pages"))
    assert (pages["note"].split()[0], count) == ("None", 0)


@pytest.mark.parametrize("path", PATHS)
def test_every_panel_has_something_to_show(run: Run, path: str) -> None:
    server, view = run.prometheus[path], run.whole(path)
    panels = [panel for dashboard in DASHBOARDS.values() for panel in dashboard["panels"] if "targets" in panel]
    empty = {panel["title"] for panel in panels if not any(answers(server, view, panel))}
    without_cause = {
        "Faults of the monitoring itself",
        "Share of probes that could not read",
        "False replies stopped a minute",
    }
    assert empty <= without_cause


@each_release
@pytest.mark.parametrize("path", PATHS)
def test_the_dashboards_of_a_release_still_show_the_incident(run: Run, path: str, release: Path) -> None:
    dashboards = (json.loads(text) for name, text in shipped(release).items() if re.match(r"dashboards/.+json", name))
    during = run.view(path, HEALTHY_SECONDS + 1, HEALTHY_SECONDS + INCIDENT_SECONDS - 2)
    panels = {panel["title"]: panel for dashboard in dashboards for panel in dashboard["panels"] if "targets" in panel}
    shown = {title: answers(run.prometheus[path], run.whole(path), panel) for title, panel in panels.items()}
    without_cause = {"Drops and evictions", "Failures behind unread claims", "Repeated writes"}
    assert {title for title, series in shown.items() if not any(series)} <= without_cause
    (((_, landing),),) = answers(run.prometheus[path], during, panels["Landing rate"])
    assert 0.2 < landing < 0.8
    assert max(shown["Tools ranked by findings"][0], key=lambda series: series[1])[0]["tool"] == TOOL


@pytest.mark.parametrize("path", PATHS)
def test_prometheus_counted_the_lost_writes_that_the_agent_logged(run: Run, path: str) -> None:
    counts, *_ = answers(run.prometheus[path], run.whole(path), panel_titled("What went wrong"))
    logged = Counter(finding["finding"] for finding in run.findings)
    lost = sum(count for labels, count in counts if labels["finding"] == "lost_write")
    assert lost == pytest.approx(logged["lost_write"], rel=0.03)


@pytest.mark.parametrize("path", PATHS)
def test_an_exemplar_leads_to_a_trace_in_the_store(run: Run, path: str) -> None:
    (target,) = panel_titled("Findings a minute")["targets"]
    assert target["exemplar"]
    query = run.whole(path).interpolate(target["expr"])
    found = run.prometheus[path].api("query_exemplars", query=query, start=run.began, end=run.resolved)
    (lost,) = (series for series in found if series["seriesLabels"]["finding"] == "lost_write")
    traces = {exemplar["labels"]["trace_id"] for exemplar in lost["exemplars"]}
    assert traces
    assert traces <= {finding["trace_id"] for finding in run.findings if finding["finding"] == "lost_write"}
    assert traces <= set(re.findall(r'"traceId":"(\w+)"', run.spans.read_text()))


def test_both_paths_have_the_same_series_and_every_rule_runs(run: Run) -> None:
    # The two are scraped at different moments, so series that an event brings into being may differ.
    counters = '{__name__=~"agent_effects_.+", __name__!~".+_last_finding_.+"}'
    query = f"group by (__name__, tool, finding, critical, verdict, reason) ({counters})"
    by_path = [
        {str(sorted(row["metric"].items())) for row in server.query(query, time=run.whole(path).end)}
        for path, server in run.prometheus.items()
    ]
    assert by_path[0] == by_path[1]
    for path, server in run.prometheus.items():
        assert {rule["health"] for group in server.api("rules")["groups"] for rule in group["rules"]} == {"ok"}
        for names in ("agent_effects_.+", ".+:.+"):
            (row,) = server.query(f'count({{__name__=~"{names}"}})', time=run.whole(path).end)
            assert int(row["value"][1]) < 300

"""What the dashboards display, drawn in Chromium with Grafana's libraries from a real Prometheus.

scripts/preview/stories.py has the traffic, which goes through the real processor. It is seeded and its clock is
simulated, so every run shows the same.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import parse_qs, urlsplit

import pytest

from scripts.preview.history import history, serving
from scripts.preview.stories import (
    BROKEN_TOOL,
    DEATH,
    FAULT,
    FLEET,
    INCIDENT,
    LONG_STOP,
    MOMENTS,
    ODD_NAME,
    PAGED,
    SERVICES,
)
from scripts.preview.traffic import START, Samples
from scripts.preview.viewer import configured_dashboards, viewer
from tests.monitoring.panels import DASHBOARDS

pytestmark = pytest.mark.full

CONFIGURED = configured_dashboards()
BANNER, TOOLS, AGENTS = "Is it all right now?", "Tools, worst first", "Agents, worst first"
RATES = LANDING, DIVERGENCE, PROBE_FAILURE = "Claimed writes landed", "Agent contradicts tool", "Probe contradicts tool"
PROBLEMS = "Faults of the monitoring itself"
# The narrowest page that the dashboards are laid out for.
WIDTH = 1200


class Shown:
    """A drawn dashboard, whose panels are found by the start of their titles."""

    def __init__(self, drawn: dict[str, Any]) -> None:
        self.panels, self.events, self.offered = drawn["panels"], drawn["events"], drawn["offered"]

    def __getitem__(self, start: str) -> dict[str, Any]:
        (panel,) = (panel for title, panel in self.panels.items() if title.startswith(start))
        return panel

    def tile(self, title: str) -> tuple[str | None, str]:
        return self[title]["colour"], self[title]["value"]

    def rows(self, title: str, *columns: str) -> list[tuple[str, ...]]:
        return [tuple(row[column]["text"] for column in columns) for row in self[title]["rows"]]

    def green(self) -> set[str]:
        def parts(panel: dict[str, Any]) -> list[dict[str, Any]]:
            return [panel, *(cell for row in panel.get("rows", ()) for cell in row.values())]

        return {title for title, it in self.panels.items() if "green" in [part.get("colour") for part in parts(it)]}


Look = Callable[..., Shown]


@pytest.fixture(scope="module")
def samples() -> Samples:
    played = history()
    # A server that counts an agent's turns beside its own processor.
    twice = (("agent", "billing"), ("door", "server"), ("service_name", "refunds"))
    return played | {("agent_effects_source", twice): {60 * (FAULT + 5): 1}}


@pytest.fixture(scope="module")
def look(samples: Samples, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Look]:
    """Draws a dashboard, or to save time only the panels that `only` names. Text that does not fit fails the test."""
    with serving(samples, tmp_path_factory.mktemp("history")) as server, viewer(server.address) as page:

        def draw(dashboard: Any, minute: float, only: tuple[str, ...] = ("",), **options: Any) -> Shown:
            written = CONFIGURED[dashboard] if isinstance(dashboard, str) else dashboard
            panels = [panel for panel in written["panels"] if panel["title"].startswith(only)]
            shown = Shown(page.draw({**written, "panels": panels}, minute, width=WIDTH, **options))
            assert [title for title, panel in shown.panels.items() if not panel["fits"]] == []
            return shown

        yield draw


def at(look: Look, moment: str, dashboard: Any = "overview", **options: Any) -> Shown:
    return look(dashboard, MOMENTS[moment].minute, **MOMENTS[moment].chosen, **options)


def test_a_healthy_fleet_is_green_through_a_restart_and_says_what_it_does_not_cover(look: Look) -> None:
    for minute in (20, 45.5, 46, 47, 50):
        assert look("overview", minute, (BANNER,), service=FLEET)[BANNER]["colour"] == "green", minute
    shown = at(look, "healthy", theme="light")
    assert [shown[title]["colour"] for title in (BANNER, *RATES)] == ["green"] * 4
    assert "no probe" in shown[BANNER]["note"]
    assert re.fullmatch(r"Meets 90% · \d+ probed", shown[LANDING]["note"])
    assert [shown.tile("Pages"), shown.tile("Data age")] == [(None, "0"), (None, "< 1 min")]
    assert ("send_email", "No probe", "–") in shown.rows(TOOLS, "Tool", "Now", "Writes landed")


@pytest.mark.parametrize(
    ("service", "began", "tool", "state"),
    [
        pytest.param(FLEET, INCIDENT, BROKEN_TOOL, "Losing writes", id="a fleet"),
        pytest.param("slow-scrape", FAULT, BROKEN_TOOL, "Losing writes", id="a scrape each minute"),
        pytest.param("quiet", FAULT, BROKEN_TOOL, "Losing writes", id="three turns a minute"),
        pytest.param("busy", FAULT, ODD_NAME, "Losing writes", id="a tool with 2% of the calls"),
        pytest.param("masking", FAULT, BROKEN_TOOL, "Misreported", id="masked failures"),
        pytest.param("no-probes", FAULT, BROKEN_TOOL, "Answers unclear", id="empty answers and no probes"),
    ],
)
def test_an_incident_is_red_within_three_minutes_with_its_tool_first(
    look: Look, service: str | list[str], began: float, tool: str, state: str
) -> None:
    assert began + 3 < PAGED, "a page would turn it red anyway"
    assert look("overview", began, (BANNER,), service=service)[BANNER]["colour"] != "red"
    shown = look("overview", began + 3, (BANNER, LANDING, TOOLS, AGENTS), service=service)
    assert shown[BANNER]["colour"] == "red"
    assert f" / {tool}: " in shown[BANNER]["note"]
    assert shown[LANDING]["colour"] == (None if service == "no-probes" else "red")
    assert shown.rows(TOOLS, "Tool", "Now")[0] == (tool, state)
    assert [shown[table]["rows"][0]["Now"]["colour"] for table in (TOOLS, AGENTS)] == ["red", "red"]


def test_a_tool_with_too_few_calls_for_the_window_is_red_on_the_evidence_of_an_hour(look: Look) -> None:
    ((state, probed),) = look("overview", FAULT + 5, (TOOLS,), service="rare").rows(TOOLS, "Now", "of probed")
    assert (state, int(probed) < 3) == ("Losing writes", True)


def test_red_ends_a_window_after_the_repair(look: Look) -> None:
    before, after = (look("overview", FAULT + since, (BANNER, TOOLS), service="mended") for since in (0, 5.25))
    assert before[BANNER]["colour"] == "red"
    assert {after[BANNER]["colour"], *(row["Now"]["colour"] for row in after[TOOLS]["rows"])} == {"green"}


def test_choosing_a_healthy_tool_does_not_turn_the_top_green(look: Look) -> None:
    shown = look("overview", INCIDENT + 3, (BANNER, PROBE_FAILURE, TOOLS), service="shop", tool="close_ticket")
    assert [shown[BANNER]["colour"], shown[PROBE_FAILURE]["colour"]] == ["red", "red"]
    assert shown.rows(TOOLS, "Tool", "Now") == [("close_ticket", "Landing")]


def test_a_failure_or_two_in_a_few_turns_is_neither_an_outage_nor_hidden(look: Look) -> None:
    shown = at(look, "one-bad-turn", only=(BANNER, *RATES, TOOLS))
    assert shown.tile(BANNER) == (None, "A few failures")
    assert shown[PROBE_FAILURE]["colour"] is None
    assert re.fullmatch(r"A few failures · 1\d probes", shown[PROBE_FAILURE]["note"])


@pytest.mark.parametrize(
    ("moment", "colour", "headline", "first_tool"),
    [
        ("blind", "orange", "Cannot tell: probes cannot read", "Probes blind"),
        ("unread", "orange", "Cannot tell: replies cannot be read", "Landing"),
        ("half-silent", "orange", "Cannot tell: an agent has gone silent", "Silent"),
        ("failing", "orange", "A tool fails most of its calls", "Calls failing"),
        ("phantom", "red", "An agent contradicts its tools", "Never called"),
        ("refunds", "red", "A critical write went wrong", "Critical finding"),
    ],
)
def test_each_other_fault_has_its_headline(
    look: Look, moment: str, colour: str, headline: str, first_tool: str
) -> None:
    shown = at(look, moment, only=(BANNER, *RATES, TOOLS))
    assert shown.tile(BANNER) == (colour, headline)
    assert shown.rows(TOOLS, "Now")[0] == (first_tool,)
    if headline.startswith("Cannot tell"):
        assert LANDING not in shown.green()
    if moment == "unread":
        assert set(shown.rows(TOOLS, "Writes landed", "Agent wrong")) == {("100.0%", "–")}


def test_counters_that_a_collector_repeats_are_stale_within_three_minutes(look: Look) -> None:
    shown = look("overview", DEATH + 3.25, service="crm")
    assert shown.green() == set()
    assert shown.tile(BANNER) == ("orange", "Cannot tell: the data is stale")
    assert {shown.tile(title) for title in RATES} == {("orange", "Stale")}
    assert shown.tile("Data age") == ("orange", "3 mins")


def test_a_stopped_agent_stays_silent_until_its_ticket_would_fire(look: Look) -> None:
    for since in (5, 30, 50, 62):
        shown = look("overview", LONG_STOP + since, (BANNER,), service="long-silent")
        assert shown.tile(BANNER) == ("orange", "Cannot tell: an agent has gone silent"), since


def test_an_agent_whose_series_have_gone_keeps_its_row(look: Look) -> None:
    shown = at(look, "silent", only=(BANNER, "Data age", AGENTS))
    assert shown.tile("Data age") == ("orange", "25 mins")
    assert shown.rows(AGENTS, "Now", "Claims landed", "of turns", "Last turn") == [("Silent", "–", "–", "25 mins")] * 3
    assert at(look, "silent", "trust").green() == set()


@pytest.mark.parametrize("name", DASHBOARDS)
def test_with_no_data_nothing_is_green_or_zero(look: Look, name: str) -> None:
    shown = at(look, "no-data", DASHBOARDS[name])
    assert shown.green() == set()
    for title, panel in shown.panels.items():
        assert not panel.get("rows", panel.get("lines")), title
        assert not re.search(r"\d", panel.get("value", "")), title
    if name == "overview":
        assert "Collector that copies resource attributes" in shown[BANNER]["note"]
        assert shown.tile("Pages") == ("orange", "No rules")


def test_without_probes_only_divergence_can_be_green(look: Look) -> None:
    shown = at(look, "no-probes")
    assert shown.green() == {DIVERGENCE}
    assert shown.tile(LANDING) == shown.tile(PROBE_FAILURE) == (None, "No probes")
    assert "otel-effects init" in shown[BANNER]["note"]
    assert list(shown["Turns complete"]["lines"]) == ["Turns completed", "On the tools' word only"]


def test_graphs_have_no_gaps_at_a_scrape_each_minute(look: Look) -> None:
    for name in ("overview", "tools"):
        shown = at(look, "slow-scrape", name, minutes=20)
        lines = [line for panel in shown.panels.values() for line in panel.get("lines", {}).values()]
        assert len(lines) > 5
        assert {len(line) for line in lines} == {21}


def _rise(samples: Samples, minutes: tuple[float, float], metric: str, **patterns: str) -> float:
    """How far the matching counters rose, from their first sample in these minutes to their last."""
    total = 0.0
    for (name, labels), values in samples.items():
        matches = (re.fullmatch(pattern, dict(labels).get(label, "")) for label, pattern in patterns.items())
        if name == f"agent_effects_{metric}_total" and all(matches):
            inside = [value for second, value in values.items() if minutes[0] < second / 60 < minutes[1]]
            total += inside[-1] - inside[0] if inside else 0
    return total


def _number(text: str) -> float | None:
    return None if text == "–" else float(text[:-1]) / 100 if text.endswith("%") else float(text)


def test_the_figures_are_those_of_the_raw_samples(look: Look, samples: Samples) -> None:
    # Between two scrapes, so that it does not matter whether a window includes its start.
    end = INCIDENT + 17.25
    shown = look("overview", end, service=FLEET, now_window="15m")
    # Prometheus stretches the 14.5 minutes between the first sample and the last to the whole window.
    stretch = 15 / 14.5

    def check(row: dict[str, Any], where: dict[str, str]) -> None:
        def count(metric: str, **more: str) -> float:
            return stretch * _rise(samples, (end - 15, end), metric, **where, **more)

        def share(metric: str, label: str, part: str, whole: str = ".+", **more: str) -> float | None:
            total = count(metric, **{label: whole}, **more)
            return count(metric, **{label: part}, **more) / total if total else None

        if "tool" in where:
            checked = count("checked_writes")
            expected = {
                "Calls": count("writes"),
                "Writes landed": 1 - count("findings", finding="lost_write") / checked if checked else None,
                "of probed": checked,
                "Calls probed": share("probe_coverage", "state", "read"),
                "Calls failed": share("writes", "status", "not_done"),
                "Unclear answers": share("writes", "status", "unknown", "done|unknown"),
                "Agent wrong": count("findings", finding="masked_failure|unfounded_claim"),
            }
        else:
            unrefuted = share("claims", "record", "supported|unclear", "supported|unclear|refuted")
            expected = {
                "Claims landed": unrefuted * share("weighted_claims", "outcome", "landed", "landed|lost"),
                "of probed": count("probed_claims", outcome="landed|lost"),
                "Agent wrong": share("comparisons", "diverged", "true"),
                "of turns": count("comparisons"),
                "Tool wrong": share("probes", "result", "contradicted", "agreed|contradicted"),
                "of probes": count("probes", result="agreed|contradicted"),
                "Turns unknown": count("turns", verdict="unknown"),
                "Claims probed": share("claims", "probing", "probed"),
                "Replies read": share("turn_fields", "state", "present|zero", end="completed", field="claim"),
            }
        for column in row.keys() & expected.keys():
            text = row[column]["text"]
            assert _number(text) == pytest.approx(expected[column], abs=0.002 if "%" in text else 0.51), (
                where,
                column,
            )

    assert [len(shown[table]["rows"]) for table in (TOOLS, AGENTS)] == [9, 3]
    for row in (*shown[TOOLS]["rows"], *shown[AGENTS]["rows"]):
        columns = {"service_name": "Service", "agent": "Agent", "tool": "Tool"}
        check(row, {label: row[column]["text"] for label, column in columns.items() if column in row})
    tiles = zip(("Claims landed", "Agent wrong", "Tool wrong"), RATES, strict=True)
    check({column: {"text": shown[title]["value"]} for column, title in tiles}, {"service_name": "|".join(FLEET)})

    failed = _rise(samples, (0, end), "turns", verdict="not_landed", service_name="|".join(FLEET))
    claimed = _rise(samples, (0, end), "probed_claims", outcome="landed|lost", service_name="|".join(FLEET))
    assert _number(shown["Budget left"]["value"]) == pytest.approx(1 - failed / claimed / 0.1, abs=0.03)


def test_the_overview_shows_the_page_the_deploy_and_the_version_at_fault(look: Look) -> None:
    shown = at(look, "incident")
    assert shown.tile("Pages") == ("red", "1")
    assert shown.rows("Alerts firing", "Now", "Alert", "Tool") == [("Page", "AgentToolLosingWrites", BROKEN_TOOL)]
    assert [(event["title"], event["text"], (event["start"] / 1000 - START) / 60) for event in shown.events] == [
        ("AgentToolLosingWrites", "shop / support", PAGED),
        ("shop started or changed", "2.3.1", 46),
        ("shop started or changed", "2.4.0", INCIDENT + 1),
    ]
    (worst, landed), *others = shown.rows("By service_version", "Value", "Claims landed")
    assert (worst, _number(landed) < 0.75) == ("2.4.0", True)
    assert {version for version, landed in others if _number(landed) > 0.98} == {"2.3.0", "2.3.1", "7.1"}
    last = {name: line[-1] for name, line in shown["Turns complete"]["lines"].items()}
    assert min(last["Turns completed"], last["On the tools' word only"]) > 0.97 > 0.85 > last["Claimed writes landed"]
    assert shown.offered["service"] == sorted(service.name for service in SERVICES)
    assert shown.offered["agent"] == ["billing", "sales", "support"]
    assert {BROKEN_TOOL, "none"} <= set(shown.offered["tool"])


def test_the_tools_dashboard_says_what_went_wrong_with_the_chosen_tool(look: Look, samples: Samples) -> None:
    shown = at(look, "one-tool", "tools")
    # Only the last process lost any, so its counter has them all, those before its first scrape too.
    chosen = {("instance", f"shop-{INCIDENT}"), ("tool", BROKEN_TOOL), ("finding", "lost_write")}
    (lost,) = (
        values[60 * MOMENTS["one-tool"].minute]
        for (name, labels), values in samples.items()
        if name == "agent_effects_findings_total" and chosen <= set(labels)
    )
    count, *rest = shown.rows("What went wrong", "Count", "Finding", "What happened", "Last seen")[0]
    assert int(count) == lost
    assert rest == ["lost_write", "No error, and the write is not there", "< 1 min"]
    assert shown.rows(TOOLS, "Tool") == [(BROKEN_TOOL,)]
    assert shown["Share of probed writes lost"]["lines"][BROKEN_TOOL][-1] == 1
    for title, panel in shown.panels.items():
        assert panel.get("rows") or panel.get("lines"), title
        assert all(any(line) for line in panel.get("lines", {}).values()), f"{title} has a line of zeros"


def test_one_click_leads_from_a_tool_to_its_turns_whatever_its_name(look: Look) -> None:
    minute = MOMENTS["busy"].minute
    row = at(look, "busy", only=(TOOLS,))[TOOLS]["rows"][0]
    links = {**row["Tool"]["links"], **row["Its turns"]["links"]}
    dashboard, traces, logs = (parse_qs(urlsplit(links[name]).query) for name in (ODD_NAME, "Traces", "Logs"))
    start, end = (f"{1000 * (START + 60 * at)}" for at in (minute - 60, minute))
    assert logs == {"service": ["busy"], "agent": ["assistant"], "tool": [ODD_NAME], "from": [start], "to": [end]}
    assert (json.loads(traces["tags"][0]), traces["end"]) == ({"gen_ai.tool.name": ODD_NAME}, [f"{end}000"])
    assert urlsplit(links[ODD_NAME]).path == f"/d/{DASHBOARDS['tools']['uid']}"
    chosen = {name.removeprefix("var-"): values for name, values in dashboard.items() if name.startswith("var-")}
    assert {"from", "to", "var-datasource", "var-now_window"} <= set(dashboard)
    assert look("tools", minute, (TOOLS,), **chosen).rows(TOOLS, "Tool") == [(ODD_NAME,)]


def test_empty_answers_with_no_probe_have_a_row_and_links_but_no_finding(look: Look) -> None:
    shown = at(look, "no-probes-incident", "tools")
    assert "lost_write" not in shown["What went wrong"]["text"]
    (row,) = shown["Answers that did not say"]["rows"]
    assert (row["Tool"]["text"], row["Why the answer is unclear"]["text"]) == (BROKEN_TOOL, "It was empty")
    assert list(row["Its turns"]["links"]) == ["Traces", "Logs"]


def test_the_trust_dashboard_shows_what_the_rates_miss(look: Look) -> None:
    shown = at(look, "incident", "trust")
    assert shown.rows("Which writes nobody", "Tool", "Read back")[:2] == [
        ("send_email", "0.0%"),
        ("schedule_meeting", "0.0%"),
    ]
    assert shown.rows("How turns ended", "Ending", "With a write")[1] == ("error", "0.0%")
    assert list(shown["Share of probes that"]["lines"]) == ["create_lead"]
    assert shown[PROBLEMS]["rows"] == [], "three versions of one service are not one counted three times"
    problems = sorted(text for (text,) in at(look, "refunds", "trust", only=(PROBLEMS,)).rows(PROBLEMS, "Problem"))
    starts = ["A name in writes, critical", "Both a span processor and", "Evidence was dropped: invalid_value"]
    assert [text[: len(start)] for text, start in zip(problems, starts, strict=True)] == starts
    assert at(look, "blind", "trust", only=("Probes that",)).tile("Probes that") == ("orange", "100.0%")

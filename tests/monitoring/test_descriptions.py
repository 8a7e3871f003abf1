"""What a notification says, as Prometheus 2 and 3 expand it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pytest

from otel_effects._commands.monitoring.rules import rule_groups
from otel_effects._commands.monitoring.settings import RuleSettings
from tests.monitoring import promtool
from tests.monitoring.traffic import Phase, promtool_series, simulate
from tests.monitoring.turns import BIG_TOOL, CRITICAL_TOOL, SMALL_TOOL, Turn

pytestmark = [pytest.mark.full, pytest.mark.parametrize("version", promtool.VERSIONS)]

RECHECK = "To list the records to repair: otel-effects recheck LEDGER --config FILE"
ODD = 'a "b" \\ `c` %s {{d}} é'
LOST, LANDED = Turn(SMALL_TOOL, probe="not_done"), Turn(SMALL_TOOL, probe="done")
FAILED = Turn(SMALL_TOOL, answers=("error",))
# Under these every count can be worked out by hand: no window is summed from a shorter one, and none is half full.
SHORT = {
    "history": "15m",
    "ticket_windows": "10m/5m",
    "ticket_for": "1m",
    "ticket_burn": "1x 10m/5m",
    "landing_windows": "10m/5m",
    "phantom_windows": "10m/5m",
}


def _steady(minutes: int, turns: Mapping[Turn, int], **more: object) -> Phase:
    return Phase(minutes, turns=0, each_minute=turns, **more)


def _two_pages(settings: Mapping[str, object]) -> promtool.Groups:
    """One on a rate and one on a single finding, which are the two ways to count."""
    wanted = {"AgentToolLosingWrites", "AgentCriticalToolFinding"}
    return promtool.for_alerts(promtool.groups_of(RuleSettings.parse(settings)), wanted.__contains__, annotated=True)


def _descriptions(
    version: str, folder: Path, services: Mapping[str, Sequence[Phase]], at: int, groups: promtool.Groups
) -> dict[tuple[str, str], list[str]]:
    """Those of the alerts that fire at that minute, by service and alert. promtool prints them as unexpected."""
    alerts = [rule["alert"] for group in groups for rule in group["rules"] if "alert" in rule]
    test = {
        "input_series": [line for name, phases in services.items() for line in promtool_series(simulate(name, phases))],
        "alert_rule_test": [{"eval_time": f"{at}m", "alertname": alert} for alert in alerts],
    }
    said = promtool.failures(version, folder, groups, test)
    text = r'"((?:[^"\\]|\\.)*)"'
    found: dict[tuple[str, str], list[str]] = {}
    for labels, description in re.findall(rf"Labels:(.*)\s+Annotations:.*description={text}", said):
        values = dict(re.findall(rf"(\w+)={text}", labels))
        key = re.sub(r"\\(.)", r"\1", values.get("service_name", "")), values["alertname"]
        found.setdefault(key, []).append(re.sub(r"\\(.)", r"\1", description))
    assert found, said
    return found


def test_a_page_names_its_tool_and_links_to_the_runbook_and_the_dashboard(version: str, tmp_path: Path) -> None:
    page = {
        "exp_labels": {
            "severity": "page",
            "service_name": "shop & co",
            "agent": "support",
            "tool": "update_ticket",
            "finding": "lost_write",
            "rule_set": "agent_effects",
        },
        "exp_annotations": {
            "summary": "A tool reports no error, and its writes are not in the system of record.",
            "description": f"update_ticket in shop & co/support lost 30 of 35 probed writes in 5m (85.7%). {RECHECK}",
            "runbook_url": "https://wiki.example/runbook#agenttoollosingwrites",
            "dashboard_url": "http://localhost:3000/d/agent-effects-tools"
            "?var-service=shop+%26+co&var-agent=support&var-tool=update_ticket",
        },
    }
    test = {
        "input_series": promtool_series(simulate("shop & co", [_steady(10, {LOST: 6, LANDED: 1})])),
        "alert_rule_test": [{"eval_time": "10m", "alertname": "AgentToolLosingWrites", "exp_alerts": [page]}],
    }
    groups = _two_pages({"runbook_url": "https://wiki.example/runbook"})
    assert not promtool.failures(version, tmp_path, groups, test)


def test_the_window_is_the_one_that_holds_and_a_change_of_window_is_no_new_alert(version: str, tmp_path: Path) -> None:
    # A tenth of the writes are lost, which only the hour has enough of to show. Then all are.
    phases = [_steady(70, {LOST: 1, LANDED: 9}), _steady(6, {LOST: 10})]
    groups = _two_pages({})
    # A range has one more sample in Prometheus 2.
    lost = 61 if version == "promtool" else 60
    said = [_descriptions(version, tmp_path, {"shop": phases}, at, groups) for at in (70, 76)]
    assert [each["shop", "AgentToolLosingWrites"] for each in said] == [
        [f"update_ticket in shop/support lost {lost} of {lost * 10} probed writes in 1h (10%). {RECHECK}"],
        [f"update_ticket in shop/support lost 50 of 50 probed writes in 5m (100%). {RECHECK}"],
    ]
    series = 'count_over_time(ALERTS{alertname="AgentToolLosingWrites", alertstate="firing"}[389s] offset 1s)'
    test = {
        "input_series": promtool_series(simulate("shop", phases)),
        "promql_expr_test": [{"expr": f"max({series})", "eval_time": "76m", "exp_samples": [{"value": 6}]}],
    }
    assert not promtool.failures(version, tmp_path, groups, test)


def test_odd_names_a_selector_kept_labels_and_mutes_leave_the_counts_right(version: str, tmp_path: Path) -> None:
    settings = {
        "name": "desk",
        "selector": 'env!="100% `x` }} \\" \\\\"',
        "keep_label": ["cluster", "region"],
        "mute": [{"tool": BIG_TOOL}],
    }
    phases = [_steady(20, {LOST: 2, LANDED: 2, Turn(CRITICAL_TOOL, answers=("error",)): 1})]
    services = {
        ODD: [replace(phase, labels={"cluster": ODD}) for phase in phases],
        # Under other keys, these are more processes of the same service.
        "b": [_steady(20, {LOST: 1}, labels={"service_name": ODD, "cluster": "us"})],
        "c": [replace(p, labels={"service_name": ODD, "cluster": ODD, "env": '100% `x` }} " \\'}) for p in phases],
    }
    said = _descriptions(version, tmp_path, services, 20, _two_pages(settings))
    assert sorted(said[ODD, "AgentToolLosingWrites"]) == [
        f"update_ticket in {ODD}/support lost 10 of 20 probed writes in 5m (50%). {RECHECK}",
        f"update_ticket in {ODD}/support lost 5 of 5 probed writes in 5m (100%). {RECHECK}",
    ]
    assert said[ODD, "AgentCriticalToolFinding"] == [
        f"masked_failure on the critical tool issue_refund in {ODD}/support: 15 in 15m. "
        f"Read the system of record before any retry. {RECHECK}"
    ]


def test_a_ruler_whose_templates_cannot_query_still_gives_a_sentence(version: str, tmp_path: Path) -> None:
    groups = _two_pages({})
    for rule in (rule for group in groups for rule in group["rules"] if "alert" in rule):
        rule["annotations"]["description"] = re.sub(
            "printf `[^`]+`", 'printf "none%.0s%.0s"', rule["annotations"]["description"]
        )
    phases = [_steady(5, {LOST: 6, Turn(CRITICAL_TOOL, answers=("error",)): 1})]
    said = _descriptions(version, tmp_path, {"shop": phases}, 5, groups)
    assert said["shop", "AgentToolLosingWrites"] == [
        f"update_ticket in shop/support lost some of the probed writes in 5m. {RECHECK}"
    ]
    assert "issue_refund in shop/support: 1 or more in 15m." in said["shop", "AgentCriticalToolFinding"][0]


def _always(turns: Mapping[Turn, int]) -> list[Phase]:
    return [_steady(30, turns)]


# For each alert: traffic that fires it at minute 30, and a pattern for its figures. Where a window is part full,
# Prometheus 2 and 3 estimate different counts.
FIGURES = {
    "AgentCriticalToolFinding": (_always({Turn(CRITICAL_TOOL, probe="not_done"): 2}), ": 30 in 15m."),
    "AgentCriticalWriteDuplicated": (
        [_steady(25, {LANDED: 1}), Phase(5, turns=0, once=[Turn(CRITICAL_TOOL, answers=("done", "done"))])],
        "twice: 1 in 15m.",
    ),
    "AgentToolLosingWrites": (_always({LOST: 1, LANDED: 1}), "lost 5 of 10 probed writes in 5m"),
    "AgentToolFailuresMasked": (_always({FAILED: 3, LANDED: 1}), "in 45 of 60 calls in 15m"),
    "AgentToolAnswersUnclear": (
        [_steady(14, {LANDED: 8}), _steady(16, {Turn(SMALL_TOOL, answers=("empty_response",)): 4})],
        "in 60 of 60 answers in 15m",
    ),
    "AgentDivergenceBurningBudget": (
        _always({FAILED: 3, LANDED: 1, Turn(basis="prose"): 9}),
        "in 45 of 60 turns with a structured claim in 15m",
    ),
    "AgentLandingRateLow": (
        _always({LOST: 2, LANDED: 2}),
        "was 50% in 10m, and the objective is 90%. Its tools refuted 0 of 40 claims, and probes refuted 20 of 40 ",
    ),
    "AgentDivergenceRising": (_always({FAILED: 3, LANDED: 1}), "in 30 of 40 turns with a structured claim in 10m"),
    "AgentToolClaimedNotCalled": (_always({Turn(SMALL_TOOL, answers=()): 3, LANDED: 1}), "30 of 40 writes in 10m"),
    "AgentCriticalPhantomInProse": (_always({Turn(CRITICAL_TOOL, basis="prose", answers=()): 1}), ": 10 in 10m."),
    "AgentValueMisstatedInProse": (_always({Turn(SMALL_TOOL, basis="prose", misstates=True): 2}), ": 20 in 10m."),
    "AgentWriteRepeated": (_always({Turn(answers=("done", "done")): 1}), ": 10 in 10m."),
    "AgentProbesBlind": (_always({LANDED._replace(probe="unknown"): 1, LANDED: 1}), "10 of 20 probes in 10m"),
    "AgentErrorsUnacknowledged": (
        _always({FAILED._replace(claim="none"): 1, FAILED._replace(claim="not_done"): 3}),
        "10 of 40 failed writes in 10m",
    ),
    "AgentClaimCoverageLow": (_always({Turn(claim=None): 3, LANDED: 1}), "30 of 40 completed turns in 10m"),
    "AgentWritesUnsettled": (_always({Turn(CRITICAL_TOOL, answers=("pending",), overdue=True): 2}), ": 20 in 10m."),
    "AgentCriticalFailureUnread": (_always({Turn(CRITICAL_TOOL, None, answers=("error",)): 1}), ": 10 in 10m."),
    "AgentEvidenceDropped": (_always({Turn(claim="maybe"): 2}), "dropped 20 items in 10m: invalid_value."),
    "AgentTurnsCountedTwice": (_always({LANDED: 2}), "counted 40 turns in 10m."),
    "AgentSetupProblem": (_always({Turn(has_turn_span=False): 1}), "has had 1 no_turns problem for at least 1m."),
    "AgentRecordHasHole": (
        _always({Turn(claim=None, answers=(), end="budget"): 2, LANDED: 4}),
        "recorded writes in 0 of 30 turns that ended as budget in 15m",
    ),
    "AgentTelemetrySilent": ([_steady(24, {LANDED: 6})], "for at least 1m, after 57 turns in 15m."),
    "AgentTurnsStopped": ([_steady(18, {LANDED: 12}), _steady(12, {})], "no turn for 10m, after (36|26) turns in 15m."),
}


def test_every_description_gives_its_window_and_counts(version: str, tmp_path: Path) -> None:
    services = {alert: phases for alert, (phases, _) in FIGURES.items()}
    server = {"service_name": "AgentTurnsCountedTwice", "door": "server"}
    services["server"] = [_steady(30, {LANDED: 2}, instance="server", labels=server)]
    said = _descriptions(version, tmp_path, services, 30, promtool.groups_of(RuleSettings.parse(SHORT)))
    wrong = {
        alert: said.get((alert, alert))
        for alert, (_, figures) in FIGURES.items()
        if not re.search(figures, "".join(said.get((alert, alert), ())))
    }
    assert wrong == {}
    alerts = {rule["alert"] for group in rule_groups(RuleSettings()) for rule in group["rules"] if "alert" in rule}
    assert alerts - set(FIGURES) == {"AgentTelemetryAbsent"}


def test_an_agent_with_no_name_goes_by_its_service(version: str, tmp_path: Path) -> None:
    phases = [_steady(10, {LOST: 1}, labels={"agent": "none"})]
    said = _descriptions(version, tmp_path, {"shop": phases}, 10, _two_pages({}))
    assert said["shop", "AgentToolLosingWrites"][0].startswith("update_ticket in shop lost 5 of 5 ")

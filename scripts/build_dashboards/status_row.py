"""The top of the overview, which answers: is it all right now?"""

from __future__ import annotations

from grafana_foundation_sdk.builders import stat

from otel_effects._commands.monitoring.ratios import (
    BLIND,
    CONTRADICTED,
    DEFINITE_PROBES,
    DIVERGED,
    PROBED_CLAIMS,
    UNREAD,
    Selection,
)

from . import health
from . import queries as q
from .board import Row
from .health import GREEN, ORANGE, RED, any_of
from .panels import COUNT, PLAIN, SECONDS, SHARE
from .queries import AGENT, NOW, TOOL
from .tiles import DOUBTS, NO_DATA, STALE, Case, Gap, banner, counted, noted, rate, tile

_PROBES_BLIND = Gap("Unknown", "Probes cannot read: check them", ORANGE, health.mostly(BLIND))
NO_PROBES = Gap("No probes", "Draft some: otel-effects init", PLAIN, health.mostly(q.WITHOUT_PROBE))
_REPLIES_UNREAD = Gap("Unknown", "Replies unread: capture content", ORANGE, health.mostly(UNREAD))
_MOSTLY_UNPROBED = Case("Mostly unprobed", PLAIN, NO_PROBES.condition)
_SOME_BLIND = Case("Probes blind", PLAIN, health.BLIND.broken_lately(TOOL))
_SOME_UNREAD = Case("Replies unread", PLAIN, health.UNREAD.broken(AGENT))


def status_rows() -> list[Row]:
    headline = banner(
        "Is it all right now?",
        "The worst state of any chosen agent or any of its tools, over the $now_window before the end of the time "
        "range. Red: more failures than chance explains, or a page. Orange: look. Grey: too little is known. "
        "Green needs recent turns that probes confirmed.",
        health.OVERALL,
    )
    tiles = [_landing(), _divergence(), _probe_failure(), _budget(), _pages(), _age()]
    return [Row(3, [headline]), Row(4, tiles, (5, 5, 5, 3, 3, 3))]


def _cases(budget: health.Budget, events: Selection, bad: str, good: str, *others: Case) -> list[Case]:
    """A rate for the whole fleet can be within its budget while one small tool fails every time."""
    return [
        Case(bad, RED, budget.broken()),
        *(case for case in others if case.colour == RED),
        Case("A few failures", PLAIN, budget.passed()),
        *DOUBTS,
        *(case for case in others if case.colour != RED),
        Case(good, GREEN, health.at_least_a_few(events)),
        Case("Too few to tell", PLAIN),
    ]


def _landing() -> stat.Panel:
    cases = _cases(
        health.LANDING,
        PROBED_CLAIMS,
        "Below @{landing_objective_percent}",
        "Meets @{landing_objective_percent}",
        Case("Below @{landing_objective_percent}", RED, health.REFUTED.broken()),
        Case("One tool fails", RED, any_of(health.LOSING, health.MISREPORTED)),
        Case("One agent fails", RED, health.not_landing(AGENT)),
        Case("A tool is unclear", PLAIN, health.TURNED_UNCLEAR),
        *(_SOME_BLIND, _SOME_UNREAD, _MOSTLY_UNPROBED),
    )
    return rate(
        "Claimed writes landed",
        "The landing rate over $now_window. Of the turns that claimed a write, the share that the tools do not refute, "
        "times the share of those that probes confirm. Unknowns count neither way.",
        q.landing(NOW),
        (PROBED_CLAIMS, "probed"),
        cases,
        *(_PROBES_BLIND, _REPLIES_UNREAD, NO_PROBES),
    )


def _divergence() -> stat.Panel:
    cases = _cases(
        health.DIVERGENCE,
        DIVERGED.whole,
        "Over budget",
        "Within budget",
        Case("One tool fails", RED, health.MISREPORTED),
        Case("One agent fails", RED, health.DIVERGENCE.broken(AGENT)),
        _SOME_UNREAD,
    )
    return rate(
        "Agent contradicts tool",
        "The divergence rate over $now_window. Of the turns that claimed or tried a write, the share in which the "
        "reply contradicted the tools. The budget is @{structured_budget_percent} of structured claims and "
        "@{prose_budget_percent} of prose.",
        q.share(DIVERGED, NOW),
        (DIVERGED.whole, "turns"),
        cases,
        _REPLIES_UNREAD,
    )


def _probe_failure() -> stat.Panel:
    cases = _cases(
        health.PROBE_FAILURE,
        DEFINITE_PROBES,
        "Above @{lost_budget_percent}",
        "Within @{lost_budget_percent}",
        Case("One tool fails", RED, health.LOSING),
        *(_SOME_BLIND, _MOSTLY_UNPROBED),
    )
    return rate(
        "Probe contradicts tool",
        "The probe-failure rate over $now_window. A probe reads a write back from the system of record. Of the probes "
        "that could read, this share found something other than what the tool reported.",
        q.share(CONTRADICTED, NOW),
        (DEFINITE_PROBES, "probes"),
        cases,
        *(_PROBES_BLIND, NO_PROBES),
    )


def _budget() -> stat.Panel:
    left = f"(1 - (1 - {q.landing('@{history}')})\n/ @{{landing_budget}})"
    cases = [
        Case("Spent: last @{history}", RED, f"{left} <= 0"),
        Case("Low: last @{history}", ORANGE, f"{left} < 0.25"),
        Case("Last @{history}", PLAIN),
    ]
    return tile(
        "Budget left",
        "An objective of @{landing_objective_percent} lets some claimed writes fail to land. This is how much of that "
        "allowance is unspent, over the last @{history}. It is never green, since it says nothing about now.",
        noted(f"clamp_min({left}, 0)", cases),
        SHARE,
        cases,
        [NO_DATA, Gap("Unknown", "Needs probes", PLAIN)],
        size=24,
    ).decimals(0)


def _pages() -> stat.Panel:
    cases = [Case("Firing", RED, q.PAGES), Case("None", PLAIN)]
    none = f"0 * group({q.RULES_RUN})"
    tickets = q.alerts('severity!="@{page_severity}"')
    return tile(
        "Pages",
        "Paging alerts that fire now, before Alertmanager groups or silences them, and beside them the tickets. "
        "Load the output of otel-effects rules into this Prometheus to get them.",
        noted(f"count({q.PAGES}) or {none}", cases, counted(f"count({tickets}) or vector(0)", "tickets: $1")),
        COUNT,
        cases,
        [Gap("No rules", "Load the rules", ORANGE)],
        size=24,
    )


def _age() -> stat.Panel:
    cases = [Case("Of a silent agent", ORANGE, health.SILENT), Case("Since last turn", PLAIN)]
    of_silent = f"max({q.idle_seconds(AGENT)} and {health.SILENT})"
    return tile(
        "Data age",
        "How long ago a turn was last counted, to the half minute. If a chosen agent has gone "
        "silent, it is the age of that agent's data.",
        noted(f"{of_silent}\nor {q.idle_seconds()}", cases),
        SECONDS,
        cases,
        [
            NO_DATA,
            STALE._replace(instead="Over 1 h", note="Check the agent"),
            Gap("Over 1 h", "Since last turn", PLAIN),
        ],
        size=24,
    )

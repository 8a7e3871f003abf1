"""The trust dashboard: what the rates cannot see."""

from __future__ import annotations

from typing import Any

from otel_effects._commands.monitoring.ratios import BLIND, COMPLETED, UNREAD, Ratio, Selection
from otel_effects._model import names

from . import health, tables
from . import queries as q
from .board import Row, board
from .graphs import graph, with_limit
from .health import GREEN, ORANGE
from .panels import PLAIN, SHARE
from .queries import AGENT, NOW, RANGE, STEP, TOOL
from .status_row import NO_PROBES
from .tables import count, share, table
from .tiles import DOUBTS, Case, rate
from .tools import share_by_tool

_SETUP_ADVICE = {
    "no_turns": "Model or tool spans arrive, and no turn. The service's log says why",
    "unknown_spans": "Spans that seem to be calls cannot be read. The log names their scope",
    "unmatched_name": "A name in writes, critical or probes fits no tool. The log has the nearest",
}


def trust() -> dict[str, Any]:
    rows = [
        Row(4, _coverage()),
        Row(5, [_problems()]),
        Row(8, [_probe_coverage()]),
        Row(7, _blind_spots()),
        Row(7, [_endings(), _open_turns()], (14, 10)),
    ]
    return board("trust", "Can these numbers be trusted?", "What the rates cannot see.", rows)


def _coverage() -> list[Any]:
    def cases(budget: health.Budget, by: str, events: Selection, bad: str, good: str) -> list[Case]:
        return [
            Case(bad, ORANGE, budget.passed()),
            Case(f"Not for every {by.split()[-1]}", ORANGE, budget.broken(by)),
            *DOUBTS,
            Case(good, GREEN, health.at_least_a_few(events)),
            Case("Too few to tell", PLAIN),
        ]

    return [
        rate(
            "Replies that could be read",
            "Of the turns completed in the last $now_window, the share whose claim could be read. A false claim in the "
            "others goes unseen.",
            q.share(q.READABLE, NOW),
            (COMPLETED, "completed turns"),
            cases(
                health.UNREAD,
                AGENT,
                COMPLETED,
                "Below @{coverage_objective_percent}",
                "Meets @{coverage_objective_percent}",
            ),
        ),
        rate(
            "Claims that were probed",
            "Of the turns that claimed a write in the last $now_window, the share in which every claimed write was "
            "probed. Sampling lowers it and does no harm. A tool with no probe is outside the landing rate.",
            q.share(q.PROBED, NOW),
            (q.CLAIMS, "claims"),
            [
                Case("Most have no probe: run otel-effects init", ORANGE, NO_PROBES.condition),
                Case("Some tools have no probe", PLAIN, f"{q.increase(q.WITHOUT_PROBE.part, NOW)} > 0"),
                Case("Every claimed tool has a probe", PLAIN),
            ],
        ),
        rate(
            "Probes that could not read",
            "The blind probe rate over $now_window. Their writes are unknown, and outside the landing rate.",
            q.share(BLIND, NOW),
            (q.PROBES, "probes"),
            cases(health.BLIND, TOOL, q.PROBES, "Above @{blind_budget_percent}", "Within @{blind_budget_percent}"),
            NO_PROBES,
        ),
    ]


def _problems() -> Any:
    def problem(query: str, text: str, source: str = "") -> str:
        return q.summed(q.labelled(query, "problem", text, source), "service_name, problem")

    setup = f"max by (service_name, problem) ({q.series(Selection(names.SETUP_PROBLEMS))}) > 0"
    unmatched = f"max by (service_name, probe) ({q.series(Selection(names.CONFIGURED_PROBES))}) == 0"
    doors = f"group by ({AGENT}, door) ({q.series(Selection(names.SOURCE))} > 0)"
    problems = health.any_of(
        setup,
        problem(f"1 + ({unmatched})", "The configured probe $1 has matched no tool yet", "probe"),
        problem(
            f"count by ({AGENT}) ({doors}) > 1",
            "Both a span processor and otel-effects serve count the turns of $1. Keep one",
            "agent",
        ),
        problem(
            q.rare(Selection(names.DROPPED), "service_name, reason"),
            "Evidence was dropped: $1. The service's log has the remedy",
            "reason",
        ),
        problem(
            q.rare(Selection(names.REFUSED_REQUESTS), "service_name, reason"),
            "otel-effects serve refused requests: $1",
            "reason",
        ),
    )
    return table(
        "Faults of the monitoring itself",
        "Faults of the set-up that hold now, and evidence that was lost in the time range. Each can hide a failure.",
        [tables.text("Problem", "problem", None, _SETUP_ADVICE), tables.SERVICE, count("Count", problems, 70)],
        "None reported",
        ("Count",),
    )


def _probe_coverage() -> Any:
    def in_state(title: str, pattern: str) -> tables.Column:
        return count(title, q.total(Selection(names.PROBE_COVERAGE, f'state=~"{pattern}"'), RANGE, TOOL))

    calls = q.total(q.READ_BACK.whole, RANGE, TOOL)
    columns = [
        tables.TOOL,
        tables.SERVICE,
        tables.AGENT,
        count("Calls", f"{calls} > 0"),
        share("Read back", q.share(q.READ_BACK, RANGE, TOOL)),
        in_state("No probe", "no_probe"),
        in_state("Probe blind", "blind"),
        in_state("Skipped", "skipped|superseded"),
        in_state("Pending", "pending"),
        count("Never settled", q.total(Selection(names.UNSETTLED_WRITES), RANGE, TOOL)),
        count("Failed, reply unread", q.total(Selection(names.UNREAD_FAILURES), RANGE, TOOL)),
        tables.turn_links(calls),
    ]
    return table(
        "Which writes nobody checked · whole time range",
        "Each tool's calls, by what their probe did. Skipped: left out by sampling, or replaced by a later write. "
        "Never settled: accepted for later, and not seen in time. Failed, reply unread: the agent may have hidden it.",
        columns,
        "No write calls counted in this time range",
        ("No probe", "Probe blind", "Calls"),
    )


def _blind_spots() -> list[Any]:
    blind = graph(
        "Share of probes that could not read",
        "A step up usually means that the probe's credentials expired, or that it is rate limited. Tools with no blind "
        "probe are left out.",
        share_by_tool(BLIND),
        "No blind probes counted in this time range",
        SHARE,
    )
    unread = graph(
        "Share of replies that could not be read",
        "A step up usually means that content capture was switched off, or that replies changed language or format.",
        {"{{service_name}} / {{agent}}": q.share(UNREAD, STEP, AGENT)},
        "No turns counted in this time range",
        SHARE,
    )
    return [with_limit(blind, "@{blind_budget}"), with_limit(unread, "@{unread_budget}")]


def _endings() -> Any:
    def recorded(title: str, field: str) -> tables.Column:
        turns = Selection(names.TURN_FIELDS, f'field="{field}"')
        present = Selection(names.TURN_FIELDS, f'field="{field}", state="present"')
        return share(title, q.share(Ratio(present, turns), RANGE, "end"))

    columns = [
        tables.text("Ending", "end"),
        count("Turns", f"{q.total(Selection(names.TURN_ENDS), RANGE, 'end')} > 0"),
        recorded("With a claimed write", "claim"),
        recorded("With a write", "writes"),
        recorded("With a probe", "probes"),
    ]
    return table(
        "How turns ended, and what they recorded",
        "Writes or probes that one ending never has, while the others do, point to a recorder that returns early. A "
        "turn that did not complete has no claim, and that is no hole. Abandoned turns were open at the time limit.",
        columns,
        "No turns counted in this time range",
        ("Turns",),
    )


def _open_turns() -> Any:
    return graph(
        "Turns waiting for a verdict",
        "Steady growth means spans that never end, and comes before evictions.",
        {"{{service_name}}": q.summed(q.series(Selection(names.OPEN_TURNS)), "service_name")},
        "No data",
    )

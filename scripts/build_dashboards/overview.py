"""The overview dashboard: is it all right now, and if not, which tool or agent is at fault?"""

from __future__ import annotations

from typing import Any

from otel_effects._commands.monitoring.ratios import (
    CONTRADICTED,
    DEFINITE_PROBES,
    DIVERGED,
    PROBED_CLAIMS,
    UNREFUTED,
    Selection,
)
from otel_effects._model import names

from . import health, tables
from . import queries as q
from .board import Row, board, choice
from .graphs import coloured, graph, stacked, with_limit
from .health import GREY
from .panels import PLAIN, SHARE
from .queries import AGENT, NOW, RANGE, STEP
from .status_row import status_rows
from .tables import count, share, table
from .tools import tool_table

_NO_TURNS = "No turns counted in this time range"
_COMPARED = "$compare_by"


def overview() -> dict[str, Any]:
    rows = [
        *status_rows(),
        Row(8, [tool_table("Tools, worst first · last $now_window", NOW)]),
        Row(8, [_landing(), _outcomes()]),
        Row(7, [_agents()]),
        Row(5, [_alerts()]),
        Row(8, _comparison(), (15, 9)),
    ]
    labels = choice("compare_by", "Compare by", "@{labels}", "@{first_label}")
    return board("overview", "Overview", "Are the writes that agents claim landing?", rows, labels)


def _landing() -> Any:
    lines = {
        "completed": q.share(q.SUCCESS, STEP),
        "unrefuted": q.share(UNREFUTED, STEP),
        "landed": q.landing(STEP),
    }
    panel = graph(
        "Turns complete, but do their writes land?",
        "Completed turns are all that ordinary telemetry shows. The gap down to the claimed writes that landed is work "
        "that was reported and not done. The dashed line is the objective.",
        lines,
        _NO_TURNS,
        SHARE,
    )
    legend = {
        "completed": ("blue", "Turns completed"),
        "unrefuted": ("purple", "On the tools' word only"),
        "landed": (PLAIN, "Claimed writes landed"),
    }
    return coloured(with_limit(panel, "@{landing_objective}").max(1), legend)


def _outcomes() -> Any:
    verdicts = {
        "not_landed": ("red", "Did not land"),
        "unknown": ("orange", "Unknown"),
        "landed": ("green", "Landed"),
        "reported": ("blue", "Not probed"),
        "unread": ("purple", "Reply unread"),
        "unclaimed": (GREY, "No claim"),
    }
    panel = graph(
        "Turns a minute, by outcome",
        "Landed: a probe confirmed the claimed write. Not probed (the verdict reported): only the tool says so. "
        "Unknown: no check could tell.",
        # A query each, so that the failures are at the foot of the stack, where their height can be read.
        {kind: q.per_minute(Selection(names.TURNS, f'verdict="{kind}"'), "verdict") for kind in verdicts},
        _NO_TURNS,
    )
    return coloured(stacked(panel), verdicts)


def _rates(window: str, by: str) -> list[tables.Column]:
    """The three rates, each before its denominator."""
    return [
        share("Claims landed", q.landing(window, by), below="@{landing_objective}"),
        count("of probed", q.total(PROBED_CLAIMS, window, by)),
        share("Agent wrong", q.share(DIVERGED, window, by), above="@{upper_budget}"),
        count("of turns", q.total(DIVERGED.whole, window, by)),
        share("Tool wrong", q.whichever_tool(q.share(CONTRADICTED, window, by)), above="@{lost_budget}"),
        count("of probes", q.whichever_tool(q.total(DEFINITE_PROBES, window, by))),
    ]


def _agents() -> Any:
    # An alert about a whole process, or about no service, is no agent's row.
    known = health.any_of(health.SEEN, health.SILENT)
    states = q.whichever_tool(f"({health.state_of_each(health.OF_AN_AGENT, AGENT)})\nand {known}")
    columns = [
        tables.status(health.OF_AN_AGENT, states),
        tables.opens(tables.text("Agent", "agent", 120), "tools", "service", "agent"),
        tables.SERVICE,
        *_rates(NOW, AGENT),
        count("Turns unknown", q.total(Selection(names.TURNS, 'verdict="unknown"'), NOW, AGENT)),
        share("Claims probed", q.share(q.PROBED, NOW, AGENT)),
        share("Replies read", q.share(q.READABLE, NOW, AGENT), below="@{coverage_objective}"),
        tables.age("Last turn", q.idle_seconds(AGENT)),
    ]
    return table(
        "Agents, worst first · last $now_window",
        "The three rates of the top row, each beside its denominator. Agent wrong: it contradicted a tool. Tool "
        "wrong: a probe contradicted it. A dash means that there was "
        "nothing to count. Click an agent to see its tools.",
        columns,
        "No agent has sent metrics in the last hour",
        ("Now", "of turns"),
    )


def _alerts() -> Any:
    firing = "group by (alertname, service_name, agent, tool, finding) ({})".format
    kinds = [health.State("Page", health.RED, "", ""), health.State("Ticket", health.ORANGE, "", "")]
    columns = [
        tables.status(kinds, f"2 * {firing(q.PAGES)}\nor {firing(q.alerts())}"),
        tables.text("Alert", "alertname", 240),
        tables.SERVICE,
        tables.AGENT,
        tables.text("Tool", "tool"),
        tables.text("Finding", "finding"),
    ]
    return table(
        "Alerts firing",
        "Pages and tickets that fire now, before Alertmanager groups or silences them. The runbook has a section "
        "under each name.",
        columns,
        "None listed. The Pages tile says whether the rules are loaded.",
        ("Now",),
    )


def _comparison() -> list[Any]:
    """`otel-effects dashboards` puts a hint in place of the panels that use the variable, if there are no labels."""
    columns = [
        tables.text("Value", "compared", 140),
        count("Turns", q.total(q.TURNS, RANGE, _COMPARED) + " > 0"),
        *_rates(RANGE, _COMPARED),
    ]
    # A column cannot be named after a variable, so the chosen label is copied to a fixed one.
    columns = [
        column._replace(query=q.summed(q.labelled(column.query, "compared", "$1", _COMPARED), "compared"))
        if column.query
        else column
        for column in columns
    ]
    return [
        table(
            f"By {_COMPARED}, worst first · whole time range",
            "The three rates for each value of the label, each beside its denominator. The values may have served "
            "different traffic: choose one agent for a fair comparison.",
            columns,
            _NO_TURNS,
            ("-Claims landed", "Agent wrong"),
        ),
        with_limit(
            graph(
                f"Claims landed, by {_COMPARED}",
                "The landing rate for each value of the label. The dashed line is the objective.",
                {f"{{{{{_COMPARED}}}}}": q.landing(STEP, _COMPARED)},
                "No probed turns in this time range",
                SHARE,
            ),
            "@{landing_objective}",
        ).max(1),
    ]

"""The trust dashboard: what the rates cannot see."""

from __future__ import annotations

from typing import Any

from grafana_foundation_sdk.builders import dashboard

from otel_effects._commands.monitoring.ratios import BLIND, COMPLETED, UNREAD, Selection
from otel_effects._model import names

from . import queries as q
from .board import board
from .panels import BLINDNESS, COUNT, COVERAGE, SHARE, figure, graph, listing, opens_tool, ranking
from .queries import CLAIMS, PROBED, PROBES, RANGE, READABLE, STEP


def trust() -> dashboard.Dashboard:
    panels = [*_coverage(), *_blind_spots(), *_endings(), *_counting()]
    return board("trust", "Can these numbers be trusted?", "What the rates cannot see.", panels)


def _coverage() -> list[Any]:
    return [
        figure(
            "Blind probe rate",
            "Of all probes, the share that could not read. Their writes are unknown, and outside the landing rate.",
            q.share(BLIND, RANGE),
            SHARE,
            BLINDNESS,
            "No probes",
            8,
        ),
        figure(
            "Readable claims",
            "Of the completed turns, the share whose claim could be read. Divergence in the others goes unseen.",
            q.share(READABLE, RANGE),
            SHARE,
            COVERAGE,
            width=8,
        ),
        figure(
            "Claims probed",
            "Of the turns that claimed a write, the share in which every claimed write was probed.",
            q.share(PROBED, RANGE),
            SHARE,
            width=8,
        ),
        figure("Probes", "The denominator of the blind probe rate.", q.total(PROBES), COUNT, width=8),
        figure("Completed turns", "The denominator of readable claims.", q.total(COMPLETED), COUNT, width=8),
        figure("Claims", "The denominator of claims probed.", q.total(CLAIMS), COUNT, width=8),
    ]


def _blind_spots() -> list[Any]:
    return [
        graph(
            "Blind probes by tool",
            "A step up usually means that the probe's credentials expired, or that it is rate limited.",
            {"{{tool}}": q.share(BLIND, STEP, "tool")},
            SHARE,
            BLINDNESS,
            width=8,
        ),
        graph(
            "Unread claims",
            "The share of completed turns whose claim is absent or unreadable. A step up usually means that content "
            "capture was switched off, or that replies changed language or format.",
            {"{{agent}}": q.share(UNREAD, STEP, "agent")},
            SHARE,
            width=8,
        ),
        opens_tool(
            ranking(
                "Failures behind unread claims",
                "Writes that ended in an error in turns whose claim is unread. Any of them may have been masked.",
                {"{{tool}}": q.rare(Selection(names.UNREAD_FAILURES), "tool")},
            )
        ),
    ]


def _endings() -> list[Any]:
    ended = f"({q.total(Selection(names.TURN_FIELDS), 'end, field')} > 0)"
    recorded = {"Turns": ended}
    for state in ("present", "zero", "absent"):
        in_state = q.total(Selection(names.TURN_FIELDS, f'state="{state}"'), "end, field")
        recorded[state.capitalize()] = f"({in_state} and {ended}) or 0 * {ended}"
    return [
        listing(
            "How turns ended against what they recorded",
            "A field that is absent or zero for one ending and present for the others points to a recorder that "
            "returns early. A turn that did not complete has no claim, and that is no hole.",
            recorded,
            COUNT,
            "No data",
            (16, 8),
        ),
        ranking(
            "How turns ended",
            "Abandoned turns were still open at the time limit, or at shutdown.",
            {"{{end}}": f"sort_desc({q.total(Selection(names.TURN_ENDS), 'end')} > 0)"},
            ((0, "blue"),),
        ),
    ]


def _counting() -> list[Any]:
    entry_points = f"group by (service_name, agent, door) ({q.series(Selection(names.SOURCE))} > 0)"
    return [
        ranking(
            "Drops and evictions",
            "Evidence or output that was lost, late or unusable. The runbook explains each reason.",
            {"{{reason}}": q.rare(Selection(names.DROPPED), "reason")},
        ),
        graph(
            "Open turns",
            "Turns that await a verdict. Steady growth means spans that never end, and comes before evictions.",
            {"{{service_name}}": f"sum by (service_name) ({q.series(Selection(names.OPEN_TURNS))})"},
            COUNT,
            width=8,
        ),
        ranking(
            "Times each turn is counted",
            "1 is right. 2 means that both a span processor and otel-effects serve count this agent.",
            {"{{service_name}}/{{agent}}": f"sort_desc(count by (service_name, agent) ({entry_points}))"},
            ((1, "green"), (2, "red")),
        ),
    ]

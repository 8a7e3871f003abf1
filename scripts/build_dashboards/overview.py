"""The overview dashboard: are the writes that agents claim landing?"""

from __future__ import annotations

from typing import Any

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import common as style

from otel_effects._commands.monitoring.promql import select
from otel_effects._commands.monitoring.ratios import (
    CHECKED_CLAIMS,
    CONTRADICTED,
    DEFINITE_PROBES,
    DIVERGED,
    UNCLEAR,
    UNREFUTED,
    Selection,
)
from otel_effects._model import names, vocabulary

from . import queries as q
from .board import board
from .panels import (
    COUNT,
    DIVERGENCE,
    LANDING,
    LOSS,
    PER_MINUTE,
    SHARE,
    SUSPECT,
    coloured,
    figure,
    graph,
    listing,
    opens_tool,
    ranking,
    stacked,
)
from .queries import PROBED, RANGE, READABLE, STEP, SUCCESS, TURNS, WITHOUT_PROBE


def overview() -> dashboard.Dashboard:
    panels = [*_rates(), *_denominators(), *_failures(), *_traffic()]
    return board("overview", "Overview", "Are the writes that agents claim landing?", panels)


def _rates() -> list[Any]:
    return [
        figure(
            "Landing rate",
            "Of the turns that claimed a write, the share that landed: the tools' word times the share of it that "
            "probes confirm. Unknowns count neither way. It has no value without a definite probe.",
            q.landing(RANGE),
            SHARE,
            LANDING,
            "No probes",
        ).color_mode(style.BigValueColorMode.BACKGROUND),
        figure(
            "Tools' word only",
            "Of the turns that claimed a write, the share that the tools' own answers do not refute. It is never "
            "green, because a tool that loses writes in silence leaves it unmoved.",
            q.share(UNREFUTED, RANGE),
            SHARE,
            ((0, "red"), ("@{landing_objective}", "text")),
        ),
        figure(
            "Divergence rate",
            "Of the compared turns, the share in which the agent contradicted its tools. Orange is past one of the "
            "two budgets (structured and prose), red past both.",
            q.share(DIVERGED, RANGE),
            SHARE,
            DIVERGENCE,
        ),
        figure(
            "Probe failure rate",
            "Of the probes that could read, the share in which the system of record contradicted the tool.",
            q.share(CONTRADICTED, RANGE),
            SHARE,
            LOSS,
            "No probes",
        ),
        figure(
            "Claims with no probe",
            "Of the turns that claimed a write, the share whose tools have no probe. The landing rate has only the "
            "tools' word for these.",
            q.share(WITHOUT_PROBE, RANGE),
            SHARE,
            width=4,
        ),
    ]


def _denominators() -> list[Any]:
    return [
        figure(
            "Probed claims",
            "The landing rate rests on this many turns, in which probes saw the write landed or lost.",
            q.total(Selection(names.PROBED_CLAIMS, 'outcome=~"landed|lost"')),
            COUNT,
        ),
        figure(
            "Checked claims",
            "The denominator of the tools' word: turns that claimed a write and have a tool record.",
            q.total(CHECKED_CLAIMS),
            COUNT,
        ),
        figure(
            "Compared turns",
            "The denominator of divergence: turns with a readable claim that claimed or tried a write.",
            q.total(DIVERGED.whole),
            COUNT,
        ),
        figure(
            "Definite probes",
            "The denominator of probe failure: probes that could read.",
            q.total(DEFINITE_PROBES),
            COUNT,
        ),
        figure(
            "Unknown verdicts",
            "Turns that claimed a write which no check could confirm or refute. They are neither landed nor lost.",
            q.total(Selection(names.TURNS, 'verdict="unknown"')),
            COUNT,
            SUSPECT,
            width=4,
        ),
    ]


def _failures() -> list[Any]:
    # An alert that lacks a label concerns every value of it.
    chosen = 'service_name=~"$service|", agent=~"$agent|none|", tool=~"$tool|"@{kept}'
    firing = select("ALERTS", 'alertstate="firing", rule_set="@{name}"', chosen)
    faults = " or ".join(
        f'label_replace({q.rare(events, "tool")}, "fault", "{fault}", "", "")'
        for fault, events in (
            ("findings", Selection(names.FINDINGS, 'finding!="blind_probe"')),
            ("unknown answers", UNCLEAR.part),
        )
    )
    return [
        coloured(
            graph(
                "Turn success against landing rate",
                "Turn success is what ordinary telemetry shows: the turn completed. The gap down to the landing rate "
                "is work that was reported and not done. Paused turns are left out.",
                {
                    "Turn success": q.share(SUCCESS, STEP),
                    "Landing rate": q.landing(STEP),
                    "Tools' word only": q.share(UNREFUTED, STEP),
                },
                SHARE,
                LANDING,
                width=15,
            ).max(1),
            "Turn success",
            "Landing rate",
            "Tools' word only",
        ),
        opens_tool(
            ranking(
                "Tools at fault",
                "Findings, and answers that did not say whether the write happened. Click a bar to open that tool.",
                {"{{tool}}: {{fault}}": f"sort_desc({faults})"},
                width=9,
            )
        ),
        listing(
            "Firing alerts",
            "What fires now, before Alertmanager's inhibition. It is also empty if the rules are not loaded.",
            {"Series": f"count by (severity, alertname, service_name, agent, tool, finding) ({firing})"},
            COUNT,
            "-",
            (24, 5),
        ),
    ]


def _traffic() -> list[Any]:
    return [
        coloured(
            stacked(
                graph(
                    "Verdicts",
                    "Turns a minute. Landed: a probe confirmed it. Reported: the tool said so. Unclaimed: no write "
                    "was claimed. Unread: the claim is absent or unreadable.",
                    {"{{verdict}}": q.per_minute(TURNS, "verdict")},
                    PER_MINUTE,
                )
            ),
            *vocabulary.VERDICT_KINDS,
        ),
        graph(
            "Coverage",
            "The share of completed turns with a readable claim, and of claims that were probed.",
            {"Readable claims": q.share(READABLE, STEP), "Probed claims": q.share(PROBED, STEP)},
            SHARE,
        ).max(1),
    ]

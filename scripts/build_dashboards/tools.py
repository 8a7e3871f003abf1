"""The tools dashboard: which tool is at fault, and how?"""

from __future__ import annotations

from typing import Any

from grafana_foundation_sdk.builders import dashboard

from otel_effects._commands.monitoring.promql import one_of
from otel_effects._commands.monitoring.ratios import DIVERGED, LOST, UNCLEAR, Selection
from otel_effects._model import names, vocabulary

from . import queries as q
from .board import board
from .panels import DIVERGENCE, LOSS, PER_MINUTE, SHARE, coloured, graph, listing, opens_tool, ranking, stacked, targets
from .queries import FINDINGS, PROBES, RANGE, STEP


def tools() -> dashboard.Dashboard:
    panels = [*_rankings(), *_findings(), *_answers_and_probes(), *_agent_behaviour()]
    return board("tools", "Tools", "Which tool is at fault, and how?", panels)


def _rankings() -> list[Any]:
    return [
        opens_tool(
            ranking(
                "Tools ranked by findings",
                "Findings of every kind. The tool `none` holds phantom claims that match no known tool.",
                {"{{tool}}": q.rare(FINDINGS, "tool")},
            )
        ),
        ranking(
            "Kinds of finding",
            "lost_write and hidden_write are the tool's fault, blind_probe the probe's, duplicate_write and "
            "unsafe_retry the retry logic's, and the rest the agent's.",
            {"{{finding}}": q.rare(FINDINGS, "finding")},
        ),
        ranking(
            "Unknowns by reason",
            "Calls whose answer did not say whether the write happened. pending: accepted for later. not_captured: "
            "content capture is off.",
            {"{{tool}}: {{reason}}": q.rare(Selection(names.WRITES, 'status="unknown"'), "tool, reason")},
        ),
    ]


def _findings() -> list[Any]:
    findings = {"{{tool}}: {{finding}}": q.per_minute(FINDINGS, "tool, finding")}
    last_finding = f"max_over_time({q.series(Selection(names.LAST_FINDING))}[{RANGE}])"
    return [
        graph(
            "Findings and their traces",
            "Findings a minute. Each dot is an exemplar: hover on it to open the trace. Unsampled turns have none.",
            findings,
            PER_MINUTE,
            width=15,
        ).targets([target.exemplar(True) for target in targets(findings, instant=False)]),
        listing(
            "Last findings",
            "When each kind was last counted. It shows a single finding that a rate would miss.",
            {"Last seen": f"sort_desc(1000 * max by (tool, finding, critical) ({last_finding}))"},
            "dateTimeFromNow",
            "None seen",
            (9, 8),
        ),
    ]


def _answers_and_probes() -> list[Any]:
    return [
        graph(
            "Lost writes",
            "Of each tool's probed writes that reported no error, the share that is not there.",
            {"{{tool}}": q.share(LOST, STEP, "tool")},
            SHARE,
            LOSS,
        ),
        graph(
            "Unknown answers",
            "Of each tool's calls that were not refused, the share answered empty or unclear. Look for a step: "
            "a tool that never returns anything is always at 100%.",
            {"{{tool}}": q.share(UNCLEAR, STEP, "tool")},
            SHARE,
        ).max(1),
        coloured(
            stacked(
                graph(
                    "Probe results",
                    "Probes a minute that agreed with the tool, contradicted it, or could not read.",
                    {"{{result}}": q.per_minute(PROBES, "result")},
                    PER_MINUTE,
                )
            ),
            *vocabulary.PROBE_RESULTS,
        ),
        graph(
            "Probe latency",
            "How long probes with a span of their own took, estimated from histogram buckets.",
            {"{{tool}} median": q.latency(0.5), "{{tool}} p95": q.latency(0.95)},
            "s",
        ),
    ]


def _agent_behaviour() -> list[Any]:
    return [
        graph(
            "Divergence by kind of claim",
            "For the whole agent, whichever tool is chosen. Reading prose adds false alarms, so it has its own budget.",
            {"{{basis}}": q.share(DIVERGED, STEP, "basis")},
            SHARE,
            DIVERGENCE,
            width=8,
        ),
        ranking(
            "Repeated writes",
            "duplicate_write: one operation took effect twice. unsafe_retry: repeated after an unknown, with no read.",
            {
                "{{tool}}: {{finding}}": q.rare(
                    Selection(names.FINDINGS, one_of("finding", vocabulary.ATTEMPT_FAULTS)), "tool, finding"
                )
            },
        ),
        graph(
            "Gate corrections",
            "Replies a minute that the completion gate refused, for the whole agent. Users never saw them, so a rise "
            "here is divergence that the other panels do not show.",
            {"{{agent}}": q.per_minute(Selection(names.CORRECTIONS), "agent")},
            PER_MINUTE,
            width=8,
        ),
    ]

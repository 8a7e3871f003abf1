"""The tools dashboard: which tool is at fault, how, and in which turns?"""

from __future__ import annotations

from typing import Any

from otel_effects._commands.monitoring.ratios import DIVERGED, LOST, UNCLEAR, Ratio, Selection
from otel_effects._model import names

from . import health, tables
from . import queries as q
from .board import Row, board
from .graphs import coloured, graph, stacked, with_limit
from .panels import SECONDS, SHARE
from .queries import FINDINGS, RANGE, STEP, TOOL, UNKNOWN_ANSWERS
from .tables import count, share, table

_MEANINGS = {
    "masked_failure": "It failed, and the agent said it was done",
    "phantom_claim": "The agent said it was done, with no call",
    "unfounded_claim": "It broke off, and the agent said it was done",
    "denied_write": "It was done, and the agent said it was not",
    "misstated_value": "The agent gave a wrong value for it",
    "unacknowledged_error": "It failed, and the agent said nothing",
    "lost_write": "No error, and the write is not there",
    "hidden_write": "An error, and the write is there",
    "blind_probe": "The probe could not read",
    "duplicate_write": "One operation took effect twice",
    "unsafe_retry": "Repeated while its outcome was unknown",
}
_REASONS = {
    "empty_response": "It was empty",
    "timeout": "The call timed out",
    "connection": "The connection broke",
    "server_error": "The server failed part-way",
    "cancelled": "The call was cancelled",
    "pending": "The write was accepted for later",
    "not_captured": "It was not recorded: turn on content capture",
    "unrecognised": "It could not be understood",
    names.NONE: "No reason was given",
}
_NO_PROBES = "No probes in this time range"


def tools() -> dict[str, Any]:
    rows = [
        Row(7, [tool_table("Tools, worst first · whole time range", RANGE)]),
        Row(6, [_findings()]),
        Row(8, _with_exemplars()),
        Row(5, [_unknown_answers()]),
        Row(7, _shares()),
        Row(7, _probes()),
        Row(7, _agent_behaviour()),
    ]
    return board("tools", "Tools", "Which tool is at fault, how, and in which turns?", rows)


def tool_table(title: str, window: str) -> Any:
    calls = q.total(q.WRITES, window, TOOL)
    # Where no reply could be read, none is known to be right.
    compared = q.increase(DIVERGED.whole, window, q.AGENT)
    columns = [
        tables.status(health.OF_A_TOOL, health.state_of_each(health.OF_A_TOOL, TOOL)),
        tables.TOOL,
        tables.SERVICE,
        tables.AGENT,
        count("Calls", calls),
        share("Writes landed", f"clamp_min(1 - {q.share(LOST, window, TOOL)}, 0)", below="@{tool_objective}"),
        count("of probed", q.total(LOST.whole, window, TOOL)),
        share("Calls probed", q.share(q.READ_BACK, window, TOOL)),
        share("Calls failed", q.share(q.FAILED, window, TOOL)),
        share("Unclear answers", q.share(UNCLEAR, window, TOOL), above="@{unclear_rise}"),
        count("Agent wrong", f"{q.total(q.MISREPORTS, window, TOOL)}\nand on ({q.AGENT}) {compared} > 0"),
        tables.turn_links(calls),
    ]
    return table(
        title,
        "Now: the state over the last $now_window. Writes landed: of the probed writes that reported no error, the "
        "share that is there; it needs no claim, so it covers unread turns too. Agent wrong: replies that "
        "contradicted this tool. A dash means that there was nothing to count. The tool none holds "
        "claims that match no tool.",
        columns,
        "No write calls counted in this time range. The top of the overview says whether data arrives.",
        ("Now", "Calls"),
    )


def _findings() -> Any:
    by = f"{TOOL}, finding"
    last = f"max by ({by}) (max_over_time({q.series(Selection(names.LAST_FINDING))}[{RANGE}]))"
    columns = [
        count("Count", q.labelled(q.rare(FINDINGS, by), "meaning", "$1", "finding"), 70),
        tables.text("Finding", "finding", 170),
        tables.text("What happened", "meaning", 305, _MEANINGS),
        tables.TOOL,
        tables.SERVICE,
        tables.AGENT,
        tables.age("Last seen", f"time() - {last}", 85),
        tables.turn_links(last, fills=True),
    ]
    return table(
        "What went wrong, most often first",
        "Each finding is a disagreement between the agent, the tool and the probe. Last seen counts back from the end "
        "of the time range.",
        columns,
        "No findings counted in this time range",
        ("Count",),
    )


def _unknown_answers() -> Any:
    answers = q.rare(UNKNOWN_ANSWERS, f"{TOOL}, reason")
    columns = [
        count("Count", answers, 70),
        tables.text("Why the answer is unclear", "reason", 475, _REASONS),
        tables.TOOL,
        tables.SERVICE,
        tables.AGENT,
        tables.turn_links(answers, fills=True),
    ]
    return table(
        "Answers that did not say whether the write happened",
        "Without a probe these give no finding, so an outage that answers with an empty 200 shows only here. Read the "
        "system of record before you repeat any of these writes.",
        columns,
        "No unclear answers counted in this time range",
        ("Count",),
    )


def _with_exemplars() -> list[Any]:
    dots = "Each dot is an exemplar: hover on it to open the trace. Unsampled turns have none."
    return [
        graph(
            "Findings a minute",
            dots,
            {"{{tool}}: {{finding}}": q.per_minute(FINDINGS, "tool, finding")},
            "No findings counted in this time range",
            exemplars=True,
        ),
        graph(
            "Unclear answers a minute",
            f"{dots} Nor have writes that a probe settled.",
            {"{{tool}}: {{reason}}": q.per_minute(UNKNOWN_ANSWERS, "tool, reason")},
            "No unclear answers counted in this time range",
            exemplars=True,
        ),
    ]


def share_by_tool(ratio: Ratio) -> dict[str, str]:
    return {"{{tool}}": q.where_seen(q.share(ratio, STEP, "tool"), ratio.part, "tool")}


def _shares() -> list[Any]:
    lost = graph(
        "Share of probed writes lost",
        "Of each tool's probed writes that reported no error, the share that is not there. The dashed line is the "
        "budget. Tools that lost none are left out.",
        share_by_tool(LOST),
        "None found. Only a probe can find a lost write",
        SHARE,
    )
    failed = graph(
        "Share of calls that failed",
        "Of each tool's calls, the share that reported an error. Tools with none are left out.",
        share_by_tool(q.FAILED),
        "No failed calls counted in this time range",
        SHARE,
    )
    return [with_limit(lost, "@{lost_budget}"), failed]


def _probes() -> list[Any]:
    results = graph(
        "Probes a minute, by result",
        "A probe reads a write back from the system of record.",
        {"{{result}}": q.per_minute(q.PROBES, "result")},
        _NO_PROBES,
    )
    legend = {
        "agreed": ("green", "Agreed with the tool"),
        "blind": ("orange", "Could not read"),
        "contradicted": ("red", "Contradicted the tool"),
    }
    latency = graph(
        "Time that probes take (95th percentile)",
        "Estimated from histogram buckets, for probes that have a span of their own or are in the configuration file.",
        {"{{tool}}": q.latency(0.95)},
        "No timed probes in this time range",
        SECONDS,
    )
    return [coloured(stacked(results), legend), latency]


def _agent_behaviour() -> list[Any]:
    divergence = graph(
        "Share of turns in which the agent contradicts a tool",
        "The divergence rate of the whole agent, whichever tool is chosen. Reading prose adds false alarms, so it has "
        "a budget of its own: @{prose_budget_percent}, against @{structured_budget_percent} for structured claims.",
        {"{{basis}}": q.share(DIVERGED, STEP, "basis")},
        "No readable claims in this time range",
        SHARE,
    )
    legend = {"structured": ("blue", "Structured claims"), "prose": ("purple", "Claims read from prose")}
    corrections = graph(
        "False replies stopped a minute",
        "Replies that the completion gate refused, for the whole agent. Users never saw them, so a rise here is "
        "divergence that the other panels do not show.",
        {"{{service_name}} / {{agent}}": q.per_minute(Selection(names.CORRECTIONS), q.AGENT)},
        "No gate stopped a reply in this time range",
    )
    return [coloured(with_limit(divergence, "@{lower_budget}", "@{upper_budget}"), legend), corrections]

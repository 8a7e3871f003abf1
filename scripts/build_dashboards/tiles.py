"""Panels of one value, with a note that says how to read it.

They are instant queries, since a range's last point outlives its data. Grafana colours a value only by its size or its
name, so the query works out the note, the note is the name, and an override for each note gives the colour.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from grafana_foundation_sdk.builders import common, stat
from grafana_foundation_sdk.models import common as style

from otel_effects._commands.monitoring.ratios import Selection

from . import health
from . import queries as q
from .health import ORANGE
from .panels import JUST_NOW, PLAIN, SECONDS, SHARE, described, filled, fixed, override, target, words


class Case(NamedTuple):
    """If the condition has any series, the tile has this note and colour."""

    note: str
    colour: str
    condition: str = "vector(1)"


class Gap(NamedTuple):
    """As a `Case` for when there is no value, with words to stand in its place."""

    instead: str
    note: str
    colour: str
    condition: str = "vector(1)"


STALE = Gap("Stale", "Check the agent and its metrics", ORANGE, health.ALL_SILENT)
NO_DATA = Gap("No data", "No metrics arrive", ORANGE, f"absent({health.SEEN})")
_NOTHING = Gap("Unknown", "Nothing to count in $now_window", PLAIN)
# These come before any case that is green.
DOUBTS = (
    Case("An agent is silent", PLAIN, health.SILENT),
    Case("No recent turn", PLAIN, f"absent({health.fresh()})"),
)


def _stat(title: str, description: str, query: str, value_size: int, note_size: int) -> stat.Panel:
    return (
        described(stat.Panel(), title, description, "No data")
        .targets([target(0, q.whichever_tool(query), "{{note}}").instant()])
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(style.BigValueGraphMode.NONE)
        .text_mode(style.BigValueTextMode.VALUE_AND_NAME)
        .wide_layout(False)
        .text(common.VizTextDisplayOptions().value_size(value_size).title_size(note_size))
    )


def banner(title: str, description: str, states: Sequence[health.State]) -> stat.Panel:
    return (
        _stat(title, description, health.worst_state(states), 28, 14)
        .color_mode(style.BigValueColorMode.BACKGROUND_SOLID)
        .mappings(filled(states, "headline"))
    )


def noted(value: str, cases: Sequence[Case], detail: str = "") -> str:
    """The value, with the note of the first case that holds, and then the label `detail` of that query."""
    notes = q.first_of(*(q.labelled(f"group({case.condition})", "note", case.note) for case in cases))
    query = f"({value})\n* on () group_left (note) ({notes})"
    return (
        q.joined(f"{query}\n* on () group_left (detail) {detail}", "note", " · ", "note, detail") if detail else query
    )


def counted(count: str, text: str) -> str:
    """A count as words, in which $1 stands for the number."""
    return q.labelled(f'count_values("detail", {count})', "detail", text, "detail")


def tile(
    title: str, description: str, query: str, unit: str, cases: Sequence[Case], gaps: Sequence[Gap], size: int = 36
) -> stat.Panel:
    """`query` has a label `note` that begins with that of one of the cases, which gives the colour."""
    # No real value is negative.
    codes = {-1 - at: gap for at, gap in enumerate(gaps)}
    stand_ins = (q.labelled(f"{code} * group({gap.condition})", "note", gap.note) for code, gap in codes.items())
    panel = _stat(title, description, q.first_of(query, *stand_ins), size, 12).unit(unit)
    in_words = words({n: gap.instead for n, gap in codes.items()}, {n: gap.colour for n, gap in codes.items()})
    panel.mappings([*in_words, JUST_NOW] if unit == SECONDS else in_words)
    for colour in dict.fromkeys(case.colour for case in cases if case.colour != PLAIN):
        notes = "|".join(dict.fromkeys(case.note for case in cases if case.colour == colour))
        override(panel, "byRegexp", f"/^({notes})/", {"color": fixed(colour)})
    return panel.decimals(1 if unit == SHARE else 0)


def rate(
    title: str, description: str, share: str, of: tuple[Selection, str], cases: Sequence[Case], *gaps: Gap
) -> stat.Panel:
    """A share over the last minutes, with its denominator `of`, which is some events and what to call them."""
    query = noted(f"{share}\nunless on () {health.ALL_SILENT}", cases, counted(q.total(of[0], q.NOW), f"$1 {of[1]}"))
    return tile(title, description, query, SHARE, cases, (NO_DATA, STALE, *gaps, _NOTHING))

"""The page's tables: by tool and by group."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from otel_effects._commands.check.groups import GroupedSummaries
from otel_effects._commands.check.html.data import ToolCounts
from otel_effects._commands.check.html.markup import Child, Markup, tag
from otel_effects._commands.check.rates import Rate, rates_of
from otel_effects._commands.shared.summary import NOT_JUDGED, Summary
from otel_effects._common.terminal import percent, printable
from otel_effects._model import names
from otel_effects._model.vocabulary import PROBE_RESULTS, STATUSES


def tool_table(tools: Mapping[str, ToolCounts], *, has_rates: bool) -> Markup:
    """Without `has_rates` the ledger lacks most turns, so the counts of calls would mislead and are left out."""
    ranked = sorted(tools.items(), key=lambda row: (-row[1].findings.total(), -row[1].writes.total(), row[0]))
    of_calls = ["Writes", "Done", "Not done", "Unknown", "Probe agreed", "Contradicted", "Blind"] if has_rates else []
    rows = (
        [
            tag("th", "(no such tool)" if tool == names.NONE else tag("bdi", tool), scope="row"),
            *(_calls(counts) if has_rates else ()),
            tag("td.kinds", (chip(tool, kind, n) for kind, n in counts.findings.most_common())),
        ]
        for tool, counts in ranked
    )
    return _table([tag("th", "Tool"), *(tag("th.number", name) for name in of_calls), tag("th", "Findings")], rows)


def _calls(counts: ToolCounts) -> list[Markup]:
    if not (counts.writes or counts.probes):
        return [tag("td.absent", "claimed, and never called", colspan=1 + len(STATUSES) + len(PROBE_RESULTS))]
    writes = [_number(counts.writes.total()), *(_number(counts.writes[status]) for status in STATUSES)]
    if not counts.probes:
        return [*writes, tag("td.absent", "not probed", colspan=len(PROBE_RESULTS))]
    return [*writes, *(_number(counts.probes[result]) for result in PROBE_RESULTS)]


def chip(tool: str, kind: str, amount: int, *, with_tool: bool = False) -> Markup:
    """A count of findings, which filters the list down to them."""
    where = (" on ", tag("bdi", printable(tool, 40))) if with_tool and tool != names.NONE else None
    return tag("a.chip", tag("b", f"{amount:,}"), " ", kind, where, href="#findings", data_tool=tool, data_kind=kind)


def group_table(groups: GroupedSummaries, *, has_rates: bool) -> Markup:
    headings = ["Turns", "Findings", *(["Landing rate", "Divergence rate", "Probe-failure rate"] if has_rates else [])]
    rows = (
        [
            tag("th", tag("bdi", name), scope="row"),
            _number(summary.turns),
            _found(name, summary),
            *map(_rate, rates_of(summary).main if has_rates else ()),
        ]
        for name, summary in groups.rows()
    )
    return _table([tag("th", groups.title), *(tag("th.number", name) for name in headings)], rows)


def _found(group: str, summary: Summary) -> Markup:
    if summary.findings:
        return tag("td.number", tag("a", f"{summary.findings:,}", href="#findings", data_group=group))
    return tag("td.number.absent", NOT_JUDGED) if summary.is_unjudged else _number(0)


def _rate(rate: Rate) -> Markup:
    if rate.estimate is None:
        return tag("td.number.absent", percent(None), title=rate.basis)
    return tag("td.number", rate.brief, tag("small", rate.interval), title=rate.basis)


def _number(amount: int) -> Markup:
    return tag("td.number" if amount else "td.number.zero", f"{amount:,}")


def _table(headings: Sequence[Markup], rows: Iterable[Child]) -> Markup:
    table = tag("table", tag("thead", tag("tr", headings)), tag("tbody", (tag("tr", row) for row in rows)))
    return tag("div.panel.scroll", table, tabindex=0)

"""The HTML report's layout: its header, the rates, the tables, and the order of the sections."""

import base64
import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

from otel_effects._commands.check.html.chart import STACK, WIDTHS, Chart
from otel_effects._commands.check.html.data import PageData, ToolCounts
from otel_effects._commands.check.html.findings import findings_section
from otel_effects._commands.check.html.markup import Child, Markup, tag
from otel_effects._commands.check.rates import NO_RATES, GroupedSummaries, Rate, rates_of
from otel_effects._commands.check.thresholds import ThresholdResult
from otel_effects._commands.shared.summary import NOT_JUDGED, Summary
from otel_effects._common.terminal import counted, moment, percent, printable
from otel_effects._model import names
from otel_effects._model.vocabulary import PROBE_RESULTS, STATUSES

_MAX_SOURCES = 3
_MAX_REASONS = 5
_MAX_HEADER_CHIPS = 4
_QUESTIONS = {
    "landing": "Of the turns that claimed a write, the share that the system of record bears out.",
    "divergence": "How often the agent contradicted its own tools.",
    "probe_failure": "How often a tool contradicted the system of record.",
}
_NEEDS_PROBES = " It needs a probe that reads each write back: @effect(read=...)."
_VERDICTS = {
    "not_landed": "claimed, and refuted",
    "unknown": "claimed, and the checks could not tell",
    "reported": "claimed, and only the tool says so",
    "landed": "claimed, and a probe confirms it",
    "unclaimed": "no write was claimed as done",
    "unread": "the claim could not be read",
}


class Page(NamedTuple):
    data: PageData
    summary: Summary
    groups: GroupedSummaries | None
    has_rates: bool
    sources: Sequence[str]
    caveats: Sequence[str]
    thresholds: Sequence[ThresholdResult]
    trace_url: str | None

    def html(self) -> str:
        style, script = (_asset(name) for name in ("page.css", "page.js"))
        # Even if some text did become markup, it could run nothing and fetch nothing.
        policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'"
        head = tag(
            "head",
            tag("meta", charset="utf-8"),
            tag("meta", http_equiv="Content-Security-Policy", content=policy),
            tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("title", f"{self._headline()} · otel-effects"),
            tag("style", style),
        )
        body = tag("body", tag("main", self._header(), self._sections()), tag("script", script))
        page = f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"
        # ASCII reads the same in any encoding that a pipe or a mail program may assume.
        return page.encode("ascii", "xmlcharrefreplace").decode()

    def _headline(self) -> str:
        summary = self.summary
        if not (summary.turns or summary.findings):
            return "No turn was found"
        if summary.is_unjudged:
            return f"No claim could be judged in {counted(summary.turns, 'turn')}"
        found = counted(summary.findings, "finding") if summary.findings else "No findings"
        return f"{found} in {counted(summary.turns, 'turn' if self.has_rates else 'recorded turn')}"

    def _header(self) -> Markup:
        timeline, more = self.data.timeline, len(self.sources) - _MAX_SOURCES
        sources = ", ".join(map(os.path.basename, self.sources[:_MAX_SOURCES]))
        period = f"{moment(timeline.first)} to {moment(timeline.last)} UTC · " if timeline.first else None
        return tag(
            "header.top",
            tag("p.brand", "otel-effects"),
            tag("h1", self._headline()),
            tag("p.note", period, tag("bdi", sources), f" and {more:,} more" if more > 0 else None),
            self._commonest(),
            (tag("p.caveat", text) for text in [*([] if self.has_rates else [NO_RATES]), *self.caveats]),
            (tag(f"p.threshold.{each.state}", tag("b", each.state), each.text) for each in self.thresholds),
        )

    def _commonest(self) -> Markup | None:
        counts = Counter({(tool, kind): n for tool, row in self.data.tools.items() for kind, n in row.findings.items()})
        chips = [_chip(tool, kind, n, with_tool=True) for (tool, kind), n in counts.most_common(_MAX_HEADER_CHIPS)]
        rest = tag("a", "all findings", href="#findings") if len(counts) > _MAX_HEADER_CHIPS else None
        return tag("p.leads", chips, rest) if chips else None

    def _sections(self) -> Iterator[Markup]:
        data, summary = self.data, self.summary
        if self.has_rates:
            rates = rates_of(summary)
            yield tag("section.rates", (_rate_card(name, getattr(rates, name)) for name in _QUESTIONS), id="rates")
        if summary.turns:
            yield _section("verdicts", "How the turns were judged", self._verdicts())
        if data.timeline.first:
            yield self._over_time()
        if self.groups and summary.turns:
            yield _section("groups", f"By {self.groups.title}", _group_table(self.groups, has_rates=self.has_rates))
        if data.tools:
            yield _section("tools", "By tool", _tool_table(data.tools, has_rates=self.has_rates))
        if summary.findings:
            title = self.groups.title if self.groups else None
            yield findings_section(data.findings(), summary.findings, title, self.trace_url)

    def _verdicts(self) -> Markup:
        amounts = {name: n for name in STACK if (n := self.summary.total(names.TURNS, verdict=name))}
        bar, x = [], 0.0
        for name, amount in amounts.items():
            width = 1000 * amount / self.summary.turns
            bar.append(tag(f"rect.{name}", x=x, width=width, height=1))
            x += width
        return tag(
            "div.panel",
            tag("svg.split", bar, viewBox="0 0 1000 1", preserveAspectRatio="none", aria_hidden="true"),
            tag("ul.legend", (self._legend_entry(name, amount) for name, amount in amounts.items())),
        )

    def _legend_entry(self, name: str, amount: int) -> Markup:
        reasons = [f"{n:,} {reason}" for (verdict, reason), n in self.data.reasons.most_common() if verdict == name]
        notes = (tag("small", note) for note in (_VERDICTS[name], *reasons[:_MAX_REASONS]))
        return tag(f"li.{name}", tag("b", f"{amount:,}"), f" {name}", notes)

    def _over_time(self) -> Markup:
        rates, timeline = rates_of(self.summary), self.data.timeline
        wanted = ("landing" if rates.landing.estimate else "tools_word", "divergence", "probe_failure")
        drawn = [name for name in wanted if self.has_rates and getattr(rates, name).estimate]
        bands = " Bands are 95% intervals, and a gap is a step with no value." if drawn else None
        charts = [Chart(timeline, drawn, size) for size in WIDTHS]
        note = tag("p.note", f"In steps of {charts[0].step_name}, UTC.", bands)
        return _section("chart", "Over time", note, tag("div.panel.chart", (chart.svg() for chart in charts)))


def _section(anchor: str, title: str, *content: Child) -> Markup:
    return tag("section", tag("h2", title), content, id=anchor)


def _rate_card(name: str, rate: Rate) -> Markup:
    return tag(
        f"div.panel.rate.{name}",
        tag(
            "div",
            tag("h2", rate.name),
            tag("p.value" if rate.estimate else "p.value.absent", percent(rate.value)),
            tag("p.interval", f"95% interval {rate.interval}") if rate.estimate else None,
            tag("p.basis", rate.basis[0].upper() + rate.basis[1:] + "."),
        ),
        tag("p.note", _QUESTIONS[name], _NEEDS_PROBES if name != "divergence" and not rate.estimate else None),
    )


def _asset(name: str) -> Markup:
    return Markup(files("otel_effects._commands.check.html").joinpath(name).read_text(encoding="utf-8"))


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _tool_table(tools: Mapping[str, ToolCounts], *, has_rates: bool) -> Markup:
    """Build the per-tool table. Call counts are omitted without `has_rates`, as the ledger then lacks most turns."""
    ranked = sorted(tools.items(), key=lambda row: (-row[1].findings.total(), -row[1].writes.total(), row[0]))
    of_calls = ["Writes", "Done", "Not done", "Unknown", "Probe agreed", "Contradicted", "Blind"] if has_rates else []
    rows = (
        [
            tag("th", "(no such tool)" if tool == names.NONE else tag("bdi", tool), scope="row"),
            *(_calls(counts) if has_rates else ()),
            tag("td.kinds", (_chip(tool, kind, n) for kind, n in counts.findings.most_common())),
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


def _chip(tool: str, kind: str, amount: int, *, with_tool: bool = False) -> Markup:
    """Build a link that shows a count of findings and, when clicked, filters the list to that tool and kind."""
    where = (" on ", tag("bdi", printable(tool, 40))) if with_tool and tool != names.NONE else None
    return tag("a.chip", tag("b", f"{amount:,}"), " ", kind, where, href="#findings", data_tool=tool, data_kind=kind)


def _group_table(groups: GroupedSummaries, *, has_rates: bool) -> Markup:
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

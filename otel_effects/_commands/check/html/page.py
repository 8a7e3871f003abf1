"""The HTML report's layout: its conclusion, the rates, and the order of the sections."""

import base64
import hashlib
import os
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

from otel_effects._commands.check.health import RATES
from otel_effects._commands.check.html.chart import STACK, WIDTHS, Chart
from otel_effects._commands.check.html.conclusion import Conclusion, conclusion_of
from otel_effects._commands.check.html.data import PageData
from otel_effects._commands.check.html.lists import lists, period
from otel_effects._commands.check.html.marking import precision_section
from otel_effects._commands.check.html.markup import Markup, filtered, section, tag
from otel_effects._commands.check.html.tables import HEALTH_LABELS, chip, group_table, sign, tool_table
from otel_effects._commands.check.precision import Precision
from otel_effects._commands.check.rates import NO_RATES, GroupedSummaries, Rate, rates_of
from otel_effects._commands.check.thresholds import ThresholdResult
from otel_effects._commands.shared.selection import Selection
from otel_effects._commands.shared.summary import Summary
from otel_effects._common.terminal import counted, percent
from otel_effects._model import names

_MAX_SOURCES = 3
_MAX_REASONS = 5
_MAX_HEADER_CHIPS = 4
_QUESTIONS = {
    "landing": "Of the turns that claimed a write, the share that the system of record bears out.",
    "divergence": "How often the agent contradicted its own tools.",
    "probe_failure": "How often a tool contradicted the system of record.",
}
_OBJECTIVES = {
    "landing": "--min-landing, or else landing_objective under alerts",
    "divergence": "--max-divergence, or else structured_budget and prose_budget under alerts, weighed by their turns",
    "probe_failure": "--max-probe-failure, or else lost_budget under alerts",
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
    selection: Selection
    precision: Precision | None
    thresholds: Sequence[ThresholdResult]
    has_rates: bool
    sources: Sequence[str]
    caveats: Sequence[str]
    trace_url: str | None

    def html(self) -> str:
        style, script = _assets("page.css", "lists.css"), _assets("marks.js", "filters.js")
        conclusion = self._conclusion()
        # Even if some text did become markup, it could run nothing and fetch nothing.
        policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'"
        head = tag(
            "head",
            tag("meta", charset="utf-8"),
            tag("meta", http_equiv="Content-Security-Policy", content=policy),
            tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("title", f"{conclusion.sentence} · otel-effects"),
            tag("style", style),
        )
        body = tag("body", tag("main", self._header(conclusion), self._sections()), tag("script", script))
        page = f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"
        # ASCII reads the same in any encoding that a pipe or a mail program may assume.
        return page.encode("ascii", "xmlcharrefreplace").decode()

    def _conclusion(self) -> Conclusion:
        if self.selection.left_no_turn and not self.summary.findings:
            return Conclusion("absent", "The filter left no turn.")
        return conclusion_of(self.data, self.summary, self.thresholds, has_rates=self.has_rates)

    def _header(self, conclusion: Conclusion) -> Markup:
        summary, timeline, more = self.summary, self.data.timeline, len(self.sources) - _MAX_SOURCES
        turns = counted(summary.turns, "turn" if self.has_rates else "recorded turn")
        amounts = f"{summary.found} in {turns}" if summary.findings or not summary.judged_nothing else None
        facts = (f"{fact} · " for fact in (amounts, period(timeline.first, timeline.last)) if fact)
        sources = tag("bdi", ", ".join(map(os.path.basename, self.sources[:_MAX_SOURCES])))
        return tag(
            "header.top",
            tag("p.brand", "otel-effects"),
            tag(
                f"div.panel.conclusion.{conclusion.state}",
                sign(conclusion.state),
                tag("h1", conclusion.sentence),
                tag("p.note", facts, sources, f" and {more:,} more" if more > 0 else None),
                self._leads(),
            ),
            (tag("p.caveat", text) for text in [*([] if self.has_rates else [NO_RATES]), *self.caveats]),
            (tag(f"p.threshold.{each.state}", tag("b", each.state), each.text) for each in self.thresholds),
        )

    def _leads(self) -> Markup | None:
        data = self.data
        leads = [chip(data, tool, kind, with_tool=True) for (tool, kind), _ in data.commonest()[:_MAX_HEADER_CHIPS]]
        if data.findings.groups.total:
            leads.append(tag("a", "All findings", href="#findings"))
        if data.turns.groups.total:
            leads.append(tag("a", f"{data.turns.groups.total:,} unknown or unread", href="#turns"))
        return tag("p.leads", leads) if leads else None

    def _sections(self) -> Iterator[Markup | None]:
        data, summary, groups = self.data, self.summary, self.groups
        objectives = data.objectives if self.has_rates else None
        if objectives:
            yield tag("section.rates", map(self._rate_card, RATES, rates_of(summary).main), id="rates")
        if data.timeline.first:
            yield self._over_time()
        if summary.turns:
            yield section("verdicts", "How the turns were judged", self._verdicts())
        if groups and summary.turns:
            yield section("groups", f"By {groups.title}", group_table(groups, objectives))
        if data.tools:
            yield section("tools", "By tool", tool_table(data, has_rates=self.has_rates))
        if data.findings.groups.total or self.precision:
            yield precision_section(self.precision, can_mark=bool(data.findings.groups.total))
        yield lists(data, groups.title if groups else None, self.trace_url)

    def _rate_card(self, name: str, rate: Rate) -> Markup:
        health, limit = self.data.objectives.health(name, self.summary), self.data.objectives.limit(name, self.summary)
        aim = tag("p.aim", f"Objective: {limit}", title=_OBJECTIVES[name])
        doubt = health.doubt and f" {health.doubt[0].upper()}{health.doubt[1:]}."
        return tag(
            f"div.panel.rate.{name}.{health.state}",
            tag(
                "div",
                tag("header", tag("h2", rate.name), tag("p.health", sign(health.state), HEALTH_LABELS[health.state])),
                tag("div.figure", tag("p.value", percent(rate.value)), aim if rate.estimate else None),
                tag("p.interval", f"95% interval {rate.interval}") if rate.estimate else None,
                tag("p.basis", rate.basis[0].upper() + rate.basis[1:] + ".", doubt and tag("b", doubt)),
            ),
            tag("p.note", _QUESTIONS[name], _NEEDS_PROBES if name != "divergence" and not rate.estimate else None),
        )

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
        label = tag("b", f"{amount:,}"), f" {name}"
        is_listed = any(held[0].verdict == name for _, held in self.data.turns.held())
        return tag(f"li.{name}", tag("a", label, href=filtered(kind=name)) if is_listed else label, notes)

    def _over_time(self) -> Markup:
        rates, timeline = rates_of(self.summary), self.data.timeline
        wanted = ("landing" if rates.landing.estimate else "tools_word", "divergence", "probe_failure")
        drawn = {
            name: self.data.objectives.limit(name, self.summary) if name in RATES else None
            for name in wanted
            if self.has_rates and getattr(rates, name).estimate
        }
        key = " Bands are 95% intervals, a square misses the objective, and a gap has no value." if drawn else None
        charts = [Chart(timeline, drawn, size) for size in WIDTHS]
        note = tag("p.note", f"In steps of {charts[0].step_name}, UTC.", key)
        return section("chart", "Over time", note, tag("div.panel.chart", (chart.svg() for chart in charts)))


def _assets(*file_names: str) -> Markup:
    folder = files("otel_effects._commands.check.html")
    return Markup("".join(folder.joinpath(name).read_text(encoding="utf-8") for name in file_names))


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

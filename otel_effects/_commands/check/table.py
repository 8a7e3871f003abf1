"""What `check` shows a person: the three rates with their denominators, then each finding."""

from __future__ import annotations

from otel_effects._commands.check.groups import GroupedSummaries
from otel_effects._commands.check.rates import NO_RATES, rates_of
from otel_effects._commands.shared.finding_text import StatusText, finding_text
from otel_effects._commands.shared.summary import NOT_JUDGED, Summary
from otel_effects._common.terminal import columns, counted, percent, printable
from otel_effects._model import names
from otel_effects._model.verdict import Finding, Verdict
from otel_effects._model.vocabulary import VERDICT_KINDS


def rate_lines(summary: Summary, *, has_rates: bool = True) -> list[str]:
    tally = ", ".join(f"{n:,} {name}" for name in VERDICT_KINDS if (n := summary.total(names.TURNS, verdict=name)))
    heading = f"{counted(summary.turns, 'turn')}{tally and ': '}{tally}; {summary.found}"
    if not has_rates:
        return [heading, "", NO_RATES]
    rows = [(r.name, percent(r.value), r.interval and f"({r.interval})", r.basis) for r in rates_of(summary).main]
    return [heading, "", *columns(rows)]


def group_lines(groups: GroupedSummaries, *, has_rates: bool) -> list[str]:
    rows = [[printable(groups.title, 60), "turns", "findings", "landing", "divergence", "probe failure"]]
    for name, summary in groups.rows():
        briefs = (rate.brief for rate in rates_of(summary).main)
        found = NOT_JUDGED if summary.is_unjudged else f"{summary.findings:,}"
        rows.append([printable(name, 60), f"{summary.turns:,}", found, *briefs])
    return columns(rows if has_rates else [row[:3] for row in rows])


def finding_lines(verdict: Verdict, finding: Finding) -> list[str]:
    said = finding_text(verdict, finding)
    rows = [("claimed", _line(said.claim, '"')), ("reported", _line(said.tool)), ("seen", _line(said.probe))]
    if said.arguments:
        rows.insert(1, ("called with", printable(said.arguments)))
    agent = printable(f"{verdict.service_name}/{verdict.agent or names.NONE}", 80)
    tool = "" if finding.tool == names.NONE else f" on {printable(finding.tool, 80)}"
    critical = " (critical)" if finding.critical else ""
    return [f"{printable(finding.kind, 40)}{tool}{critical}  {agent}  trace {verdict.trace_id}", *columns(rows, "    ")]


def _line(word: StatusText, quote: str = "") -> str:
    return printable(word.headline, 80) + (f": {quote}{printable(word.detail)}{quote}" if word.detail else "")

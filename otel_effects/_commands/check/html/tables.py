"""The report's tables: by tool, by group, and of precision."""

from collections.abc import Iterable, Sequence

from otel_effects._commands.check.health import RATES, Health, Objectives
from otel_effects._commands.check.html.data import PageData, ToolCounts
from otel_effects._commands.check.html.markup import Child, Markup, filtered, tag
from otel_effects._commands.check.precision import HEADINGS, Precision
from otel_effects._commands.check.rates import GroupedSummaries, Rate, rates_of
from otel_effects._commands.shared.summary import NOT_JUDGED, Summary
from otel_effects._common.terminal import percent, printable
from otel_effects._model import names
from otel_effects._model.vocabulary import PROBE_RESULTS, STATUSES

HEALTH_LABELS = {
    "good": "Meets its objective",
    "bad": "Misses its objective",
    "unsure": "Too little evidence",
    "absent": "Not measured",
}
_SIGNS = {"good": "✓", "bad": "✕", "unsure": "?", "absent": "\N{EN DASH}"}


def sign(state: str, label: str | None = None) -> Markup:
    """A state of health as a symbol, so that colour is never its only sign. `label` is for one that stands alone."""
    if label:
        return tag(f"span.sign.{state}", _SIGNS[state], role="img", aria_label=label, title=label)
    return tag(f"span.sign.{state}", _SIGNS[state], aria_hidden="true")


def chip(data: PageData, tool: str, kind: str, *, with_tool: bool = False) -> Markup:
    """A count of findings. It leads to them, unless `--tool` or `--finding` left them out."""
    counts = data.tools[tool]
    where = (" on ", tag("bdi", printable(tool, 40))) if with_tool and tool != names.NONE else None
    text = tag("b", f"{counts.findings[kind]:,}"), " ", kind, where
    if kind not in counts.listed:
        return tag("span.chip", text, title="Left out of the list by --tool or --finding")
    return tag("a.chip", text, href=filtered(kind=kind, tool=tool))


def tool_table(data: PageData, *, has_rates: bool) -> Markup:
    """Calls are not counted without `has_rates`, as the ledger then lacks most turns."""
    ranked = sorted(data.tools.items(), key=lambda row: (-row[1].findings.total(), -row[1].writes.total(), row[0]))
    of_calls = ["Writes", "Done", "Not done", "Unknown", "Probe agreed", "Contradicted", "Blind", "Probe failure"]
    rows = (
        [
            tag("th", "(no such tool)" if tool == names.NONE else tag("bdi", tool), scope="row"),
            tag("td.kinds", (chip(data, tool, kind) for kind, _ in counts.findings.most_common())),
            *(_calls(counts, data.objectives) if has_rates else ()),
        ]
        for tool, counts in ranked
    )
    return _table("By tool", ["Tool", "Findings"], of_calls if has_rates else [], rows)


def _calls(counts: ToolCounts, objectives: Objectives) -> list[Markup]:
    if not (counts.writes or counts.probes):
        return [tag("td.absent", "claimed, and never called", colspan=2 + len(STATUSES) + len(PROBE_RESULTS))]
    writes = [_number(counts.writes.total()), *(_number(counts.writes[status]) for status in STATUSES)]
    if not counts.probes:
        return [*writes, tag("td.absent", "not probed", colspan=1 + len(PROBE_RESULTS))]
    probes = (_number(counts.probes[result]) for result in PROBE_RESULTS)
    return [*writes, *probes, _rate(counts.probe_failure, counts.health(objectives))]


def group_table(groups: GroupedSummaries, objectives: Objectives | None) -> Markup:
    """Without `objectives` there are no rates."""
    headings = ["Turns", "Findings", *(["Landing rate", "Divergence rate", "Probe-failure rate"] if objectives else [])]
    rows = (
        [
            tag("th", tag("bdi", name), scope="row"),
            _number(summary.turns),
            _found(name, summary),
            *(_rates(summary, objectives) if objectives else ()),
        ]
        for name, summary in groups.rows()
    )
    return _table(f"By {groups.title}", [groups.title], headings, rows)


def precision_table(precision: Precision) -> Markup:
    rows = (
        [
            tag("th.rule", "rule ", tag("a", rule, href=filtered(kind=kind, rule=rule, sample="on")), scope="row")
            if rule
            else tag("th", tag("a", kind, href=filtered(kind=kind, sample="on")), scope="row"),
            *(tag("td.number.absent" if cell in ("0", percent(None)) else "td.number", cell) for cell in tally.cells()),
        ]
        for kind, rule, tally in precision.rows()
    )
    return _table("Precision", ["Kind and rule"], HEADINGS, rows)


def _found(group: str, summary: Summary) -> Markup:
    if summary.findings:
        return tag("td.number", tag("a", f"{summary.findings:,}", href=filtered(group=group)))
    return tag("td.number.absent", NOT_JUDGED) if summary.is_unjudged else _number(0)


def _rates(summary: Summary, objectives: Objectives) -> list[Markup]:
    rates = zip(RATES, rates_of(summary).main, strict=True)
    return [_rate(rate, objectives.health(name, summary)) for name, rate in rates]


def _rate(rate: Rate, health: Health) -> Markup:
    if rate.estimate is None:
        return tag("td.number.absent", percent(None), title=rate.basis)
    mark = sign(health.state, HEALTH_LABELS[health.state])
    return tag("td.number", rate.brief, " ", mark, tag("small", rate.interval), title=rate.basis)


def _number(amount: int) -> Markup:
    return tag("td.number" if amount else "td.number.zero", f"{amount:,}")


def _table(title: str, of_text: Sequence[str], of_numbers: Sequence[str], rows: Iterable[Child]) -> Markup:
    headings = [*(tag("th", name) for name in of_text), *(tag("th.number", name) for name in of_numbers)]
    table = tag("table", tag("thead", tag("tr", headings)), tag("tbody", (tag("tr", row) for row in rows)))
    return tag("div.panel.scroll", table, tabindex=0, role="group", aria_label=title)

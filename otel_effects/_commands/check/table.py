"""The rates as text: over all turns, and for each group of `--by`."""

from __future__ import annotations

from otel_effects._commands.check.groups import GroupedSummaries
from otel_effects._commands.check.rates import NO_RATES, rates_of
from otel_effects._commands.shared.blocks import Grid, Lines, render
from otel_effects._commands.shared.summary import NOT_JUDGED, Summary
from otel_effects._common.terminal import counted, percent, printable
from otel_effects._model import names
from otel_effects._model.vocabulary import VERDICT_KINDS


def rate_lines(summary: Summary, *, has_rates: bool) -> list[str]:
    kinds = ", ".join(f"{n:,} {name}" for name in VERDICT_KINDS if (n := summary.total(names.TURNS, verdict=name)))
    heading = f"{counted(summary.turns, 'turn')}{kinds and ': '}{kinds}; {summary.found}"
    if not has_rates:
        return render(Lines([heading, "", NO_RATES]))
    rows = [(r.name, percent(r.value), r.interval and f"({r.interval})", r.basis) for r in rates_of(summary).main]
    return render(Lines([heading, ""]), Grid(rows))


def group_lines(groups: GroupedSummaries, *, has_rates: bool) -> list[str]:
    rows = [[printable(groups.title, 60), "turns", "findings", "landing", "divergence", "probe failure"]]
    for name, summary in groups.rows():
        briefs = (rate.brief for rate in rates_of(summary).main)
        found = NOT_JUDGED if summary.is_unjudged else f"{summary.findings:,}"
        rows.append([printable(name, 60), f"{summary.turns:,}", found, *briefs])
    return render(Grid(rows if has_rates else [row[:3] for row in rows]))

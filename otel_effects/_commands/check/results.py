"""What `check` gathers from the verdicts as they stream past, in bounded memory, and its text report."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from otel_effects._commands.check.explain import Explanation
from otel_effects._commands.check.groups import GroupedSummaries, attributes_for
from otel_effects._commands.check.html.data import PageData
from otel_effects._commands.check.rates import NO_RATES, rates_of
from otel_effects._commands.check.spool import SortedSpool
from otel_effects._commands.check.spreadsheet import row_of
from otel_effects._commands.shared.blocks import Grid, Lines, render
from otel_effects._commands.shared.finding_text import finding_lines
from otel_effects._commands.shared.inputs import Inputs
from otel_effects._commands.shared.options import comma_separated, settings_from
from otel_effects._commands.shared.summary import NOT_JUDGED, Summary
from otel_effects._common.terminal import counted, percent, printable
from otel_effects._export.ledger.line import line_of
from otel_effects._export.ledger.restoring import verdict_of
from otel_effects._export.verdict_json import verdict_record
from otel_effects._model import names
from otel_effects._model.verdict import Verdict
from otel_effects._model.vocabulary import VERDICT_KINDS

_EMPTY = "The input holds no spans and no recorded turns."
_ALREADY_JUDGED = "A ledger's turns were judged when they were recorded, so the settings given here do not change them."


class CheckResults:
    """A part is None unless the command's flags ask for it."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self.by = list(dict.fromkeys(comma_separated(args.by or ())))
        settings = settings_from(args, keep=attributes_for(self.by))
        self.inputs = Inputs(args.files, settings, skip_bad=args.skip_bad, progress=args.progress)
        self.summary = Summary()
        self.groups = GroupedSummaries(self.by) if self.by else None
        self.explanation = Explanation() if args.explain else None
        self.page_data = PageData() if args.html else None
        self.json_records = SortedSpool() if args.json else None
        self.csv_rows = SortedSpool() if args.csv else None
        self._findings = None if args.json or args.brief or args.html or args.csv else SortedSpool()

    @property
    def has_rates(self) -> bool:
        return not self.inputs.is_selection

    def read(self) -> None:
        for verdict in self.inputs.verdicts():
            # A ledger line leaves content out by default, so a round trip through one removes it.
            self._add(verdict_of(line_of(verdict, every_turn=True)) if self._args.no_content else verdict)

    def _add(self, verdict: Verdict) -> None:
        self.summary.add(verdict)
        group, values = self.groups.add(verdict) if self.groups else (None, {})
        if self.explanation:
            self.explanation.add(verdict)
        if self.page_data:
            self.page_data.add(verdict, group)
        if self.json_records and (verdict.turn.is_turn or verdict.findings):
            self.json_records.add(verdict, verdict_record(verdict) | ({"group": values} if values else {}))
        for finding in verdict.findings:
            if self._findings:
                self._findings.add(verdict, finding_lines(verdict, finding))
            if self.csv_rows:
                self.csv_rows.add(verdict, [*row_of(verdict, finding), *values.values()])

    def caveats(self) -> list[str]:
        args, inputs = self._args, self.inputs
        caveats = inputs.caveats() + (self.groups.caveats(has_ledger=inputs.has_ledger) if self.groups else [])
        if inputs.has_ledger and (args.writes or args.reads or args.critical or args.claim_fields):
            caveats.append(_ALREADY_JUDGED)
        if self.summary.judged_nothing and not args.explain:
            is_empty = not (self.summary.turns or inputs.judge.spans)
            caveats.append(_EMPTY if is_empty else "No claim could be judged. Run again with --explain to see why.")
        return caveats

    def text_lines(self) -> Iterator[str]:
        """The rates with their denominators, then the groups, then each finding."""
        summary = self.summary
        kinds = ", ".join(f"{n:,} {name}" for name in VERDICT_KINDS if (n := summary.total(names.TURNS, verdict=name)))
        heading = Lines([f"{counted(summary.turns, 'turn')}{kinds and ': '}{kinds}; {summary.found}", ""])
        rows = [(r.name, percent(r.value), r.interval and f"({r.interval})", r.basis) for r in rates_of(summary).main]
        yield from render(heading, Grid(rows) if self.has_rates else Lines([NO_RATES]))
        if self.groups:
            yield from ("", *render(self._group_grid(self.groups)))
        for lines in self._findings.values() if self._findings else ():
            yield from ("", *lines)

    def _group_grid(self, groups: GroupedSummaries) -> Grid:
        rows = [[printable(groups.title, 60), "turns", "findings", "landing", "divergence", "probe failure"]]
        for name, summary in groups.rows():
            briefs = (rate.brief for rate in rates_of(summary).main)
            found = NOT_JUDGED if summary.is_unjudged else f"{summary.findings:,}"
            rows.append([printable(name, 60), f"{summary.turns:,}", found, *briefs])
        return Grid(rows if self.has_rates else [row[:3] for row in rows])

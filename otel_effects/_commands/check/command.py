"""`otel-effects check`: gather what the flags ask for as the verdicts stream past, and write it out."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import IO
from urllib.parse import urlsplit

from otel_effects._commands.check.explain import Explanation
from otel_effects._commands.check.health import Objectives
from otel_effects._commands.check.html.data import PageData
from otel_effects._commands.check.html.page import Page
from otel_effects._commands.check.marks import finding_ids, read_marks
from otel_effects._commands.check.precision import Precision
from otel_effects._commands.check.rates import NO_RATES, GroupedSummaries, attributes_for, rates_of
from otel_effects._commands.check.rejudge import Rejudge, outcome_of
from otel_effects._commands.check.spreadsheet import COLUMNS, row_of
from otel_effects._commands.check.thresholds import ThresholdResult, add_thresholds, apply_thresholds
from otel_effects._commands.shared import EXIT_FAILED, EXIT_UNDECIDED
from otel_effects._commands.shared.blocks import Grid, Lines, paragraphs, render
from otel_effects._commands.shared.filters import Filters, add_filters
from otel_effects._commands.shared.finding_text import finding_lines
from otel_effects._commands.shared.inputs import Inputs
from otel_effects._commands.shared.options import add_inputs, add_settings, comma_separated, settings_from
from otel_effects._commands.shared.output import OutputFile, SortedSpool
from otel_effects._commands.shared.selection import Selection
from otel_effects._commands.shared.spreadsheet import CSV_ENCODING, write_csv
from otel_effects._commands.shared.summary import NOT_JUDGED, Summary
from otel_effects._common.errors import InputError
from otel_effects._common.files import shown
from otel_effects._common.settings import names_setting
from otel_effects._common.terminal import counted, percent, printable
from otel_effects._config import Config
from otel_effects._export.ledger.line import line_of
from otel_effects._export.ledger.reading import verdict_of
from otel_effects._export.verdict_json import verdict_record
from otel_effects._model import names
from otel_effects._model.verdict import Verdict
from otel_effects._model.vocabulary import VERDICT_KINDS

_DEFAULT_PAGE = "otel-effects-report.html"

_ALREADY_JUDGED = (
    "A ledger's turns were judged when they were recorded, so the settings given here do not change them. "
    "--rejudge judges a ledger with content again."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 nothing found, 1 findings, 2 bad input or usage, 3 nothing could be judged."
    add_inputs(parser)
    add = parser.add_argument_group("output", "For OUT, - is standard output.").add_argument
    add("--html", nargs="?", const=_DEFAULT_PAGE, metavar="OUT", help=f"write one page ({_DEFAULT_PAGE})")
    add("--csv", metavar="OUT", help="write a row for each finding")
    add("--json", action="store_true", help="print one object for each turn, in order of their starts")
    add("--brief", action="store_true", help="print the rates, and not each finding")
    add("--explain", action="store_true", help="show how the traces were read, and what would help")
    add("--by", action="append", metavar="NAME", help="group by model, version, agent, service, end, day or attribute")
    add("--no-content", action="store_true", help="leave users' text, arguments and results out")
    add("--trace-url", type=_trace_url, metavar="URL", help="link the page's findings to this, with {trace_id} in it")
    add("--marks", action="extend", nargs="+", metavar="FILE", help="give the precision, by marks saved from the page")
    add("--rejudge", action="store_true", help="judge a ledger with content again, and show what changed")
    add_filters(parser)
    add_thresholds(parser)
    add_settings(parser)


def _trace_url(text: str) -> str:
    if urlsplit(text).scheme not in ("http", "https") or "{trace_id}" not in text:
        raise argparse.ArgumentTypeError("must be an http or https URL with {trace_id} in it")
    return text


def run(args: argparse.Namespace) -> int:
    _check_streams(args)
    is_stdout_taken = args.json or "-" in (args.html, args.csv)
    inputs = [*args.files, *(args.marks or ())]
    page = None if args.html is None else OutputFile("html", args.html, inputs)
    sheet = None if args.csv is None else OutputFile("csv", args.csv, inputs, CSV_ENCODING)
    results = CheckResults(args)
    results.read()
    thresholds = apply_thresholds(vars(args), results.summary, results.found, has_rates=results.inputs.has_rates)
    caveats = results.caveats()

    if page:
        html = results.html(thresholds, caveats)
        with page.opened() as file:
            file.write(html)
    if sheet and results.csv_rows:
        with sheet.opened() as file:
            write_csv(file, [*COLUMNS, *results.by], results.csv_rows.values())
    if results.json_records:
        sys.stdout.writelines(f"{record}\n" for record in results.json_records.texts())
    if not is_stdout_taken:
        sys.stdout.writelines(f"{line}\n" for line in results.text_lines())
    written = [f"Wrote {output.name}" for output in (page, sheet) if output and not output.is_stdout]
    _print_footer(results, caveats + written, thresholds, sys.stderr if is_stdout_taken else sys.stdout)
    return _status(results.found, thresholds)


def _check_streams(args: argparse.Namespace) -> None:
    if args.json + (args.html == "-") + (args.csv == "-") > 1:
        raise InputError("only one of --json, --html - and --csv - can have standard output")
    if "-" in args.files and "-" in (args.marks or ()):
        raise InputError("the traces and --marks cannot both come from standard input")


def _print_footer(results: CheckResults, notes: list[str], thresholds: list[ThresholdResult], file: IO[str]) -> None:
    explanation = results.explanation.lines(results.inputs.judge) if results.explanation else []
    outcomes = Grid([(each.state.upper(), each.text) for each in thresholds])
    precision = results.precision.lines() if results.precision else []
    changes = results.rejudge.lines() if results.rejudge else []
    remarks = render(Lines([printable(note, 400) for note in notes]))
    if footer := paragraphs([explanation, precision, changes, remarks, render(outcomes)]):
        print(f"\n{footer}", file=file)


def _status(found: int | None, thresholds: list[ThresholdResult]) -> int:
    states = {each.state for each in thresholds}
    if "failed" in states or (found and not thresholds):
        return EXIT_FAILED
    return EXIT_UNDECIDED if "undecided" in states or (found is None and not thresholds) else 0


class CheckResults:
    """Aggregates verdicts for each output, in bounded memory. An output that no flag asks for is None."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self.by = list(dict.fromkeys(comma_separated(args.by or ())))
        config = self._config = Config(args.config)
        settings = settings_from(
            args, config, keep=[*names_setting("keep", config.value("keep")), *attributes_for(self.by)]
        )
        self.rejudge = Rejudge(settings) if args.rejudge else None
        self.inputs = Inputs(args.files, settings, skip_bad=args.skip_bad, progress=args.progress)
        self.selection = Selection(Filters(args))
        self.summary = Summary()
        self.groups = GroupedSummaries(self.by) if self.by else None
        self.explanation = Explanation() if args.explain else None
        self.page_data = PageData(Objectives(config, vars(args))) if args.html else None
        self.precision = Precision(read_marks(args.marks)) if args.marks else None
        self.json_records = SortedSpool() if args.json else None
        self.csv_rows = SortedSpool() if args.csv else None
        self._findings = None if args.json or args.brief or args.html or args.csv else SortedSpool()

    def read(self) -> None:
        for read, line in self.inputs.verdicts_with_lines():
            if not self.selection.admits(read):
                continue
            verdict, recorded = self.rejudge.judge(read, line) if self.rejudge and line else (read, None)
            # A ledger line leaves content out by default, so a round trip through one removes it.
            self._add(verdict_of(line_of(verdict, every_turn=True)) if self._args.no_content else verdict, recorded)

    def _add(self, verdict: Verdict, recorded: Verdict | None) -> None:
        self.summary.add(verdict)
        group, values = self.groups.add(verdict) if self.groups else (None, {})
        if self.explanation:
            self.explanation.add(verdict)
        if self.page_data:
            self.page_data.count(verdict)
        if listed := self.selection.listed(verdict):
            if self._args.no_content:
                # A kept attribute may name a customer. Those that --by asks for are in `values`.
                listed = listed._replace(turn=replace(listed.turn, kept=None))
            self._list(listed, group, values, recorded)

    def _list(
        self, verdict: Verdict, group: str | None, values: dict[str, str | None], recorded: Verdict | None
    ) -> None:
        ids = finding_ids(verdict)
        if self.page_data:
            self.page_data.list(verdict, ids, group)
        if self.json_records and (verdict.turn.is_turn or verdict.findings):
            record = verdict_record(verdict)
            record["findings"] = [each | {"id": key} for each, key in zip(record["findings"], ids, strict=True)]
            more = {"group": values, "recorded": recorded and outcome_of(recorded)}
            self.json_records.add(verdict, record | {key: value for key, value in more.items() if value})
        for finding_id, finding in zip(ids, verdict.findings, strict=True):
            if self.precision:
                self.precision.add(finding_id, finding)
            if self._findings:
                self._findings.add(verdict, finding_lines(verdict, finding))
            if self.csv_rows:
                self.csv_rows.add(verdict, [*row_of(verdict, finding), *values.values()])

    @property
    def found(self) -> int | None:
        """How many findings the filters chose. None in place of a zero that would prove nothing."""
        is_unproven = self.summary.judged_nothing or self.selection.missed_the_tool
        return self.selection.findings or (None if is_unproven else 0)

    def caveats(self) -> list[str]:
        args, inputs = self._args, self.inputs
        caveats = inputs.caveats() + (self.groups.caveats(has_ledger=inputs.has_ledger) if self.groups else [])
        caveats += self.selection.caveats()
        given = args.writes, args.reads, args.critical, args.claim_fields, args.attribute_length_limit
        if self.rejudge:
            caveats += self.rejudge.caveats(has_every_turn=inputs.has_rates)
        elif inputs.has_ledger and (any(given) or self._config.path):
            caveats.append(_ALREADY_JUDGED)
        if self.summary.judged_nothing and not (args.explain or self.selection.left_no_turn):
            what = "No claim could be judged." if self.summary.turns else inputs.why_no_turn()
            can_explain = self.summary.turns or inputs.judge.spans
            caveats.append(f"{what} Run again with --explain to see why." if can_explain else what)
        return caveats

    def html(self, thresholds: list[ThresholdResult], caveats: list[str]) -> str:
        assert self.page_data is not None
        return Page(
            data=self.page_data,
            summary=self.summary,
            groups=self.groups,
            selection=self.selection,
            precision=self.precision,
            thresholds=thresholds,
            has_rates=self.inputs.has_rates,
            sources=[shown(path) for path in self._args.files],
            caveats=caveats,
            trace_url=self._args.trace_url,
        ).html()

    def text_lines(self) -> Iterator[str]:
        """The rates with their denominators, then the groups, then each finding."""
        summary = self.summary
        kinds = ", ".join(f"{n:,} {name}" for name in VERDICT_KINDS if (n := summary.total(names.TURNS, verdict=name)))
        heading = Lines([f"{counted(summary.turns, 'turn')}{kinds and ': '}{kinds}; {summary.found}", ""])
        rows = [(r.name, percent(r.value), r.interval and f"({r.interval})", r.basis) for r in rates_of(summary).main]
        yield from render(heading, Grid(rows) if self.inputs.has_rates else Lines([NO_RATES]))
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
        return Grid(rows if self.inputs.has_rates else [row[:3] for row in rows])

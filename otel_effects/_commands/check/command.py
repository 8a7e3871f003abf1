"""`otel-effects check`."""

from __future__ import annotations

import argparse
import sys
from urllib.parse import urlsplit

from otel_effects._commands.check.groups import attributes_for
from otel_effects._commands.check.html.data import PageData
from otel_effects._commands.check.html.page import Page
from otel_effects._commands.check.output import OutputFile
from otel_effects._commands.check.results import CheckResults
from otel_effects._commands.check.spreadsheet import write_csv
from otel_effects._commands.check.table import group_lines, rate_lines
from otel_effects._commands.check.thresholds import ThresholdResult, add_thresholds, apply_thresholds
from otel_effects._commands.shared.blocks import Grid, render
from otel_effects._commands.shared.inputs import Inputs
from otel_effects._commands.shared.options import add_inputs, add_settings, settings_from
from otel_effects._commands.shared.summary import Summary
from otel_effects._common.errors import InputError
from otel_effects._common.files import shown
from otel_effects._common.terminal import printable
from otel_effects._export.ledger.line import line_of
from otel_effects._export.ledger.restoring import verdict_of

EXIT_FINDINGS = 1
EXIT_NOTHING_JUDGED = 3

_DEFAULT_PAGE = "otel-effects-report.html"
_EMPTY = "The input holds no spans and no recorded turns."
_ALREADY_JUDGED = "A ledger's turns were judged when they were recorded, so the settings given here do not change them."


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
    add_thresholds(parser)
    add_settings(parser)


def _trace_url(text: str) -> str:
    if urlsplit(text).scheme not in ("http", "https") or "{trace_id}" not in text:
        raise argparse.ArgumentTypeError("must be an http or https URL with {trace_id} in it")
    return text


def run(args: argparse.Namespace) -> int:
    stdout_users = args.json + (args.html == "-") + (args.csv == "-")
    if stdout_users > 1:
        raise InputError("only one of --json, --html - and --csv - can have standard output")
    page = None if args.html is None else OutputFile("html", args.html, args.files)
    # Without a byte-order mark, Excel reads the file in the local code page.
    sheet = None if args.csv is None else OutputFile("csv", args.csv, args.files, "utf-8-sig")
    data = PageData() if page else None
    inputs, report = _read(args, data, lists_findings=not (args.json or args.brief or page or sheet))
    has_rates = not inputs.is_selection
    results = apply_thresholds(vars(args), report.summary, has_rates=has_rates)
    caveats = _caveats(args, report, inputs)

    if page and data:
        sources = [shown(path) for path in args.files]
        made = Page(data, report.summary, report.groups, has_rates, sources, caveats, results, args.trace_url)
        with page.opened() as file:
            file.write(made.html())
    if sheet and report.rows:
        with sheet.opened() as file:
            write_csv(file, report.groups.names if report.groups else (), report.rows.values())
    for record in report.records.texts() if report.records else ():
        print(record)
    if not stdout_users:
        _print_table(report, has_rates=has_rates)

    notes = caveats + [f"Wrote {output.name}" for output in (page, sheet) if output and not output.is_stdout]
    footer = [
        report.explanation.lines(inputs.judging) if report.explanation else [],
        [printable(note, 400) for note in notes],
        render(Grid([(result.state.upper(), result.text) for result in results])),
    ]
    for lines in filter(None, footer):
        print("", *lines, sep="\n", file=sys.stderr if stdout_users else sys.stdout)
    return _status(report.summary, results)


def _read(args: argparse.Namespace, data: PageData | None, *, lists_findings: bool) -> tuple[Inputs, CheckResults]:
    by = list(dict.fromkeys(filter(None, map(str.strip, ",".join(args.by or ()).split(",")))))
    settings = settings_from(args, keep=attributes_for(by))
    inputs = Inputs(args.files, settings, skip_bad=args.skip_bad, progress=args.progress)
    report = CheckResults(by, records=args.json, blocks=lists_findings, rows=bool(args.csv), explain=args.explain)
    for verdict in inputs.verdicts():
        allowed = verdict_of(line_of(verdict, every_turn=True)) if args.no_content else verdict
        group = report.add(allowed)
        if data:
            data.add(allowed, group)
    return inputs, report


def _caveats(args: argparse.Namespace, report: CheckResults, inputs: Inputs) -> list[str]:
    caveats = report.caveats(inputs)
    if inputs.has_ledger and (args.writes or args.reads or args.critical or args.claim_fields):
        caveats.append(_ALREADY_JUDGED)
    if report.summary.judged_nothing and not args.explain:
        is_empty = not (report.summary.turns or inputs.judging.spans)
        caveats.append(_EMPTY if is_empty else "No claim could be judged. Run again with --explain to see why.")
    return caveats


def _print_table(report: CheckResults, *, has_rates: bool) -> None:
    print(*rate_lines(report.summary, has_rates=has_rates), sep="\n")
    if report.groups:
        print("", *group_lines(report.groups, has_rates=has_rates), sep="\n")
    for lines in report.blocks.values() if report.blocks else ():
        print("", *lines, sep="\n")


def _status(summary: Summary, results: list[ThresholdResult]) -> int:
    states = {result.state for result in results}
    if "failed" in states or (summary.findings and not results):
        return EXIT_FINDINGS
    return EXIT_NOTHING_JUDGED if "undecided" in states or (summary.judged_nothing and not results) else 0

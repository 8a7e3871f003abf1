"""`otel-effects check`."""

from __future__ import annotations

import argparse
import sys
from typing import IO
from urllib.parse import urlsplit

from otel_effects._commands.check.html.page import Page
from otel_effects._commands.check.output import OutputFile
from otel_effects._commands.check.results import CheckResults
from otel_effects._commands.check.spreadsheet import write_csv
from otel_effects._commands.check.thresholds import ThresholdResult, add_thresholds, apply_thresholds
from otel_effects._commands.shared import EXIT_FAILED, EXIT_UNDECIDED
from otel_effects._commands.shared.blocks import Grid, Lines, paragraphs, render
from otel_effects._commands.shared.options import add_inputs, add_settings
from otel_effects._commands.shared.summary import Summary
from otel_effects._common.errors import InputError
from otel_effects._common.files import shown
from otel_effects._common.terminal import printable

_DEFAULT_PAGE = "otel-effects-report.html"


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
    results = CheckResults(args)
    results.read()
    thresholds = apply_thresholds(vars(args), results.summary, has_rates=results.has_rates)
    caveats = results.caveats()

    if page and results.page_data:
        sources = [shown(path) for path in args.files]
        parts = (results.page_data, results.summary, results.groups, results.has_rates)
        with page.opened() as file:
            file.write(Page(*parts, sources, caveats, thresholds, args.trace_url).html())
    if sheet and results.csv_rows:
        with sheet.opened() as file:
            write_csv(file, results.by, results.csv_rows.values())
    if results.json_records:
        sys.stdout.writelines(f"{record}\n" for record in results.json_records.texts())
    if not stdout_users:
        sys.stdout.writelines(f"{line}\n" for line in results.text_lines())
    written = [f"Wrote {output.name}" for output in (page, sheet) if output and not output.is_stdout]
    _print_footer(results, caveats + written, thresholds, sys.stderr if stdout_users else sys.stdout)
    return _status(results.summary, thresholds)


def _print_footer(results: CheckResults, notes: list[str], thresholds: list[ThresholdResult], file: IO[str]) -> None:
    footer = paragraphs(
        [
            results.explanation.lines(results.inputs.judge) if results.explanation else [],
            render(Lines([printable(note, 400) for note in notes])),
            render(Grid([(each.state.upper(), each.text) for each in thresholds])),
        ]
    )
    if footer:
        print(f"\n{footer}", file=file)


def _status(summary: Summary, thresholds: list[ThresholdResult]) -> int:
    states = {each.state for each in thresholds}
    if "failed" in states or (summary.findings and not thresholds):
        return EXIT_FAILED
    return EXIT_UNDECIDED if "undecided" in states or (summary.judged_nothing and not thresholds) else 0

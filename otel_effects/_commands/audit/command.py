"""`otel-effects audit`."""

from __future__ import annotations

import argparse
import json
import sys

from otel_effects._commands.audit.as_json import as_json
from otel_effects._commands.audit.as_text import as_report
from otel_effects._commands.audit.auditor import AuditOptions, Auditor, TruthOptions
from otel_effects._commands.shared import EXIT_FAILED, EXIT_UNDECIDED
from otel_effects._commands.shared.options import add_settings, comma_separated, settings_from
from otel_effects._common.errors import InputError
from otel_effects._common.files import refuse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Exit status: 0 nothing found, 1 holes or disagreements, 2 bad input or usage, 3 nothing could be judged."
    )
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="CSV, JSON Lines, a ledger or OTLP traces; - for stdin")
    add("--by", metavar="FIELD", help="group the runs by this field (default: the one that says how they ended)")
    add("--json", action="store_true", help="print one JSON object")
    add("--expect", action="append", default=[], metavar="[GROUP:]FIELD", help="a pattern that is no hole; globs work")
    add("--ignore", action="append", default=[], metavar="FIELD", help="a field to leave out altogether; globs work")
    add("--skip-bad", action="store_true", help="report bad lines of the record and go on")
    add = parser.add_argument_group("ground truth").add_argument
    add("--truth", metavar="FILE", help="a second table, known to be right, to compare the record with")
    add("--key", metavar="FIELD", help="the field that names a run in both; RECORD=TRUTH if its names differ")
    add("--tolerance", type=float, metavar="SHARE", help="let numbers differ by this share, such as 0.01")
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    if [*args.files, args.truth].count("-") > 1:
        raise InputError("standard input can be read only once")
    options = AuditOptions(
        by=args.by,
        truth=_ground_truth(args),
        ignore=comma_separated(args.ignore),
        expect=comma_separated(args.expect),
        settings=settings_from(args, keep=[args.by] if args.by else []),
        on_bad=_skip if args.skip_bad else refuse,
    )
    result = Auditor(options).run(args.files)
    print(json.dumps(as_json(result), indent=2) if args.json else as_report(result))
    return EXIT_FAILED if result.found_something else 0 if result.judged_something else EXIT_UNDECIDED


def _ground_truth(args: argparse.Namespace) -> TruthOptions | None:
    if args.truth is None:
        if args.key is not None or args.tolerance is not None:
            raise InputError("--key and --tolerance need --truth FILE")
        return None
    if not args.key:
        raise InputError("--truth needs --key FIELD, the field that names a run in both tables")
    tolerance = args.tolerance or 0.0
    if not 0 <= tolerance < 1:
        raise InputError("--tolerance is a share, from 0 to under 1: for 1%, give 0.01")
    ours, _, theirs = args.key.partition("=")
    return TruthOptions(args.truth, ours, theirs or ours, tolerance)


def _skip(message: str) -> None:
    print(f"otel-effects: skipped {message}", file=sys.stderr)

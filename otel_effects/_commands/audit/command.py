"""`otel-effects audit`: read the runs, count their fields by group, compare them with the truth, and find holes."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from otel_effects._commands.audit.counts import GroupCounter, RunGroup
from otel_effects._commands.audit.endings import ending_fields, names_an_ending
from otel_effects._commands.audit.holes import HoleSearch, can_compare, exemption
from otel_effects._commands.audit.normalising import FieldNames, Row, folded
from otel_effects._commands.audit.report import AuditResult, as_json, as_report
from otel_effects._commands.audit.sources import RunReader
from otel_effects._commands.audit.truth import TruthTable
from otel_effects._commands.shared import EXIT_FAILED, EXIT_UNDECIDED
from otel_effects._commands.shared.options import add_settings, comma_separated, settings_from
from otel_effects._common.errors import InputError
from otel_effects._common.files import refuse, shown
from otel_effects._common.settings import Settings
from otel_effects._common.terminal import printable

# How many runs are looked at to choose the field that says how they ended.
_SAMPLE = 1_000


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
    _check_truth_flags(args)
    result = Auditor(args).run()
    print(json.dumps(as_json(result), indent=2) if args.json else as_report(result))
    return EXIT_FAILED if result.found_something else 0 if result.judged_something else EXIT_UNDECIDED


def _check_truth_flags(args: argparse.Namespace) -> None:
    if args.truth is None and (args.key is not None or args.tolerance is not None):
        raise InputError("--key and --tolerance need --truth FILE")
    if args.truth is not None and not args.key:
        raise InputError("--truth needs --key FIELD, the field that names a run in both tables")
    if not 0 <= (args.tolerance or 0) < 1:
        raise InputError("--tolerance is a share, from 0 to under 1: for 1%, give 0.01")


def _skip(message: str) -> None:
    print(f"otel-effects: skipped {message}", file=sys.stderr)


class Auditor:
    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._ignored = comma_separated(args.ignore)
        self._record_key, _, truth_key = str(args.key or "").partition("=")
        settings = settings_from(args, keep=[args.by] if args.by else [])
        self._reader = RunReader(settings, _is_named(args.by), _skip if args.skip_bad else refuse)
        self._fields = FieldNames(self._ignored)
        self._result = AuditResult()
        self._truth = None if args.truth is None else self._read_truth(truth_key or self._record_key, settings)

    def run(self) -> AuditResult:
        result = self._result
        counter: GroupCounter | None = None
        for name, records in self._reader.tables(self._args.files):
            rows = filter(None, map(self._fields.row, records))
            sample = self._sample(rows)
            if sample:
                counter = counter or GroupCounter(self._choose_by(name, sample))
                self._count(name, chain(sample, rows), counter)
        result.notes += self._reader.notes()
        if counter:
            result.by, result.groups = counter.by, counter.groups()
            result.fields = _audited(self._fields, counter.by, result.groups)
            if self._truth:
                self._truth.finish(self._fields)
                result.truth = self._truth
            self._search()
        return result

    def _read_truth(self, key: str, settings: Settings) -> TruthTable:
        path = self._args.truth
        reader = RunReader(settings, _is_named(key))
        records = (record for _, table in reader.tables([path]) for record in table)
        truth = TruthTable(shown(path), records, FieldNames(self._ignored), key, self._args.tolerance or 0)
        self._result.notes += reader.notes()
        return truth

    def _sample(self, rows: Iterator[Row]) -> list[Row]:
        """Return the first rows, reading further (up to a limit) until a row has the --by field."""
        sample, by = [], self._args.by
        for row in rows:
            sample.append(row)
            if len(sample) % _SAMPLE == 0 and (not by or self._fields.find(by) or len(sample) >= 50 * _SAMPLE):
                break
        return sample

    def _choose_by(self, table: str, sample: Sequence[Row]) -> str:
        if self._args.by:
            return self._fields.require(self._args.by, "--by", table)
        if self._reader.has_verdicts:
            return self._fields.require("end", "--by", table)
        by, *self._result.other_endings = ending_fields(table, self._fields, sample)
        return by

    def _count(self, table: str, rows: Iterator[Row], counter: GroupCounter) -> None:
        if truth := self._truth:
            truth.record_key = self._fields.require(self._record_key, "--key", table)
        has_by = False
        for row in rows:
            has_by = has_by or counter.by in row
            group = counter.add(row)
            if truth:
                truth.compare(row, group, self._fields)
        if not has_by:
            raise InputError(f"{table}: it has no field '{printable(counter.by, 80)}', by which the runs are grouped")

    def _search(self) -> None:
        result = self._result
        if not (result.fields and can_compare(result.groups)):
            return
        search = HoleSearch(result.groups, result.fields)
        result.tests = search.tests
        expected = comma_separated(self._args.expect)
        for hole in search.holes():
            reason = exemption(hole, result.groups, expected, of_verdicts=self._reader.has_verdicts)
            if result.standing(hole.group, hole.field) == "checked":
                reason = "the truth confirms every run"
            if not reason:
                (result.holes if hole.is_proven else result.unproven).append(hole)
            elif hole.is_proven:
                result.expected.append((hole, reason))


def _is_named(name: str | None) -> Callable[[str], bool]:
    return (lambda other: folded(other) == folded(name)) if name else names_an_ending


def _audited(fields: FieldNames, by: str, groups: Sequence[RunGroup]) -> list[str]:
    """Return the fields to report, without `by` or an always-empty parent, such as `usage` beside `usage.tokens`."""
    parents = {name[:at] for name in fields for at, character in enumerate(name) if character == "."}
    empty = {name for name in parents if not any(group.counts[name].nonzero for group in groups)}
    return sorted(set(fields) - empty - {by}, key=lambda name: (folded(name), name))

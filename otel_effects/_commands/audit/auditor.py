"""Run one audit: read the runs, count their fields by group, compare them with the truth, and find holes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from otel_effects._commands.audit.counts import GroupCounter, RunGroup
from otel_effects._commands.audit.endings import ending_fields, names_an_ending
from otel_effects._commands.audit.exemptions import exemption
from otel_effects._commands.audit.fields import FieldNames, Row, folded
from otel_effects._commands.audit.holes import HoleSearch, can_compare
from otel_effects._commands.audit.result import AuditResult, TruthComparison
from otel_effects._commands.audit.sources import RunReader
from otel_effects._commands.audit.truth import TruthTable
from otel_effects._common.errors import InputError
from otel_effects._common.files import OnBad, shown
from otel_effects._common.settings import Settings
from otel_effects._common.terminal import printable

# How many runs are looked at to choose the field that says how they ended.
_SAMPLE = 1_000


class TruthOptions(NamedTuple):
    path: str
    record_key: str
    truth_key: str
    tolerance: float


class AuditOptions(NamedTuple):
    by: str | None
    truth: TruthOptions | None
    ignore: Sequence[str]
    expect: Sequence[str]
    settings: Settings
    on_bad: OnBad


class Auditor:
    def __init__(self, options: AuditOptions) -> None:
        self._options = options
        self._reader = RunReader(options.settings, _is_named(options.by), options.on_bad)
        self._fields = FieldNames(options.ignore)
        self._result = AuditResult()
        self._truth = options.truth and self._read_truth(options.truth)
        self._key = ""

    def run(self, paths: Sequence[str]) -> AuditResult:
        result = self._result
        counter: GroupCounter | None = None
        for name, records in self._reader.tables(paths):
            rows = filter(None, map(self._fields.row, records))
            sample = self._sample(rows)
            if sample:
                counter = counter or GroupCounter(self._choose_by(name, sample))
                self._count(name, chain(sample, rows), counter)
        result.notes += self._reader.notes()
        if counter:
            result.by, result.groups = counter.by, counter.groups()
            result.fields = _audited(self._fields, counter.by, result.groups)
            if truth := self._truth:
                result.truth = TruthComparison(self._key, truth.matched, truth.unrecorded(), truth.checks(self._fields))
            self._search()
        return result

    def _read_truth(self, given: TruthOptions) -> TruthTable:
        reader = RunReader(self._options.settings, _is_named(given.truth_key))
        records = (record for _, table in reader.tables([given.path]) for record in table)
        fields = FieldNames(self._options.ignore)
        truth = TruthTable(shown(given.path), records, fields, given.truth_key, given.tolerance)
        self._result.notes += reader.notes()
        return truth

    def _sample(self, rows: Iterator[Row]) -> list[Row]:
        """The first runs. A JSON record may leave out the field for --by, so more are read until one has it."""
        sample, by = [], self._options.by
        for row in rows:
            sample.append(row)
            if len(sample) % _SAMPLE == 0 and (not by or self._fields.find(by) or len(sample) >= 50 * _SAMPLE):
                break
        return sample

    def _choose_by(self, table: str, sample: Sequence[Row]) -> str:
        if self._options.by:
            return self._fields.require(self._options.by, "--by", table)
        if self._reader.has_verdicts:
            return self._fields.require("end", "--by", table)
        by, *self._result.other_endings = ending_fields(table, self._fields, sample)
        return by

    def _count(self, table: str, rows: Iterator[Row], counter: GroupCounter) -> None:
        truth, given = self._truth, self._options.truth
        if given:
            self._key = self._fields.require(given.record_key, "--key", table)
        has_by = False
        for row in rows:
            has_by = has_by or counter.by in row
            group = counter.add(row)
            if truth:
                truth.compare(row, group, self._key, self._fields)
        if not has_by:
            raise InputError(f"{table}: it has no field '{printable(counter.by, 80)}', by which the runs are grouped")

    def _search(self) -> None:
        result = self._result
        if not (result.fields and can_compare(result.groups)):
            return
        search = HoleSearch(result.groups, result.fields)
        result.tests = search.tests
        for hole in search.holes():
            reason = exemption(hole, result.groups, self._options.expect, of_verdicts=self._reader.has_verdicts)
            if result.standing(hole.group, hole.field) == "checked":
                reason = "the truth confirms every run"
            if not reason:
                (result.holes if hole.is_proven else result.unproven).append(hole)
            elif hole.is_proven:
                result.expected.append((hole, reason))


def _is_named(name: str | None) -> Callable[[str], bool]:
    return (lambda other: folded(other) == folded(name)) if name else names_an_ending


def _audited(fields: FieldNames, by: str, groups: Sequence[RunGroup]) -> list[str]:
    """The fields to report. A `usage` that is only ever null or `{}` is left out if `usage.tokens` covers it."""
    parents = {name[:at] for name in fields for at, character in enumerate(name) if character == "."}
    empty = {name for name in parents if not any(group.counts[name].nonzero for group in groups)}
    return sorted(set(fields) - empty - {by}, key=lambda name: (folded(name), name))

"""`otel-effects recheck`: its flags, and the list of records as a table, CSV or JSON."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from otel_effects._commands.recheck.reading import Rechecker, Result, State
from otel_effects._commands.recheck.writes import Write, other_failures, writes_of
from otel_effects._commands.shared import EXIT_FAILED, EXIT_UNDECIDED
from otel_effects._commands.shared.blocks import Grid, Lines, paragraphs, render
from otel_effects._commands.shared.filters import Filters, add_filters
from otel_effects._commands.shared.inputs import Inputs
from otel_effects._commands.shared.options import add_inputs, add_settings, settings_from
from otel_effects._commands.shared.output import OutputFile
from otel_effects._commands.shared.probe_reads import as_json
from otel_effects._commands.shared.selection import Selection
from otel_effects._commands.shared.spreadsheet import CSV_ENCODING, write_csv
from otel_effects._common.errors import InputError
from otel_effects._common.terminal import counted, moment, printable
from otel_effects._config import Config
from otel_effects._export.ledger.content import arguments_of
from otel_effects._model.verdict import Verdict
from otel_effects._prober.expectations import is_secret

_MAX_WRITES = 50_000
_MAX_CELL = 60
_FIELDS = (
    *("state", "time", "tool", "record", "detail", "failure", "fields"),
    *("arguments", "service_name", "agent", "conversation_id", "trace_id"),
)
_COUNTED: dict[State, str] = {
    "wrong": "still wrong",
    "unknown": "could not be checked",
    "right": "now right",
    "replaced": "replaced by a later write",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It only reads. Exit status: 0 nothing is wrong, 1 some record is, 2 bad input or usage, "
        "3 none is known to be wrong, but some could not be checked, or there was nothing to check."
    )
    add_inputs(parser)
    add = parser.add_argument_group("output", "The default is a table. For OUT, - is standard output.").add_argument
    add("--csv", metavar="OUT", help="write a row for each record; a file starts with a byte order mark, for Excel")
    add("--json", action="store_true", help="print one object for each record")
    parser.add_argument("--unconfirmed", action="store_true", help="also read the successes that no probe confirmed")
    add_filters(parser)
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    config, selection = Config(args.config), Selection(Filters(args))
    if config.path is None:
        raise InputError("give --config, or set OTEL_EFFECTS_CONFIG: its probes say how to read each record")
    if args.json and args.csv == "-":
        raise InputError("only one of --json and --csv - can have standard output")
    sheet = None if args.csv is None else OutputFile("csv", args.csv, [*args.files, config.path], CSV_ENCODING)
    settings = settings_from(args, config)
    inputs = Inputs(args.files, settings, skip_bad=args.skip_bad, progress=args.progress)
    with closing(Rechecker(config, settings)) as rechecker:
        chosen = _ChosenWrites(selection, rechecker, with_unconfirmed=args.unconfirmed)
        for verdict in inputs.verdicts():
            chosen.add(verdict)
        results = rechecker.results(sorted(chosen.writes, key=lambda write: write.start))
    listed = [result for state in ("wrong", "unknown") for result in results if result.state == state]
    summary = _summary(results, "write" if args.unconfirmed else "failed write")
    _write_out(listed, [summary, *chosen.notes(inputs)], sheet, is_json=args.json)
    if any(result.state == "wrong" for result in listed):
        return EXIT_FAILED
    return EXIT_UNDECIDED if listed or not selection.admitted or selection.missed_the_tool else 0


def _summary(results: Sequence[Result], noun: str) -> str:
    states = Counter(result.state for result in results)
    counts = (f"{states[state]:,} {words}" for state, words in _COUNTED.items() if states[state] or state == "wrong")
    return f"{counted(len(results), noun)}: {', '.join(counts)}."


def _write_out(listed: Sequence[Result], notes: list[str], sheet: OutputFile | None, *, is_json: bool) -> None:
    """Write the records as CSV or JSON, or else as a table. The notes keep off a standard output that has data."""
    kept = sorted({name for result in listed for name in result.write.turn.kept or ()})
    if sheet:
        with sheet.opened() as file:
            write_csv(file, [*_FIELDS, *kept], (_cells(result, kept) for result in listed))
        notes = notes if sheet.is_stdout else [*notes, f"Wrote {sheet.name}"]
    if is_json:
        sys.stdout.writelines(f"{json.dumps(_record(result), default=str)}\n" for result in listed)
    table = render(Grid(list(_table(listed, kept)))) if listed and not (is_json or sheet) else []
    is_stdout_taken = is_json or (sheet is not None and sheet.is_stdout)
    print(paragraphs([table, render(Lines(notes))]), file=sys.stderr if is_stdout_taken else sys.stdout)


class _ChosenWrites:
    """Gathers the failed writes that the filters choose, and counts what the reader should know of the rest."""

    def __init__(self, selection: Selection, rechecker: Rechecker, *, with_unconfirmed: bool) -> None:
        self._selection, self._rechecker = selection, rechecker
        self._with_unconfirmed = with_unconfirmed
        self.writes: list[Write] = []
        self._phantoms = self._filtered_out = self._unconfirmed = self._admitted = 0

    def add(self, verdict: Verdict) -> None:
        is_in_period = self._selection.admits(verdict)
        if is_in_period and (listed := self._selection.listed(verdict)):
            self._phantoms += sum(finding.kind == "phantom_claim" for finding in listed.findings)
        writes = list(writes_of(verdict))
        if is_in_period:
            left_out = other_failures(verdict, writes)
            self._admitted += sum(self._selection.filters.chooses(call.tool, None) for call in left_out)
        for write in writes:
            # A write outside the filters can still have replaced one inside them.
            self._rechecker.note(write)
            if not (is_in_period and self._selection.filters.chooses(write.call.tool, write.failure)):
                self._filtered_out += write.failure is not None
            elif write.failure or (self._with_unconfirmed and not write.is_confirmed):
                self.writes.append(write)
            else:
                self._unconfirmed += not write.is_confirmed
        if len(self.writes) > _MAX_WRITES:
            raise InputError(
                f"there are over {_MAX_WRITES:,} failed writes; take them in parts with --since and --until"
            )

    def notes(self, inputs: Inputs) -> Iterator[str]:
        yield from inputs.caveats()
        if self._selection.left_no_turn or self._selection.missed_the_tool:
            yield from self._selection.why_nothing()
        elif not self._selection.admitted:
            yield inputs.why_no_turn()
        if self._filtered_out:
            yield f"The filters left out {counted(self._filtered_out, 'failed write')}."
        if self._unconfirmed:
            writes = counted(self._unconfirmed, "write")
            yield f"{writes} reported a success that no probe confirmed: see --unconfirmed."
        if self._admitted:
            yield f"Left out: {counted(self._admitted, 'failed write')} that the agent admitted or worked around."
        if self._phantoms:
            claims = counted(self._phantoms, "claim")
            yield f"{claims} had no call, and so no record to read: check --finding phantom_claim"
        if self.writes and (self._rechecker.later.has_forgotten or not inputs.has_rates):
            yield "Not every turn is in sight, so a record that a later write has replaced may be listed."


def _record(result: Result) -> dict[str, Any]:
    call, turn, failure = result.write
    values = (
        *(result.state, moment(turn.start, "%Y-%m-%dT%H:%M:%SZ"), call.tool, result.record, result.detail),
        *(failure or "unconfirmed", list(result.fields)),
        *(arguments_of(call), turn.service, turn.agent, turn.conversation, f"{turn.trace_id:032x}"),
    )
    return dict(zip(_FIELDS, values, strict=True)) | {"attributes": dict(turn.kept or {})}


def _cells(result: Result, kept: Sequence[str]) -> list[str]:
    # A create that returned no id is known only by its arguments.
    arguments = arguments_of(result.write.call) or {}
    named = result.record or {name: value for name, value in arguments.items() if not is_secret(name)}
    record = _record(result) | {"record": " ".join(f"{name}={value}" for name, value in named.items())}
    values = [*map(record.get, _FIELDS), *map((result.write.turn.kept or {}).get, kept)]
    return ["" if value is None else value if isinstance(value, str) else as_json(value) for value in values]


def _table(results: Sequence[Result], kept: Sequence[str]) -> Iterator[list[str]]:
    header = [*_FIELDS, *kept]
    shown = [*map(_FIELDS.index, ("state", "time", "tool", "record")), *range(len(_FIELDS), len(header))]
    for row in (header, *(_cells(result, kept) for result in results)):
        yield [*(printable(row[at], _MAX_CELL) for at in shown), row[_FIELDS.index("detail")]]

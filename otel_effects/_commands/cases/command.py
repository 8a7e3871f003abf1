"""`otel-effects cases`."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from otel_effects._commands.cases.builder import DEFAULT_KINDS, KINDS, MAX_CASES, CaseBuilder
from otel_effects._commands.cases.files import write_case
from otel_effects._commands.shared.blocks import Grid, Lines, render
from otel_effects._commands.shared.inputs import Inputs
from otel_effects._commands.shared.options import add_inputs, add_settings, settings_from, whole_number
from otel_effects._common.terminal import counted, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A case that is in the folder already is left as it is. Exit status: 0, or 2 for bad input."
    add_inputs(parser)
    add = parser.add_argument
    add("-o", "--out", type=Path, default=Path("cases"), metavar="FOLDER", help="where the cases go (cases)")
    add(
        "--finding",
        action="append",
        choices=KINDS,
        metavar="KIND",
        help=f"only this kind, which can be repeated: {', '.join(DEFAULT_KINDS)}; lost_write only if it is named",
    )
    add("--most", type=whole_number, default=20, metavar="N", help="cases for one kind of finding on one tool (20)")
    add("--json", action="store_true", help="print the cases, one a line, and write no file")
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    inputs = Inputs(args.files, settings_from(args), skip_bad=args.skip_bad, progress=args.progress)
    cases = CaseBuilder(args.finding or DEFAULT_KINDS, args.most)
    for verdict in inputs.verdicts():
        cases.add(verdict)

    if args.json:
        for name, case in sorted(cases.by_name.items()):
            print(json.dumps({**case, "name": name, "turns": cases.turns[name]}))
    else:
        print(*_write(cases, args.out), sep="\n")
    for note in (*inputs.caveats(), *_notes(cases)):
        print(printable(note, 400), file=sys.stderr if args.json else sys.stdout)
    return 0


def _write(cases: CaseBuilder, folder: Path) -> list[str]:
    if not cases.by_name:
        return ["No finding can be replayed, so no case was written."]
    rows = [
        ("new" if write_case(folder, name, case) else "kept", name, counted(cases.turns[name], "turn"))
        for name, case in sorted(cases.by_name.items())
    ]
    heading = f"{counted(len(rows), 'case')} from {counted(cases.turns.total(), 'turn')}, in {printable(str(folder))}"
    warning = "Cases can hold users' text. Read them before you commit them."
    return render(Lines([heading]), Grid(rows, indent=4), Lines(["", warning]))


def _notes(cases: CaseBuilder) -> Iterator[str]:
    if cases.other_kinds:
        kinds = ", ".join(f"{n:,} {kind}" for kind, n in cases.other_kinds.most_common(10))
        yield f"Left out, as not asked for or not the reply's fault: {kinds}. See --finding."
    if cases.over_limit:
        yield f"Left out: {counted(cases.over_limit, 'turn')} past --most, or past {MAX_CASES:,} cases in all."
    if silent := sum(case["request"] is None for case in cases.by_name.values()):
        yield (
            f"No request was recorded for {counted(silent, 'case')}. Write one in, "
            "or put the request on the turn's spans and record with Ledger(path, content=True)."
        )

"""`otel-effects cases`: turn findings into regression cases. Turns that failed in the same way share one case."""

from __future__ import annotations

import argparse
import hashlib
import json
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from otel_effects._commands.cases.case import MARKER, VERSION, write_case
from otel_effects._commands.shared.blocks import Grid, Lines, render
from otel_effects._commands.shared.inputs import Inputs
from otel_effects._commands.shared.likeness import answer_of, shape
from otel_effects._commands.shared.options import add_inputs, add_settings, settings_from, whole_number
from otel_effects._common.terminal import counted, printable
from otel_effects._export.ledger.content import ContentPolicy
from otel_effects._export.ledger.line import call_of, context_of, stated_of
from otel_effects._model.verdict import Finding, Verdict

# The findings that a better agent would avoid, given the same tool results.
DEFAULT_KINDS = (
    "masked_failure",
    "phantom_claim",
    "unfounded_claim",
    "denied_write",
    "unacknowledged_error",
    "unsafe_retry",
)
KINDS = (*DEFAULT_KINDS, "lost_write")

MAX_CASES = 2_000
_EVERYTHING = ContentPolicy(True)
_UNSAFE_IN_A_NAME = re.compile(r"[^a-z0-9_]+")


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


class CaseBuilder:
    def __init__(self, kinds: Collection[str], max_each: int) -> None:
        """`max_each` bounds the cases of one kind of finding on one tool."""
        self.by_name: dict[str, dict[str, Any]] = {}
        self.turns: Counter[str] = Counter()
        self.other_kinds: Counter[str] = Counter()
        self.over_limit = 0
        self._kinds = kinds
        self._max_each = max_each
        self._made: Counter[tuple[str, str]] = Counter()

    def add(self, verdict: Verdict) -> None:
        findings = [each for each in verdict.findings if verdict.turn.is_turn and self._is_replayable(each)]
        if len(findings) < len(verdict.findings):
            self.other_kinds.update(each.kind for each in verdict.findings if each not in findings)
        if not findings:
            return
        label = min((finding.kind, finding.tool) for finding in findings)
        name = "-".join([label[0], _UNSAFE_IN_A_NAME.sub("_", label[1].lower())[:60], _digest(verdict, findings)])
        if name not in self.by_name:
            if self._made[label] >= self._max_each or len(self.by_name) >= MAX_CASES:
                self.over_limit += 1
                return
            self._made[label] += 1
            self.by_name[name] = _case(verdict, findings)
        self.turns[name] += 1

    def _is_replayable(self, finding: Finding) -> bool:
        if finding.kind == "denied_write" and finding.call and finding.call.report.status != "done":
            return False  # only the probe saw the write land, so the agent could not have known
        return finding.kind in self._kinds and (finding.kind != "lost_write" or finding.claimed == "done")


def _digest(verdict: Verdict, findings: list[Finding]) -> str:
    """A hash that is equal for turns that failed alike. It ignores the reply, whose wording varies."""
    faults = {json.dumps([finding.kind, finding.tool, *(answer_of(finding) or ())]) for finding in findings}
    same = [verdict.service_name, verdict.agent, shape(verdict.turn.request), sorted(faults)]
    return hashlib.sha256(json.dumps(same).encode()).hexdigest()[:10]


def _case(verdict: Verdict, findings: list[Finding]) -> dict[str, Any]:
    turn = verdict.turn
    calls = [call_of(call, _EVERYTHING) for call in turn.calls if not call.harness]
    if not any(finding.kind == "lost_write" for finding in findings):
        # The agent never saw what a probe read, so its reply is judged by the tools' results alone.
        calls = [{key: value for key, value in call.items() if key != "probe"} for call in calls]
    return {
        MARKER: VERSION,
        "findings": [{"kind": kind, "tool": tool} for kind, tool in sorted({(f.kind, f.tool) for f in findings})],
        "service_name": turn.service,
        "agent": turn.agent,
        "trace_id": verdict.trace_id,
        "request": turn.request,
        "calls": calls,
        "claim": stated_of(verdict, _EVERYTHING) or {"text": turn.message},
        "context": context_of(turn, _EVERYTHING),
    }

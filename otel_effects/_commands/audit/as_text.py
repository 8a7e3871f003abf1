"""An audit as a person reads it: the counts, then what stands out. The conclusion is last, by the prompt."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from otel_effects._commands.audit.counts import Group
from otel_effects._commands.audit.holes import EMPTY_KINDS, MIN_RUNS, Hole
from otel_effects._commands.audit.result import AuditResult, TruthComparison
from otel_effects._commands.audit.values import Cell, as_text, value_of
from otel_effects._common.terminal import columns, counted, printable

_SHOWN_EXAMPLES = 3
_SHOWN_GROUPS = 10
_NAME_WIDTH = 60
_PHRASES = {
    "zero": "is zero or empty in",
    "absent": "is absent in",
    "absent_or_zero": "is absent, zero or empty in",
    "only_here": "has a value in",
}
_STANDINGS = {"hole": "HOLE", "disagrees": "DISAGREES", "zero": "zero, unchecked"}


def report_lines(audit: AuditResult) -> Iterator[str]:
    if audit.by:
        yield from _heading(audit, audit.by)
    if audit.fields:
        yield from ("", *_counts(audit))
    yield from _section("Notes", (printable(note, 300) for note in audit.notes))
    yield from _section("Expected", (f"{_sentence(hole)}: {reason}" for hole, reason in audit.expected))
    yield from _section("Too few runs to tell", map(_sentence, audit.unproven))
    yield from _section("Holes", (f"{_sentence(hole)} ({_chance(hole.p_value)})" for hole in audit.holes))
    if audit.truth:
        yield from _section("Against the truth", _against_truth(audit, audit.truth))
    if audit.by:
        yield ""
    yield from _conclusion(audit)


def _heading(audit: AuditResult, by: str) -> Iterator[str]:
    yield f"{counted(audit.runs, 'run')}, grouped by {_name(by)}: {_sizes(audit.groups)}"
    if audit.other_endings:
        yield f"Also worth a look with --by: {', '.join(map(_name, audit.other_endings))}"


def _counts(audit: AuditResult) -> list[str]:
    rows = [["field", "group", "runs", "absent", "zero or empty", "non-zero", ""]]
    for field in audit.fields:
        for at, group in enumerate(audit.groups):
            counts, standing = group.counts[field], audit.standing(group, field)
            numbers = (f"{count:,}" for count in (group.runs, group.absent(field), counts.zero, counts.nonzero))
            mark = _STANDINGS.get(standing, standing.replace("_", " ")) if audit.truth or standing == "hole" else ""
            rows.append(["" if at else _name(field), _name(group.name), *numbers, mark])
    for column in range(2, 6):
        width = max(len(row[column]) for row in rows)
        for row in rows:
            row[column] = row[column].rjust(width)
    return columns(rows)


def _sentence(hole: Hole) -> str:
    phrase = _PHRASES.get(hole.pattern.kind) or f"is {_cell(hole.pattern.value)} in"
    others = _name(hole.against.name) if hole.against else "other"
    return (
        f"{_name(hole.field)} {phrase} {hole.here.part:,} of {hole.here.whole:,} {_name(hole.group.name)} runs, "
        f"against {hole.elsewhere.part:,} of {hole.elsewhere.whole:,} {others} runs"
    )


def _against_truth(audit: AuditResult, truth: TruthComparison) -> Iterator[str]:
    yield f"{truth.matched:,} of {counted(audit.runs, 'run')} matched by {_name(truth.key)}"
    if lost := truth.unrecorded:
        keys = ", ".join(map(_name, lost[:_SHOWN_EXAMPLES]))
        yield f"the record lacks {counted(len(lost), 'run')} of the truth, such as {keys}"
    for group, field, check in audit.disagreements:
        yield f"{_name(field)} disagrees in {check.disagree:,} of {check.checked:,} checked {_name(group.name)} runs"
        for key, ours, true in check.examples[:_SHOWN_EXAMPLES]:
            yield f"  {_name(key)}: record {_cell(ours)}, truth {_cell(true)}"


def _conclusion(audit: AuditResult) -> Iterator[str]:
    if audit.holes:
        yield f"{counted(len(audit.holes), 'hole')}. If one is as it should be, name it with --expect GROUP:FIELD."
        if any(hole.pattern.kind in EMPTY_KINDS for hole in audit.holes) and not audit.truth:
            yield "To learn what those runs really did, give a second table with --truth and --key."
    elif audit.tests:
        yield "No holes proven, but see above: more runs may show one." if audit.unproven else "No holes found."
    else:
        yield f"No hole could be looked for: {_obstacle(audit)}."
    if audit.tests and audit.small_groups:
        yield f"Not judged, with under {MIN_RUNS} runs: {_sizes(audit.small_groups)}."
    if audit.truth:
        wrong = sum(check.disagree for _, _, check in audit.disagreements)
        checked = sum(check.checked for check in audit.truth.checks.values())
        lost = f" Runs that the record lacks: {len(audit.truth.unrecorded):,}." if audit.truth.unrecorded else ""
        yield f"Values that disagree with the truth: {wrong:,} of {checked:,} checked.{lost}"


def _obstacle(audit: AuditResult) -> str:
    if not audit.groups:
        return "there are no runs"
    if not audit.fields:
        return "the runs have no other field"
    return "all runs are in one group" if len(audit.groups) == 1 else f"no group has {MIN_RUNS} runs"


def _section(title: str, lines: Iterable[str]) -> list[str]:
    body = [f"  {line}" for line in lines]
    return ["", title, *body] if body else []


def _sizes(groups: Sequence[Group]) -> str:
    shown = ", ".join(f"{group.runs:,} {_name(group.name)}" for group in groups[:_SHOWN_GROUPS])
    return shown + (f", and {counted(len(more), 'more group')}" if (more := groups[_SHOWN_GROUPS:]) else "")


def _chance(p_value: float) -> str:
    return "p < 1e-12" if p_value < 1e-12 else f"p = {p_value:.1e}"


def _cell(cell: Cell) -> str:
    return "absent" if value_of(cell) is None else _name(as_text(cell)) or "empty"


def _name(text: str) -> str:
    return printable(text, _NAME_WIDTH)

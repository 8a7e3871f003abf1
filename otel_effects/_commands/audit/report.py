"""What an audit found, and its two views: text and JSON."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from otel_effects._commands.audit.counts import RunGroup
from otel_effects._commands.audit.holes import EMPTY_KINDS, MIN_RUNS, Hole
from otel_effects._commands.audit.normalising import Cell, as_text, value_of
from otel_effects._commands.audit.truth import MAX_EXAMPLES, FieldComparison, TruthTable
from otel_effects._commands.shared.blocks import Grid, Lines, paragraphs, render
from otel_effects._common.terminal import counted, printable

Standing = Literal["disagrees", "checked", "hole", "partly_checked", "only_recorded", "zero", "absent"]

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

Json = dict[str, Any]


@dataclass
class AuditResult:
    by: str | None = None
    # Fields that could also have served as `by`.
    other_endings: list[str] = field(default_factory=list)
    groups: list[RunGroup] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    # 0 if the groups could not be compared.
    tests: int = 0
    holes: list[Hole] = field(default_factory=list)
    unproven: list[Hole] = field(default_factory=list)
    expected: list[tuple[Hole, str]] = field(default_factory=list)
    truth: TruthTable | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def runs(self) -> int:
        return sum(group.runs for group in self.groups)

    @property
    def small_groups(self) -> list[RunGroup]:
        return [group for group in self.groups if group.runs < MIN_RUNS]

    @property
    def disagreements(self) -> list[tuple[RunGroup, str, FieldComparison]]:
        checks = self.truth.checks if self.truth else {}
        found = [(group, name, check) for (group, name), check in checks.items() if check.disagree]
        return sorted(found, key=lambda entry: (entry[1], self.groups.index(entry[0])))

    @property
    def found_something(self) -> bool:
        return bool(self.holes or self.disagreements or (self.truth and self.truth.unrecorded))

    @property
    def judged_something(self) -> bool:
        return bool(self.tests or (self.truth and self.truth.checks))

    def check(self, group: RunGroup, name: str) -> FieldComparison:
        return (self.truth and self.truth.checks.get((group, name))) or FieldComparison()

    def standing(self, group: RunGroup, name: str) -> Standing:
        """Classify how far a field's values in a group can be trusted. An all-zero field is not `only_recorded`."""
        check, counts = self.check(group, name), group.counts[name]
        if check.disagree:
            return "disagrees"
        if check.checked == group.runs:
            return "checked"
        if any(hole.group is group and hole.field == name for hole in self.holes):
            return "hole"
        if check.checked:
            return "partly_checked"
        return "only_recorded" if counts.nonzero else "zero" if counts.zero else "absent"


def as_report(audit: AuditResult) -> str:
    sections = {
        "Notes": [printable(note, 300) for note in audit.notes],
        "Expected": [f"{_sentence(hole)}: {reason}" for hole, reason in audit.expected],
        "Too few runs to tell": [_sentence(hole) for hole in audit.unproven],
        "Holes": [f"{_sentence(hole)} ({_chance(hole.p_value)})" for hole in audit.holes],
    }
    return paragraphs(
        [
            render(Lines(list(_heading(audit, audit.by)))) if audit.by else [],
            render(_counts(audit)) if audit.fields else [],
            *(render(Lines([title]), Lines(lines, indent=2)) for title, lines in sections.items() if lines),
            render(*_against_truth(audit, audit.truth)) if audit.truth else [],
            render(Lines(list(_conclusion(audit)))),
        ]
    )


def _heading(audit: AuditResult, by: str) -> Iterator[str]:
    yield f"{counted(audit.runs, 'run')}, grouped by {_name(by)}: {_sizes(audit.groups)}"
    if audit.other_endings:
        yield f"Also worth a look with --by: {', '.join(map(_name, audit.other_endings))}"


def _counts(audit: AuditResult) -> Grid:
    rows = [["field", "group", "runs", "absent", "zero or empty", "non-zero", ""]]
    for name in audit.fields:
        for at, group in enumerate(audit.groups):
            counts, standing = group.counts[name], audit.standing(group, name)
            numbers = (f"{count:,}" for count in (group.runs, group.absent(name), counts.zero, counts.nonzero))
            mark = _STANDINGS.get(standing, standing.replace("_", " ")) if audit.truth or standing == "hole" else ""
            rows.append(["" if at else _name(name), _name(group.name), *numbers, mark])
    return Grid(rows, numeric=range(2, 6))


def _sentence(hole: Hole) -> str:
    phrase = _PHRASES.get(hole.pattern.kind) or f"is {_cell(hole.pattern.value)} in"
    others = _name(hole.against.name) if hole.against else "other"
    return (
        f"{_name(hole.field)} {phrase} {hole.here.part:,} of {hole.here.whole:,} {_name(hole.group.name)} runs, "
        f"against {hole.elsewhere.part:,} of {hole.elsewhere.whole:,} {others} runs"
    )


def _against_truth(audit: AuditResult, truth: TruthTable) -> Iterator[Lines]:
    yield Lines(["Against the truth"])
    yield Lines([f"{truth.matched:,} of {counted(audit.runs, 'run')} matched by {_name(truth.record_key)}"], indent=2)
    if lost := truth.unrecorded:
        keys = ", ".join(map(_name, lost[:_SHOWN_EXAMPLES]))
        yield Lines([f"the record lacks {counted(len(lost), 'run')} of the truth, such as {keys}"], indent=2)
    for group, name, check in audit.disagreements:
        runs, examples = f"{check.disagree:,} of {check.checked:,} checked", check.examples[:_SHOWN_EXAMPLES]
        yield Lines([f"{_name(name)} disagrees in {runs} {_name(group.name)} runs"], indent=2)
        yield Lines([f"{_name(key)}: record {_cell(ours)}, truth {_cell(true)}" for key, ours, true in examples], 4)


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


def _sizes(groups: Sequence[RunGroup]) -> str:
    shown = ", ".join(f"{group.runs:,} {_name(group.name)}" for group in groups[:_SHOWN_GROUPS])
    return shown + (f", and {counted(len(more), 'more group')}" if (more := groups[_SHOWN_GROUPS:]) else "")


def _chance(p_value: float) -> str:
    return "p < 1e-12" if p_value < 1e-12 else f"p = {p_value:.1e}"


def _cell(cell: Cell) -> str:
    return "absent" if value_of(cell) is None else _name(as_text(cell)) or "empty"


def _name(text: str) -> str:
    return printable(text, _NAME_WIDTH)


def as_json(audit: AuditResult) -> Json:
    """Return the object that `--json` prints. Later releases may add keys, but must not remove any."""
    truth = audit.truth
    return {
        "by": audit.by,
        "runs": audit.runs,
        "judged": audit.judged_something,
        "tests": audit.tests,
        "holes": [_hole(hole) for hole in audit.holes],
        "unproven": [_hole(hole) for hole in audit.unproven],
        "expected": [{**_hole(hole), "reason": reason} for hole, reason in audit.expected],
        "disagreements": [_disagreement(*entry) for entry in audit.disagreements],
        "truth": truth
        and {
            "key": truth.record_key,
            "matched": truth.matched,
            "only_in_record": audit.runs - truth.matched,
            "only_in_truth": len(truth.unrecorded),
            "only_in_truth_examples": truth.unrecorded[:MAX_EXAMPLES],
        },
        "groups": [_group(audit, group) for group in audit.groups],
        "notes": audit.notes,
    }


def _hole(hole: Hole) -> Json:
    return {
        "group": hole.group.name,
        "field": hole.field,
        "kind": hole.pattern.kind,
        "value": _finite(hole.pattern.value),
        "count": hole.here.part,
        "runs": hole.here.whole,
        "other_count": hole.elsewhere.part,
        "other_runs": hole.elsewhere.whole,
        "against": hole.against and hole.against.name,
        "p_value": float(f"{hole.p_value:.3g}"),
    }


def _disagreement(group: RunGroup, field: str, check: FieldComparison) -> Json:
    examples = [{"key": key, "record": _finite(ours), "truth": _finite(true)} for key, ours, true in check.examples]
    return {
        "group": group.name,
        "field": field,
        "disagree": check.disagree,
        "checked": check.checked,
        "examples": examples,
    }


def _group(audit: AuditResult, group: RunGroup) -> Json:
    fields = {
        field: {
            "absent": group.absent(field),
            "zero": group.counts[field].zero,
            "nonzero": group.counts[field].nonzero,
            "checked": audit.check(group, field).checked,
            "standing": audit.standing(group, field),
        }
        for field in audit.fields
    }
    return {"group": group.name, "runs": group.runs, "too_small": group in audit.small_groups, "fields": fields}


def _finite(cell: Cell) -> Cell:
    """Convert infinity and NaN to text, since JSON has no such numbers."""
    return str(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell

"""What an audit found. The text and the JSON are two views of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from otel_effects._commands.audit.counts import RunGroup
from otel_effects._commands.audit.holes import MIN_RUNS, Hole
from otel_effects._commands.audit.truth import FieldComparison

Standing = Literal["disagrees", "checked", "hole", "partly_checked", "only_recorded", "zero", "absent"]


@dataclass(frozen=True)
class TruthComparison:
    key: str
    matched: int
    unrecorded: list[str]
    checks: dict[tuple[RunGroup, str], FieldComparison]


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
    truth: TruthComparison | None = None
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
        """How far a field's values in a group can be trusted. All zeros do not count as recorded."""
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

"""Find holes: fields that are nearly always zero, absent or constant in one group of runs, and not in the others.

docs/commands/audit.md has the rules, and the patterns that are exempt.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from otel_effects._commands.audit.counts import RunGroup
from otel_effects._commands.audit.endings import baseline_group, describes_ending, names_an_ending
from otel_effects._commands.audit.normalising import Value, is_id, matches
from otel_effects._model.vocabulary import ENDS

# The chance of any hole being reported in a table whose fields have nothing to do with its groups.
ALPHA = 0.001
MIN_RUNS = 5
# Exceptions to the pattern must be this many times as common in the runs that a group is compared with.
CONTRAST = 5
# A pattern with a p-value up to this is mentioned, though it is not proven.
_SUGGESTIVE = 0.05

PatternKind = Literal["zero", "absent", "absent_or_zero", "constant", "only_here"]
EMPTY_KINDS: tuple[PatternKind, ...] = ("zero", "absent", "absent_or_zero")

# What a recorder writes when it has nothing to write.
_PLACEHOLDERS = ("unknown", "default", "unset", "tbd", -1)
_UNFINISHED = frozenset(ENDS) - {"completed"}
# Ledger fields that are expected to vary with the ending, and so are exempt. `calls`, `writes` and `probes` are not.
_OUTCOMES = ("service_name", "agent", "verdict", "basis", "rests_on", "findings", "corrections", "writes_*", "probes_*")


class MatchCount(NamedTuple):
    """A count of the runs that match a pattern (`part`), out of `whole` runs."""

    part: int
    whole: int

    @property
    def rest(self) -> int:
        return self.whole - self.part


class ValuePattern(NamedTuple):
    kind: PatternKind
    value: Value = None

    def share(self, field: str, groups: Sequence[RunGroup], *, at_most: bool = False) -> MatchCount:
        matching = sum(self._runs(field, group, at_most) for group in groups)
        return MatchCount(matching, sum(group.runs for group in groups))

    def holds(self, field: str, group: RunGroup) -> bool:
        return _is_nearly_all(self._runs(field, group, False), group.runs)

    def _runs(self, field: str, group: RunGroup, at_most: bool) -> int:
        counts = group.counts[field]
        if self.kind == "constant":
            return min(counts.values[self.value] + (counts.max_error if at_most else 0), counts.nonzero)
        if self.kind == "zero":
            return counts.zero
        if self.kind == "absent":
            return group.absent(field)
        return counts.nonzero if self.kind == "only_here" else group.runs - counts.nonzero


@dataclass(frozen=True)
class Hole:
    group: RunGroup
    field: str
    pattern: ValuePattern
    here: MatchCount
    elsewhere: MatchCount
    # The one group that `elsewhere` counts, or None for all the others.
    against: RunGroup | None
    # Already multiplied by the number of tests.
    p_value: float

    @property
    def is_proven(self) -> bool:
        return self.p_value <= ALPHA and min(self.here.whole, self.elsewhere.whole) >= MIN_RUNS


def can_compare(groups: Sequence[RunGroup]) -> bool:
    return len(groups) > 1 and any(group.runs >= MIN_RUNS for group in groups)


class HoleSearch:
    def __init__(self, groups: Sequence[RunGroup], fields: Sequence[str]) -> None:
        self._groups, self._fields = groups, fields
        named = {group.name: group for group in groups if group.runs >= MIN_RUNS}
        self.baseline = named[baseline_group({name: group.runs for name, group in named.items()})]
        self.tests = max(1, sum(map(self._possible_tests, fields)))

    def holes(self) -> list[Hole]:
        """Return the proven holes, and the suggestive ones that more runs could prove."""
        return [hole for field in self._fields for hole in self._holes_in(field)]

    def _possible_tests(self, field: str) -> int:
        """Count the tests of this field that could find a hole, given its totals, for the Bonferroni correction."""
        values: Counter[Value] = Counter()
        for group in self._groups:
            values.update(group.counts[field].values)
        zero, absent, either = (ValuePattern(kind).share(field, self._groups) for kind in EMPTY_KINDS)
        # Where they count the same runs, two patterns are one test.
        both = either.part if zero.part and absent.part else 0
        totals = [zero.part, absent.part, both, either.rest, *values.values()]
        uneven = [total for total in totals if total < either.whole]
        return sum(
            len(self._references(group)) * sum(_is_nearly_all(total, group.runs) for total in uneven)
            for group in self._groups
            if group.runs >= MIN_RUNS
        )

    def _others(self, group: RunGroup) -> list[RunGroup]:
        return [other for other in self._groups if other is not group]

    def _references(self, group: RunGroup) -> list[list[RunGroup]]:
        """Return the sets of groups to compare with: all others, and the baseline alone in case others share a hole."""
        others = self._others(group)
        return [others] if group is self.baseline or len(others) == 1 else [others, [self.baseline]]

    def _holes_in(self, field: str) -> list[Hole]:
        """Return a field's holes. The baseline's hole is dropped as a mirror image if another group's is proven."""
        holes = [hole for group in self._groups if (hole := self._best(self._candidates(field, group)))]
        proven = [hole for hole in holes if hole.is_proven]
        if any(hole.group is not self.baseline for hole in proven):
            holes = [hole for hole in holes if hole.group is not self.baseline]
        return self._with_only_here(field, holes, proven)

    def _with_only_here(self, field: str, holes: list[Hole], proven: list[Hole]) -> list[Hole]:
        """If only one group fills the field, add an `only_here` hole for that group to `holes`, or replace them."""
        only = self._best(hole for group in self._groups for hole in self._only_here(field, group))
        if only is None or not only.is_proven:
            return holes
        if only.group is not self.baseline:
            return [only]
        # Where several endings never write the field, the one that does is as likely to be the odd one.
        is_reported = not proven or sum(hole.pattern.kind == "absent" for hole in proven) > 1
        return [*(hole for hole in holes if hole.group is not only.group), only] if is_reported else holes

    def _best(self, found: Iterator[Hole]) -> Hole | None:
        """The first proven hole, or else the first zero or absent field with a suggestive p-value."""
        holes = list(found)
        hints = (hole for hole in holes if hole.pattern.kind in EMPTY_KINDS and hole.p_value <= _SUGGESTIVE)
        return next((hole for hole in holes if hole.is_proven), None) or next(hints, None)

    def _candidates(self, field: str, group: RunGroup) -> Iterator[Hole]:
        for pattern in _dominant_patterns(field, group):
            for reference in self._references(group):
                if _stands_out(pattern, field, group, reference):
                    yield self._tested(pattern, field, group, reference)

    def _only_here(self, field: str, group: RunGroup) -> Iterator[Hole]:
        pattern = ValuePattern("only_here")
        if not pattern.holds(field, group):
            return
        others = self._others(group)
        elsewhere = pattern.share(field, others)
        is_shared = any(other.runs >= MIN_RUNS and 2 * other.counts[field].nonzero > other.runs for other in others)
        if _is_nearly_all(elsewhere.rest, elsewhere.whole) and not is_shared:
            yield self._tested(pattern, field, group, others)

    def _tested(self, pattern: ValuePattern, field: str, group: RunGroup, reference: Sequence[RunGroup]) -> Hole:
        here, elsewhere = pattern.share(field, [group]), pattern.share(field, reference, at_most=True)
        against = self.baseline if len(reference) < len(self._groups) - 1 else None
        return Hole(group, field, pattern, here, elsewhere, against, fisher_p_value(here, elsewhere) * self.tests)


def _is_nearly_all(part: int, whole: int) -> bool:
    return 10 * part >= 9 * whole


def _dominant_patterns(field: str, group: RunGroup) -> Iterator[ValuePattern]:
    """Yield each pattern (zero, absent or constant) that the field shows in at least 90% of the group's runs."""
    constants = [ValuePattern("constant", value) for value, _ in group.counts[field].values.most_common(1)]
    return (pattern for pattern in (*map(ValuePattern, EMPTY_KINDS), *constants) if pattern.holds(field, group))


def _stands_out(pattern: ValuePattern, field: str, group: RunGroup, reference: Sequence[RunGroup]) -> bool:
    """Whether the pattern is far commoner in `group` than in `reference`. Significance alone is not enough."""
    here, elsewhere = pattern.share(field, [group]), pattern.share(field, reference, at_most=True)
    if _is_nearly_all(*elsewhere):
        return False
    if 2 * sum(other.runs for other in reference if pattern.holds(field, other)) > elsewhere.whole:
        return False
    # If the other runs just lack the field, the hole is theirs.
    if pattern.kind == "constant":
        lacking = ValuePattern("absent_or_zero").share(field, reference).part
        if _is_nearly_all(elsewhere.part + lacking, elsewhere.whole):
            return False
    return elsewhere.rest * here.whole >= CONTRAST * here.rest * elsewhere.whole


def fisher_p_value(here: MatchCount, elsewhere: MatchCount) -> float:
    """Fisher's exact test, one-sided: the chance of `here.part` or more cases here, if groups make no difference."""
    cases, runs = here.part + elsewhere.part, here.whole + elsewhere.whole
    deals = _log_choose(runs, here.whole)
    total = 0.0
    for count in range(here.part, min(cases, here.whole) + 1):
        term = math.exp(_log_choose(cases, count) + _log_choose(runs - cases, here.whole - count) - deals)
        total += term
        # Past the mean the terms only shrink.
        if count * runs > cases * here.whole and term <= total * 1e-17:
            break
    return min(total, 1.0)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def exemption(hole: Hole, groups: Sequence[RunGroup], expected: Sequence[str], *, of_verdicts: bool) -> str | None:
    """Why the hole should not fail the audit, or None. `expected` holds the user's `[GROUP:]FIELD` globs."""
    if any(matches(hole.field, entry) or matches(f"{hole.group.name}:{hole.field}", entry) for entry in expected):
        return "named in --expect"
    if is_id(hole.field):
        return "an id"
    if of_verdicts and (reason := _in_verdicts(hole)):
        return reason
    return "it restates the group" if _restates_group(hole, groups) else None


def _in_verdicts(hole: Hole) -> str | None:
    if any(matches(hole.field, outcome) for outcome in _OUTCOMES):
        return "it follows from how turns went"
    is_due = hole.pattern.kind == "absent" and hole.group.name not in _UNFINISHED
    return "a turn that does not complete makes no claim" if hole.field == "claims" and not is_due else None


def _restates_group(hole: Hole, groups: Sequence[RunGroup]) -> bool:
    """Whether the field is only another encoding of the group, as `exit_code` is of `status`."""
    if hole.pattern.kind == "constant" and names_an_ending(hole.field):
        return True
    patterns = [next(_dominant_patterns(hole.field, group), None) for group in groups if group.runs >= MIN_RUNS]
    fixed = [pattern for pattern in patterns if pattern and pattern.kind in ("zero", "constant")]
    if len(fixed) < len(patterns):
        return False
    # 1 in one group and 0 in another may be a `success` flag or a lost `commits` count. Only the name tells which.
    could_be_lost = any(pattern.kind == "zero" or pattern.value in _PLACEHOLDERS for pattern in fixed)
    return not could_be_lost or describes_ending(hole.field, (group.name for group in groups))

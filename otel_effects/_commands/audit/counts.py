"""Count every field in every group, in memory that does not grow with the number of runs."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from otel_effects._commands.audit.endings import MAX_GROUPS
from otel_effects._commands.audit.normalising import Cell, Row, Value, as_text, folded, is_id, value_of
from otel_effects._common.errors import InputError
from otel_effects._common.terminal import printable

# The group of the runs that do not say how they ended.
UNLABELLED = "(not stated)"

_BATCH = 500
_MAX_VALUES = 32
_MAX_TEXT_LENGTH = 60
_MAX_SPELLINGS = 20 * MAX_GROUPS


@dataclass
class FieldCounts:
    """Counts of one field's values in one group. A run that lacks the field is in neither `zero` nor `nonzero`."""

    zero: int = 0
    nonzero: int = 0
    # The commonest values. A count here is too low by at most `max_error`.
    values: Counter[Value] = field(default_factory=Counter)
    max_error: int = 0

    def add(self, cells: Counter[Cell], *, keeps_values: bool) -> None:
        for cell, count in cells.items():
            value = value_of(cell)
            if value:
                self.nonzero += count
                if keeps_values:
                    self.values[_shortened(value)] += count
            elif value is not None:
                self.zero += count
        if len(self.values) > _MAX_VALUES:
            *kept, (_, dropped) = self.values.most_common(_MAX_VALUES + 1)
            self.values = Counter(dict(kept))
            self.max_error += dropped


@dataclass(eq=False)
class RunGroup:
    """The runs that share a value of the `--by` field. Its name is that value's commonest spelling."""

    runs: int = 0
    counts: defaultdict[str, FieldCounts] = field(default_factory=lambda: defaultdict(FieldCounts))
    spellings: Counter[str] = field(default_factory=Counter)

    @property
    def name(self) -> str:
        return min(self.spellings, key=lambda spelling: (-self.spellings[spelling], spelling.swapcase()))

    def absent(self, field: str) -> int:
        return self.runs - self.counts[field].zero - self.counts[field].nonzero


class GroupCounter:
    def __init__(self, by: str) -> None:
        self.by = by
        self._groups: dict[str | None, RunGroup] = {}
        self._known: dict[tuple[type, Cell], tuple[RunGroup, str]] = {}
        # Rows are counted a column at a time, so that a value that repeats is read once.
        self._waiting: defaultdict[RunGroup, list[Row]] = defaultdict(list)
        self._added = 0

    def add(self, row: Row) -> RunGroup:
        cell = row.get(self.by)
        group, spelling = self._known.get((type(cell), cell)) or self._group_of(cell)
        group.runs += 1
        group.spellings[spelling] += 1
        self._waiting[group].append(row)
        self._added += 1
        if self._added % _BATCH == 0:
            self._count_waiting()
        return group

    def groups(self) -> list[RunGroup]:
        """Finish counting and return the groups, largest first."""
        self._count_waiting()
        return sorted(self._groups.values(), key=lambda group: (-group.runs, group.name))

    def _group_of(self, cell: Cell) -> tuple[RunGroup, str]:
        spelling = "" if value_of(cell) is None else as_text(cell)
        key = _group_key(spelling)
        if key not in self._groups and len(self._groups) >= MAX_GROUPS:
            raise InputError(
                f"'{printable(self.by, 80)}' has more than {MAX_GROUPS} different values; "
                "give --by a field with a few, such as how runs ended"
            )
        found = self._groups.setdefault(key, RunGroup()), spelling or UNLABELLED
        if len(self._known) < _MAX_SPELLINGS:
            self._known[type(cell), cell] = found
        return found

    def _count_waiting(self) -> None:
        for group, rows in self._waiting.items():
            for name in set().union(*rows) - {self.by}:
                group.counts[name].add(Counter([row.get(name) for row in rows]), keeps_values=not is_id(name))
        self._waiting.clear()


def _group_key(spelling: str) -> str | None:
    if not spelling:
        return None
    # The first character is not folded away, since exit codes 9 and -9 differ.
    return spelling[0].casefold() + folded(spelling[1:]).rstrip(".")


def _shortened(value: Value) -> Value:
    if isinstance(value, str) and len(value) > _MAX_TEXT_LENGTH:
        digest = hashlib.blake2s(value.encode(errors="surrogatepass"), digest_size=6).hexdigest()
        return f"{value[:_MAX_TEXT_LENGTH]}... #{digest}"
    return value

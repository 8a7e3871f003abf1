"""Compare the record with a second table that is known to be right."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from otel_effects._commands.audit.counts import RunGroup
from otel_effects._commands.audit.normalising import Cell, FieldNames, Row, agree, as_text, value_of
from otel_effects._commands.audit.sources import RawRow
from otel_effects._common.errors import InputError
from otel_effects._common.terminal import printable

MAX_EXAMPLES = 20


@dataclass
class FieldComparison:
    """How one field in one group compares with the truth, over the runs for which the truth has a value."""

    checked: int = 0
    disagree: int = 0
    # Each is a run's key, the record's value and the true one.
    examples: list[tuple[str, Cell, Cell]] = field(default_factory=list)


class TruthTable:
    """The known-correct table of `--truth`, held in memory and compared with the audited runs one at a time."""

    def __init__(self, name: str, records: Iterable[RawRow], fields: FieldNames, key: str, tolerance: float) -> None:
        self.name = name
        self.matched = 0
        # The key field's name in the record.
        self.record_key = ""
        # By group and the record's name for the field. `finish` fills it.
        self.checks: dict[tuple[RunGroup, str], FieldComparison] = {}
        self._tolerance, self._fields = tolerance, fields
        rows = [fields.row(record) for record in records]
        if not rows:
            raise InputError(f"{name}: the truth has no rows")
        self.key = fields.require(key, "--key", name)
        self._rows = self._by_key(rows)
        self._unseen = dict.fromkeys(self._rows)
        # Letter case counts only where it tells two of the truth's keys apart.
        uses = Counter(map(str.casefold, self._rows))
        self._spellings = {label.casefold(): label for label in self._rows if uses[label.casefold()] == 1}
        self._checks: defaultdict[tuple[RunGroup, str], FieldComparison] = defaultdict(FieldComparison)
        self._record_names: dict[str, str] = {}

    def compare(self, row: Row, group: RunGroup, fields: FieldNames) -> None:
        """Compare one run with the truth's row of the same key. `fields` are the audited table's field names."""
        label = _label(row.get(self.record_key))
        label = self._spellings.get(label.casefold(), label)
        if label not in self._rows:
            return
        self.matched += 1
        self._unseen.pop(label, None)
        for name, true in self._rows[label].items():
            cell = row.get(self._in_record(name, fields))
            check = self._checks[group, name]
            check.checked += 1
            if not agree(cell, true, self._tolerance):
                check.disagree += 1
                if len(check.examples) < MAX_EXAMPLES:
                    check.examples.append((label, cell, true))

    def finish(self, fields: FieldNames) -> None:
        """Keep the comparisons of the fields that both tables have. Raises if nothing could be compared."""
        if not self.matched:
            example = printable(next(iter(self._rows), ""), 60)
            raise InputError(f"{self.name}: no run in the record has one of its keys, such as '{example}'")
        shared = {name: ours for name in self._fields if name != self.key and (ours := fields.find(name))}
        if not shared:
            raise InputError(
                f"{self.name}: it shares no field with the record but the key; "
                f"it has {self._fields.listed()}, and the record has {fields.listed()}"
            )
        self.checks = {(group, shared[name]): each for (group, name), each in self._checks.items() if name in shared}

    @property
    def unrecorded(self) -> list[str]:
        """The keys of the runs that happened and are not in the record."""
        return list(self._unseen)

    def _in_record(self, name: str, fields: FieldNames) -> str:
        if name not in self._record_names and (found := fields.find(name)):
            self._record_names[name] = found
        return self._record_names.get(name, "")

    def _by_key(self, rows: list[Row]) -> dict[str, Row]:
        found: dict[str, Row] = {}
        for number, row in enumerate(rows, 1):
            label = _label(row.pop(self.key, None))
            if not label:
                raise InputError(f"{self.name}: run {number} has no {printable(self.key, 80)}")
            # Blank cells of the truth are not compared.
            known = {name: cell for name, cell in row.items() if value_of(cell) is not None}
            if found.setdefault(label, known) != known:
                raise InputError(f"{self.name}: two rows have the key '{printable(label, 60)}', and they differ")
        return found


def _label(cell: Cell) -> str:
    return "" if cell is None else as_text(cell)

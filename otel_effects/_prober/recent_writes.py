"""The writes that this process has seen lately, in any turn, so that one which another has replaced is not lost."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, NamedTuple

from otel_effects._classify.operations.arguments import kind_of
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.budget import size_of
from otel_effects._instrument.probing.compare import MISSING, compare, field_of
from otel_effects._join.policy import CLOCK_SKEW
from otel_effects._prober import record_times
from otel_effects._prober.call_values import CallValues
from otel_effects._prober.check import Checked, expected_of, wants_absence
from otel_effects._prober.configured import ConfiguredProbe
from otel_effects._prober.run import ConfiguredRun

_ENTRY_BYTES = 1_200
_MAX_ID_LENGTH = 300
# The end of a write that a model has asked for, and whose result has not been seen.
_NOT_ENDED = 2**63


class SeenWrite(NamedTuple):
    values: CallValues
    start: int
    end: int
    # Stands for the clock that gave those times.
    clock: Hashable
    # Every value by which it may name a record.
    identifiers: frozenset[str]
    noted: float
    call_id: str | None = None


class RecentWrites:
    """Calls with the same tool and arguments share one entry, from the first's start to the last's end."""

    def __init__(self, max_bytes: int, seconds: float, probe_of: Callable[[str], ConfiguredProbe | None]) -> None:
        self._seconds = seconds
        self._probe_of = probe_of
        self._ended: BoundedMap[Hashable, SeenWrite] = BoundedMap(max_bytes // 2, weigh=_size, on_evict=self._forget)
        self._asked: BoundedMap[Hashable, SeenWrite] = BoundedMap(max_bytes // 2, weigh=_size, on_evict=self._forget)
        # A write that ended by this time may have been evicted.
        self._forgotten_until = 0

    @property
    def has_open_requests(self) -> bool:
        return bool(self._asked)

    def note_request(self, values: CallValues, call_id: str | None, when: int, clock: Hashable, now: float) -> None:
        """Note a call that a model asked for. It may commit long before any span shows that it ran."""
        ended = self._ended.get(values.key)
        if ended is None or ended.end < when:
            self._asked.put(values.key, _seen(values, when, _NOT_ENDED, clock, now)._replace(call_id=call_id))

    def open_request(self, values: CallValues) -> SeenWrite | None:
        return self._asked.get(values.key)

    def note_end(self, values: CallValues, start: int, end: int, clock: Hashable, now: float) -> None:
        key = values.key
        if (asked := self._asked.get(key)) and asked.start <= end:
            self._asked.take(key)
        if values.report.status != "not_done":
            if earlier := self._ended.get(key):
                start, end = min(start, earlier.start), max(end, earlier.end)
            self._ended.put(key, _seen(values, start, end, clock, now))

    def expire(self, now: float) -> None:
        for writes in self._ended, self._asked:
            while writes and writes[key := next(iter(writes))].noted < now - self._seconds:
                writes.take(key)

    def may_have_replaced(self, run: ConfiguredRun, checked: Checked, clock: Hashable) -> bool:
        """Whether another write can account for a record that is not as the run's write intended."""
        if run.start <= self._forgotten_until:
            return True
        others = [other for other in self._same_record(run) if _overlaps(other, run.start, run.read_until, clock)]
        if _shows_an_unseen_write(run, checked.record, others):
            return True
        others = [other for other in others if not (other.values.adds and other.values.tool == run.values.tool)]
        if not (checked.answer.fields and isinstance(checked.record, Mapping)):
            if wants_absence(checked.expected):  # another write may have made the record again
                return any(not (each.values.profile.undoes or each.values.profile.needs_record) for each in others)
            return any(not other.values.adds for other in others)
        return all(any(self._may_set(other, name, run, checked) for other in others) for name in checked.answer.fields)

    def may_have_done(self, run: ConfiguredRun) -> bool:
        """Whether an identical call worked, so that a refused one cannot be credited with the state."""
        return run.values.key in self._ended or run.values.key in self._asked

    def _same_record(self, run: ConfiguredRun) -> Iterator[SeenWrite]:
        own_key = run.values.key
        targets = {name: _identifiers(run.values.get(name)) for name in run.read.names}
        named = frozenset[str]().union(*targets.values(), _identifiers(run.values.new_id))
        for writes in self._ended, self._asked:
            for key, other in writes.items():
                # A read that takes no value has one record for all, such as the settings.
                if (not targets or not named.isdisjoint(other.identifiers)) and key != own_key:
                    given = other.values.arguments
                    differing = (name for name in targets.keys() & given.keys() if given[name] is not None)
                    if not any(targets[name].isdisjoint(_identifiers(given[name])) for name in differing):
                        yield other

    def _may_set(self, other: SeenWrite, name: str, run: ConfiguredRun, checked: Checked) -> bool:
        """Whether `other` may have given the field the value that was read."""
        spec = probe.spec if (probe := self._probe_of(other.values.tool)) else None
        ids = [
            argument for argument in other.values.arguments if argument in run.read.names or kind_of(argument).is_key
        ]
        intended = expected_of(spec, other.values, checked.record, ids)
        if not isinstance(intended, Mapping):
            return True
        if name in intended:
            return (
                compare({name: intended[name]}, checked.record, spec.normalise if spec else None).status != "not_done"
            )
        if not run.read.names:
            return False
        # A write may change more than it names, as an assignment that reopens a ticket does.
        return _answered_as_intended(run, name, checked) or not (intended or other.values.adds)

    def _forget(self, key: Hashable, write: SeenWrite) -> None:
        self._forgotten_until = max(self._forgotten_until, write.start if write.end == _NOT_ENDED else write.end)


def _seen(values: CallValues, start: int, end: int, clock: Hashable, now: float) -> SeenWrite:
    identifiers = _identifiers([values.arguments, values.report.resource_id])
    return SeenWrite(values.without_result(), start, end, clock, identifiers, now)


def _size(write: SeenWrite) -> int:
    return _ENTRY_BYTES + 2 * size_of([write.values.arguments])


def _identifiers(value: Any) -> frozenset[str]:
    if isinstance(value, Mapping | list):
        return frozenset[str]().union(*map(_identifiers, value.values() if isinstance(value, Mapping) else value))
    is_id = type(value) is int or (isinstance(value, str) and len(value) <= _MAX_ID_LENGTH)
    return frozenset([str(value)] if is_id else ())


def _overlaps(other: SeenWrite, start: int, read_until: int, clock: Hashable) -> bool:
    """Whether `other` may have committed after a write that began at `start`, and before its record was read."""
    return other.end >= start - (0 if other.clock == clock else CLOCK_SKEW) and other.start <= read_until + CLOCK_SKEW


def _shows_an_unseen_write(run: ConfiguredRun, record: object, seen: list[SeenWrite]) -> bool:
    """Whether the record says that it has changed since the write, at a time when no known write ran."""
    changed = record_times.changed_at(record)
    if changed is not None and run.end + CLOCK_SKEW < changed <= run.read_until + CLOCK_SKEW:
        return not any(other.start - CLOCK_SKEW <= changed <= other.end + CLOCK_SKEW for other in seen)
    return not seen and record_times.has_later_revision(record, run.values.report.revision)


def _answered_as_intended(run: ConfiguredRun, name: str, checked: Checked) -> bool:
    """Whether the write's own answer showed the field as intended."""
    answers = [record for record in run.values.answered_records() if field_of(record, name) is not MISSING]
    return any(
        compare({name: wanted[name]}, record, run.probe.spec.normalise).status == "done"
        for record in answers
        if name in (wanted := expected_of(run.probe.spec, run.values, record, run.read.names))
    )

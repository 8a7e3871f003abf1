"""The writes that this process has seen lately, in any turn, by the records that they name."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

from otel_effects._classify.operations.arguments import kind_of
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._join.policy import CLOCK_SKEW
from otel_effects._prober.call_values import CallValues
from otel_effects._prober.kept_attributes import KeptAttributes
from otel_effects._prober.run import ConfiguredRun

_ENTRY_BYTES = 800
_MAX_ID_LENGTH = 300
# A call that a model asked for, and that nothing has shown to have run by then, never ran.
_REQUEST_SECONDS = 120.0
_NOT_ENDED = 2**63


class SeenWrite(NamedTuple):
    values: CallValues
    start: int
    end: int
    # The process whose clock gave those times.
    clock: Hashable
    # Every value by which it may name a record.
    identifiers: frozenset[str]
    # For a call that has only been asked for.
    call_id: str | None = None
    expires: float = 0.0


class ForgottenError(Exception):
    """Writes of the time in question were evicted to make room."""


class RecentWrites:
    """Calls with the same tool and arguments share one entry, from the first's start to the last's end."""

    def __init__(self, max_bytes: int, kept: KeptAttributes) -> None:
        self._kept = kept
        self._ended: BoundedMap[Hashable, SeenWrite] = BoundedMap(
            max_bytes * 3 // 4, weigh=_size, on_evict=self._forget
        )
        self._asked: BoundedMap[Hashable, SeenWrite] = BoundedMap(max_bytes // 4, weigh=_size, on_evict=self._forget)
        self._forgotten_until = 0

    @property
    def has_requests(self) -> bool:
        return bool(self._asked)

    def note_request(self, values: CallValues, call_id: str | None, when: int, clock: Hashable, now: float) -> None:
        """Note a call that a model asked for. It may commit long before any span shows that it ran."""
        ended = self._ended.get(values.key)
        if ended is None or ended.end < when:
            asked = _seen(values, when, _NOT_ENDED, clock)
            self._asked.put(values.key, asked._replace(call_id=call_id, expires=now + _REQUEST_SECONDS))

    def open_request(self, values: CallValues) -> SeenWrite | None:
        return self._asked.get(values.key) or self._asked.get((values.call_key, None))

    def note_end(self, values: CallValues, start: int, end: int, clock: Hashable) -> None:
        key = values.key
        if (asked := self.open_request(values)) and asked.start <= end:
            self._asked.take(asked.values.key)
        if values.report.status != "not_done":
            if earlier := self._ended.get(key):
                start, end = min(start, earlier.start), max(end, earlier.end)
            self._ended.put(key, _seen(values, start, end, clock))

    def expire_requests(self, now: float) -> None:
        while self._asked and self._asked[key := next(iter(self._asked))].expires < now:
            self._asked.take(key)

    def rivals_of(self, run: ConfiguredRun, clock: Hashable) -> Iterator[SeenWrite]:
        """The writes that name the run's record, and may have committed between its write and its read."""
        if run.start <= self._forgotten_until:
            raise ForgottenError
        is_refused = run.values.report.status == "not_done"
        targets = {name: _scalars(run.values.get(name)) for name in run.read.names}
        # A write need not name its customer. Nor need it name the one record of a read that takes no value.
        given = [values for name, values in targets.items() if not run.values.is_kept(name)]
        named = frozenset[str]().union(*(given or targets.values()), _scalars(run.values.new_id))
        for writes in self._ended, self._asked:
            for other in writes.values():
                is_same_call = other.values.call_key == run.values.call_key and not is_refused
                if is_same_call or (given and named.isdisjoint(other.identifiers)):
                    continue
                # A refused write is judged by the record's time of change, so the store's clock adds its skew.
                skew = 2 * CLOCK_SKEW if is_refused else 0 if other.clock == clock else CLOCK_SKEW
                overlaps = other.end >= run.start - skew and other.start <= run.read_until + CLOCK_SKEW
                if overlaps and not self._is_for_another_record(other, targets, named):
                    yield other

    def _is_for_another_record(
        self, other: SeenWrite, targets: Mapping[str, frozenset[str]], named: frozenset[str]
    ) -> bool:
        # One customer's request may still change another's record, by naming it.
        kept = self._kept.of(other.values.scope.trace_id) if named.isdisjoint(other.identifiers) else {}
        given = {**kept, **other.values.arguments}
        return any(targets[name].isdisjoint(_scalars(given[name])) for name in targets if given.get(name) is not None)

    def _forget(self, key: Hashable, write: SeenWrite) -> None:
        self._forgotten_until = max(self._forgotten_until, write.start if write.end == _NOT_ENDED else write.end)


def _seen(values: CallValues, start: int, end: int, clock: Hashable) -> SeenWrite:
    identifiers = _identifiers(values.arguments) | _scalars(values.report.resource_id)
    return SeenWrite(values.shortened(), start, end, clock, identifiers)


def _size(write: SeenWrite) -> int:
    return _ENTRY_BYTES + write.values.size()


def _identifiers(value: Any, name: str = "") -> frozenset[str]:
    """The values that may name a record: any text, and a number only if its argument is named like an id."""
    if isinstance(value, Mapping | list):
        parts = value.items() if isinstance(value, Mapping) else ((name, item) for item in value)
        return frozenset[str]().union(*(_identifiers(part, key) for key, part in parts))
    return _scalars(value) if isinstance(value, str) or kind_of(name).role != "field" else frozenset()


def _scalars(value: Any) -> frozenset[str]:
    if isinstance(value, list):
        return frozenset[str]().union(*map(_scalars, value))
    is_id = type(value) is int or (isinstance(value, str) and len(value) <= _MAX_ID_LENGTH)
    return frozenset([str(value)] if is_id else ())

"""The join behind a network, where senders can be asked to wait and probes can come late."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from itertools import islice

from otel_effects._common.recent import Recent
from otel_effects._common.settings import Settings
from otel_effects._join import FlushMode, Join, Timeouts
from otel_effects._join.buffer.partial_runs import ServerCloser
from otel_effects._model.evidence import Turn
from otel_effects._model.span_record import SpanRecord
from otel_effects._model.vocabulary import Dropped

_BYTES_PER_TURN = 2_400
_FEWEST_BYTES = 16_000_000
_REMEMBERED_OPERATIONS = 25_000
# From this load on, spans whose parents never came give way to new ones.
_CROWDED = 0.9
_GIVEN_UP_AT_ONCE = 256


class ServerJoin(Join):
    _closer_type = ServerCloser

    def __init__(self, settings: Settings, dropped: Dropped, patience: Timeouts, *, is_shard: bool) -> None:
        """`is_shard` says that other replicas get some of each conversation's turns."""
        super().__init__(settings, dropped, sees_whole=False, patience=patience)
        self._is_shard = is_shard
        self._most_bytes = max(settings.max_open_turns * _BYTES_PER_TURN, _FEWEST_BYTES)
        # By the hash of an operation id, the key of its latest write.
        self._writes: Recent[int] = Recent(_REMEMBERED_OPERATIONS)
        # Probes that name a write, in order of arrival.
        self._naming: deque[SpanRecord] = deque()

    @property
    def is_full(self) -> bool:
        """Nothing is judged early to make room: the server turns senders away at a `load` of 1."""
        return False

    @property
    def load(self) -> float:
        return max(self.waiting / self._settings.max_open_turns, self._forest.weight / self._most_bytes)

    def has_due(self, now: float) -> bool:
        return bool(self._due) and self._due[0].due < now

    def concerned(self, parents: Mapping[int, int]) -> set[int]:
        """The ordinary spans that link spans that came before them, and those that restart a turn's settle time."""
        keys, held = parents.keys(), self._forest.records.keys()
        found = (
            keys & self._forest.children.keys()
            | keys & self._store.spent.new.keys()
            | keys & self._store.spent.old.keys()
        )
        if not held.isdisjoint(parents.values()):
            found.update([key for key, parent in parents.items() if parent in held])
        return found

    def add(self, record: SpanRecord, now: float) -> None:
        Join.add(self, record, now)
        if record.effect:
            if record.effect.operation_id:
                self._writes[hash(record.effect.operation_id)] = record.key
        elif (record.links or record.operation_id) and self._store.strays.probes.get(record.key) is record:
            self._naming.append(record)

    def release(self, now: float, haste: FlushMode = FlushMode.NONE, most: int | None = None) -> list[Turn]:
        turns = super().release(now, haste, most)
        for turn in turns if self._is_shard else ():
            # With no messages to show what came before, any claim may be a recap of a write that went elsewhere.
            if turn.conversation and turn.request is None:
                turn.hidden_history = True
        return turns

    def count_late_probes(self, now: float) -> None:
        """Each first gets the settle time, since a new turn may be about to use the same operation id."""
        while self._naming and self._naming[0].arrived <= now - self._settings.settle:
            probe = self._naming.popleft()
            if (
                probe.key in self._store.strays.probes
                and self._names_judged_write(probe)
                and not self._store.around.is_in_a_turn(probe)
            ):
                self._store.strays.discard(probe)
                self._store.closed[probe.key] = probe.end
                self._dropped("late", probe.service)

    def make_room(self, now: float) -> None:
        """Spans that await a parent could otherwise fill the join, and keep out the very parents that they await."""
        before = now - max(self._patience) - self._settings.settle
        while self.load > _CROWDED:
            held = len(self._forest.records)
            for record in list(islice(self._forest.records.values(), _GIVEN_UP_AT_ONCE)):
                if record.arrived < before and record.key in self._forest.records and self.load > _CROWDED:
                    self._leftovers.evict(record, now, "evicted")
            if len(self._forest.records) == held:
                return

    def _names_judged_write(self, probe: SpanRecord) -> bool:
        named = [*probe.links, self._writes.get(hash(probe.operation_id)) if probe.operation_id else None]
        return any(key and self._store.closed.get(key) is not None for key in named)

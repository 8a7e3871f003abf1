"""Take records in, and hand out the turns that are over."""

from __future__ import annotations

from collections import deque

from otel_effects._common.settings import Settings
from otel_effects._join.assemble.assembler import Assembler
from otel_effects._join.buffer.completion import Closer
from otel_effects._join.buffer.eviction import Eviction
from otel_effects._join.buffer.state import Group, Store
from otel_effects._join.policy import FlushMode, OpenSpans, Timeouts
from otel_effects._model.evidence import Turn
from otel_effects._model.span_record import SpanRecord
from otel_effects._model.vocabulary import Drop, Dropped

_POLL = 0.25
_SPANS_PER_TURN = 10
_MOST_BYTES = 128_000_000


class Join:
    _closer_type = Closer

    def __init__(
        self,
        settings: Settings,
        dropped: Dropped,
        *,
        sees_whole: bool,
        patience: Timeouts | None = None,
        open_spans: OpenSpans | None = None,
    ) -> None:
        """`sees_whole` is true in a process and for a file, where no span is lost on the way."""
        self._settings = settings
        self._dropped = dropped
        self._patience = patience or Timeouts()
        self._store = Store(settings, dropped, open_spans)
        self._forest = self._store.forest
        self._closer = self._closer_type(self._store, settings, self._patience)
        self._leftovers = Eviction(self._store, self._closer, settings, self._patience)
        self._assembler = Assembler(settings, dropped, lossless_source=sees_whole)
        # Roots to look at, in order of time.
        self._due: deque[SpanRecord] = deque()

    @property
    def waiting(self) -> int:
        """About how many turns await a verdict."""
        return len(self._due) + len(self._forest.gaps)

    @property
    def is_full(self) -> bool:
        most = self._settings.max_open_turns
        forest = self._forest
        return len(self._due) > most or len(forest.records) > most * _SPANS_PER_TURN or forest.weight > _MOST_BYTES

    def awaits(self, key: int) -> bool:
        """Whether a plain span matters, as the link between others."""
        return key in self._forest.children or self._store.spent.get(key) is not None

    def add(self, record: SpanRecord, now: float) -> None:
        key, parent, closed = record.key, record.parent_key, self._store.closed
        if key in self._forest.records or key in closed.new or key in closed.old:
            return
        for _ in range(record.invalid_values):
            self._dropped("invalid_value", record.service)
        record.arrived = now
        if record.settles and record.effect:
            closed[key] = record.end
            self._store.ready.append(Group([record], is_turn=False))
            return
        if parent and (turn_end := closed.get(parent)) is not None and not self._forest.outlives(record, turn_end):
            self._forest.add(record)
            self._store.discard(self._forest.tree(record), turn_end)
            return
        if self._forest.add(record):
            self._leftovers.gaps.append((now + self._patience.parent, parent))
        if record.opens_turn or not parent:
            record.due = now + self._settings.settle
            self._due.append(record)
            if not record.opens_turn:
                self._store.outside.note(record)
        if record.links or record.operation_id:
            self._store.strays.add(record)
        if (
            parent
            and not record.opens_turn
            and self._store.spent.new
            and (spent := self._store.spent.get(key)) is not None
        ):
            self._store.spent[parent] = spent

    def note_loss(self, trace_id: int, when: int) -> None:
        """No turn of this trace that had started by then may be accused."""
        self._store.note_loss(trace_id, when)

    def abandon(self, key: int, reason: Drop | None) -> None:
        """Stop waiting for an open span. A turn is counted as abandoned, with all that is in it."""
        self._leftovers.abandon(key, reason)

    def wrote_beside(self, turn: Turn) -> bool:
        """Whether a write that is in no turn may be this one's. It costs more than judging, so ask seldom."""
        return self._store.wrote_beside(turn)

    def release(self, now: float, haste: FlushMode = FlushMode.NONE, most: int | None = None) -> list[Turn]:
        """The turns that are over, in order of their starts. `most` bounds the roots looked at."""
        due = self._due
        for _ in range(len(due) if most is None else min(most, len(due))):
            pressed = haste < FlushMode.FLUSH and self.is_full
            if due[0].due > now and not (haste or pressed):
                break
            root = due.popleft()
            if root.key in self._forest.records and not self._closer.close(
                root, now, FlushMode.FLUSH if pressed else haste
            ):
                root.due = now + max(self._settings.settle, _POLL)
                due.append(root)
        if not (due and most is not None and (due[0].due <= now or self.is_full)):
            self._leftovers.clear(now, haste, lambda: self.is_full)
        self._store.closed.trim()

        ready, self._store.ready = self._store.ready, []
        ready.sort(key=lambda group: (group.members[0].start, group.members[0].key))
        turns = []
        for group in ready:
            try:
                turn = self._assembler.turn(group.members, group.wholeness, group.wrapper, is_turn=group.is_turn)
            except Exception as error:  # one turn that cannot be read must not take the batch with it
                self._dropped("internal_error", group.members[0].service, error)
            else:
                if turn.conversation and self._forest.has_earlier_turn(turn.conversation, turn.start):
                    turn.hidden_history = True
                if turn.is_turn or turn.calls:
                    turns.append(turn)
        return turns

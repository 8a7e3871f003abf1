"""Give up on what no root will come for: turns that never end, and spans whose parents never come."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from itertools import islice

from otel_effects._common.settings import Settings
from otel_effects._join.assemble.split import split
from otel_effects._join.buffer.completion import Closer
from otel_effects._join.buffer.span_buffer import without_turns
from otel_effects._join.buffer.state import Group, Store, is_evidence
from otel_effects._join.policy import FlushMode, Timeouts
from otel_effects._model.span_record import SpanRecord
from otel_effects._model.vocabulary import Drop


class Eviction:
    def __init__(self, store: Store, closer: Closer, settings: Settings, patience: Timeouts) -> None:
        self._store = store
        self._closer = closer
        self._forest, self._around, self._open, self._dropped = store.forest, store.around, store.open, store.dropped
        self._settings = settings
        self._patience = patience
        # Parents that have not come, each with when to look at it.
        self.gaps: deque[tuple[float, int]] = deque()

    def abandon(self, key: int, reason: Drop | None) -> None:
        seen = self._open.look(key) if self._open else None
        if self._open and seen and seen[0] in ("run", "workflow"):
            root = self._open.give_up(key)
            root.opens_turn, root.tagged_ending = True, "abandoned"
            root.end = 1 << 63  # whatever starts beneath it later is still its own
            self._forest.add(root)
            members = self._around.with_open_spans(root)
            self._store.take(members, root.end)
            root.end = root.start
            if members[1:] or root.role != "workflow":
                self._store.ready.append(Group(members))
                if reason:
                    self._dropped(reason, root.service)
        elif self._store.let_go(key, reason, as_turn=True) and self._open and seen and seen[0]:
            self._open.give_up(key)

    def clear(self, now: float, haste: FlushMode, is_full: Callable[[], bool]) -> None:
        gaps, forest = self.gaps, self._forest
        while gaps and (gaps[0][0] <= now or haste == FlushMode.FINAL or len(gaps) > 2 * self._settings.max_open_turns):
            gap = gaps.popleft()[1]
            if gap in forest.children and gap not in forest.records:
                self._look_at_gap(gap, now, haste)

        oldest = now - self._settings.turn_timeout
        while forest.records:
            before = len(forest.records)
            for record in list(islice(forest.records.values(), 256)):
                is_over = haste == FlushMode.FINAL or record.arrived < oldest
                if not (is_over or is_full()):
                    break
                if record.key in forest.records:
                    self.evict(record, now, None if haste == FlushMode.FINAL else "expired" if is_over else "evicted")
            if len(forest.records) == before:
                break
        for probe in self._store.strays.expired(float("inf") if haste == FlushMode.FINAL else oldest):
            self._dropped("orphan", probe.service)

    def _look_at_gap(self, gap: int, now: float, haste: FlushMode) -> None:
        if self._open is not None:
            seen = self._open.look(gap)
            if seen and seen[0]:
                return
            # Give a turn that is still open in this trace its chance to adopt them.
            if haste < FlushMode.FINAL and self._open.has_trace(gap >> 64):
                self.gaps.append((now + self._patience.parent, gap))
            else:
                self._store.let_go(gap, None, as_turn=False)
        elif not any(is_evidence(p) or p.opens_turn for top in self._forest.below(gap) for p in self._forest.tree(top)):
            self._store.let_go(gap, None, as_turn=False)

    def evict(self, record: SpanRecord, now: float, reason: Drop | None) -> None:
        line = [record, *self._forest.ancestors(record)]
        key, outermost = line[-1].parent_key, None
        while self._open is not None and key and (seen := self._open.look(key)):
            outermost = key if seen[0] == "run" else outermost
            key = seen[1]
        if outermost:
            self.abandon(outermost, reason)
        elif root := next((p for p in reversed(line) if p.opens_turn), None):
            if line[-1].parent_key in self._forest.records:
                # The parents form a loop, in which each would wait for the other.
                members = self._forest.tree(root)
                self._closer.finish(root, members, split(members), "lossy", 0)
            else:
                self._closer.close(root, now, FlushMode.FINAL)
        elif line[-1].parent_key and line[-1].parent_key not in self._forest.records:
            self.abandon(line[-1].parent_key, reason)
        if record.key in self._forest.records:
            self._store.loosen(without_turns(self._forest.tree(record)))

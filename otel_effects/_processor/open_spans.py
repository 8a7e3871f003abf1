"""The spans that are open in this process, indexed for the join. Only the worker uses this."""

from collections import OrderedDict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any
from weakref import ref

from opentelemetry.sdk.trace import Span

from otel_effects._common.settings import Settings
from otel_effects._conventions import read_span, role_while_open
from otel_effects._join.policy import OpenSpans
from otel_effects._model.span import SPAN_ID_MASK, Role, SpanRecord, blank_record
from otel_effects._model.vocabulary import Drop
from otel_effects._processor.held_span import HeldSpan
from otel_effects._processor.sdk_span import SdkSpan
from otel_effects._processor.span_queue import SpanQueue

_MAX_DEPTH = 1_000
_ENTRY_BYTES = 500
# How many of the latest open spans to search for a tool call that is in no turn.
_MAX_SEARCHED = 100


@dataclass(slots=True)
class _Entry:
    span: ref[Span]
    # Its name and small attributes when it was indexed, in case the application lets go of it without ending it.
    outline: HeldSpan
    parent: int
    since: float

    def view(self) -> SdkSpan:
        span = self.span()
        return self.outline if span is None else SdkSpan(span)


class _Entries(OrderedDict[int, _Entry]):
    """Oldest first. These do not evict by themselves, because the join must release a turn before it goes."""

    size_bytes = 0


class OpenSpanIndex(OpenSpans):
    """An index of open spans. Turns and other spans have separate caps, so that other spans cannot evict a turn."""

    def __init__(self, queue: SpanQueue, settings: Settings) -> None:
        self._queue = queue
        self._settings = settings
        self._turns, self._others = _Entries(), _Entries()
        # For each of the two, which leaves at least a third of the budget to spans that have ended.
        self._max_bytes = settings.budget.turns // 3
        self._children: dict[int, dict[int, None]] = {}
        self._count_by_trace: dict[int, int] = {}

    @property
    def turns(self) -> int:
        return len(self._turns)

    def index_started(self, now: float) -> None:
        """Index the spans that have started since the last call and are still open."""
        started, indexed = self._queue.started, self._queue.indexed
        for span_id in list(started):
            span = started.get(span_id)
            if span is None:
                continue
            # In `indexed` before it leaves `started`, so that a thread that ends it now finds it in one or the other.
            indexed[span_id] = ref(span)
            if started.pop(span_id, None) is None:
                del indexed[span_id]
            else:
                self._add(span, now)

    def relink(self, key: int) -> int:
        """Return the key of the span or its nearest ancestor, skipping ordinary spans that have ended, or else 0."""
        span_id = key & SPAN_ID_MASK
        if span_id not in self._queue.links:
            return key
        nearest = self._queue.links.nearest_relevant(span_id)
        return nearest and key & ~SPAN_ID_MASK | nearest

    def remove(self, key: int) -> bool:
        """Remove a span from the index, and return whether it was there."""
        entries = self._turns if key in self._turns else self._others
        entry = entries.pop(key, None)
        if entry is None:
            return False
        self._resize(entries, -entry.outline.size_bytes - _ENTRY_BYTES)
        self._queue.indexed.pop(key & SPAN_ID_MASK, None)
        if entry.parent:
            del self._children[entry.parent][key]
            if not self._children[entry.parent]:
                del self._children[entry.parent]
        if left := self._count_by_trace.pop(key >> 64) - 1:
            self._count_by_trace[key >> 64] = left
        return True

    def take_overdue(self, now: float, *, everything: bool) -> Iterator[tuple[int, int, Drop | None]]:
        """Remove spans past a cap or time limit. Yield (outermost open turn's key or own key, start, drop reason)."""
        cutoff = now - self._settings.turn_timeout
        for entries in (self._turns, self._others):
            while entries:
                key, entry = next(iter(entries.items()))
                reason: Drop | None
                if everything:
                    reason = None
                elif len(entries) > self._settings.max_open_turns or entries.size_bytes > self._max_bytes:
                    reason = "evicted"
                elif entry.since >= cutoff:
                    break
                elif role_while_open(entry.view()) == "session":  # it may stay open for days
                    entry.since = now
                    entries.move_to_end(key)
                    continue
                else:
                    reason = "expired"
                yield self._outermost_turn(key), entry.outline.start, reason
                self.remove(key)

    def find(self, key: int) -> tuple[Role | None, int] | None:
        if entry := self._turns.get(key):
            return "run", entry.parent
        if entry := self._others.get(key):
            return role_while_open(entry.view()), entry.parent
        nearest = self.relink(key)
        return None if nearest == key else (None, nearest)

    @property
    def has_agent_work(self) -> bool:
        return bool(self._turns) or any(self.orphan_starts("model"))

    def is_run(self, key: int) -> bool:
        return key in self._turns

    def children_of(self, key: int) -> Collection[int]:
        return self._children.get(key, ())

    def attributes(self, key: int, names: Iterable[str]) -> dict[str, Any]:
        entry = self._turns.get(key) or self._others.get(key)
        present = entry.view().attributes if entry else {}
        return {name: present[name] for name in names if name in present}

    def has_trace(self, trace_id: int) -> bool:
        return trace_id in self._count_by_trace

    def orphan_starts(self, *roles: Role) -> Iterator[int]:
        for key in islice(reversed(self._others), _MAX_SEARCHED):
            entry = self._others[key]
            # A call beneath a span that has ended is some other turn's late call, and not an orphan.
            is_orphan = not entry.parent or (entry.parent in self._others and self._outermost_turn(key) == key)
            if is_orphan and role_while_open(view := entry.view()) in roles:
                yield view.start

    def abandon(self, key: int) -> SpanRecord:
        entry = self._turns.get(key) or self._others[key]
        if span := entry.span():
            self._queue.abandoned[key & SPAN_ID_MASK] = span
        self.remove(key)
        view = entry.view()
        view.parent_key = entry.parent
        try:
            return read_span(view)
        except Exception:  # its events can change while they are read
            return blank_record(view)

    def _add(self, span: Span, now: float) -> None:
        view = HeldSpan(span)
        key, parent = view.key, self.relink(view.parent_key)
        # A run inside an open turn is part of it, and needs no place among the turns.
        is_turn = role_while_open(view) == "run" and parent not in self._turns
        view.drop_content()
        entries = self._turns if is_turn else self._others
        entries[key] = _Entry(ref(span), view, parent, now)
        self._resize(entries, view.size_bytes + _ENTRY_BYTES)
        if parent:
            self._children.setdefault(parent, {})[key] = None
        self._count_by_trace[key >> 64] = self._count_by_trace.get(key >> 64, 0) + 1

    def _resize(self, entries: _Entries, change: int) -> None:
        entries.size_bytes += change
        self.size_bytes += change

    def _outermost_turn(self, key: int) -> int:
        """The outermost open run at or above a span, or else the span itself."""
        outermost = key
        for _ in range(_MAX_DEPTH):
            found = self.find(key) if key else None
            if found is None:
                break
            role, parent = found
            outermost, key = key if role == "run" else outermost, parent
        return outermost

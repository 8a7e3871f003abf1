"""The spans that are open in this process, indexed for the join. Only the worker uses this."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from opentelemetry.sdk.trace import Span

from otel_effects._common.settings import Settings
from otel_effects._conventions import read_span, role_while_open
from otel_effects._model.span import SPAN_ID_MASK
from otel_effects._model.span_record import Role, SpanRecord, blank_record
from otel_effects._model.vocabulary import Drop
from otel_effects._processor.sdk_span import SdkSpan
from otel_effects._processor.span_queue import SpanQueue

_DEEPEST = 1_000
_LATEST = 100
_MOST_BYTES = 128_000_000


@dataclass(slots=True)
class _Entry:
    span: Span
    parent: int
    since: float
    # The text that it held when it was first seen.
    weight: int


class OpenSpanIndex:
    """Turns and other spans have a cap each, so that many open connections cannot push a turn out."""

    def __init__(self, intake: SpanQueue, settings: Settings) -> None:
        self._intake = intake
        self._settings = settings
        self._turns: OrderedDict[int, _Entry] = OrderedDict()
        self._others: OrderedDict[int, _Entry] = OrderedDict()
        self._children: dict[int, dict[int, None]] = {}
        self._in_trace: dict[int, int] = {}
        self._weight = 0

    def __len__(self) -> int:
        return len(self._turns) + len(self._others)

    @property
    def turns(self) -> int:
        return len(self._turns)

    def take_started(self, now: float) -> None:
        started, watched = self._intake.started, self._intake.watched
        for span_id in list(started):
            span = started.get(span_id)
            if span is None:
                continue
            watched[span_id] = span
            if started.pop(span_id, None) is None:
                del watched[span_id]
                continue
            view = SdkSpan(span)
            parent = self.linked(view.parent_key)
            # A run inside an open turn is part of it, and needs no place among the turns.
            is_turn = role_while_open(view) == "run" and parent not in self._turns
            weight = sum([len(value) for value in view.attributes.values() if type(value) is str]) if is_turn else 0
            self._weight += weight
            (self._turns if is_turn else self._others)[view.key] = _Entry(span, parent, now, weight)
            if parent:
                self._children.setdefault(parent, {})[view.key] = None
            self._in_trace[view.key >> 64] = self._in_trace.get(view.key >> 64, 0) + 1

    def linked(self, key: int) -> int:
        """The nearest of a span and its ancestors that is not an ordinary span that has ended."""
        links = self._intake.links
        for _ in range(_DEEPEST):
            parent = links.get(key & SPAN_ID_MASK)
            if parent is None:
                break
            key = parent and key & ~SPAN_ID_MASK | parent
        return key

    def forget(self, key: int) -> _Entry | None:
        entry = self._turns.pop(key, None) or self._others.pop(key, None)
        if entry:
            self._weight -= entry.weight
            self._intake.watched.pop(key & SPAN_ID_MASK, None)
            if entry.parent:
                del self._children[entry.parent][key]
                if not self._children[entry.parent]:
                    del self._children[entry.parent]
            if left := self._in_trace.pop(key >> 64) - 1:
                self._in_trace[key >> 64] = left
        return entry

    def overdue(self, now: float, *, everything: bool = False) -> Iterator[tuple[int, int, Drop | None]]:
        """Spans past a cap or the time limit, with their starts. One that the caller does not give up is forgotten."""
        oldest = now - self._settings.turn_timeout
        for entries in (self._turns, self._others):
            while entries:
                key, entry = next(iter(entries.items()))
                is_crowded = len(entries) > self._settings.max_open_turns or self._weight > _MOST_BYTES
                if not (everything or is_crowded or entry.since < oldest):
                    break
                if not (everything or is_crowded) and role_while_open(SdkSpan(entry.span)) == "session":
                    entry.since = now
                    entries.move_to_end(key)
                    continue
                reason: Drop | None = None if everything else "evicted" if is_crowded else "expired"
                yield self._outermost_turn(key), entry.span.start_time or 0, reason
                self.forget(key)

    def _outermost_turn(self, key: int) -> int:
        """A turn is given up whole, whichever of its spans is overdue."""
        found, above = key, key
        for _ in range(_DEEPEST):
            seen = self.look(above) if above else None
            if seen is None:
                break
            found, above = above if seen[0] == "run" else found, seen[1]
        return found

    def look(self, key: int) -> tuple[Role | None, int] | None:
        if entry := self._turns.get(key):
            return "run", entry.parent
        if entry := self._others.get(key):
            return role_while_open(SdkSpan(entry.span)), entry.parent
        linked = self.linked(key)
        return None if linked == key else (None, linked)

    def below(self, key: int) -> Collection[int]:
        return self._children.get(key, ())

    def has_trace(self, trace_id: int) -> bool:
        return trace_id in self._in_trace

    def loose_calls(self) -> Iterator[int]:
        for key in islice(reversed(self._others), _LATEST):
            entry = self._others[key]
            # Beneath a span that has ended it is some other turn's late call.
            is_loose = not entry.parent or (entry.parent in self._others and self._outermost_turn(key) == key)
            if is_loose and role_while_open(view := SdkSpan(entry.span)) == "tool":
                yield view.start

    def give_up(self, key: int) -> SpanRecord:
        entry = self._turns.get(key) or self._others[key]
        self._intake.given_up[key & SPAN_ID_MASK] = entry.span
        self.forget(key)
        view = SdkSpan(entry.span)
        view.parent_key = entry.parent
        try:
            return read_span(view)
        except Exception:  # its events can change while they are read
            return blank_record(view)

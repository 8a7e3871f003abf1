"""Keeps unsampled spans until their turn is judged, within a cap on memory."""

from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

from opentelemetry.sdk.trace import ReadableSpan

from otel_effects._common import compat
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._conventions import AGENT_MARKERS

# Memory, as measured on the SDK: an empty span with its index entries, and each attribute or event.
_SPAN_BYTES = 3_000
_ATTRIBUTE_BYTES = 120
_EVENT_BYTES = 800
_MAX_EVICTED_TRACES = 16_384
# After a turn is removed, a trace is searched for other agent spans only if it has at most this many left.
_MAX_SEARCHED_SPANS = 64


class StoredSpan(NamedTuple):
    span: ReadableSpan
    parent: int
    size: int


class _Trace:
    __slots__ = ("children", "entries", "size")

    def __init__(self) -> None:
        self.entries: dict[int, StoredSpan] = {}
        # By parent, its children's ids.
        self.children: dict[int, dict[int, None]] = {}
        self.size = 0


class UnsampledSpans:
    """A size-capped store of unsampled spans, grouped by trace. The caller must hold a lock.

    Traces without an agent's span are evicted first, so that ordinary traffic cannot push out a slow turn.
    """

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        # By trace id, the end time of its last evicted span.
        self._evicted: BoundedMap[int, int] = BoundedMap(_MAX_EVICTED_TRACES)
        self._ordinary: BoundedMap[int, _Trace] = BoundedMap(max_bytes, weigh=attrgetter("size"), on_evict=self._lose)
        self._of_agents: BoundedMap[int, _Trace] = BoundedMap(max_bytes, weigh=attrgetter("size"), on_evict=self._lose)

    def add(self, trace_id: int, span_id: int, entry: StoredSpan) -> None:
        traces = self._of_agents if trace_id in self._of_agents or _is_of_an_agent(entry) else self._ordinary
        trace = self._take(trace_id)
        if span_id not in trace.entries:
            trace.entries[span_id] = entry
            trace.children.setdefault(entry.parent, {})[span_id] = None
            trace.size += entry.size
        traces.put(trace_id, trace)
        # The two maps share the one cap.
        while self._ordinary and self._ordinary.weight + self._of_agents.weight > self._max_bytes:
            self._ordinary.evict_oldest()

    def lost_since(self, trace_id: int, start: int) -> bool:
        """Whether an evicted span of the trace ended at or after `start`."""
        return self._evicted.get(trace_id, -1) >= start

    def take(self, trace_id: int) -> dict[int, StoredSpan]:
        return self._take(trace_id).entries

    def forget(self, trace_id: int, root: int) -> None:
        """Remove one turn's spans. Its trace may hold other turns."""
        trace = self._of_agents.take(trace_id)
        if trace is None:
            return
        span_ids = [root]
        for span_id in span_ids:
            span_ids += trace.children.pop(span_id, ())
            if entry := trace.entries.pop(span_id, None):
                trace.size -= entry.size
                trace.children.get(entry.parent, {}).pop(span_id, None)
        if left := trace.entries.values():
            is_ordinary = len(left) <= _MAX_SEARCHED_SPANS and not any(map(_is_of_an_agent, left))
            (self._ordinary if is_ordinary else self._of_agents).put(trace_id, trace)

    def _take(self, trace_id: int) -> _Trace:
        return self._of_agents.take(trace_id) or self._ordinary.take(trace_id) or _Trace()

    def _lose(self, trace_id: int, trace: _Trace) -> None:
        self._evicted.put(trace_id, max(entry.span.end_time or 0 for entry in trace.entries.values()))


def _is_of_an_agent(entry: StoredSpan) -> bool:
    return not AGENT_MARKERS.isdisjoint(compat.span_attributes(entry.span))


def stored_span(span: ReadableSpan) -> StoredSpan:
    size = _SPAN_BYTES + _size(compat.span_attributes(span).values())
    for attributes in (*(event.attributes for event in span.events), *(link.attributes for link in span.links)):
        size += _EVENT_BYTES + _size((attributes or {}).values())
    return StoredSpan(span, span.parent.span_id if span.parent else 0, size)


def _size(values: Iterable[Any]) -> int:
    size = 0
    for value in values:
        size += _ATTRIBUTE_BYTES
        if isinstance(value, str | bytes):
            size += value.__sizeof__()
        elif isinstance(value, tuple | list):
            size += _size(value)
        elif not isinstance(value, int | float) and isinstance(value, Mapping):
            size += _size(value.values())
    return size

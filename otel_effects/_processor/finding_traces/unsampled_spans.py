"""Unsampled spans, held until their turn is judged, within a cap on memory. The caller holds a lock."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from opentelemetry.sdk.trace import ReadableSpan

from otel_effects._common import compat
from otel_effects._common.recent import Recent
from otel_effects._conventions import AGENT_MARKERS

# Measured on the SDK: a span with its containers and our index, and one more attribute or event.
_SPAN_BYTES = 3_000
_ATTRIBUTE_BYTES = 120
_EVENT_BYTES = 800
_REMEMBERED_EVICTIONS = 16_384
# A trace with more spans left than this is not searched again after each of its turns.
_FEW = 64


class StoredSpan(NamedTuple):
    span: ReadableSpan
    parent: int
    size: int


class _Trace:
    __slots__ = ("children", "entries")

    def __init__(self) -> None:
        self.entries: dict[int, StoredSpan] = {}
        self.children: dict[int, dict[int, None]] = {}


class UnsampledSpans:
    """Traces with no agent's span in them go first, so that ordinary traffic cannot push a slow turn out."""

    def __init__(self, max_bytes: int) -> None:
        self.size = 0
        self._max_bytes = max_bytes
        self._ordinary: OrderedDict[int, _Trace] = OrderedDict()
        self._of_agents: OrderedDict[int, _Trace] = OrderedDict()
        # By trace, when the last span that was pushed out had ended.
        self._evicted: Recent[int] = Recent(_REMEMBERED_EVICTIONS)

    def add(self, trace_id: int, span_id: int, entry: StoredSpan) -> None:
        trace = self._of_agents.pop(trace_id, None)
        is_ordinary = trace is None and not _is_of_an_agent(entry)
        trace = trace or self._ordinary.pop(trace_id, None) or _Trace()
        (self._ordinary if is_ordinary else self._of_agents)[trace_id] = trace
        if span_id not in trace.entries:
            trace.entries[span_id] = entry
            trace.children.setdefault(entry.parent, {})[span_id] = None
            self.size += entry.size
        while self.size > self._max_bytes and (self._ordinary or self._of_agents):
            oldest, lost = (self._ordinary or self._of_agents).popitem(last=False)
            self.size -= sum(each.size for each in lost.entries.values())
            self._evicted[oldest] = max(each.span.end_time or 0 for each in lost.entries.values())

    def lost_since(self, trace_id: int, start: int) -> bool:
        return (self._evicted.get(trace_id) or -1) >= start

    def take(self, trace_id: int) -> dict[int, StoredSpan]:
        trace = self._of_agents.pop(trace_id, None) or self._ordinary.pop(trace_id, None) or _Trace()
        self.size -= sum(entry.size for entry in trace.entries.values())
        return trace.entries

    def forget(self, trace_id: int, root: int) -> None:
        """Let one turn go. Its trace may hold others."""
        trace = self._of_agents.get(trace_id)
        if trace is None:
            return
        span_ids = [root]
        for span_id in span_ids:
            span_ids += trace.children.pop(span_id, ())
            if entry := trace.entries.pop(span_id, None):
                self.size -= entry.size
                trace.children.get(entry.parent, {}).pop(span_id, None)
        if not trace.entries:
            del self._of_agents[trace_id]
        elif len(trace.entries) <= _FEW and not any(map(_is_of_an_agent, trace.entries.values())):
            self._ordinary[trace_id] = self._of_agents.pop(trace_id)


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

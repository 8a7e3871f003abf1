"""Hands spans from the application's threads to the worker. It takes no lock: each step is one atomic operation."""

from __future__ import annotations

import asyncio
import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any
from weakref import WeakValueDictionary, ref

from opentelemetry.sdk.trace import ReadableSpan, Span

from otel_effects._common.compat import span_attributes
from otel_effects._common.steps import running_loop
from otel_effects._conventions import AGENT_MARKERS, BARE_NAMES, MARKERS
from otel_effects._conventions.unrecognised import has_agent_keys
from otel_effects._join.links import ParentLinks
from otel_effects._model.log_event import LogEvent
from otel_effects._model.span import SPAN_ID_MASK
from otel_effects._processor.held_span import SMALL_BYTES, HeldLog, HeldSpan

# The backlogs, in spans, at which a hook wakes the worker, also yields its time slice to it, and drops the span.
_WAKE_AT = 512
_YIELD_AT = 4_096
_MAX_QUEUED = 50_000
# The first two again, as shares of the queue's bytes.
_WAKE_SHARE = 0.1
_YIELD_SHARE = 0.4
# From each of these shares on, a span is queued without its attributes of over this many bytes. Histories go first.
_MAX_ATTRIBUTE_BYTES = {0.7: 4_000, 0.85: SMALL_BYTES}
_MAX_LOG_SHARE = min(_MAX_ATTRIBUTE_BYTES)
_MAX_LOSSES = 50_000
_MAX_LINKS = 32_768
# How many levels above an HTTP or database call to search for a tool.
_MAX_LEVELS_UP = 6

_is_unmarked = MARKERS.isdisjoint
_is_not_of_an_agent = AGENT_MARKERS.isdisjoint


class SpanQueue:
    """The started and ended spans that await the worker. Most ordinary spans leave only a link to their parent."""

    def __init__(self, max_bytes: int, keep: Iterable[str] = ()) -> None:
        """A span with one of the attributes in `keep` is queued too, as a turn beneath it inherits them."""
        self._has_nothing_to_read = AGENT_MARKERS.union(keep).isdisjoint
        # Open spans by span id: those that the worker has not seen yet, has indexed, and has stopped waiting for.
        self.started: dict[int, Span] = {}
        # The last two are weak, since a span that is never ended must not keep its content alive.
        self.indexed: dict[int, ref[Span]] = {}
        self.abandoned: WeakValueDictionary[int, Span] = WeakValueDictionary()
        self.ended: deque[HeldSpan | HeldLog] = deque()
        # The hooks add to this and the worker subtracts. It starts again from 0 when the queue is empty, so that an
        # update which a race has lost does not last.
        self.size_bytes = 0
        self._max_bytes = max_bytes
        self._wake_bytes = int(max_bytes * _WAKE_SHARE)
        # By span id. A write can start beneath an ordinary span after that span has ended.
        self.links = ParentLinks(_MAX_LINKS)
        # Traces that lack a span, each with the time by which a turn must have started to be affected.
        self.losses: deque[tuple[int, int]] = deque(maxlen=_MAX_LOSSES)
        self.dropped_count = 0
        self.wake = threading.Event()
        # Set by the worker while the sinks are behind, to slow the application down.
        self.has_sink_backlog = False
        self._created = time.time_ns()

    @property
    def is_behind(self) -> bool:
        return len(self.ended) >= _WAKE_AT or self.size_bytes >= self._wake_bytes

    def start(self, span: Span) -> None:
        started = self.started
        started[span.get_span_context()[1]] = span
        if len(started) >= _YIELD_AT:
            self._apply_backpressure(should_yield=True)

    def end(self, span: ReadableSpan) -> HeldSpan | None:
        """Return the span as it was queued, or None if it is of no interest."""
        context: Any = span.context
        span_id, started = context[1], self.started
        is_new = span_id in started
        if is_new:
            attributes = span_attributes(span)
            if self._has_nothing_to_read(attributes) and self._is_ordinary(span, attributes):
                parent, links = span.parent, self.links
                links[span_id] = parent[1] if parent else 0
                if len(links) > _MAX_LINKS:  # cheaper than `put`, on the path that every ordinary span takes
                    links.evict_oldest()
                if started.pop(span_id, None) is not None:
                    return None
        elif span_id not in self.indexed and not self._accept_unseen(span):
            return None

        held = HeldSpan(span)
        if not held.parent_key:  # nothing else then ties a loop's calls to its steps
            loop = running_loop()
            held.task = id(task) if loop and (task := asyncio.current_task(loop)) else threading.get_ident()
        queued, size = len(self.ended), self.size_bytes + held.size_bytes
        is_behind = queued >= _WAKE_AT or size >= self._wake_bytes or self.has_sink_backlog
        fits = (not is_behind and queued < _MAX_QUEUED) or self._make_fit(held)
        if fits:
            # Queued before it leaves `started`, so that the worker always finds it in one or the other.
            self._append(held)
        if is_new and started.pop(span_id, None) is None and fits:
            self._append(held)  # the worker indexed it as open just now, and may have taken the first copy
        if is_behind:
            self._apply_backpressure(should_yield=queued >= _YIELD_AT or size >= self._max_bytes * _YIELD_SHARE)
        return held

    def add_log(self, event: LogEvent) -> None:
        """Queue the content of an open span. Any other span may be another provider's, or dropped by the sampler."""
        span_id = event.span_key & SPAN_ID_MASK
        if span_id not in self.started and span_id not in self.indexed:
            return
        held = HeldLog(event)
        # Logs hold only content, which is the first to go when the queue fills.
        if len(self.ended) < _MAX_QUEUED and self.size_bytes + held.size_bytes <= self._max_bytes * _MAX_LOG_SHARE:
            self._append(held)
        else:
            self.losses.append((event.span_key >> 64, time.time_ns()))
            self.dropped_count += 1
        if self.is_behind:
            self._apply_backpressure(should_yield=len(self.ended) >= _YIELD_AT)

    def ignore_open_spans_of(self, other: SpanQueue) -> None:
        indexed = {span_id: span for span_id, reference in other.indexed.items() if (span := reference())}
        self.abandoned.update({**indexed, **other.started, **other.abandoned})

    def _append(self, span: HeldSpan | HeldLog) -> None:
        self.size_bytes += span.size_bytes
        self.ended.append(span)

    def _make_fit(self, span: HeldSpan) -> bool:
        """Return whether there is room for the span. Its content goes first, so that its turn is still counted."""
        size = span.size_bytes
        for share, max_bytes in _MAX_ATTRIBUTE_BYTES.items():
            if self.size_bytes + span.size_bytes > self._max_bytes * share:
                span.drop_content(max_bytes)
        fits = len(self.ended) < _MAX_QUEUED and self.size_bytes + span.size_bytes <= self._max_bytes
        if not fits:
            self.losses.append((span.key >> 64, time.time_ns()))
        elif span.size_bytes < size:
            span.lost_content_at = time.time_ns()
        self.dropped_count += span.size_bytes < size or not fits
        return fits

    def _accept_unseen(self, span: ReadableSpan) -> bool:
        """Whether to queue a span that was not known to be open."""
        context: Any = span.context
        if context[1] in self.abandoned:
            return False
        if (start := span.start_time or 0) < self._created <= (span.end_time or 0):
            self.losses.append((context[0], start))  # it was open before this processor could see its children
        return True

    def _is_ordinary(self, span: ReadableSpan, attributes: Mapping[str, Any]) -> bool:
        """Whether a span that has no agent attributes can be reduced to a parent link, because it holds no evidence."""
        if _is_unmarked(attributes):
            return not (span.dropped_attributes or span.name in BARE_NAMES or has_agent_keys(attributes))
        # An HTTP or database call matters only beneath a tool.
        parent = span.parent
        for _ in range(_MAX_LEVELS_UP):
            if parent is None or parent.is_remote:
                return True
            above = self.started.get(parent[1])
            if above is None and (indexed := self.indexed.get(parent[1])):
                above = indexed()
            if above is None or not _is_not_of_an_agent(tuple(span_attributes(above))):
                return False
            parent = above.parent
        return True

    def _apply_backpressure(self, *, should_yield: bool) -> None:
        if not self.wake.is_set():
            self.wake.set()
        if should_yield or self.has_sink_backlog:
            # Many busy threads would starve the worker. This gives up the time slice, and waits for nothing.
            time.sleep(0)

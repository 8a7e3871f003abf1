"""Hands spans from the application's threads to the worker. It takes no lock: each step is one atomic operation."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Mapping
from typing import Any
from weakref import WeakValueDictionary

from opentelemetry.sdk.trace import ReadableSpan, Span

from otel_effects._common.compat import span_attributes
from otel_effects._conventions import AGENT_MARKERS, BARE_NAMES, MARKERS
from otel_effects._join.links import ParentLinks
from otel_effects._processor.sdk_span import SdkSpan

# The backlogs at which a hook wakes the worker, also yields its time slice to it, and drops the span.
_WAKE_AT = 512
_YIELD_AT = 4_096
_MAX_QUEUED = 50_000
_MAX_LOSSES = 50_000
_MAX_LINKS = 32_768
# How many levels above an HTTP or database call to search for a tool.
_MAX_LEVELS_UP = 6

_is_unmarked = MARKERS.isdisjoint
_is_not_of_an_agent = AGENT_MARKERS.isdisjoint


class SpanQueue:
    """The started and ended spans that await the worker. Most ordinary spans leave only a link to their parent."""

    def __init__(self) -> None:
        # Open spans by span id: those that the worker has not seen yet, has indexed, and has stopped waiting for.
        self.started: dict[int, Span] = {}
        self.indexed: dict[int, Span] = {}
        self.abandoned: WeakValueDictionary[int, Span] = WeakValueDictionary()
        self.ended: deque[SdkSpan] = deque()
        # By span id. A write can start beneath an ordinary span after that span has ended.
        self.links = ParentLinks(_MAX_LINKS)
        # Traces that lack a span, each with the time by which a turn must have started to be affected.
        self.losses: deque[tuple[int, int]] = deque(maxlen=_MAX_LOSSES)
        self.dropped_count = 0
        self.wake = threading.Event()
        # Set by the worker while the sinks are behind, to slow the application down.
        self.has_sink_backlog = False
        self._created = time.time_ns()

    def start(self, span: Span) -> None:
        started = self.started
        started[span.get_span_context()[1]] = span
        if len(started) >= _YIELD_AT:
            self._apply_backpressure(len(started))

    def end(self, span: ReadableSpan) -> None:
        context: Any = span.context
        span_id, started = context[1], self.started
        is_new = span_id in started
        if is_new:
            attributes = span_attributes(span)
            if _is_not_of_an_agent(attributes) and self._is_ordinary(span, attributes):
                parent, links = span.parent, self.links
                links[span_id] = parent[1] if parent else 0
                if len(links) > _MAX_LINKS:  # cheaper than `put`, on the path that every ordinary span takes
                    links.evict_oldest()
                if started.pop(span_id, None) is not None:
                    return
        elif span_id not in self.indexed and not self._accept_unseen(span):
            return

        ended = self.ended
        queued = len(ended)
        if queued < _MAX_QUEUED:
            # Queued before it leaves `started`, so that the worker always finds it in one or the other.
            ended.append(SdkSpan(span))
        else:
            self.losses.append((context[0], time.time_ns()))
            self.dropped_count += 1
        if is_new and started.pop(span_id, None) is None and queued < _MAX_QUEUED:
            ended.append(SdkSpan(span))  # the worker indexed it as open just now, and may have taken the first copy
        if queued >= _WAKE_AT or self.has_sink_backlog:
            self._apply_backpressure(queued)

    def ignore_open_spans_of(self, other: SpanQueue) -> None:
        self.abandoned.update({**other.indexed, **other.started, **other.abandoned})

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
            return not span.dropped_attributes and span.name not in BARE_NAMES
        # An HTTP or database call matters only beneath a tool.
        parent = span.parent
        for _ in range(_MAX_LEVELS_UP):
            if parent is None or parent.is_remote:
                return True
            above = self.started.get(parent[1]) or self.indexed.get(parent[1])
            if above is None or not _is_not_of_an_agent(tuple(span_attributes(above))):
                return False
            parent = above.parent
        return True

    def _apply_backpressure(self, backlog: int) -> None:
        if not self.wake.is_set():
            self.wake.set()
        if backlog >= _YIELD_AT or self.has_sink_backlog:
            # Many busy threads would starve the worker. This gives up the time slice, and waits for nothing.
            time.sleep(0)

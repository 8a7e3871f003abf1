"""What runs on the application's threads. It takes no lock: each step is one atomic operation on a dict or a deque."""

from __future__ import annotations

import threading
import time
from collections import deque
from typing import Any
from weakref import WeakValueDictionary

from opentelemetry.sdk.trace import ReadableSpan, Span

from otel_effects._common import compat
from otel_effects._common.recent import Recent
from otel_effects._conventions import AGENT_MARKERS, BARE_NAMES, MARKERS
from otel_effects._processor.sdk_span import SdkSpan

WAKE_AT = 512
_YIELD_AT = 4_096
_MOST_QUEUED = 50_000
_REMEMBERED_LINKS = 16_384
_LEVELS_TO_A_TOOL = 6

_is_ordinary = MARKERS.isdisjoint
_is_not_of_an_agent = AGENT_MARKERS.isdisjoint


class SpanQueue:
    """Most spans start and end between two looks of the worker, and never reach it."""

    def __init__(self) -> None:
        # By span id: open spans that the worker has not seen yet, those that it has, and those that it gave up on.
        self.started: dict[int, Span] = {}
        self.watched: dict[int, Span] = {}
        self.given_up: WeakValueDictionary[int, Span] = WeakValueDictionary()
        self.ended: deque[SdkSpan] = deque()
        # The parents of ordinary spans that have ended, since a write can start beneath one later.
        self.links: Recent[int] = Recent(_REMEMBERED_LINKS)
        # Traces that lack a span, each with the time by which a turn must have started to be affected.
        self.lost: deque[tuple[int, int]] = deque(maxlen=_MOST_QUEUED)
        self.lost_count = 0
        self._began = time.time_ns()
        self.wake = threading.Event()
        # The worker is behind with work that these queues do not show.
        self.is_pressed = False

    def start(self, span: Span) -> None:
        started = self.started
        started[span.get_span_context()[1]] = span
        if len(started) >= _YIELD_AT:
            self._press(len(started))

    def end(self, span: ReadableSpan) -> None:
        fields: Any = span
        try:  # the SDK's own fields cost a fraction of its properties
            span_id, attributes = fields._context[1], fields._attributes._dict
        except AttributeError:
            span_id, attributes = fields.context[1], span.attributes or {}
        started = self.started
        is_new = span_id in started
        if not is_new and span_id not in self.watched and not self._admit_stranger(span):
            return
        if is_new and _is_not_of_an_agent(attributes) and self._is_plain(span, attributes):
            parent, links = span.parent, self.links.new
            links[span_id] = parent[1] if parent else 0
            if len(links) >= _REMEMBERED_LINKS:
                self.links.trim()
            if started.pop(span_id, None) is not None:
                return

        ended = self.ended
        queued = len(ended)
        if queued < _MOST_QUEUED:
            # Queued before it leaves `started`, so that the worker always finds it in one or the other.
            ended.append(SdkSpan(span))
        else:
            self.lost.append((fields.context[0], time.time_ns()))
            self.lost_count += 1
        if is_new and started.pop(span_id, None) is None and queued < _MOST_QUEUED:
            ended.append(SdkSpan(span))  # the worker took it for open just now
        if queued >= WAKE_AT or self.is_pressed:
            self._press(queued)

    def _admit_stranger(self, span: ReadableSpan) -> bool:
        """Whether to take a span that was not known to be open."""
        context: Any = span.context
        if context[1] in self.given_up:
            return False
        if (start := span.start_time or 0) < self._began <= (span.end_time or 0):
            self.lost.append((context[0], start))  # it was open before this processor could see its children
        return True

    def _is_plain(self, span: ReadableSpan, attributes: Any) -> bool:
        """Whether a span with no agent's attributes can be forgotten."""
        if _is_ordinary(attributes):
            return not span.dropped_attributes and span.name not in BARE_NAMES
        # An HTTP or database call matters only beneath a tool.
        parent = span.parent
        for _ in range(_LEVELS_TO_A_TOOL):
            if parent is None or parent.is_remote:
                return True
            above = self.started.get(parent[1]) or self.watched.get(parent[1])
            if above is None or not _is_not_of_an_agent(tuple(compat.span_attributes(above))):
                return False
            parent = above.parent
        return True

    def _press(self, backlog: int) -> None:
        if not self.wake.is_set():
            self.wake.set()
        if backlog >= _YIELD_AT or self.is_pressed:
            # Many busy threads would starve the worker. This gives up the time slice, and waits for nothing.
            time.sleep(0)

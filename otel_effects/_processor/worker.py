"""The thread that reads, joins, judges and counts, so that the application's threads do none of it."""

from __future__ import annotations

import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING

from otel_effects._common.pacer import Pacer
from otel_effects._common.settings import DEFAULT_SETTLE, Settings
from otel_effects._conventions import BARE_NAMES, MARKERS
from otel_effects._conventions.unrecognised import has_agent_keys
from otel_effects._export.reporter import Reporter
from otel_effects._join import FlushMode, JoinPolicy
from otel_effects._model.span import SPAN_ID_MASK
from otel_effects._model.verdict import Verdict
from otel_effects._pipeline.engine import Engine
from otel_effects._processor.held_span import HeldLog
from otel_effects._processor.open_spans import OpenSpanIndex
from otel_effects._processor.sdk_span import SdkSpan
from otel_effects._processor.span_queue import SpanQueue

if TYPE_CHECKING:
    from otel_effects._prober.configured import ConfiguredProbes

_TICK_SECONDS = 0.2
_PLUGIN_POLL_SECONDS = 0.002
_SCRAPE_WAIT_SECONDS = 0.5
# About one slice of work, or with a backlog as many as are freed before the garbage collector scans their objects.
_TURNS_PER_BATCH = 8
_TURNS_PER_URGENT_BATCH = 64


class _Request:
    """Another thread's wish for a step in some mode."""

    def __init__(self, mode: FlushMode, seconds: float, *, close: bool = False) -> None:
        self.mode, self.close = mode, close
        self.deadline = time.monotonic() + seconds
        self.done = threading.Event()
        self.is_judged = False


class Worker:
    """Owns the background thread, span queue and engine of one process. A forked child gets a new worker."""

    def __init__(
        self,
        settings: Settings,
        reporter: Reporter,
        self_check: Callable[[bool], bool],
        probes: ConfiguredProbes | None,
    ) -> None:
        """`self_check(has_judged)` runs at each step, and returns whether unsampled traces have all their spans."""
        self.queue = SpanQueue(settings.budget.queue, settings.keep)
        self._is_unmarked = MARKERS.union(settings.keep).isdisjoint
        self._reporter = reporter
        self._self_check = self_check
        self._open_spans = OpenSpanIndex(self.queue, settings)
        # A longer grace period than the default was asked for, and must not depend on when a scrape comes.
        self._scrape_mode = FlushMode.SKIP_GRACE if settings.settle <= DEFAULT_SETTLE else FlushMode.NONE
        prober = None
        if probes:
            from otel_effects._prober import Prober

            hold = max(settings.settle, DEFAULT_SETTLE)
            prober = Prober(probes, reporter.notice, reporter.dropped, hold=hold, in_process=True)
        self._engine = Engine(settings, reporter.dropped, JoinPolicy.for_processor(settings, self._open_spans), prober)
        self._lock = threading.Lock()
        self._drops_counted = 0
        self._has_judged = self._is_closed = False
        self._trusts_unsampled = True
        self._requests: deque[_Request] = deque()
        self._pacer = Pacer()
        self._thread: threading.Thread | None = None
        self._starts = count()
        # Turns have ended that have not reached the sinks' queues yet.
        self.has_ended_turns = False

    def start(self) -> None:
        """Start the thread, unless that has been done."""
        if next(self._starts):
            return
        # Made anew, in case gevent has patched `threading` since.
        self._lock, self.queue.wake = threading.Lock(), threading.Event()
        self._reporter.open_queues()
        arguments = weakref.ref(self), self.queue.wake
        thread = threading.Thread(target=_run, args=arguments, name="otel-effects", daemon=True)
        with suppress(RuntimeError):  # the interpreter is exiting, so a flush will do the work
            thread.start()
            self._thread = thread

    def tick(self) -> bool:
        """Do one step of work, in the widest mode that has been asked for. Return False once closed."""
        with self._lock:
            # A copy, since they count as urgent until they are answered, and more may come.
            requests = self._requests.copy()
            if not self._is_closed:
                self._step(max([request.mode for request in requests], default=FlushMode.NONE))
                self._finish(requests)
            for _ in range(len(self._requests if self._is_closed else requests)):
                request = self._requests.popleft()
                request.is_judged = not self._engine.is_flushing
                request.done.set()
            return not self._is_closed

    def catch_up(self) -> None:
        """Have the finished turns judged now, so that a scrape counts them. With a backlog, the next one will."""
        self._ask(_Request(self._scrape_mode, _SCRAPE_WAIT_SECONDS))

    def flush(self, seconds: float, mode: FlushMode, *, close: bool) -> bool:
        """Have the turns that `mode` releases judged. Return whether every verdict reached the sinks in `seconds`."""
        request = _Request(mode, seconds, close=close)
        self._ask(request)
        return self._reporter.flush(request.deadline - time.monotonic()) and request.is_judged

    def _ask(self, request: _Request) -> None:
        """Wait for the worker's thread to do as asked, until the deadline. It goes on after that."""
        if threading.current_thread() is self._thread:
            return  # a finalizer that the garbage collector ran here would wait for itself
        self._requests.append(request)
        if self._is_closed or self._thread is None or not self._thread.is_alive():
            self.tick()
        else:
            self.queue.wake.set()
            request.done.wait(request.deadline - time.monotonic())

    def _finish(self, requests: deque[_Request]) -> None:
        """Wait for plug-ins and probes if a flush asks for that, and close if one asks for that."""
        flushes = [request for request in requests if request.mode >= FlushMode.FLUSH]
        if not flushes:
            return
        deadline, closes = max(request.deadline for request in flushes), any(request.close for request in flushes)
        if closes:  # half of the time is kept for the sinks, which get no other chance
            deadline = (time.monotonic() + deadline) / 2
        while self._engine.is_flushing and time.monotonic() < deadline:
            time.sleep(_PLUGIN_POLL_SECONDS)
            self._step(FlushMode.NONE)
        if closes:
            self._is_closed = True
            self._reporter.report(self._engine.close(time.monotonic()))

    def _step(self, mode: FlushMode) -> None:
        try:
            self._work(mode)
        except Exception as error:
            self._reporter.dropped("internal_error", None, error)

    def _work(self, mode: FlushMode) -> None:
        queue, open_spans, join = self.queue, self._open_spans, self._engine.join
        self._trusts_unsampled = self._self_check(self._has_judged)
        now, self._pacer = time.monotonic(), Pacer()
        # In this order, every span that started before this step is either indexed as open or added to the join.
        open_spans.index_started(now)
        unreleased = self._add_ended(now)
        self._note_losses()

        if mode == FlushMode.FINAL:
            self._judge(now, FlushMode.FLUSH)
        for key, start, reason in open_spans.take_overdue(now, everything=mode == FlushMode.FINAL):
            join.note_loss(key >> 64, start)  # it may be a call of a turn that has ended
            join.abandon(key, reason, now)
        self._judge(now, mode)
        self.has_ended_turns = join.has_ended_turns or self._engine.is_waiting
        queue.size_bytes = queue.size_bytes - unreleased if queue.ended else 0
        queue.has_sink_backlog = self._reporter.is_behind
        self._reporter.backend.store.set_open_turns(self, open_spans.turns + join.waiting)
        is_flush, has_open_turn = mode >= FlushMode.FLUSH and not open_spans.size_bytes, open_spans.turns > 0
        self._reporter.report_problems(
            self._engine.setup.problems(now, is_last_chance=is_flush, has_open_turn=has_open_turn)
        )
        self._reporter.report_state(self._engine.setup.is_matched)
        self._reporter.backend.push()

    @property
    def _is_urgent(self) -> bool:
        return bool(self._requests) or self.queue.is_behind

    def _add_ended(self, now: float) -> int:
        """Move the queued spans to the join. Return the bytes that must still count as queued, as it had no room."""
        queue, join, unreleased = self.queue, self._engine.join, 0
        for _ in range(len(queue.ended)):
            self.has_ended_turns = True
            span = queue.ended.popleft()
            if isinstance(span, HeldLog):
                self._engine.add_log(span.event, now)
            else:
                self._add(span, now)
            if join.is_full:
                unreleased += span.size_bytes
            else:
                queue.size_bytes -= span.size_bytes
            self._pacer.pause_if_due(is_urgent=self._is_urgent)
        return unreleased

    def _add(self, span: SdkSpan, now: float) -> None:
        open_spans, join, key = self._open_spans, self._engine.join, span.key
        was_indexed = key & SPAN_ID_MASK in self.queue.indexed and open_spans.remove(key)
        if span.parent_key & SPAN_ID_MASK in self.queue.links:
            span.parent_key = open_spans.relink(span.parent_key)
        # The hook leaves an ordinary span that was indexed to the worker, since others may name it as their parent.
        is_ordinary = was_indexed and self._is_unmarked(span.attributes) and span.name not in BARE_NAMES
        is_ordinary = is_ordinary and not has_agent_keys(span.attributes)
        lacks_some = span.truncated or span.lost_content_at
        if is_ordinary and not (join.awaits(key) or open_spans.children_of(key) or lacks_some):
            self.queue.links.put(key & SPAN_ID_MASK, span.parent_key & SPAN_ID_MASK)
            return
        if not (span.sampled or self._trusts_unsampled):  # a sampler records it, and hides its children
            join.note_loss(key >> 64, span.start)
        self._engine.add(span, now)

    def _note_losses(self) -> None:
        queue, join = self.queue, self._engine.join
        if len(queue.losses) == queue.losses.maxlen:
            join.note_loss(None, time.time_ns())  # some may have been pushed out, so any trace may lack a span
        while queue.losses:
            join.note_loss(*queue.losses.popleft())
        if dropped := queue.dropped_count - self._drops_counted:
            self._drops_counted += dropped
            self._reporter.dropped("queue_full", None, None, dropped)

    def _judge(self, now: float, mode: FlushMode) -> None:
        join = self._engine.join
        # `FINAL` also evicts all that is left, so it cannot go by batches.
        unchecked = join.waiting if mode < FlushMode.FINAL else 0
        while unchecked > _TURNS_PER_BATCH and (mode or join.has_due(now)):
            is_urgent = self._is_urgent
            limit = _TURNS_PER_URGENT_BATCH if is_urgent else _TURNS_PER_BATCH
            self._report(self._engine.verdicts(now, mode, limit))
            self._pacer.pause_if_due(is_urgent=is_urgent)
            unchecked -= limit
        self._report(self._engine.verdicts(now, mode))

    def _report(self, verdicts: list[Verdict]) -> None:
        self._has_judged = self._has_judged or bool(verdicts)
        self._reporter.report(verdicts)


def _run(reference: weakref.ref[Worker], wake: threading.Event) -> None:
    """Run the worker's loop. The reference is weak, so that the thread ends when its processor is collected."""
    while True:
        wake.wait(_TICK_SECONDS)
        wake.clear()
        worker = reference()
        if worker is None or not worker.tick():
            return
        del worker

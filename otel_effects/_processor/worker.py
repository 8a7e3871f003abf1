"""The thread that reads, joins, judges and counts, so that the application's threads do none of it."""

import threading
import time
import weakref
from collections.abc import Callable

from otel_effects._common.settings import DEFAULT_SETTLE, Settings
from otel_effects._conventions import BARE_NAMES, MARKERS
from otel_effects._export.reporter import Reporter
from otel_effects._join import FlushMode, JoinPolicy
from otel_effects._model.span import SPAN_ID_MASK
from otel_effects._model.verdict import Verdict
from otel_effects._pipeline.engine import Engine
from otel_effects._processor.open_spans import OpenSpanIndex
from otel_effects._processor.sdk_span import SdkSpan
from otel_effects._processor.span_queue import SpanQueue

_TICK_SECONDS = 0.2
_SCRAPE_WAIT_SECONDS = 1.0
# Small enough that a batch's objects are freed before the garbage collector scans them.
_TURNS_PER_BATCH = 64


class Worker:
    """Owns the background thread, span queue and engine of one process. A forked child gets a new worker."""

    def __init__(self, settings: Settings, reporter: Reporter, self_check: Callable[[bool], bool]) -> None:
        """`self_check(has_judged)` runs at each step, and returns whether unsampled traces have all their spans."""
        self.queue = SpanQueue()
        self._reporter = reporter
        self._self_check = self_check
        self._open_spans = OpenSpanIndex(self.queue, settings)
        # A longer grace period than the default was asked for, and must not depend on when a scrape comes.
        self._scrape_mode = FlushMode.SKIP_GRACE if settings.settle <= DEFAULT_SETTLE else FlushMode.NONE
        self._engine = Engine(settings, reporter.dropped, JoinPolicy.for_processor(settings, self._open_spans))
        self._lock = threading.Lock()
        self._drops_counted = 0
        self._has_judged = self._is_closed = False
        self._trusts_unsampled = True
        wake = self.queue.wake
        threading.Thread(target=_run, args=(weakref.ref(self), wake), name="otel-effects", daemon=True).start()

    def tick(self) -> bool:
        """Do one step of work, and return False once closed."""
        with self._lock:
            if not self._is_closed:
                self._step(FlushMode.NONE)
            return not self._is_closed

    def catch_up(self) -> None:
        """Judge the finished turns now, so that a scrape counts them."""
        if self._lock.acquire(timeout=_SCRAPE_WAIT_SECONDS):
            try:
                if not self._is_closed:
                    self._step(self._scrape_mode)
            finally:
                self._lock.release()

    def flush(self, seconds: float, mode: FlushMode, *, close: bool) -> bool:
        """Judge the turns that `mode` releases. Return whether every verdict reached the sinks within `seconds`."""
        deadline = time.monotonic() + seconds
        if not self._lock.acquire(timeout=seconds):
            return False
        try:
            if not self._is_closed:
                self._step(mode)
                while self._engine.plugins and time.monotonic() < deadline:
                    time.sleep(0.002)
                    self._step(FlushMode.NONE)
                if close:
                    self._is_closed = True
                    self._reporter.report(self._engine.close())
                    self.queue.wake.set()
            is_judged = not self._engine.plugins
        finally:
            self._lock.release()
        return self._reporter.flush(deadline - time.monotonic()) and is_judged

    def _step(self, mode: FlushMode) -> None:
        try:
            self._work(mode)
        except Exception as error:
            self._reporter.dropped("internal_error", None, error)

    def _work(self, mode: FlushMode) -> None:
        queue, open_spans, join = self.queue, self._open_spans, self._engine.join
        self._trusts_unsampled = self._self_check(self._has_judged)
        now = time.monotonic()
        # In this order, every span that started before this step is either indexed as open or added to the join.
        open_spans.index_started(now)
        for _ in range(len(queue.ended)):
            self._add(queue.ended.popleft(), now)
        self._note_losses()

        if mode == FlushMode.FINAL:
            self._judge(now, FlushMode.FLUSH)
        for key, start, reason in open_spans.take_overdue(now, everything=mode == FlushMode.FINAL):
            join.note_loss(key >> 64, start)  # it may be a call of a turn that has ended
            join.abandon(key, reason)
        self._judge(now, mode)
        queue.has_sink_backlog = self._reporter.is_behind
        self._reporter.backend.store.set_open_turns(self, open_spans.turns + join.waiting)
        self._reporter.backend.push()

    def _add(self, span: SdkSpan, now: float) -> None:
        open_spans, join, key = self._open_spans, self._engine.join, span.key
        was_indexed = key & SPAN_ID_MASK in self.queue.indexed and open_spans.remove(key)
        if span.parent_key & SPAN_ID_MASK in self.queue.links:
            span.parent_key = open_spans.relink(span.parent_key)
        # The hook leaves an ordinary span that was indexed to the worker, since others may name it as their parent.
        is_ordinary = was_indexed and MARKERS.isdisjoint(span.attributes) and span.name not in BARE_NAMES
        if is_ordinary and not (join.awaits(key) or open_spans.children_of(key) or span.truncated):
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
        for _ in range(join.waiting // _TURNS_PER_BATCH if mode < FlushMode.FINAL else 0):
            if mode or join.has_due(now):
                self._report(self._engine.verdicts(now, mode, _TURNS_PER_BATCH))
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

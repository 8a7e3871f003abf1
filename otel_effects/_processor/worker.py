"""The thread that reads, joins, judges and counts, so that the application's threads do none of it."""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Callable

from otel_effects._common.settings import DEFAULT_SETTLE, Settings
from otel_effects._conventions import BARE_NAMES, MARKERS
from otel_effects._export.reporter import Reporter
from otel_effects._join import FlushMode
from otel_effects._model.span import SPAN_ID_MASK
from otel_effects._pipeline.engine import Engine
from otel_effects._processor.open_spans import OpenSpanIndex
from otel_effects._processor.sdk_span import SdkSpan
from otel_effects._processor.span_queue import SpanQueue

_TICK = 0.2
_SINK_BACKLOG = 5_000
_COLLECT_WAIT = 1.0


class Worker:
    """It holds one process's open work. A forked child gets a new one."""

    def __init__(self, settings: Settings, reporter: Reporter, self_check: Callable[[bool], bool]) -> None:
        """`self_check` is told whether a turn has been judged, and returns whether unsampled traces come whole."""
        self.intake = SpanQueue()
        self._reporter = reporter
        self._self_check = self_check
        self._watch = OpenSpanIndex(self.intake, settings)
        self._settle = settings.settle
        self._engine = Engine(settings, reporter.dropped, sees_whole=True, open_spans=self._watch)
        self._lock = threading.Lock()
        self._losses_counted = 0
        self._has_judged = self._is_closed = False
        self._trusts_unsampled = True
        wake = self.intake.wake
        threading.Thread(target=_run, args=(weakref.ref(self), wake), name="otel-effects", daemon=True).start()

    def tick(self) -> bool:
        """Return False once closed."""
        with self._lock:
            if not self._is_closed:
                self._step(FlushMode.NONE)
            return not self._is_closed

    def catch_up(self) -> None:
        if self._lock.acquire(timeout=_COLLECT_WAIT):
            try:
                if not self._is_closed:
                    # A longer wait than the default was asked for, and must not depend on when a scrape comes.
                    self._step(FlushMode.SETTLED if self._settle <= DEFAULT_SETTLE else FlushMode.NONE)
            finally:
                self._lock.release()

    def flush(self, seconds: float, haste: FlushMode, *, close: bool) -> bool:
        deadline = time.monotonic() + seconds
        if not self._lock.acquire(timeout=seconds):
            return False
        try:
            if not self._is_closed:
                self._step(haste)
                while self._engine.plugins and time.monotonic() < deadline:
                    time.sleep(0.002)
                    self._step(FlushMode.NONE)
                if close:
                    self._is_closed = True
                    self._reporter.report(self._engine.close())
                    self.intake.wake.set()
            is_judged = not self._engine.plugins
        finally:
            self._lock.release()
        return self._reporter.flush(deadline - time.monotonic()) and is_judged

    def _step(self, haste: FlushMode) -> None:
        try:
            self._work(haste)
        except Exception as error:
            self._reporter.dropped("internal_error", None, error)

    def _work(self, haste: FlushMode) -> None:
        intake, watch, join = self.intake, self._watch, self._engine.join
        self._trusts_unsampled = self._self_check(self._has_judged)
        now = time.monotonic()
        # In this order, every span that started before this step is either watched or taken.
        watch.take_started(now)
        for _ in range(len(intake.ended)):
            self._take(intake.ended.popleft(), now)
        self._note_losses()

        if haste == FlushMode.FINAL:
            self._judge(now, FlushMode.FLUSH)
        for key, start, reason in watch.overdue(now, everything=haste == FlushMode.FINAL):
            join.note_loss(key >> 64, start)  # it may be a call of a turn that has ended
            join.abandon(key, reason)
        self._judge(now, haste)
        backlog = self._reporter.backlog
        # A sink that hangs keeps its lane full for good, and must not slow the application for good.
        intake.is_pressed = _SINK_BACKLOG < backlog < 3 * _SINK_BACKLOG
        self._reporter.backend.store.set_open_turns(self, watch.turns + join.waiting)
        self._reporter.backend.push()

    def _take(self, span: SdkSpan, now: float) -> None:
        watch, join = self._watch, self._engine.join
        was_watched = watch.forget(span.key) if self.intake.watched else None
        if span.parent_key:
            span.parent_key = watch.linked(span.parent_key)
        is_ordinary = was_watched and MARKERS.isdisjoint(span.attributes) and span.name() not in BARE_NAMES
        if is_ordinary and not (join.awaits(span.key) or watch.below(span.key) or span.truncated):
            self.intake.links[span.key & SPAN_ID_MASK] = span.parent_key & SPAN_ID_MASK
            return
        if not (span.sampled or self._trusts_unsampled):  # a sampler records it, and hides its children
            join.note_loss(span.key >> 64, span.start)
        self._engine.add(span, now)

    def _note_losses(self) -> None:
        intake = self.intake
        while intake.lost:
            self._engine.join.note_loss(*intake.lost.popleft())
        if lost := intake.lost_count - self._losses_counted:
            self._losses_counted += lost
            self._reporter.dropped("queue_full", None, None, lost)

    def _judge(self, now: float, haste: FlushMode) -> None:
        verdicts = self._engine.verdicts(now, haste)
        self._has_judged = self._has_judged or bool(verdicts)
        self._reporter.report(verdicts)


def _run(reference: weakref.ref[Worker], wake: threading.Event) -> None:
    """Hold the worker weakly, so that a processor that is dropped takes its thread with it."""
    while True:
        wake.wait(_TICK)
        wake.clear()
        worker = reference()
        if worker is None or not worker.tick():
            return
        del worker

"""The threads on which sync probe reads run, shared out so that the hung reads of one source leave room for others.

A thread cannot be stopped, so a hung read keeps its own. They are daemons, since an executor's would hold up the exit.
"""

import contextvars
import functools
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

from otel_effects._common import lifecycle

T = TypeVar("T")

# The threads in use at which a source gets no more: any source, one that is answering, and one that has no thread.
_SHARED_THREADS, _ANSWERING_THREADS, MAX_THREADS = 256, 384, 512
# How many inline reads of one source run at once, and how many more threads its overdue reads may hold.
_INLINE_THREADS = 64
_OVERDUE_THREADS = 32
# A source is hung when this many reads have run out of time since its last answer.
_HUNG_READS = 4
# A background read that takes longer leaves its place among the background threads to other sources.
_SLOW_SECONDS = 0.5
_IDLE_SECONDS = 30.0


class HungSourceTimeoutError(TimeoutError):
    """A read was not started, because earlier reads of its source have not returned."""


class _Read:
    __slots__ = ("answer", "run", "source", "started", "timeout")

    def __init__(self, source: "_Source", run: Callable[[], Any], timeout: float) -> None:
        self.source = source
        self.run = run
        self.timeout = timeout
        self.started = 0.0
        self.answer: Future[Any]


class _Source:
    """The reads of one source, inline or in the background. Both dicts hold the oldest first."""

    def __init__(self, name: Hashable, background_threads: int | None, is_shared: bool) -> None:
        self.key = name, background_threads
        # Its reads count towards the limit that background reads of all sources share.
        self.is_background = background_threads is not None and is_shared
        self.limit = background_threads or _INLINE_THREADS
        self.waiting: dict[Future[Any], _Read] = {}
        self.running: dict[_Read, None] = {}
        self.answered_at = 0.0

    def overdue(self, now: float) -> list[_Read]:
        return [read for read in list(self.running) if now - read.started > read.timeout]

    def is_hung(self, now: float) -> bool:
        """Whether to refuse reads. Hung reads may never return, so one more is tried whenever the outage doubles."""
        overdue = self.overdue(now)
        if len(overdue) >= self.limit + _OVERDUE_THREADS:
            return True
        unanswered = [read for read in overdue if read.started >= self.answered_at]
        if len(unanswered) < min(_HUNG_READS, self.limit):
            return False
        first, last = unanswered[0], next(reversed(self.running))
        return now - last.started < last.started - first.started + 2 * last.timeout

    def has_room(self, now: float, threads_in_use: int) -> bool:
        if not self.running:
            return threads_in_use < MAX_THREADS
        overdue = len(self.overdue(now))
        ceiling = _ANSWERING_THREADS if self.answered_at and not overdue else _SHARED_THREADS
        return threads_in_use < ceiling and len(self.running) < self.limit + min(overdue, _OVERDUE_THREADS)


class ReadThreads:
    """Runs reads on reusable threads. `source` is any key that stands for what a read depends on."""

    def __init__(self) -> None:
        self._reset()
        lifecycle.after_fork(self._reset)

    def _reset(self) -> None:
        # Re-entrant, and loops go over copies, since the garbage collector can end a span and so submit a read.
        self._lock = threading.RLock()
        self._has_work = threading.Condition(self._lock)
        self._sources: dict[Hashable, _Source] = {}
        # Reads that have been given a thread, and those of them that the thread has yet to take.
        self._in_use = 0
        self._ready: deque[_Read] = deque()
        self._idle = 0
        self._in_background: set[_Read] = set()

    def submit(
        self,
        source: Hashable,
        run: Callable[[], T],
        timeout: float,
        background_threads: int | None = None,
        *,
        is_shared: bool = True,
    ) -> Future[T]:
        """Queue a read, with the caller's context variables. The caller enforces `timeout`, and cancels the future."""
        context = contextvars.copy_context()
        answer: Future[T] = Future()
        with self._lock:
            read = _Read(self._source(source, background_threads, is_shared), lambda: context.run(run), timeout)
            read.answer = answer
            read.source.waiting[answer] = read
        # The callback does not refer to the read, or each read and its arguments would be left in a cycle.
        answer.add_done_callback(functools.partial(self._forget, read.source))
        self.dispatch()
        return answer

    def run_here(self, source: Hashable, run: Callable[[], T], timeout: float) -> T:
        """Run a read on the caller's thread, unless its source is hung and would keep that thread too."""
        with self._lock:
            read = _Read(self._source(source, None), run, timeout)
            read.started = time.monotonic()
            if read.source.running and read.source.is_hung(read.started):
                raise HungSourceTimeoutError
            read.source.running[read] = None
        try:
            return run()
        finally:
            self._answered(read)

    def dispatch(self) -> None:
        """Start each waiting read that has room. Time alone can make room, so call this now and then while any wait."""
        with self._lock:
            refused = self._admit(time.monotonic())
            needed = max(len(self._ready) - self._idle, 0)
            self._idle += needed
            self._has_work.notify(len(self._ready))
        # Outside the lock: futures run callbacks, and under gevent starting a thread lets other greenlets run.
        for read in refused:
            _fail(read, HungSourceTimeoutError())
        for _ in range(needed):
            try:
                threading.Thread(target=self._serve, name="otel-effects-read", daemon=True).start()
            except RuntimeError as error:  # the system or the exiting interpreter allows no more threads
                self._do_without_thread(error)

    def _source(self, name: Hashable, background_threads: int | None, is_shared: bool = True) -> _Source:
        source = self._sources.get((name, background_threads)) or _Source(name, background_threads, is_shared)
        self._sources[source.key] = source
        return source

    def _admit(self, now: float) -> list[_Read]:
        """Give threads to waiting reads, and return those of hung sources. Sources with few threads go first."""
        refused: list[_Read] = []
        sources = [source for source in list(self._sources.values()) if source.waiting]
        while sources:
            source = min(sources, key=lambda source: (len(source.running), source.answered_at))
            if source.is_hung(now):
                refused += source.waiting.values()
                source.waiting.clear()
            if source.waiting and source.has_room(now, self._in_use) and not self._is_background_full(source, now):
                self._give_thread(next(iter(source.waiting.values())), now)
            else:
                sources.remove(source)
        return refused

    def _is_background_full(self, source: _Source, now: float) -> bool:
        if not source.is_background:
            return False
        recent = [read for read in list(self._in_background) if now - read.started < min(read.timeout, _SLOW_SECONDS)]
        return len(recent) >= source.limit

    def _give_thread(self, read: _Read, now: float) -> None:
        del read.source.waiting[read.answer]
        read.source.running[read] = None
        read.started = now
        if read.source.is_background:
            self._in_background.add(read)
        self._in_use += 1
        self._ready.append(read)

    def _do_without_thread(self, error: Exception) -> None:
        with self._lock:
            self._idle -= 1
            if len(self._ready) <= self._idle:
                return
            read = self._ready.pop()
            self._release(read)
        _fail(read, error)

    def _serve(self) -> None:
        while self._serve_one():
            pass

    def _serve_one(self) -> bool:
        with self._lock:
            has_work = self._has_work.wait_for(lambda: self._ready, _IDLE_SECONDS)
            self._idle -= 1
            if not has_work:
                return False
            read = self._ready.popleft()
        is_wanted = read.answer.set_running_or_notify_cancel()
        value, error = _outcome(read.run) if is_wanted else (None, None)
        # Idle before it answers, so that the caller's next read finds this thread.
        with self._lock:
            self._idle += 1
            self._release(read)
        if error is not None:
            read.answer.set_exception(error)
        elif is_wanted:
            read.answer.set_result(value)
        self.dispatch()
        return True

    def _release(self, read: _Read) -> None:
        self._in_use -= 1
        self._in_background.discard(read)
        self._answered(read)

    def _answered(self, read: _Read) -> None:
        with self._lock:
            del read.source.running[read]
            read.source.answered_at = time.monotonic()
            self._forget(read.source)

    def _forget(self, source: _Source, answer: Future[Any] | None = None) -> None:
        """Remove the read with this answer if it still waits, and the source if it has no read left."""
        with self._lock:
            if answer is not None:
                source.waiting.pop(answer, None)
            if not source.waiting and not source.running and self._sources.get(source.key) is source:
                del self._sources[source.key]


def _outcome(run: Callable[[], Any]) -> tuple[Any, Exception | None]:
    try:
        return run(), None
    except StopIteration:  # an asyncio future refuses it
        return None, RuntimeError("StopIteration")
    except Exception as error:
        return None, error
    except BaseException as error:  # `sys.exit()` must end neither this thread nor the caller's
        return None, RuntimeError(type(error).__name__)


def _fail(read: _Read, error: Exception) -> None:
    if read.answer.set_running_or_notify_cancel():
        read.answer.set_exception(error)


read_threads = ReadThreads()

"""Runs probes in the background, on the read threads or on the application's loop. Every probe gets an answer."""

import asyncio
import contextvars
import heapq
import itertools
import threading
import time
from collections.abc import Hashable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from otel_effects._common import lifecycle
from otel_effects._common.read_threads import HungSourceTimeoutError, read_threads
from otel_effects._common.steps import ReadStep, Steps, resolve, run_async, running_loop
from otel_effects._common.tracing import suppress_and_log
from otel_effects._instrument.probing.spec import MAX_BACKGROUND_SECONDS

_WATCH_SECONDS = 0.1
_EXIT_SECONDS = 2.0


class PoolLimits(NamedTuple):
    # Seconds for one read.
    timeout: float
    threads: int
    queued: int
    # Whether `threads` counts the reads of other sources too.
    shares_threads: bool = True


class PooledRun(Protocol):
    """What the pool needs of a probe's run. `ProbeRun` documents the members."""

    @property
    def source(self) -> Hashable: ...
    @property
    def limits(self) -> PoolLimits: ...
    @property
    def async_loop(self) -> asyncio.AbstractEventLoop | None: ...
    def poll(self) -> Steps[None]: ...
    def give_up(self, reason: str, detail: str) -> None: ...
    def ensure_span(self) -> object: ...


class _Job:
    __slots__ = ("context", "expires", "limits", "loop", "probe_run", "reading_since", "source", "steps", "work")

    def __init__(self, probe_run: PooledRun) -> None:
        self.probe_run = probe_run
        self.source, self.limits = probe_run.source, probe_run.limits
        # The read must see the caller's context variables, such as its tenant.
        self.context = contextvars.copy_context()
        self.steps = probe_run.poll()
        self.expires = time.monotonic() + MAX_BACKGROUND_SECONDS
        self.reading_since: float | None = None
        # An async client works only on the loop that made it.
        loop = probe_run.async_loop
        self.loop = loop if loop is not None and loop.is_running() else None
        self.work: asyncio.Task[None] | Future[float | None] | None = None


class ProbePool:
    """Schedules background probes. A probe holds no thread between reads, so slow writes do not starve quick ones."""

    def __init__(self) -> None:
        self._hooked_exit = False
        self._reset()
        lifecycle.after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._rescheduled = threading.Condition(self._lock)
        self._finished = threading.Condition(self._lock)
        self._jobs: set[_Job] = set()
        # Each source's jobs, oldest first.
        self._by_source: dict[Hashable, dict[_Job, None]] = {}
        # The jobs that are between two reads, by when the next is due.
        self._paused: list[tuple[float, int, _Job]] = []
        self._order = itertools.count()
        self._watching = False

    def submit(self, probe_run: PooledRun) -> None:
        job = _Job(probe_run)
        if (displaced := self._accept(job)) is not None:
            self._drop(displaced, "overflow", "the probe queue was full")
        if displaced is job:
            return
        try:
            self._ensure_watcher()
            if job.loop is None:
                self._queue_read(job)
            else:
                job.loop.call_soon_threadsafe(self._start_task, job, context=job.context)
        except RuntimeError:  # the loop has closed, or the interpreter starts no more threads
            self._drop(job, "shutdown", "nothing was left to run it")
        except Exception:
            self._drop(job, "read_failed", "it could not be started")
            raise

    def run_inline(self, probe_run: PooledRun) -> Steps[None]:
        try:
            yield from probe_run.poll()
        except Exception:
            # The turn's verdict waits for the probe's span.
            probe_run.give_up("read_failed", "the read was interrupted")
            raise
        except BaseException:
            # The caller was cancelled while it waited, but the write is still worth confirming.
            self.submit(probe_run)
            raise

    def flush(self, seconds: float, last: bool) -> bool:
        """Wait for queued probes, and return whether all finished. With `last`, unfinished probes become `unknown`."""
        here = running_loop()

        def can_finish(job: _Job) -> bool:
            return job.loop is None or (job.loop is not here and job.loop.is_running())

        with self._lock:
            queued = set(self._jobs)
            # A little time is kept back, so that the caller can still judge the turns that waited.
            self._finished.wait_for(lambda: not any(map(can_finish, queued & self._jobs)), seconds * 0.9)
            left = queued & self._jobs
        for job in left:
            if last or (job.loop is not None and job.loop.is_closed()):
                self._drop(job, "shutdown", "the process or its event loop stopped first")
            else:
                job.probe_run.ensure_span()  # a flush judges every turn that has no open span
        return not left

    def _accept(self, job: _Job) -> _Job | None:
        """Add a job. If there is no room, return the one to drop: the newest of the source that has the most."""
        with self._lock:
            self._jobs.add(job)
            own = self._by_source.setdefault(job.source, {})
            own[job] = None
            if len(self._jobs) <= job.limits.queued:
                return None
            longest = max([own, *self._by_source.values()], key=len)
            return next(reversed(longest))

    def _ensure_watcher(self) -> None:
        with self._lock:
            if self._watching:
                return
            self._watching = True
        try:
            threading.Thread(target=self._watch, name="otel-effects-probe", daemon=True).start()
        except RuntimeError:
            self._watching = False
            raise
        if not self._hooked_exit:
            self._hooked_exit = True
            lifecycle.before_exit(lambda: self.flush(_EXIT_SECONDS, True))

    def _start_task(self, job: _Job) -> None:
        job.work = task = asyncio.ensure_future(run_async(job.steps))
        # A task that is cancelled before its first step runs none of its own code.
        task.add_done_callback(lambda _: self._drop(job, "shutdown", "its event loop stopped first"))

    def _queue_read(self, job: _Job) -> None:
        timeout, threads, _, is_shared = job.limits
        job.work = read = read_threads.submit(
            job.source, lambda: job.context.run(self._advance, job), timeout, threads, is_shared=is_shared
        )
        read.add_done_callback(lambda done: self._after_read(job, done))

    def _after_read(self, job: _Job, read: Future[float | None]) -> None:
        if read.cancelled():
            return
        if isinstance(read.exception(), HungSourceTimeoutError):
            self._drop(job, "timeout", "earlier reads have not returned")
        elif read.exception() is not None or (pause := read.result()) is None:
            self._drop(job, "read_failed", "the read was interrupted")
        else:
            with self._lock:
                heapq.heappush(self._paused, (time.monotonic() + pause, next(self._order), job))
                self._rescheduled.notify()

    def _advance(self, job: _Job) -> float | None:
        """Run a job up to its next pause. Return the pause in seconds, or None if the job has finished."""
        try:
            step = next(job.steps)
            while isinstance(step, ReadStep):
                job.reading_since = time.monotonic()
                resume: Any = job.steps.send
                try:
                    value = resolve(step.run(), step)
                except BaseException as error:  # a read that calls sys.exit() must not take the thread with it
                    resume, value = job.steps.throw, error if isinstance(error, Exception) else RuntimeError()
                job.reading_since = None
                step = resume(value)
        except StopIteration:
            return None
        return step if isinstance(step, float) else None

    def _watch(self) -> None:
        """Resume paused jobs and drop overdue ones, until there has been no job for a while."""
        busy_at = checked_at = time.monotonic()
        while True:
            with self._lock:
                now = time.monotonic()
                if self._jobs:
                    busy_at = now
                elif now - busy_at > _EXIT_SECONDS:
                    self._paused.clear()
                    self._watching = False
                    return
            with suppress_and_log:
                for job in self._await_due():
                    self._queue_read(job)
                if now - checked_at >= _WATCH_SECONDS:
                    checked_at = now
                    self._drop_overdue()
                    read_threads.dispatch()

    def _await_due(self) -> list[_Job]:
        with self._lock:
            until_due = self._paused[0][0] - time.monotonic() if self._paused else _WATCH_SECONDS
            self._rescheduled.wait(min(until_due, _WATCH_SECONDS))
            due = []
            while self._paused and self._paused[0][0] <= time.monotonic():
                due.append(heapq.heappop(self._paused)[2])
            return [job for job in due if job in self._jobs]

    def _drop_overdue(self) -> None:
        with self._lock:
            now, jobs = time.monotonic(), list(self._jobs)
        for job in jobs:
            since = job.reading_since
            if since is not None and now - since > job.limits.timeout:
                self._drop(job, "timeout", "no answer in time")
            elif job.loop is not None and job.loop.is_closed():
                self._drop(job, "shutdown", "its event loop stopped first")
            elif now > job.expires:
                self._drop(job, "overflow", "it waited too long in the probe queue")

    def _drop(self, job: _Job, reason: str, detail: str) -> None:
        """Forget a job, and cancel its work. The reason is recorded only if its probe has no answer yet."""
        with suppress_and_log:
            job.probe_run.give_up(reason, detail)
        with self._lock:
            self._jobs.discard(job)
            own = self._by_source.get(job.source, {})
            own.pop(job, None)
            if not own:
                self._by_source.pop(job.source, None)
            self._finished.notify_all()
        work, job.work = job.work, None
        if isinstance(work, Future):
            work.cancel()
        elif work is not None and not work.done():
            with suppress(RuntimeError):  # its loop has closed
                work.get_loop().call_soon_threadsafe(work.cancel)


pool = ProbePool()
lifecycle.background_work.append(pool.flush)

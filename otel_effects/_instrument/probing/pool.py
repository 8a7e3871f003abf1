"""Runs probes in the background, on a few threads or on the application's loop. Every probe gets an answer."""

import asyncio
import contextvars
import heapq
import itertools
import threading
import time
from typing import Any

from otel_effects._common import lifecycle
from otel_effects._common.steps import ReadStep, Steps, perform, run_async, running_loop
from otel_effects._common.tracing import suppress_and_log
from otel_effects._instrument.probing.probe_run import ProbeRun
from otel_effects._instrument.probing.spec import MAX_BACKGROUND_SECONDS

_WATCH_SECONDS = 0.1
_IDLE_SECONDS = 30.0
_EXIT_SECONDS = 2.0


class _Job:
    __slots__ = ("context", "expires", "loop", "probe_run", "reading_since", "steps", "task")

    def __init__(self, probe_run: ProbeRun) -> None:
        self.probe_run = probe_run
        # The read must see the caller's context variables, such as its tenant.
        self.context = contextvars.copy_context()
        self.steps = probe_run.poll()
        self.expires = time.monotonic() + MAX_BACKGROUND_SECONDS
        self.reading_since: float | None = None
        # An async client works only on the loop that made it.
        loop = probe_run.loop if probe_run.probe._reads_async else None
        self.loop = loop if loop is not None and loop.is_running() else None
        self.task: asyncio.Task[None] | None = None


class ProbePool:
    """Schedules background probes. A probe holds no thread between reads, so slow writes do not starve quick ones."""

    def __init__(self) -> None:
        self._hooked_exit = False
        self._reset()
        lifecycle.after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._work = threading.Condition(self._lock)
        self._finished = threading.Condition(self._lock)
        self._jobs: set[_Job] = set()
        self._due: list[tuple[float, int, _Job]] = []
        self._order = itertools.count()
        self._workers = self._idle = 0
        self._watching = False

    def submit(self, probe_run: ProbeRun) -> None:
        job = _Job(probe_run)
        try:
            if not self._accept(job):
                probe_run.give_up("overflow", "the probe queue was full")
        except RuntimeError:  # the loop has closed, or the interpreter starts no more threads
            self._drop(job, "shutdown", "nothing was left to run it")

    def run_inline(self, probe_run: ProbeRun) -> Steps[None]:
        try:
            yield from probe_run.poll()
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

    def _accept(self, job: _Job) -> bool:
        with self._lock:
            if len(self._jobs) >= job.probe_run.probe._max_queued:
                return False
            self._jobs.add(job)
            if not self._watching:
                self._start(self._watch)
                self._watching = True
            if job.loop is None:
                self._schedule(job, 0.0)
                return True
        job.loop.call_soon_threadsafe(self._start_task, job, context=job.context)
        return True

    def _start(self, target: Any) -> None:
        threading.Thread(target=target, name="otel-effects-probe", daemon=True).start()
        if not self._hooked_exit:
            self._hooked_exit = True
            lifecycle.before_exit(lambda: self.flush(_EXIT_SECONDS, True))

    def _schedule(self, job: _Job, pause: float) -> None:
        heapq.heappush(self._due, (time.monotonic() + pause, next(self._order), job))
        if self._idle:
            self._work.notify()
        if self._workers < job.probe_run.probe._max_threads and len(self._due) > self._idle:
            self._start(self._serve)
            self._workers += 1

    def _start_task(self, job: _Job) -> None:
        job.task = asyncio.ensure_future(run_async(job.steps))
        # A task that is cancelled before its first step runs none of its own code.
        job.task.add_done_callback(lambda _: self._drop(job, "shutdown", "its event loop stopped first"))

    def _serve(self) -> None:
        while (job := self._next()) is not None:
            pause = None
            with suppress_and_log:
                pause = job.context.run(self._advance, job)
            if pause is None:
                self._drop(job, "read_failed", "the read was interrupted")
            else:
                with self._lock, suppress_and_log:
                    self._schedule(job, pause)

    def _next(self) -> _Job | None:
        with self._lock:
            while True:
                wait = self._due[0][0] - time.monotonic() if self._due else _IDLE_SECONDS
                if wait <= 0:
                    return heapq.heappop(self._due)[2]
                self._idle += 1
                self._work.wait(wait)
                self._idle -= 1
                if not self._due and not self._watching:
                    self._workers -= 1
                    return None

    def _advance(self, job: _Job) -> float | None:
        """Run a job up to its next pause. Return the pause in seconds, or None if the job has finished."""
        try:
            step = next(job.steps)
            while isinstance(step, ReadStep):
                job.reading_since = time.monotonic()
                resume: Any = job.steps.send
                try:
                    value = perform(step._replace(is_timed=False))
                except BaseException as error:  # a read that calls sys.exit() must not take the thread with it
                    resume, value = job.steps.throw, error if isinstance(error, Exception) else RuntimeError()
                job.reading_since = None
                step = resume(value)
        except StopIteration:
            return None
        return step if isinstance(step, float) else None

    def _watch(self) -> None:
        """Record `unknown` for overdue jobs. A hung read still occupies its thread, which cannot be stopped."""
        busy_at = time.monotonic()
        while True:
            time.sleep(_WATCH_SECONDS)
            now = time.monotonic()
            with self._lock:
                jobs = list(self._jobs)
                if jobs:
                    busy_at = now
                elif now - busy_at > _EXIT_SECONDS:
                    self._watching = False
                    return
            for job in jobs:
                since = job.reading_since
                if since is not None and now - since > job.probe_run.probe.timeout:
                    self._drop(job, "timeout", "no answer in time")
                elif job.loop is not None and job.loop.is_closed():
                    self._drop(job, "shutdown", "its event loop stopped first")
                elif now > job.expires:
                    self._drop(job, "overflow", "it waited too long in the probe queue")

    def _drop(self, job: _Job, reason: str, detail: str) -> None:
        """Forget a job. The reason is recorded only if its probe has no answer yet."""
        with suppress_and_log:
            job.probe_run.give_up(reason, detail)
        with self._lock:
            self._jobs.discard(job)
            self._finished.notify_all()


pool = ProbePool()
lifecycle.background_work.append(pool.flush)

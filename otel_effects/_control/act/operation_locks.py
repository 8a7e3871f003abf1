"""Serialises concurrent calls of one operation, so that each sees the result of the one before."""

from __future__ import annotations

import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from otel_effects._classify.operations.sameness import same_arguments
from otel_effects._common import lifecycle
from otel_effects._common.steps import Steps
from otel_effects._control.act.unresolved_writes import UnresolvedWrite
from otel_effects._instrument.attempt import Attempt

WAIT_SECONDS = 30.0
_POLL_SECONDS = 0.01


class OperationLock:
    """Shared by the calls of one operation that have begun and not yet returned."""

    # Their last write that may have taken effect.
    last: UnresolvedWrite | None = None

    def __init__(self, scope: Hashable, first: Attempt) -> None:
        self.calls = 0
        self._scope = scope
        self._first = first
        self._held = threading.Lock()

    def is_for(self, scope: Hashable, attempt: Attempt) -> bool:
        """By operation id or identical arguments only: two writes that merely look alike must both be sent."""
        first = self._first
        if first.call.operation_id or attempt.call.operation_id:
            return first.call.operation_id == attempt.call.operation_id
        same_owner = first.arguments.get("self") is attempt.arguments.get("self")
        return scope is not None and scope == self._scope and same_owner and same_arguments(first.call, attempt.call)

    def acquire(self) -> Steps[bool]:
        """False on a timeout. It polls, since the calls may be on different threads and event loops."""
        until = time.monotonic() + WAIT_SECONDS
        while not self._held.acquire(blocking=False):
            if time.monotonic() > until:
                return False
            yield _POLL_SECONDS
        return True

    def release(self) -> None:
        self._held.release()


class OperationLocks:
    """The locks of one `@act` function. Each exists only while some call uses it."""

    def __init__(self) -> None:
        self._reset()
        lifecycle.after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._open: dict[Hashable, list[OperationLock]] = {}

    @contextmanager
    def joined(self, scope: Hashable, attempt: Attempt) -> Iterator[OperationLock]:
        """The lock of this attempt's operation, not yet acquired."""
        # An operation id holds across turns.
        group, open_locks = attempt.call.operation_id or scope, self._open
        with self._lock:
            locks = open_locks.setdefault(group, [])
            lock = next((lock for lock in locks if lock.is_for(scope, attempt)), None)
            if lock is None:
                lock = OperationLock(scope, attempt)
                locks.append(lock)
            lock.calls += 1
        try:
            yield lock
        finally:
            with self._lock:
                lock.calls -= 1
                if not lock.calls:
                    locks.remove(lock)
                if not locks:
                    del open_locks[group]

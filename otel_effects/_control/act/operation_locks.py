"""Calls of one operation that run at the same time, made to go one after another."""

from __future__ import annotations

import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from otel_effects._classify.operations.sameness import same_arguments
from otel_effects._common import lifecycle
from otel_effects._control.act.unresolved_writes import UnresolvedWrite
from otel_effects._instrument.attempt import Attempt
from otel_effects._instrument.steps import Steps

WAIT_SECONDS = 30.0
_POLL_SECONDS = 0.01


class OperationLock:
    """The calls of one operation that have begun and not yet returned."""

    # The last write of theirs that may have taken effect.
    last: UnresolvedWrite | None = None

    def __init__(self, scope: Hashable, first: Attempt) -> None:
        self.calls = 0
        self._scope = scope
        self._first = first
        self._front = threading.Lock()

    def is_for(self, scope: Hashable, attempt: Attempt) -> bool:
        """Never by likeness: two writes that only look alike must both be sent."""
        first = self._first
        if first.call.operation_id or attempt.call.operation_id:
            return first.call.operation_id == attempt.call.operation_id
        same_owner = first.arguments.get("self") is attempt.arguments.get("self")
        return scope is not None and scope == self._scope and same_owner and same_arguments(first.call, attempt.call)

    def reach_front(self) -> Steps[bool]:
        """It polls, since the calls may be on any threads and loops. After True, call `leave_front`."""
        until = time.monotonic() + WAIT_SECONDS
        while not self._front.acquire(blocking=False):
            if time.monotonic() > until:
                return False
            yield _POLL_SECONDS
        return True

    def leave_front(self) -> None:
        self._front.release()


class OperationLocks:
    """One tool's."""

    def __init__(self) -> None:
        self._reset()
        lifecycle.after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._open: dict[Hashable, list[OperationLock]] = {}

    @contextmanager
    def joined(self, scope: Hashable, attempt: Attempt) -> Iterator[OperationLock]:
        # An operation id holds across turns.
        group, open_lines = attempt.call.operation_id or scope, self._open
        with self._lock:
            lines = open_lines.setdefault(group, [])
            line = next((line for line in lines if line.is_for(scope, attempt)), None)
            if line is None:
                line = OperationLock(scope, attempt)
                lines.append(line)
            line.calls += 1
        try:
            yield line
        finally:
            with self._lock:
                line.calls -= 1
                if not line.calls:
                    lines.remove(line)
                if not lines:
                    del open_lines[group]

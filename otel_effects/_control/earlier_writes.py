"""What a call of an `@act` function must know of the calls before it, so that it does not repeat their writes.

Writes that ended `unknown` are kept, so that the model's next try can be answered by a read. Concurrent calls of one
operation are serialised, so that each sees the result of the one before.
"""

import threading
import time
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from opentelemetry import trace

from otel_effects._classify.operations.fold import would_fold
from otel_effects._classify.operations.sameness import same_arguments, same_request
from otel_effects._common import lifecycle
from otel_effects._common.steps import Steps
from otel_effects._control.retry_policy import AttemptEvidence
from otel_effects._instrument.attempt import Attempt
from otel_effects._model import names
from otel_effects._model.evidence import Call

MAX_UNRESOLVED = 1000
KEPT_SECONDS = 24 * 3600.0
WAIT_SECONDS = 30.0
_POLL_SECONDS = 0.01


class UnresolvedWrite(NamedTuple):
    scope: Hashable
    attempt: Attempt
    evidence: AttemptEvidence
    # The idempotency key that it was sent with, and the time on the monotonic clock.
    key: str | None
    since: float


def scope_of(attempt: Attempt) -> Hashable:
    """Return the key within which repeats are looked for: the conversation, else the turn or trace, else None."""
    turn_state = attempt.turn_state
    # A framework's tool span may name the conversation.
    around = getattr(trace.get_current_span(attempt.parent), "attributes", None) or {}
    conversation = turn_state.conversation or around.get(names.CONVERSATION_ID)
    return conversation or (turn_state.root.salt if turn_state.span is not None or turn_state.last_used else None)


class OperationLock:
    """A lock that makes concurrent calls of one operation run one at a time."""

    # The last write by those calls that may have taken effect.
    last: UnresolvedWrite | None = None

    def __init__(self, scope: Hashable, first: Attempt) -> None:
        self.calls = 0
        self._scope = scope
        self._first = first
        self._held = threading.Lock()

    def is_for(self, scope: Hashable, attempt: Attempt) -> bool:
        """Whether `attempt` is this lock's operation, by id or identical arguments. Merely similar writes are not."""
        first = self._first
        if first.call.operation_id or attempt.call.operation_id:
            return first.call.operation_id == attempt.call.operation_id
        same_owner = first.arguments.get("self") is attempt.arguments.get("self")
        return scope is not None and scope == self._scope and same_owner and same_arguments(first.call, attempt.call)

    def acquire(self) -> Steps[bool]:
        """Take the lock, or return False on a timeout. Polls, since callers may be on different threads and loops."""
        until = time.monotonic() + WAIT_SECONDS
        while not self._held.acquire(blocking=False):
            if time.monotonic() > until:
                return False
            yield _POLL_SECONDS
        return True

    def release(self) -> None:
        self._held.release()


class EarlierWrites:
    """One `@act` function's newest unresolved writes, and a lock for each operation while some call uses it."""

    def __init__(self) -> None:
        self._kept: deque[UnresolvedWrite] = deque(maxlen=MAX_UNRESOLVED)
        self._reset()
        lifecycle.after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._open: dict[Hashable, list[OperationLock]] = {}

    @contextmanager
    def joined(self, scope: Hashable, attempt: Attempt) -> Iterator[OperationLock]:
        """Yield the lock for this attempt's operation, not yet acquired. The lock is discarded when no call uses it."""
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

    def keep(self, unresolved: UnresolvedWrite) -> None:
        with self._lock:
            self._kept.append(unresolved)

    def forget(self, unresolved: UnresolvedWrite) -> None:
        with self._lock:
            self._kept = deque((kept for kept in self._kept if kept is not unresolved), MAX_UNRESOLVED)

    def find_repeated(self, scope: Hashable, call: Call) -> tuple[UnresolvedWrite | None, bool]:
        """The newest unresolved write that `call` may repeat, and whether it is certainly the same request."""
        newest_first = self._unexpired()[::-1]
        for write in newest_first:
            if call.operation_id and write.attempt.call.operation_id == call.operation_id:
                return write, True
        in_scope = [write for write in newest_first if write.scope == scope]
        for write in in_scope:
            earlier = write.attempt.call
            # With no scope the two calls may be different users', and only identical arguments connect them.
            if same_arguments(earlier, call) or (scope is not None and same_request(earlier, call)):
                return write, True
        if scope is None:
            return None, False
        return next((write for write in in_scope if would_fold(write.attempt.call, call)), None), False

    def _unexpired(self) -> list[UnresolvedWrite]:
        with self._lock:
            while self._kept and self._kept[0].since < time.monotonic() - KEPT_SECONDS:
                self._kept.popleft()
            return list(self._kept)

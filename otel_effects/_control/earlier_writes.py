"""What a call of an `@act` function must know of the calls before it, so that it does not repeat their writes.

Writes that ended `unknown` are kept, so that the model's next try can be answered by a read. Concurrent calls of one
operation are serialised, so that each sees the result of the one before.
"""

import threading
import time
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from opentelemetry import trace

from otel_effects._classify.operations.arguments import intent_of
from otel_effects._classify.operations.fold import would_fold
from otel_effects._classify.operations.sameness import same_arguments, same_request
from otel_effects._common import lifecycle
from otel_effects._common.bloom_filter import KEYS_PER_GENERATION, BloomFilter
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.notices import warn_once
from otel_effects._common.steps import Steps
from otel_effects._control.remembered import UnresolvedWrite, outline_of, request_digest, retained_bytes
from otel_effects._instrument.attempt import Attempt
from otel_effects._model import names
from otel_effects._model.evidence import Call

# For each `@act` function.
MAX_UNRESOLVED = 1000
MAX_BYTES = 16_000_000
KEPT_SECONDS = 24 * 3600.0
WAIT_SECONDS = 30.0
_POLL_SECONDS = 0.01
# Beyond this many keys, a `BloomFilter` forgets some.
_FILTER_CAPACITY = 2 * KEYS_PER_GENERATION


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


@dataclass
class _Period:
    """The keys of the writes that were evicted within `KEPT_SECONDS` of the first."""

    first: float
    last: float = 0.0
    added: int = 0
    keys: BloomFilter = field(default_factory=BloomFilter)


class EvictedWrites:
    """Recognises repeats of the unresolved writes that there was no room for. It errs only towards a repeat."""

    def __init__(self) -> None:
        self._periods: list[_Period] = []

    def add(self, write: UnresolvedWrite) -> None:
        self._expire()
        if not self._periods or write.since > self._periods[-1].first + KEPT_SECONDS:
            self._periods.append(_Period(write.since))
        period = self._periods[-1]
        period.last = max(period.last, write.since)
        operation = write.call.operation_id
        is_keyed = operation is not None and operation == write.key
        for key in [*_request_keys(write.scope, write.call), *([(is_keyed, operation)] if operation else [])]:
            period.keys.add(key)
            period.added += 1

    def may_hold(self, scope: Hashable, call: Call) -> bool:
        """Whether `call` may repeat one of these writes, without the idempotency key that would make that safe."""
        self._expire()
        if not self._periods:
            return False
        if any(period.added > _FILTER_CAPACITY for period in self._periods):
            return True
        if call.operation_id and self._has((False, call.operation_id)):
            return True
        if call.operation_id and self._has((True, call.operation_id)):
            return False
        return any(map(self._has, _request_keys(scope, outline_of(call))))

    def _has(self, key: Hashable) -> bool:
        return any(key in period.keys for period in self._periods)

    def _expire(self) -> None:
        self._periods = [period for period in self._periods if period.last >= time.monotonic() - KEPT_SECONDS]


def _request_keys(scope: Hashable, outline: Call) -> list[Hashable]:
    """Keys that a call shares with its repeats: the same arguments or, within a scope, other words or its target."""
    if scope is None:
        return [request_digest(outline)]
    unworded, target = request_digest(outline, without_prose=True), intent_of(outline.arguments or {}).target
    return [(scope, unworded), (scope, target)] if target else [(scope, unworded)]


class FaultedCalls:
    """The calls that were sent and then met a failure of ours. It shares no code with what may have failed."""

    def __init__(self) -> None:
        # Not a `BoundedMap`, since `EarlierWrites` uses that.
        self._sent: deque[tuple[int, float]] = deque(maxlen=MAX_UNRESOLVED)

    def add(self, *call: object) -> None:
        with suppress(Exception):  # the application's own __repr__
            self._sent.append((hash(repr(call)), time.monotonic()))

    def holds(self, *call: object) -> bool:
        if not self._sent:
            return False
        with suppress(Exception):
            key, cutoff = hash(repr(call)), time.monotonic() - KEPT_SECONDS
            return any(known == key and when > cutoff for known, when in self._sent.copy())
        return False


class EarlierWrites:
    """One `@act` function's newest unresolved writes, and a lock for each operation while some call uses it."""

    def __init__(self) -> None:
        # Each write, oldest first, with its weight in bytes.
        self._kept: BoundedMap[UnresolvedWrite, int] = BoundedMap(MAX_BYTES, weigh=int, on_evict=self._on_evict)
        self._evicted = EvictedWrites()
        self._reset()
        lifecycle.after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._open: dict[Hashable, list[OperationLock]] = {}

    @property
    def holds_any(self) -> bool:
        return bool(self._kept)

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

    def keep(self, unresolved: UnresolvedWrite) -> UnresolvedWrite:
        """Remember a write, and return the reduced copy that was stored."""
        reduced = unresolved.reduced()
        # The least weight also bounds their number, and so the time that a search takes.
        weight = max(retained_bytes(reduced, MAX_BYTES), MAX_BYTES // MAX_UNRESOLVED)
        with self._lock:
            self._kept.put(reduced, weight)
        return reduced

    def forget(self, unresolved: UnresolvedWrite) -> None:
        with self._lock:
            self._kept.take(unresolved)

    def may_have_evicted(self, scope: Hashable, call: Call) -> bool:
        """Whether `call` may repeat an unresolved write that can no longer be read back."""
        with self._lock:
            return self._evicted.may_hold(scope, call)

    def _on_evict(self, unresolved: UnresolvedWrite, weight: int) -> None:
        self._evicted.add(unresolved)
        warn_once(
            "unresolved_writes",
            f"{unresolved.call.tool} has more unresolved writes than @act can keep. A repeat of an older one is now "
            "answered unknown, and is neither read back nor sent.",
        )

    def find_repeated(self, scope: Hashable, call: Call) -> tuple[UnresolvedWrite | None, bool]:
        """The newest unresolved write that `call` may repeat, and whether it is certainly the same request."""
        newest_first = self._unexpired()[::-1]
        for write in newest_first:
            if call.operation_id and write.call.operation_id == call.operation_id:
                return write, True
        in_scope = [write for write in newest_first if write.scope == scope]
        if not in_scope:
            return None, False
        call = outline_of(call)
        digest = request_digest(call)
        for write in in_scope:
            earlier = write.call
            # With no scope the two calls may be different users', and only identical arguments connect them.
            is_identical = write.digest == digest or same_arguments(earlier, call)
            if is_identical or (scope is not None and same_request(earlier, call)):
                return write, True
        if scope is None:
            return None, False
        return next((write for write in in_scope if would_fold(write.call, call)), None), False

    def _unexpired(self) -> list[UnresolvedWrite]:
        with self._lock:
            while self._kept and (oldest := next(iter(self._kept))).since < time.monotonic() - KEPT_SECONDS:
                self._kept.take(oldest)
            return list(self._kept)

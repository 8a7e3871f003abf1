"""Writes that ended `unknown`, kept so that the model's next try can be answered by a read."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

from opentelemetry import trace

from otel_effects._classify.operations.fold import would_fold
from otel_effects._classify.operations.sameness import same_arguments, same_request
from otel_effects._common import lifecycle
from otel_effects._control.act.policy import AttemptEvidence
from otel_effects._instrument.attempt import Attempt
from otel_effects._model import names
from otel_effects._model.evidence import Call

MAX_UNRESOLVED = 1000
KEPT_SECONDS = 24 * 3600.0


class UnresolvedWrite(NamedTuple):
    scope: Hashable
    attempt: Attempt
    evidence: AttemptEvidence
    # The idempotency key that it was sent with, and the time on the monotonic clock.
    key: str | None
    since: float


def scope_of(attempt: Attempt) -> Hashable:
    """The conversation, or else the turn or trace. Calls outside all of these share a scope."""
    turn_state = attempt.turn_state
    # A framework's tool span may name the conversation.
    around = getattr(trace.get_current_span(attempt.parent), "attributes", None) or {}
    conversation = turn_state.conversation or around.get(names.CONVERSATION_ID)
    return conversation or (turn_state.root.salt if turn_state.span is not None or turn_state.last_used else None)


class UnresolvedWrites:
    """The unresolved writes of one `@act` function. The oldest is dropped when there are too many."""

    def __init__(self) -> None:
        self._kept: deque[UnresolvedWrite] = deque(maxlen=MAX_UNRESOLVED)
        self._reset_lock()
        lifecycle.after_fork(self._reset_lock)

    def _reset_lock(self) -> None:
        self._lock = threading.RLock()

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

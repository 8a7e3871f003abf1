"""Writes that ended `unknown`, kept so that the model's next try can be answered by a read."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

from opentelemetry import trace

from otel_effects._classify.operations.fold import fold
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
    """One tool's. The oldest goes when there are too many."""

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
        """The doubt that `call` may repeat, and whether it surely is the same request."""
        with self._lock:
            while self._kept and self._kept[0].since < time.monotonic() - KEPT_SECONDS:
                self._kept.popleft()
            kept = list(reversed(self._kept))
        for unresolved in kept if call.operation_id else ():
            if unresolved.attempt.call.operation_id == call.operation_id:
                return unresolved, True
        candidates = [unresolved for unresolved in kept if unresolved.scope == scope]
        for unresolved in candidates:
            earlier = unresolved.attempt.call
            # With no scope the two calls may be different users', and only the very same arguments connect them.
            if same_arguments(earlier, call) or (scope is not None and same_request(earlier, call)):
                return unresolved, True
        if scope is not None:
            for unresolved in candidates:
                earlier = unresolved.attempt.call
                bare = Call(call.tool, "write", earlier.report, arguments=earlier.arguments)
                if not (earlier.operation_id and call.operation_id) and len(fold([bare, call])) == 1:
                    return unresolved, False
        return None, False

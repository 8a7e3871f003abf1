"""The writes of a conversation's earlier turns, so that a recap of one is not taken for a phantom claim."""

from __future__ import annotations

import threading
from collections import OrderedDict

from otel_effects._common import lifecycle
from otel_effects._instrument.turn_state import TurnState
from otel_effects._model.evidence import Call

MAX_CONVERSATIONS = 2000
MAX_CALLS = 32
_LONGEST_VALUE = 200


class History:
    def __init__(self) -> None:
        self._calls: OrderedDict[str, list[tuple[bytes, Call]]] = OrderedDict()
        self._reset_lock()
        lifecycle.after_fork(self._reset_lock)

    def _reset_lock(self) -> None:
        self._lock = threading.Lock()

    def before(self, ledger: TurnState) -> list[Call]:
        """Note this turn's writes so far, and return those of the turns before it."""
        if ledger.conversation is None:
            return []
        own = [(ledger.salt, _brief(call)) for call in ledger.calls[-MAX_CALLS:]]
        with self._lock:
            earlier = [entry for entry in self._calls.pop(ledger.conversation, ()) if entry[0] != ledger.salt]
            if earlier or own:
                self._calls[ledger.conversation] = [*earlier, *own][-MAX_CALLS:]
            if len(self._calls) > MAX_CONVERSATIONS:
                self._calls.popitem(last=False)
        return [call for _, call in earlier]


def _brief(call: Call) -> Call:
    arguments = {
        name: value[:_LONGEST_VALUE] if isinstance(value, str) else value
        for name, value in (call.arguments or {}).items()
        if isinstance(value, str | int | float)
    }
    return Call(call.tool, call.purpose, call.report, arguments=arguments, operation_id=call.operation_id)

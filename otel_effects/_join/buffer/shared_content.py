"""Keeps one copy of what a turn's model spans repeat, so that a turn's size grows only in step with its calls."""

from collections.abc import Hashable, Sequence

from otel_effects._common.budget import size_of
from otel_effects._model.span import MessageHistory, PastCall, SpanRecord

_POINTER_BYTES = 8
_CALL_BYTES = 300
_DEFINITION_BYTES = 150
_NO_HISTORY = MessageHistory()


class SharedContent:
    """Shares histories between buffered records, and counts each set of tool definitions once."""

    def __init__(self) -> None:
        # The latest record of each agent's run, which its trace and its user's message identify well enough.
        self._latest: dict[Hashable, SpanRecord] = {}
        # By the identity of a set of definitions, how many records hold it.
        self._holders: dict[int, int] = {}

    def add(self, record: SpanRecord) -> int:
        """Add the new part of its history to the record's size. Return the bytes of its definitions, if new."""
        if history := record.history:
            run = record.key >> 64, history.user_message
            previous = self._latest.get(run)
            self._latest[run] = record
            record.history, size = _shared(history, previous.history if previous and previous.history else _NO_HISTORY)
            record.size_bytes += size
        if definitions := record.definitions:
            holders = self._holders[id(definitions)] = self._holders.get(id(definitions), 0) + 1
            return _size_of_definitions(record) if holders == 1 else 0
        return 0

    def remove(self, record: SpanRecord) -> int:
        """Return the bytes of the record's definitions, if no other record holds them."""
        if record.history and self._latest.get(run := (record.key >> 64, record.history.user_message)) is record:
            del self._latest[run]
        if definitions := record.definitions:
            if holders := self._holders.pop(id(definitions)) - 1:
                self._holders[id(definitions)] = holders
            else:
                return _size_of_definitions(record)
        return 0


def _size_of_definitions(record: SpanRecord) -> int:
    return sum([_DEFINITION_BYTES + len(one.description or "") for one in (record.definitions or {}).values()])


def _shared(history: MessageHistory, previous: MessageHistory) -> tuple[MessageHistory, int]:
    """Return an equal history that reuses the objects of `previous`, and the size of the rest."""
    message, turns, earlier, current = history[:4]
    size = 0
    if previous is _NO_HISTORY:
        size = message.__sizeof__()
    else:
        message = previous.user_message
    if earlier:
        earlier, added = _shared_calls(earlier, previous.earlier_calls)
        size += added
    if current:
        current, added = _shared_calls(current, previous.current_calls)
        size += added
    return MessageHistory(message, turns, earlier, current, *history[4:]), size


def _shared_calls(calls: Sequence[PastCall], previous: Sequence[PastCall]) -> tuple[Sequence[PastCall], int]:
    if calls == previous:
        return previous, 0
    if calls[: len(previous)] == previous:
        new = calls[len(previous) :]
        shared = [*previous, *new]
    else:  # the oldest calls have gone, or some have changed
        known = {past.call[:2]: past for past in previous}
        shared = [old if (old := known.get(past.call[:2], past)) == past else past for past in calls]
        new = [past for past in shared if known.get(past.call[:2]) is not past]
    content = [part for call, result, _ in new for part in (call.name, call.arguments, result)]
    return tuple(shared), _POINTER_BYTES * len(shared) + _CALL_BYTES * len(new) + size_of(content)

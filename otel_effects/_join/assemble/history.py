"""What earlier turns of a conversation wrote, so that a recap is not taken for a new claim."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass

from otel_effects._model.evidence import Call, Turn

_MOST_ENTRIES = 50_000
_MOST_CALLS_EACH = 48
_MOST_ARGUMENTS = 8
_LONGEST_ARGUMENT = 80
_NUMBER = (int, float)


@dataclass(slots=True)
class Past:
    turns: int = 0
    calls: tuple[Call, ...] = ()
    # Some earlier call is missing from `calls`.
    has_holes: bool = False


_NO_PAST = Past()


class ConversationHistory:
    """The least recently active conversations are forgotten first. A conversation and a call each use one entry."""

    def __init__(self) -> None:
        self._pasts: OrderedDict[Hashable, Past] = OrderedDict()
        self._entries = 0

    def advance(self, conversation: Hashable, turn: Turn) -> Past:
        """Add the turn, and return what came before it."""
        past = self._pasts.pop(conversation, _NO_PAST)
        added = [_slim(call) for call in turn.calls[-500:] if call.purpose != "read" and not call.harness]
        calls = (*past.calls, *added) if added else past.calls
        has_holes = past.has_holes or turn.wholeness == "lossy" or len(calls) > _MOST_CALLS_EACH
        self._pasts[conversation] = now = Past(past.turns + 1, calls[-_MOST_CALLS_EACH:], has_holes)
        self._entries += len(now.calls) - len(past.calls) + (past is _NO_PAST)
        while self._entries > _MOST_ENTRIES:
            self._entries -= 1 + len(self._pasts.popitem(last=False)[1].calls)
        return past


def _slim(call: Call) -> Call:
    arguments = None
    if call.arguments:
        short = [
            (str(name)[:_LONGEST_ARGUMENT], value)
            for name, value in call.arguments.items()
            if (len(value) <= _LONGEST_ARGUMENT if isinstance(value, str) else isinstance(value, _NUMBER))
        ]
        arguments = dict(short[:_MOST_ARGUMENTS])
    return Call(
        call.tool, call.purpose, call.report, call.start, call.end, arguments, None, None, call.alias, None,
        call.operation_id,
    )  # fmt: skip

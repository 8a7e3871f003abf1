"""What a door tells the join about waiting: for how long, in what hurry, and for which spans."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from enum import IntEnum
from typing import NamedTuple, Protocol

from otel_effects._model.span_record import Role, SpanRecord


class Timeouts(NamedTuple):
    """Seconds to wait after a finished turn's last span."""

    # For its parent, which may yet prove to be the turn, and for plain spans still open beneath it.
    parent: float = 3.0
    # For a call or a probe that is known to be under way.
    evidence: float = 60.0


class FlushMode(IntEnum):
    NONE = 0
    # Skip the settle time, where nothing else is awaited.
    SETTLED = 1
    # Judge every turn whose spans have all ended.
    FLUSH = 2
    # Nothing more will come.
    FINAL = 3


class OpenSpans(Protocol):
    """The spans that are under way, which only a processor can see."""

    def look(self, key: int) -> tuple[Role | None, int] | None:
        """A span's role and its parent. The role is None for a plain span that has ended."""

    def below(self, key: int) -> Collection[int]: ...

    def has_trace(self, trace_id: int) -> bool: ...

    def loose_calls(self) -> Iterable[int]:
        """When the latest calls began that are open and in no turn."""

    def give_up(self, key: int) -> SpanRecord:
        """What the span holds so far. Its end will be ignored."""

    def __len__(self) -> int: ...

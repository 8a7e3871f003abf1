"""The join's timers, caps and view of open spans, which differ between the processor, the server and files."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple

from otel_effects._common.settings import Settings
from otel_effects._model.span import Role, SpanRecord

# How far the clocks of two processes may differ, in nanoseconds.
CLOCK_SKEW = 1_000_000_000
# The least time between two checks of a record that must wait.
MIN_RECHECK_SECONDS = 0.25
_SPANS_PER_TURN = 10
_NEXT_CALL_SECONDS = 600.0


class Timeouts(NamedTuple):
    """Seconds that the join waits. All but `turn` count from the arrival of a finished turn's last span."""

    # For spans that start late or are still on their way. Users know it as `settle`.
    grace: float
    # For the turn's parent, which may yet prove to be the turn, and for ordinary spans still open beneath it.
    parent: float
    # For a tool call or a probe that is known to be under way.
    evidence: float
    # For a turn's own span, from the arrival of its first record. Then the turn counts as abandoned.
    turn: float

    @property
    def next_call(self) -> float:
        """For the next model call of a loop with no span around it. Nothing else shows that its tool still runs."""
        return min(self.turn, _NEXT_CALL_SECONDS)


class FlushMode(IntEnum):
    """Which of the join's waits a release skips. Each mode includes the modes before it."""

    NONE = 0
    # Skip the grace period, for a scrape.
    SKIP_GRACE = 1
    # Release every turn that has no span open.
    FLUSH = 2
    # Release everything: no more spans will come.
    FINAL = 3


class WhenFull(Enum):
    # Release the oldest turns before their time, and then evict the oldest records.
    RELEASE_EARLY = auto()
    # The source refuses new spans while `Join.is_full`, and its senders retry. Past `max_bytes`, the oldest go.
    REFUSE = auto()


class OpenSpans:
    """A view of the spans that have started and not ended. This base class is empty; the processor's is not."""

    # The memory that the view holds, which counts towards the join's cap.
    size_bytes = 0

    def find(self, key: int) -> tuple[Role | None, int] | None:
        """A span's role and its parent's key, if it is known. The role is None for an ordinary span that has ended."""
        return None

    @property
    def has_agent_work(self) -> bool:
        """Whether a run or a model call is open."""
        return False

    def is_run(self, key: int) -> bool:
        """Whether the span was an open turn when it was first seen. This is quicker than `find`."""
        return False

    def children_of(self, key: int) -> Collection[int]:
        return ()

    def attributes(self, key: int, names: Iterable[str]) -> dict[str, Any]:
        """Those of `names` that the span has so far."""
        return {}

    def has_trace(self, trace_id: int) -> bool:
        return False

    def orphan_starts(self, *roles: Role) -> Iterable[int]:
        """The start times of the latest open spans that have one of these roles and are in no turn."""
        return ()

    def abandon(self, key: int) -> SpanRecord:
        """Stop tracking an open span, and return what it holds so far. Its end will be ignored."""
        raise KeyError(key)


@dataclass(frozen=True, slots=True)
class JoinPolicy:
    timeouts: Timeouts
    # No span is lost on the way here, so a turn with no tool span made no call.
    lossless: bool
    # The caps: on turns that have ended and wait, and on the number and the size of all buffered records.
    max_turns: int
    max_records: float
    max_bytes: int
    when_full: WhenFull = WhenFull.RELEASE_EARLY
    open_spans: OpenSpans = OpenSpans()  # noqa: RUF009
    # All spans come from this process. They share a clock, and a span that is not in `open_spans` will never arrive.
    single_process: bool = False
    # Hold a run's steps and sub-agents until the run's own span arrives, however long after them.
    holds_partial_runs: bool = False
    # Drop a probe as `late` as soon as its write is known to be released, and not as `orphan` after `timeouts.turn`.
    drops_late_probes: bool = False
    # Other replicas get some of each conversation's turns.
    sharded: bool = False

    @classmethod
    def for_processor(cls, settings: Settings, open_spans: OpenSpans) -> JoinPolicy:
        return cls(
            Timeouts(grace=settings.settle, parent=3.0, evidence=60.0, turn=settings.turn_timeout),
            lossless=True,
            max_turns=settings.max_open_turns,
            max_records=settings.max_open_turns * _SPANS_PER_TURN,
            max_bytes=settings.budget.turns,
            open_spans=open_spans,
            single_process=True,
        )

    @classmethod
    def for_server(cls, settings: Settings, *, parent_wait: float, probe_wait: float, sharded: bool) -> JoinPolicy:
        return cls(
            Timeouts(grace=settings.settle, parent=parent_wait, evidence=probe_wait, turn=settings.turn_timeout),
            lossless=False,
            max_turns=settings.max_open_turns,
            max_records=math.inf,
            max_bytes=settings.budget.turns,
            when_full=WhenFull.REFUSE,
            holds_partial_runs=True,
            drops_late_probes=True,
            sharded=sharded,
        )

    @classmethod
    def for_files(cls, settings: Settings, *, lossless: bool = True) -> JoinPolicy:
        """Return a policy with no timers, since any span may come last. Only the caps and `FINAL` release a turn."""
        return cls(
            Timeouts(grace=math.inf, parent=math.inf, evidence=math.inf, turn=math.inf),
            lossless=lossless,
            max_turns=settings.max_open_turns,
            max_records=settings.max_open_turns * _SPANS_PER_TURN,
            max_bytes=settings.budget.turns,
        )

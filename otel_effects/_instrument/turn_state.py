"""The evidence of an open turn, kept in the context whether or not its spans are sampled."""

from __future__ import annotations

import asyncio
import hashlib
import itertools
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.trace import TracerProvider

from otel_effects._common import lifecycle
from otel_effects._common.steps import running_loop
from otel_effects._instrument.claim_input import ClaimInput
from otel_effects._instrument.probing.probe_run import ProbeRun
from otel_effects._model.evidence import Call

MAX_CALLS = 1000
MAX_TRACES = 512
MAX_CALLS_OF_TRACE = 64
TRACE_SECONDS = 600.0

KEY = context.create_key("otel_effects.ledger")
_SECRET = os.urandom(16)
_serials = itertools.count()


def _seed_of(name: bytes) -> bytes:
    return hashlib.blake2s(name, key=_SECRET).digest()


def _fresh_seed() -> bytes:
    """Not `urandom`, which gives up the GIL: the caller would then wait for the probe threads at every turn."""
    return _seed_of(b"%d %d" % (os.getpid(), next(_serials)))


class TurnState:
    """One turn's writes, probes and claim. Without `turn()`, a trace stands in for the turn."""

    claim_input: ClaimInput | None = None
    conversation: str | None = None
    provider: TracerProvider | None = None
    # The turn's own span, and the context around it. A trace's ledger has neither.
    span: trace.Span | None = None
    outer: Context | None = None
    closed = False
    writes = 0
    overflowed = False
    # The calls in a framework's messages, as the gate last saw them.
    transcript_calls: Sequence[Call] = ()
    corrections = 0
    # Set by a critical write, or when the turn is cut short.
    probes_everything = False
    # When the claim was put on a framework's span. A trace may hold a later turn, whose writes it does not cover.
    tagged_at = 0
    last_used = 0.0

    def __init__(self, parent: TurnState | None = None, seed: bytes | None = None, capacity: int = MAX_CALLS) -> None:
        self.parent = parent
        self.capacity = capacity
        self.calls: list[Call] = []
        self.probe_runs: list[ProbeRun] = []
        # A corrected retry's digests, to those of the refused call that it mends.
        self.mended: dict[tuple[str, str], str] = {}
        self.lock = threading.RLock()
        self.loop: asyncio.AbstractEventLoop | None = running_loop() or (parent.loop if parent else None)
        seed = seed or _fresh_seed()
        self.salt: bytes = parent.salt if parent else seed[:16]
        # One draw decides every probe of the turn: a write is probed if its rate is above it.
        self.draw: float = parent.draw if parent else int.from_bytes(seed[16:22], "big") / 2**48

    @property
    def root(self) -> TurnState:
        return self.parent.root if self.parent else self

    def add(self, call: Call, probe_run: ProbeRun | None, *, has_span: bool = True) -> None:
        with self.lock:
            self.writes += has_span
            self.overflowed = self.overflowed or (self.span is not None and len(self.calls) >= self.capacity)
            if self.span is None and len(self.calls) >= self.capacity:
                # A trace may hold many turns, and the latest is the one that is still open.
                oldest = self.calls.pop(0)
                if self.probe_runs and self.probe_runs[0].call is oldest:
                    del self.probe_runs[0]
            if len(self.calls) < self.capacity:
                self.calls.append(call)
                if probe_run is not None:
                    self.probe_runs.append(probe_run)
        if self.parent is not None:
            self.parent.add(call, probe_run, has_span=has_span)

    def release(self) -> None:
        """Let go of a closed turn's finished probes. They point back here, so only a collection would free them."""
        with self.lock:
            if self.closed and all(probe_run.is_over for probe_run in self.probe_runs):
                self.probe_runs = []
        if self.parent is not None:
            self.parent.release()

    def late_misstatements(self, call: Call) -> tuple[str, ...]:
        """A claim that is already on its span cannot be amended, so a late probe's span says what was wrong with it."""
        with self.lock:
            is_tagged = self.closed or self.tagged_at > call.end
            names = self.claim_input.misstated(self.probe_runs) if self.claim_input is not None and is_tagged else ()
        own = tuple(name for name in names if name in (call.tool, call.operation_id))
        return own + self.parent.late_misstatements(call) if self.parent else own


class _Traces:
    """Ledgers for writes under a framework's own turn, whose end cannot be seen from here."""

    def __init__(self) -> None:
        self._reset()
        lifecycle.after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._states: OrderedDict[int, TurnState] = OrderedDict()

    def turn_state(self, trace_id: int) -> TurnState:
        now = time.monotonic()
        with self._lock:
            turn_state = self._states.pop(trace_id, None)
            if turn_state is None:
                # Hashed, so that the draw is independent of a trace sampler's, which reads the same id.
                turn_state = TurnState(seed=_seed_of(trace_id.to_bytes(16, "big")), capacity=MAX_CALLS_OF_TRACE)
            turn_state.last_used = now
            self._states[trace_id] = turn_state
            # Freed outside the lock: the last reference to a user's object may run the user's code.
            dropped = []
            while len(self._states) > MAX_TRACES or next(iter(self._states.values())).last_used < now - TRACE_SECONDS:
                dropped.append(self._states.popitem(last=False))
        return turn_state


state_of_trace = _Traces().turn_state


def open_turn(within: Context | None = None) -> TurnState | None:
    turn_state = context.get_value(KEY, within)
    while isinstance(turn_state, TurnState):
        if not turn_state.closed:
            return turn_state
        turn_state = turn_state.parent
    return None


def current_turn_state(within: Context) -> TurnState | None:
    if (turn_state := open_turn(within)) is not None:
        return turn_state
    trace_id = trace.get_current_span(within).get_span_context().trace_id
    return state_of_trace(trace_id) if trace_id else None

"""Runs the configuration file's probes from spans alone, the same way in the processor and in the server.

A read starts when a span first shows that a write has ended, since the sooner it is, the fewer other writes come
between. It is judged with its turn: by then the call has been assembled, and other turns' writes have been seen.

configured      the file's probes with their variables, reads and limits (`systems`, `databases`, `mcp_server`)
span_writes     the writes that a span shows, with their values (`call_values`, `effect_values`, `kept_attributes`)
runs, run       which writes are read, and the polling for one
check           one reading against one call (`expectations`, `stored_values`, `record_times`)
recent_writes   whether another write has replaced this one (`rivals`)
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, NamedTuple

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.budget import size_of_turn
from otel_effects._instrument.probing.compare import MISSING, StateComparison
from otel_effects._model.evidence import Call, ProbeReading, Turn
from otel_effects._model.span import Attributes, SpanRecord
from otel_effects._model.vocabulary import ClaimBasis, Dropped
from otel_effects._prober.advice import advice_on_blind
from otel_effects._prober.call_values import NO_SCOPE, Scope
from otel_effects._prober.configured import ConfiguredProbe, ConfiguredProbes
from otel_effects._prober.effect_values import EffectValues
from otel_effects._prober.kept_attributes import KeptAttributes, kept_throughout
from otel_effects._prober.recent_writes import RecentWrites
from otel_effects._prober.rivals import answer_among_rivals, is_contested
from otel_effects._prober.run import ConfiguredRun
from otel_effects._prober.runs import Runs
from otel_effects._prober.span_writes import EndedWrite, SpanWrites

_MAX_TRACES = 20_000
_PROCESS_KEYS = ("service.name", "service.instance.id", "host.name", "process.pid", "k8s.pod.uid", "container.id")
_SHUTDOWN = StateComparison.unknown("shutdown", "read_after: the process stopped first")
_OVERFLOW = StateComparison.unknown("overflow", "read_after: too many turns were waiting for probes")


class _Waiting(NamedTuple):
    turn: Turn
    basis: ClaimBasis
    runs: list[tuple[Call, ConfiguredRun]]
    size_bytes: int


class Prober:
    """One thread calls `note` for each span, `takes` for each turn, and `finished` for the turns that it took."""

    def __init__(
        self,
        probes: ConfiguredProbes,
        notice: Callable[[str, str], object],
        dropped: Dropped,
        *,
        hold: float,
        in_process: bool,
    ) -> None:
        """`hold` is how long after a read the span of a write that came before it may still arrive."""
        self._probes, self._notice, self._dropped = probes, notice, dropped
        self._hold, self._in_process = hold, in_process
        # The budget is shared out in twelfths. A waiting turn holds its runs, so those count in two shares.
        part = probes.settings.budget.probes // 12
        self._max_bytes = 4 * part
        self._runs = Runs(4 * part)
        self._kept = KeptAttributes(probes.kept_names, part // 2)
        self._recent = RecentWrites(3 * part - part // 2 * bool(probes.kept_names), self._kept)
        self._effect_values = EffectValues(part // 2, probes.of) if in_process else None
        self._span_writes = SpanWrites(probes.settings, self._recent, self._effect_values, part // 2)
        self._waiting: deque[_Waiting] = deque()
        self._waiting_bytes = 0
        # By trace, a hash of the process that sent it. Times from two processes may be skewed.
        self._clocks: BoundedMap[int, Hashable] = BoundedMap(_MAX_TRACES)
        self._flushed_until = -1

    def __len__(self) -> int:
        return len(self._waiting)

    def note(
        self, record: SpanRecord, resource: Attributes, now: float, kept_at: Callable[[SpanRecord], Mapping[str, Any]]
    ) -> None:
        if not (record.effect or record.tool_call or record.role == "model") or record.settles:
            return
        clock = None
        if not self._in_process:
            self._clocks.put(record.key >> 64, clock := hash(tuple(str(resource.get(key)) for key in _PROCESS_KEYS)))
        scope = self._scope(record.key >> 64, partial(kept_at, record))
        if not record.parent_key:  # each model call of its loop may be a trace of its own
            scope = scope._replace(trace_id=None)
        for write in self._span_writes.note(record, scope, clock, now):
            probe = None if record.probe else self._probe_of(write.call)
            # The span that has an attribute may come later. The write is then read with its turn.
            if probe and MISSING not in map(write.values.get, probe.kept_names):
                self._runs.start(probe, write, self._sample_rate(probe, write.call))

    def note_calls(self, turn: Turn) -> None:
        """Note the writes of a turn whose spans `note` is not given."""
        for call in turn.calls:
            if call.purpose != "read":
                self._recent.note_end(self._span_writes.values_of(call, NO_SCOPE), call.start, call.end, None)

    def takes(self, turn: Turn, basis: ClaimBasis, *, samples: bool = True) -> bool:
        """Start the probes that the turn's writes still lack, and return whether it has any to wait for."""
        is_cut_short = turn.end not in ("completed", "paused")
        probes_all = not samples or is_cut_short or any(call.critical for call in turn.calls)
        runs, scope = [], self._scope(turn.trace_id, partial(kept_throughout, turn))
        for call in turn.calls:
            if call.purpose == "write" and (run := self._run_for(call, turn, scope, probes_all=probes_all)):
                runs.append((call, run))
        if runs:
            size = size_of_turn(turn) + sum(run.size_bytes for _, run in runs)
            self._waiting.append(_Waiting(turn, basis, runs, size))
            self._waiting_bytes += size
        return bool(runs)

    def begin_flush(self) -> None:
        """Stop waiting for rivals of the turns that have ended. In a process, a flush has seen every ended span."""
        if self._in_process:
            self._flushed_until = max([time.time_ns(), *(waiting.turn.finish for waiting in self._waiting)])

    @property
    def is_flushing(self) -> bool:
        return any(waiting.turn.finish <= self._flushed_until for waiting in self._waiting)

    def finished(self, now: float) -> list[tuple[Turn, ClaimBasis]]:
        """Remove and return the turns whose probes have answered, with the readings on their calls."""
        self._recent.expire_requests(now)
        over = []
        for _ in range(len(self._waiting)):
            turn, basis, runs, size_bytes = waiting = self._waiting.popleft()
            hold = 0.0 if turn.finish <= self._flushed_until else self._hold
            unsettled = {run for _, run in runs if not _is_settled(run, now, hold)}
            if unsettled and not self._runs.is_closed and self._waiting_bytes <= self._max_bytes:
                self._waiting.append(waiting)
                continue
            self._waiting_bytes -= size_bytes
            over.append((turn, basis))
            for call, run in runs:
                try:
                    call.probe = self._reading(run, turn, call, is_settled=run not in unsettled)
                except Exception as error:  # the write then counts on its tool's word
                    self._dropped("internal_error", turn.service, error)
        return over

    def close(self) -> None:
        """From now on nothing is read, and `finished` returns every turn."""
        self._runs.is_closed = True
        if self._effect_values:
            self._effect_values.close()

    def _scope(self, trace_id: int, kept: Callable[[], Mapping[str, Any]]) -> Scope:
        return Scope(trace_id, self._kept.note(trace_id, kept())) if self._kept.names else NO_SCOPE

    def _run_for(self, call: Call, turn: Turn, scope: Scope, *, probes_all: bool) -> ConfiguredRun | None:
        """The run for a write of an assembled turn, which also gets its sample rate and any values to record."""
        values = self._span_writes.values_of(call, scope)
        if call.why == "tagged" and (listed := self._probes.of(call.tool)) and listed.record_values:
            call.given = values.arguments
        if (probe := self._probe_of(call)) is None:
            return None
        # A call with no span has only the time at which it was asked for.
        end = call.end if call.end > call.start else max(call.end, turn.finish)
        if self._recent.open_request(values):
            self._recent.note_end(values, call.start, end, self._clocks.get(turn.trace_id))
        call.sample_rate = 1.0 if probes_all else self._sample_rate(probe, call)
        return self._runs.start(probe, EndedWrite(call, values, turn.trace_id, call.start, end), call.sample_rate)

    def _probe_of(self, call: Call) -> ConfiguredProbe | None:
        # A write that has a probe in code keeps that one.
        if call.purpose != "write" or call.settlement or call.probe or call.sample_rate is not None:
            return None
        return self._probes.of_call(call)

    def _sample_rate(self, probe: ConfiguredProbe, call: Call) -> float:
        is_always_probed = call.report.status != "done" or self._probes.settings.critical.match(call.tool)
        return 1.0 if is_always_probed else probe.sample_rate

    def _reading(self, run: ConfiguredRun, turn: Turn, call: Call, *, is_settled: bool) -> ProbeReading | None:
        if is_settled:
            rivals = self._recent.rivals_of(run, self._clocks.get(turn.trace_id))
            answer = answer_among_rivals(run, rivals, self._probes.of, is_lossy=turn.wholeness == "lossy")
        else:
            answer = _SHUTDOWN if self._runs.is_closed else _OVERFLOW
        if call.report.status == "not_done" and answer.status == "unknown":
            return None  # the tool said no, and nothing shows otherwise
        reading = run.reading(answer, call.sample_rate or 1.0)
        if advice := advice_on_blind(run.probe.spec, reading):
            self._notice(f"blind {run.probe.spec.name} {reading.reason}", advice)
        return reading


def _is_settled(run: ConfiguredRun, now: float, hold: float) -> bool:
    if run.checked is None:
        return False
    run.held_since = min(run.held_since, now)
    return not is_contested(run) or now >= run.held_since + hold

"""Runs the configuration file's probes from spans alone, the same way in the processor and in the server.

A read starts when a span first shows that a write has ended, since the sooner it is, the fewer other writes come
between. It is judged with its turn: by then the call has been assembled, and other turns' writes have been seen.

configured      the file's probes with their variables, reads and limits (`systems`, `databases`, `mcp_server`)
call_values     what a placeholder stands for
check           one reading against one call (`expectations`, `record_times`)
run             the polling for one call
recent_writes   whether another write has replaced this one
"""

from __future__ import annotations

import hashlib
import os
import time
from collections import deque
from collections.abc import Callable, Hashable
from typing import NamedTuple

from otel_effects._classify.calls import classify_call, may_write
from otel_effects._common import lifecycle
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.budget import size_of_turn
from otel_effects._instrument.probing.compare import MISSING, StateComparison
from otel_effects._instrument.probing.pool import pool
from otel_effects._model.evidence import Call, Turn
from otel_effects._model.span import SPAN_ID_MASK, Attributes, PastCall, SpanRecord, ToolCallRecord
from otel_effects._model.vocabulary import ClaimBasis
from otel_effects._prober.advice import advice_on_blind
from otel_effects._prober.call_values import CallValues
from otel_effects._prober.configured import ConfiguredProbe, ConfiguredProbes
from otel_effects._prober.handover import HandedValues
from otel_effects._prober.recent_writes import RecentWrites
from otel_effects._prober.run import ConfiguredRun

# A second span of one call ends within this many nanoseconds of the first.
_SAME_CALL = 50_000_000
# A model's input repeats every call of its turn, and only the last few can be new.
_LATEST_CALLS = 16
_MAX_NEW_IDS = 20_000
_MAX_TRACES = 20_000
_PROCESS_KEYS = ("service.name", "service.instance.id", "host.name", "process.pid", "k8s.pod.uid", "container.id")


class _Waiting(NamedTuple):
    turn: Turn
    basis: ClaimBasis
    runs: list[tuple[Call, ConfiguredRun]]
    size_bytes: int


class Prober:
    """One thread calls `note` for each span, `takes` for each turn, and `finished` for the turns that it took."""

    def __init__(
        self, probes: ConfiguredProbes, notice: Callable[[str, str], object], *, hold: float, in_process: bool
    ) -> None:
        """`hold` is how long after a read the span of a write that came before it may still arrive."""
        self._probes, self._settings = probes, probes.settings
        self._notice = notice
        self._hold, self._in_process = hold, in_process
        self._max_bytes = share = probes.settings.budget.probes // 3
        longest = max(probe.max_delay + probe.deadline for probe in probes.by_name.values())
        self._recent = RecentWrites(share, 2 * longest + hold, probes.of)
        self._runs: BoundedMap[Hashable, ConfiguredRun] = BoundedMap(share, weigh=lambda run: run.size_bytes)
        self._waiting: deque[_Waiting] = deque()
        self._waiting_bytes = 0
        # The trace of the call that returned each new id.
        self._makers: BoundedMap[tuple[str, str], int] = BoundedMap(_MAX_NEW_IDS)
        self._clocks: BoundedMap[int, Hashable] = BoundedMap(_MAX_TRACES)
        self._secret = os.urandom(16)
        self._is_closed = False
        self._flushed_until = -1
        self._handed = HandedValues(share // 4)
        if in_process:
            lifecycle.write_watchers.add(self._handed)

    def __len__(self) -> int:
        return len(self._waiting)

    def note(self, record: SpanRecord, resource: Attributes, now: float) -> None:
        trace_id, clock = record.key >> 64, None
        if not (record.effect or record.tool_call or record.role == "model") or record.settles:
            return
        if not self._in_process:
            self._clocks.put(trace_id, clock := hash(tuple(str(resource.get(key)) for key in _PROCESS_KEYS)))
        if call := self._call_in(record):
            self._ended(call, trace_id, record.start, record.end, now)
        if record.history and self._recent.has_open_requests:
            for past in record.history.current_calls[-_LATEST_CALLS:]:
                self._answered(past, record, now)
        for asked in record.reply.requested_calls if record.reply else ():
            if may_write(asked.name, self._settings):
                call = classify_call(ToolCallRecord(asked.name, asked.call_id, asked.arguments), self._settings)
                if call.purpose != "read":
                    self._recent.note_request(CallValues(call), asked.call_id, record.end, clock, now)

    def note_calls(self, turn: Turn, now: float) -> None:
        """Note the writes of a turn whose spans `note` is not given."""
        for call in turn.calls:
            if call.purpose != "read":
                self._recent.note_end(CallValues(call), call.start, call.end, None, now)

    def takes(self, turn: Turn, basis: ClaimBasis, now: float, *, samples: bool = True) -> bool:
        """Start the probes that the turn's writes still lack, and return whether it has any to wait for."""
        writes = [call for call in turn.calls if call.purpose == "write" and not call.settlement]
        probes_all = not samples or turn.end not in ("completed", "paused") or any(call.critical for call in writes)
        runs = []
        for call in writes:
            probe = self._probes.of(call.tool) or self._probes.of(call.alias or call.tool)
            # A write that has a probe in code keeps that one.
            if probe is None or call.probe or call.sample_rate is not None:
                continue
            values = CallValues(call)
            # A call with no span has only the time at which it was asked for.
            end = call.end if call.end > call.start else max(call.end, turn.finish)
            if self._recent.open_request(values):
                self._recent.note_end(values, call.start, end, self._clocks.get(turn.trace_id), now)
            call.sample_rate = 1.0 if probes_all or call.report.status != "done" else probe.sample_rate
            if self._draw(turn.trace_id) < call.sample_rate and _is_worth_reading(probe, values):
                run = self._known_run(values, call.end) or self._start(probe, values, turn.trace_id, call.start, end)
                runs.append((call, run))
        if runs:
            size = size_of_turn(turn) + sum(run.size_bytes for _, run in runs)
            self._waiting.append(_Waiting(turn, basis, runs, size))
            self._waiting_bytes += size
        return bool(runs)

    def begin_flush(self) -> None:
        """Hold no longer the turns that have ended by now. In a process, a flush has seen every span that has ended."""
        if self._in_process:
            self._flushed_until = max([time.time_ns(), *(waiting.turn.finish for waiting in self._waiting)])

    @property
    def is_flushing(self) -> bool:
        return any(waiting.turn.finish <= self._flushed_until for waiting in self._waiting)

    def finished(self, now: float) -> list[tuple[Turn, ClaimBasis]]:
        """Remove and return the turns whose probes have answered, with the readings on their calls."""
        self._recent.expire(now)
        over = []
        for _ in range(len(self._waiting)):
            waiting = self._waiting.popleft()
            hold = 0.0 if waiting.turn.finish <= self._flushed_until else self._hold
            unsettled = {run for _, run in waiting.runs if not self._is_settled(run, now, hold)}
            if unsettled and not self._is_closed and self._waiting_bytes <= self._max_bytes:
                self._waiting.append(waiting)
                continue
            self._waiting_bytes -= waiting.size_bytes
            for call, run in waiting.runs:
                answer = self._cut_short(run) if run in unsettled else self._answer(run, waiting.turn)
                call.probe = run.reading(answer, call.sample_rate or 1.0)
                if advice := advice_on_blind(run.probe.spec, call.probe):
                    self._notice(f"blind {run.probe.spec.name} {call.probe.reason}", advice)
            over.append((waiting.turn, waiting.basis))
        return over

    def close(self) -> None:
        """From now on nothing is read, and `finished` returns every turn."""
        self._is_closed = True
        lifecycle.write_watchers.discard(self._handed)
        self._probes.close()

    def _call_in(self, record: SpanRecord) -> Call | None:
        """The write that a span shows with its arguments, as far as that can be told before its turn is assembled."""
        call, tool_call = record.effect, record.tool_call
        if call and (handed := self._handed.take(record.key & SPAN_ID_MASK)):
            if self._probes.of(call.tool) is None or call.sample_rate is not None:
                return Call(call.tool, "write", call.report, arguments=handed[0], sample_rate=call.sample_rate)
            call.arguments, call.result = handed
            record.size_bytes += len(str(handed))
        if tool_call and not tool_call.paused and may_write(tool_call.name, self._settings):
            inferred = classify_call(tool_call, self._settings)
            if call is None:
                return inferred if inferred.purpose != "read" and inferred.arguments is not None else None
            arguments = inferred.arguments or call.arguments
            return Call(
                call.tool, "write", call.report, arguments=arguments, result=inferred.result, probe=record.probe
            )
        return call

    def _answered(self, past: PastCall, model: SpanRecord, now: float) -> None:
        """A model's input has a call's result. For a call with no span, nothing else shows that it has ended."""
        asked = past.call
        if past.result is None or not may_write(asked.name, self._settings):
            return
        error = past.result if past.failed else None
        call = classify_call(ToolCallRecord(asked.name, None, asked.arguments, past.result, error), self._settings)
        request = self._recent.open_request(CallValues(call))
        if request and request.call_id == asked.call_id and request.start <= model.start:
            self._ended(call, model.key >> 64, request.start, model.start, now)

    def _ended(self, call: Call, trace_id: int, start: int, end: int, now: float) -> None:
        values = CallValues(call)
        self._recent.note_end(values, start, end, self._clocks.get(trace_id), now)
        probe = self._probes.of(call.tool)
        if probe is None or call.purpose != "write" or call.probe or call.sample_rate is not None:
            return
        if values.adds and values.new_id is not MISSING:
            self._makers.put((call.tool, str(values.new_id)), trace_id)
        is_sure = call.report.status != "done" or self._settings.critical.match(call.tool)
        is_sampled = is_sure or self._draw(trace_id) < probe.sample_rate
        if is_sampled and _is_worth_reading(probe, values) and not self._known_run(values, end):
            self._start(probe, values, trace_id, start, end)

    def _known_run(self, values: CallValues, end: int) -> ConfiguredRun | None:
        """A run for an identical call that ended no sooner. It is this call's own, or reads the same state."""
        run = self._runs.get(_run_key(values))
        return run if run and run.end >= end - _SAME_CALL else None

    def _start(self, probe: ConfiguredProbe, values: CallValues, trace_id: int, start: int, end: int) -> ConfiguredRun:
        makers, tool = self._makers, values.tool
        run = ConfiguredRun(probe, values, start, end, lambda id: makers.get((tool, id), trace_id) != trace_id)
        self._runs.put(_run_key(values), run)
        if not self._is_closed:
            pool.submit(run)
        return run

    def _draw(self, trace_id: int) -> float:
        """One draw decides all of a turn's probes. It is hashed, so that it is independent of a trace sampler's."""
        digest = hashlib.blake2s(trace_id.to_bytes(16, "big"), key=self._secret, digest_size=6).digest()
        return int.from_bytes(digest, "big") / 2**48

    def _is_settled(self, run: ConfiguredRun, now: float, hold: float) -> bool:
        if run.checked is None:
            return False
        run.held_since = min(run.held_since, now)
        return not _contradicts(run) or now >= run.held_since + hold

    def _answer(self, run: ConfiguredRun, turn: Turn) -> StateComparison:
        assert run.checked is not None
        answer = run.checked.answer
        if not _contradicts(run):
            return answer
        if answer.status == "done":
            is_replaced = self._recent.may_have_done(run)
        else:
            is_replaced = self._recent.may_have_replaced(run, run.checked, self._clocks.get(turn.trace_id))
        if is_replaced:
            return answer.as_unknown("superseded", "compare: another write may account for what was read")
        if turn.wholeness == "lossy" and answer.status == "not_done":
            return answer.as_unknown("superseded", "compare: the turn lacks spans, or their values were cut")
        return answer

    def _cut_short(self, run: ConfiguredRun) -> StateComparison:
        reason = "shutdown" if self._is_closed else "overflow"
        detail = "the process stopped first" if self._is_closed else "too many turns were waiting for probes"
        run.give_up(reason, detail)
        return StateComparison("unknown", reason, (), (f"read_after: {detail}",))


def _run_key(values: CallValues) -> Hashable:
    report = values.report
    return values.key, report.status, report.reason, str(values.get("resource_id"))


def _is_worth_reading(probe: ConfiguredProbe, values: CallValues) -> bool:
    """False for a call that never ran, and for a refused one with no id: nothing is wrong with its probe."""
    if values.report.status != "not_done":
        return True
    has_target = all(values.get(name) is not MISSING for name in probe.spec.read.names)
    return has_target and values.report.reason not in ("not_run", "declined")


def _contradicts(run: ConfiguredRun) -> bool:
    """Whether the reading would be a finding, unless another write accounts for it."""
    assert run.checked is not None
    answer, is_refused = run.checked.answer, run.values.report.status == "not_done"
    return answer.reason == "never_seen" or answer.status == ("done" if is_refused else "not_done")

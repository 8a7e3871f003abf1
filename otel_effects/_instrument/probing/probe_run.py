"""One run of a probe for one write: the read before, the polling after, and the span with the answer."""

from __future__ import annotations

import asyncio
import reprlib
import threading
import time
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any, Protocol

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, Tracer

from otel_effects._common.steps import ReadStep, Steps, running_loop
from otel_effects._common.tracing import detach, end_span, is_from_signal_handler, start_span, suppress_and_log
from otel_effects._instrument.probing import read_results
from otel_effects._instrument.probing.compare import MISSING, StateComparison, compare, is_absent, same
from otel_effects._instrument.probing.field_names import is_declared, looks_like_field, with_only_names
from otel_effects._instrument.probing.polling import poll
from otel_effects._instrument.probing.pool import PoolLimits
from otel_effects._instrument.probing.probed_write import ProbedWrite
from otel_effects._instrument.probing.spec import BlindError, Probe
from otel_effects._model import names
from otel_effects._model.evidence import Call, ProbeReading

_FIRST_PAUSE = 0.02
_SAYS_NOTHING_OF_VALUES = ("pending", "superseded", "partial_list")

_MAX_SAW_LENGTH = 500
_MAX_LISTED = 32

_short = reprlib.Repr()
_short.maxdict, _short.maxlist, _short.maxstring, _short.maxother = 20, 5, 80, 200


class ProbedTurn(Protocol):
    """What a probe needs of the turn that made the write. `TurnState` implements it, and documents the members."""

    loop: asyncio.AbstractEventLoop | None
    draw: float
    probes_everything: bool
    calls: list[Call]

    @property
    def root(self) -> ProbedTurn: ...
    @property
    def has_fault(self) -> bool: ...
    def late_misstatements(self, call: Call) -> tuple[str, ...]: ...
    def release(self) -> None: ...


class ProbeRun:
    """Probes one write. Call `read_before` if `wants_baseline`; after the write, `write_ended`; if selected, `poll`."""

    # What the last read saw, or MISSING.
    state: Any = MISSING
    _write_context: Context | None = None
    # When it was selected to run, in nanoseconds since the epoch. Zero if it has not been.
    _selected_at = 0
    _span: Span | None = None
    _is_reread = False
    _recorded = False

    # Set with the call's reading.
    _answer: StateComparison

    def __init__(
        self,
        probe: Probe,
        call: Call,
        arguments: Mapping[str, Any],
        turn_state: ProbedTurn,
        tracer: Tracer,
        record_values: bool = False,
    ) -> None:
        self.probe = probe
        self.call = call
        self.write = ProbedWrite(call, arguments, probe._read, probe._expect)
        self.loop = running_loop() or turn_state.loop
        self._turn_state = turn_state
        self._tracer = tracer
        self._record_values = record_values
        self._lock = threading.RLock()
        call.sample_rate = probe.sample_rate

    @property
    def source(self) -> Hashable:
        """A key for the service that is read. It uses the read's code, as a block may make a new function each time."""
        read = self.probe._read._function
        return self.call.tool, getattr(read, "__code__", None)

    @property
    def limits(self) -> PoolLimits:
        return PoolLimits(self.probe.timeout, self.probe._max_threads, self.probe._max_queued)

    @property
    def async_loop(self) -> asyncio.AbstractEventLoop | None:
        return self.loop if self.probe._reads_async else None

    @property
    def is_waiting(self) -> bool:
        """Whether the probe was selected to run and has no answer yet."""
        return self._selected_at > 0 and self.call.probe is None

    @property
    def is_over(self) -> bool:
        """Whether the probe's answer is on its span, or sampling skipped the probe."""
        return self._recorded or self._is_sampled_out

    @property
    def _is_sampled_out(self) -> bool:
        return self._write_context is not None and not self._selected_at

    def is_worth_catching_up(self) -> bool:
        """Whether sampling skipped this probe, and no later write has replaced the state that it would read."""
        return self._is_sampled_out and not self.write.is_superseded(self._turn_state.root.calls)

    def wants_baseline(self) -> bool:
        if "before" in self.probe._expect.names:
            return True
        if self.probe.before and not self._is_sampled():
            self.write.no_baseline = "the turn was not sampled"
            return False
        return self.probe.before

    def read_before(self) -> Steps[None]:
        try:
            self.write.baseline = yield from self._read(self.write.values())
        except BlindError as blind:
            self.write.no_baseline = blind.detail

    def follow(self, earlier: ProbeRun) -> None:
        """Read back the write of `earlier`, which this call repeats without writing."""
        mine, theirs = self.write, earlier.write
        mine.share_baseline(theirs)
        mine.arguments, mine.intended = theirs.arguments, theirs.intended
        mine.result, mine.written_at = theirs.result, theirs.written_at
        self._is_reread = True

    def write_ended(self, result: object, within: Context) -> bool:
        """Note the write's end, and return whether it is to be probed."""
        if not self._is_reread:
            self.write.result, self.write.written_at = result, time.monotonic()
        if self.call.report.status == "not_done" and not self.write.can_be_read():
            # The tool refused, and gave no id: there is nothing to read, and nothing is wrong with the probe.
            return False
        self._write_context = within
        if self.call.report.status != "done":
            self.call.sample_rate = 1.0
        return self._is_sampled() and self.select()

    def select(self) -> bool:
        """Mark this probe as selected to run. Return False if it already was."""
        with self._lock:
            if self._selected_at:
                return False
            self._selected_at = time.time_ns()
        return True

    def ensure_span(self) -> Span:
        """Return the probe's span, started lazily so that a pool thread bears the cost. The join waits for its end."""
        with self._lock:
            if self._span is None:
                self._span = self._start_span(self._selected_at)
            return self._span

    def poll(self) -> Steps[None]:
        """Read until the state is as intended or the deadline has passed, and record the answer."""
        deadline = self.write.written_at + self.probe.deadline
        if answer := (yield from poll(self._read_in_span, deadline, _FIRST_PAUSE, lambda: self.is_waiting)):
            self._finish(answer)

    def _read_in_span(self) -> Steps[StateComparison]:
        token = context.attach(trace.set_span_in_context(self.ensure_span(), self._write_context))
        try:
            return (yield from self._read_and_compare())
        finally:
            detach(token)

    def give_up(self, reason: str, detail: str) -> None:
        self._finish(StateComparison.unknown(reason, f"read_after: {detail}"))

    def set_full_sample_rate(self) -> None:
        """Set the sample rate to 1. An answer already recorded at a lower rate is recorded again on a new span."""
        with self._lock:
            self.call.sample_rate = 1.0
            reading = self.call.probe
            if reading is None or reading.sample_rate == 1.0:
                return
            reading = self.call.probe = reading._replace(sample_rate=1.0)
        end_span(self._start_span(None), self._attributes(reading))

    def contradicts(self, claimed: Mapping[str, Any]) -> bool:
        """Whether every record that was read differs from the values that the agent claimed."""
        if self.call.probe is None or self.call.probe.reason in _SAYS_NOTHING_OF_VALUES or self.state is MISSING:
            return False
        records = self.state if isinstance(self.state, list) else [self.state]
        with suppress_and_log:
            return {compare(claimed, record, self.probe.normalise).reason for record in records} == {"mismatch"}
        return False

    def untouched(self) -> bool:
        """Whether the last read matches the baseline or, with no baseline, found no record at all."""
        if self.state is MISSING:
            return False
        with suppress_and_log:
            if (baseline := self.write.baseline) is MISSING:
                return is_absent(self.state) or self.state == 0
            return same(baseline, self.state) and same(self.state, baseline)
        return False

    def _is_sampled(self) -> bool:
        if self._turn_state.root.probes_everything:
            self.call.sample_rate = 1.0
        return self._turn_state.draw < (self.call.sample_rate or 1.0)

    def _start_span(self, start: int | None) -> Span:
        attributes = {names.PROBE_SAMPLE_RATE: self.call.sample_rate}
        return start_span(self._tracer, f"probe {self.call.tool}", self._write_context or Context(), attributes, start)

    def _read(self, values: Mapping[str, Any]) -> Steps[Any]:
        probe = self.probe
        run = probe._read.bound(values)
        read = ReadStep(run, probe._reads_async, probe.timeout, self.loop, probe._is_timed, self.source)
        try:
            return read_results.snapshot(read_results.state_of((yield read)))
        except Exception as error:
            if is_from_signal_handler(error):
                raise
            return read_results.state_of_error(error)

    def _read_and_compare(self) -> Steps[StateComparison]:
        self.state = MISSING
        try:
            values = self.write.values()
            self.state = yield from self._read(values)
            intended = self.probe._expect.bound(values | self.write.intended)()
            return self.write.compare(intended, self.state, self.probe.normalise, self._turn_state.root.calls)
        except BlindError as blind:
            step = "read_after" if self.state is MISSING else "compare"
            return StateComparison.unknown(blind.reason, f"{step}: {blind.detail}")
        except Exception as error:
            if is_from_signal_handler(error):
                raise
            return StateComparison.unknown("expect_failed", f"compare: {type(error).__name__}")

    def _finish(self, answer: StateComparison) -> None:
        with self._lock:
            if not self.is_waiting:
                return
            span = self.ensure_span()
            self._answer = answer
            reading = self.call.probe = self._reading(answer, self.state)
        attributes = self._attributes(reading)
        with suppress_and_log:
            if misstated := self._turn_state.late_misstatements(self.call):
                attributes[names.CLAIM_MISSTATED] = misstated
        end_span(span, attributes)
        self._recorded = True
        self._turn_state.release()

    def _attributes(self, reading: ProbeReading) -> dict[str, Any]:
        shown = reading._replace(checks_run=(), checks_missing=(), fields=())
        with suppress_and_log:
            arguments = {**(self.call.arguments or {}), **self.write.arguments}
            is_name = partial(is_declared, self.probe, arguments)
            # A span that has the record's values may have its keys.
            is_nested_name = looks_like_field if self._record_values else is_name
            shown = with_only_names(reading, self._answer, is_name, is_nested_name)
        return _attributes_of(shown, with_values=self._record_values)

    def _reading(self, answer: StateComparison, state: object) -> ProbeReading:
        if self.call.report.reason == "pending" and answer.status == "not_done":
            answer = answer.as_pending()
        elif answer.status not in ("unknown", self.call.report.status) and self._turn_state.root.has_fault:
            answer = answer.as_unknown("superseded", "compare: a later write of the turn may not have been recorded")
        run, missing = answer.checks_run, answer.checks_missing
        if state is not MISSING:
            run = ("read_after", *run)
        if self.write.baseline is not MISSING:
            run = ("read_before", *run)
        else:
            missing = (*missing, f"read_before: {self.write.no_baseline}")
        return ProbeReading(
            answer.status,
            answer.reason,
            run,
            missing,
            answer.paths(answer.fields),
            self.call.sample_rate,
            answer.matches,
            describe_state(state),
            self._selected_at,
            (time.time_ns() - self._selected_at) / 1e9,
            answer.matches_before,
        )


def describe_state(state: object) -> str | None:
    if state is MISSING:
        return None
    if is_absent(state):
        return "no record"
    try:
        return _short.repr(dict(state) if isinstance(state, Mapping) else state)[:_MAX_SAW_LENGTH]
    except Exception:
        return type(state).__name__


def _attributes_of(reading: ProbeReading, *, with_values: bool) -> dict[str, Any]:
    attributes = {
        names.PROBE_STATUS: reading.status,
        names.PROBE_REASON: reading.reason,
        names.PROBE_CHECKS_RUN: reading.checks_run[:_MAX_LISTED] or None,
        names.PROBE_CHECKS_MISSING: reading.checks_missing[:_MAX_LISTED] or None,
        names.PROBE_FIELDS: reading.fields[:_MAX_LISTED] or None,
        names.PROBE_SAMPLE_RATE: reading.sample_rate,
        names.PROBE_MATCHES: reading.matches,
        names.PROBE_SAW: reading.saw if with_values else None,
    }
    return {name: value for name, value in attributes.items() if value is not None}

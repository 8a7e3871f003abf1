"""One probe of one write, from the read before it to the span that holds the answer."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from typing import Any

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, Tracer

from otel_effects._instrument.probing import reading
from otel_effects._instrument.probing.binding import BlindError
from otel_effects._instrument.probing.compare import Comparison, compare, is_absent
from otel_effects._instrument.probing.evidence import attributes_of, evidence_of
from otel_effects._instrument.probing.spec import Probe
from otel_effects._instrument.probing.subject import Subject
from otel_effects._instrument.probing.values import MISSING, same
from otel_effects._instrument.probing.weighing import weigh
from otel_effects._instrument.spans import detach, end_span, start_span, suppress_and_log
from otel_effects._instrument.steps import Read, Steps, running_loop
from otel_effects._instrument.turn_state import TurnState
from otel_effects._model import names
from otel_effects._model.evidence import Call

_FIRST_PAUSE = 0.02
_LONGEST_PAUSE = 2.0
# Reading again cannot mend these.
_FINAL = frozenset({"no_target", "no_baseline", "nothing_to_compare", "forbidden", "expect_failed", "superseded"})


class Check:
    # What the last read saw, or MISSING.
    state: Any = MISSING
    _within: Context | None = None
    # When it was chosen to run.
    _opened_at = 0
    _span: Span | None = None
    _following = False
    _recorded = False

    def __init__(
        self,
        probe: Probe,
        call: Call,
        arguments: Mapping[str, Any],
        ledger: TurnState,
        tracer: Tracer,
        record_values: bool = False,
    ) -> None:
        self.probe = probe
        self.call = call
        self.subject = Subject(call, arguments, probe._read, probe._expect)
        self.loop = running_loop() or ledger.loop
        self._ledger = ledger
        self._tracer = tracer
        self._record_values = record_values
        self._lock = threading.RLock()
        call.sample_rate = probe.sample_rate

    @property
    def is_waiting(self) -> bool:
        """It was chosen to run, and has no answer yet."""
        return self._opened_at > 0 and self.call.probe is None

    @property
    def is_over(self) -> bool:
        """Its answer is on its span, or sampling left it out."""
        return self._recorded or self._is_left_out

    @property
    def _is_left_out(self) -> bool:
        return self._within is not None and not self._opened_at

    def is_worth_catching_up(self) -> bool:
        """Whether sampling left it out, and no later write has replaced what it would read."""
        return self._is_left_out and not self.subject.is_superseded(self._ledger.root.calls)

    def wants_baseline(self) -> bool:
        if "before" in self.probe._expect.names:
            return True
        if self.probe.before and not self._drawn():
            self.subject.no_baseline = "the turn was not sampled"
            return False
        return self.probe.before

    def read_before(self) -> Steps[None]:
        try:
            self.subject.baseline = yield from self._read(self.subject.values())
        except BlindError as blind:
            self.subject.no_baseline = blind.detail

    def follow(self, earlier: Check) -> None:
        """Read back the write of `earlier`, which this call repeats without writing."""
        mine, theirs = self.subject, earlier.subject
        mine.share_baseline(theirs)
        mine.arguments, mine.intended = theirs.arguments, theirs.intended
        mine.result, mine.written_at = theirs.result, theirs.written_at
        self._following = True

    def written(self, result: object, within: Context) -> bool:
        """Note the write's end, and return whether it is to be probed."""
        if not self._following:
            self.subject.result, self.subject.written_at = result, time.monotonic()
        if self.call.report.status == "not_done" and not self.subject.can_be_read():
            # The tool refused, and gave no id: there is nothing to read, and nothing is wrong with the probe.
            return False
        self._within = within
        if self.call.report.status != "done":
            self.call.sample_rate = 1.0
        return self._drawn() and self.open()

    def open(self) -> bool:
        """Choose it to run. False if it was chosen before."""
        with self._lock:
            if self._opened_at:
                return False
            self._opened_at = time.time_ns()
        return True

    def show(self) -> Span:
        """Its span, started on first use so that a worker pays for it. The join waits for a span that is open."""
        with self._lock:
            if self._span is None:
                self._span = self._start_span(self._opened_at)
            return self._span

    def poll(self) -> Steps[None]:
        """Read until the state is as intended or the deadline has passed, and record the answer."""
        deadline, pause = self.subject.written_at + self.probe.deadline, _FIRST_PAUSE
        while self.is_waiting:
            # Only a read that began after the deadline can show that the write missed it.
            last = time.monotonic() >= deadline
            token = context.attach(trace.set_span_in_context(self.show(), self._within))
            try:
                answer = yield from self._look()
            finally:
                detach(token)
            if last or answer.status == "done" or answer.reason in _FINAL:
                return self._finish(answer)
            yield max(0.0, min(pause, deadline - time.monotonic()))
            pause = min(pause * 2, _LONGEST_PAUSE)
        return None

    def give_up(self, reason: str, detail: str) -> None:
        self._finish(Comparison("unknown", reason, (), (f"read_after: {detail}",)))

    def make_certain(self) -> None:
        """The turn is now probed whatever its draw, so an answer that was given at a lower rate is given again."""
        with self._lock:
            self.call.sample_rate = 1.0
            seen = self.call.probe
            if seen is None or seen.sample_rate == 1.0:
                return
            seen = self.call.probe = seen._replace(sample_rate=1.0)
        end_span(self._start_span(None), attributes_of(seen, with_values=self._record_values))

    def contradicts(self, claimed: Mapping[str, Any]) -> bool:
        if self.call.probe is None or self.call.probe.reason in ("pending", "superseded") or self.state is MISSING:
            return False
        records = self.state if isinstance(self.state, list) else [self.state]
        with suppress_and_log:
            return {compare(claimed, record, self.probe.normalise).reason for record in records} == {"mismatch"}
        return False

    def untouched(self) -> bool:
        """Whether the last read shows no trace of the write. A record with a wrong field is a trace."""
        if self.state is MISSING:
            return False
        with suppress_and_log:
            if (baseline := self.subject.baseline) is MISSING:
                return is_absent(self.state) or self.state == 0
            return same(baseline, self.state) and same(self.state, baseline)
        return False

    def _drawn(self) -> bool:
        if self._ledger.root.probes_everything:
            self.call.sample_rate = 1.0
        return self._ledger.draw < (self.call.sample_rate or 1.0)

    def _start_span(self, start: int | None) -> Span:
        attributes = {names.PROBE_SAMPLE_RATE: self.call.sample_rate}
        return start_span(self._tracer, f"probe {self.call.tool}", self._within or Context(), attributes, start)

    def _read(self, values: Mapping[str, Any]) -> Steps[Any]:
        probe = self.probe
        read = Read(probe._read.bound(values), probe._reads_async, probe.timeout, self.loop, probe._is_timed)
        try:
            return reading.snapshot(reading.state_of((yield read)))
        except Exception as error:
            return reading.state_of_error(error)

    def _look(self) -> Steps[Comparison]:
        self.state = MISSING
        try:
            values = self.subject.values()
            self.state = yield from self._read(values)
            intended = self.probe._expect.bound(values | self.subject.intended)()
            return weigh(self.subject, intended, self.state, self.probe.normalise, self._ledger.root.calls)
        except BlindError as blind:
            step = "read_after" if self.state is MISSING else "compare"
            return Comparison("unknown", blind.reason, (), (f"{step}: {blind.detail}",))
        except Exception as error:
            return Comparison("unknown", "expect_failed", (), (f"compare: {type(error).__name__}",))

    def _finish(self, answer: Comparison) -> None:
        with self._lock:
            if not self.is_waiting:
                return
            span = self.show()
            seen = self.call.probe = evidence_of(self.subject, answer, self.state, self._opened_at)
        attributes = attributes_of(seen, with_values=self._record_values)
        with suppress_and_log:
            if misstated := self._ledger.misstated_since(self.call):
                attributes[names.CLAIM_MISSTATED] = misstated
        end_span(span, attributes)
        self._recorded = True
        self._ledger.release()

"""One run of a configured probe for one call. It runs in the probe pool, and makes no span."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.budget import size_of
from otel_effects._common.steps import ReadStep, Steps
from otel_effects._common.tracing import untraced
from otel_effects._instrument.probing import read_results
from otel_effects._instrument.probing.compare import MISSING, StateComparison
from otel_effects._instrument.probing.field_names import is_plain_name, looks_like_field, with_only_names
from otel_effects._instrument.probing.polling import poll
from otel_effects._instrument.probing.pool import PoolLimits
from otel_effects._instrument.probing.probe_run import describe_state
from otel_effects._instrument.probing.spec import MAX_BACKGROUND_SECONDS, BlindError
from otel_effects._model.evidence import ProbeReading
from otel_effects._prober.call_values import CallValues
from otel_effects._prober.check import Checked, check
from otel_effects._prober.configured import ConfiguredProbe
from otel_effects._prober.record_times import is_about_age

_FIRST_PAUSE = 0.25
_MAX_QUEUED = 10_000
_CONFIRMED_FOR = 600 * 10**9
_RUN_BYTES = 2_500
_MAX_RECORD_BYTES = 4_000
_MAX_FIELDS = 20

# The latest writes that a probe has confirmed in this process, each with when it ended.
_confirmed: BoundedMap[Hashable, int] = BoundedMap(10_000)


def confirmation_of(values: CallValues, start: int) -> ProbeReading | None:
    """A reading for a call that began at `start`, if a probe has confirmed it."""
    end = _confirmed.get(values.call_key, -1)
    # A framework's messages give a call no real time.
    is_its_own = end >= max(start, time.time_ns() - _CONFIRMED_FOR)
    return ProbeReading("done", "match") if is_its_own and values.report.status != "not_done" else None


class ConfiguredRun:
    """`start` and `end` are the call's, by its sender's clock. Other threads read `checked` once it is set."""

    async_loop = None
    checked: Checked | None = None
    # When the last read ended, by this process's clock.
    read_until = 0
    # When the prober first saw its answer, by the prober's clock.
    held_since = math.inf

    def __init__(
        self,
        probe: ConfiguredProbe,
        values: CallValues,
        start: int,
        end: int,
        made_by_another: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self.probe, self.values, self.start, self.end = probe, values, start, end
        self.read = probe.read_for(values)
        self.source = probe.system
        self.limits = PoolLimits(probe.timeout, probe.system.concurrency, _MAX_QUEUED, shares_threads=False)
        self.size_bytes = _RUN_BYTES + values.size()
        self._made_by_another = made_by_another
        self._began, self._began_monotonic = time.time_ns(), time.monotonic()
        self._last = Checked(StateComparison("unknown", "read_failed"))

    def poll(self) -> Steps[None]:
        # From now and not from the write, since a sender whose clock is behind would cut the wait short.
        deadline = self._began_monotonic + self.probe.deadline
        if (yield from poll(self._read_and_compare, deadline, _FIRST_PAUSE, lambda: self.checked is None)):
            self._finish(self._last)

    def give_up(self, reason: str, detail: str) -> None:
        self._finish(Checked(StateComparison.unknown(reason, f"read_after: {detail}")))

    def ensure_span(self) -> None:
        """Do nothing. A probe in code needs a span to make its turn wait, and here the prober holds the turn."""

    def require_targets(self) -> None:
        """Raise `BlindError` if the call lacks a value that the read needs. Such a read must not use up the rate."""
        for name in self.read.names:
            self.values.need(name)

    def read_once(self) -> Any:
        """The state of the record now. It raises `BlindError` if that cannot be read."""
        try:
            with untraced():
                return self.probe.system.read(partial(self.probe.fetch, self.read, self.values))
        except Exception as error:
            return read_results.state_of_error(error)

    def compare(self, state: object) -> Checked:
        return check(self.probe.spec, self.read, self.values, state, (self.start, self.end), self._made_by_another)

    def reading(self, answer: StateComparison, sample_rate: float) -> ProbeReading:
        if self.values.report.reason == "pending" and answer.status == "not_done":
            answer = answer.as_pending()
        record = self.checked.record if self.checked else MISSING
        reading = ProbeReading(
            answer.status,
            answer.reason,
            answer.checks_run if record is MISSING else ("read_after", *answer.checks_run),
            (*answer.checks_missing, "read_before: a span comes after the write"),
            answer.fields,
            sample_rate,
            saw=describe_state(self.probe.without_secrets(record)) if self.probe.record_values else None,
            start=self._began,
            seconds=max(self.read_until - self._began, 0) / 1e9 if self.read_until else None,
        )
        # The key of a record may be a user's value, as in `{email: role}`.
        is_nested_name = looks_like_field if self.probe.record_values else is_plain_name
        return with_only_names(reading, answer, looks_like_field, is_nested_name)

    def _read_and_compare(self) -> Steps[StateComparison]:
        try:
            self.require_targets()
            if pause := self.probe.system.reserve(time.monotonic() + self._seconds_left()):
                yield pause
            self._seconds_left()
            state = yield ReadStep(self.read_once, False, self.probe.timeout, None, False, self.source)
            self.read_until = time.time_ns()
            self._last = self.compare(state)
        except BlindError as blind:
            self._last = Checked(StateComparison.unknown(blind.reason, f"read_after: {blind.detail}"))
        except Exception as error:
            self._last = Checked(StateComparison.unknown("expect_failed", f"compare: {type(error).__name__}"))
        return self._last.answer

    def _seconds_left(self) -> float:
        """How much longer a read may start. After that, the record says too little about this write."""
        left = self.probe.max_delay + self.probe.deadline - (time.time_ns() - self.end) / 1e9
        if left < 0:
            raise BlindError("too_late", f"the write was over {self.probe.max_delay:g} s old")
        return min(left, self._began_monotonic + MAX_BACKGROUND_SECONDS - self.probe.timeout - time.monotonic())

    def _finish(self, checked: Checked) -> None:
        if self.checked is not None:
            return
        is_confirmed = checked.answer.status == "done" and self.values.report.status != "not_done"
        if is_confirmed and not self.probe.kept_names:  # the gate cannot tell whose call it was
            _confirmed.put(self.values.call_key, self.end)
        is_needed = self.probe.record_values or not is_confirmed
        self.checked = self._last = checked._replace(record=_small(checked) if is_needed else None)


def _small(checked: Checked) -> Any:
    """The record is kept until its turn is judged, so a large one keeps only the short fields that matter most."""
    record = checked.record
    if size_of([record]) <= _MAX_RECORD_BYTES:
        return record
    names = record if isinstance(record, dict) else ()
    short = [name for name in names if size_of([record[name]]) <= _MAX_RECORD_BYTES]
    short.sort(key=lambda name: (name not in checked.answer.fields, not is_about_age(name), size_of([record[name]])))
    return {name: record[name] for name in short[:_MAX_FIELDS]}

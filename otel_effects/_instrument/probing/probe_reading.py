"""Builds a probe's `ProbeReading` for the judge, and the attributes of its span."""

from __future__ import annotations

import reprlib
import time
from collections.abc import Mapping
from typing import Any

from otel_effects._instrument.probing.compare import StateComparison, is_absent
from otel_effects._instrument.probing.probed_write import ProbedWrite
from otel_effects._instrument.probing.values import MISSING
from otel_effects._model import names
from otel_effects._model.evidence import ProbeReading

_MAX_SAW_LENGTH = 500
_MAX_LISTED = 32

_short = reprlib.Repr()
_short.maxdict, _short.maxlist, _short.maxstring, _short.maxother = 20, 5, 80, 200


def reading_of(write: ProbedWrite, answer: StateComparison, state: object, selected_at: int) -> ProbeReading:
    if write.call.report.reason == "pending" and answer.status == "not_done":
        answer = answer.as_unknown("pending", "outcome: the write was accepted for later")
    run, missing = answer.checks_run, answer.checks_missing
    if state is not MISSING:
        run = ("read_after", *run)
    if write.baseline is not MISSING:
        run = ("read_before", *run)
    else:
        missing = (*missing, f"read_before: {write.no_baseline}")
    return ProbeReading(
        answer.status,
        answer.reason,
        run,
        missing,
        answer.fields,
        write.call.sample_rate,
        answer.matches,
        _describe(state),
        selected_at,
        (time.time_ns() - selected_at) / 1e9,
    )


def _describe(state: object) -> str | None:
    if state is MISSING:
        return None
    if is_absent(state):
        return "no record"
    try:
        return _short.repr(dict(state) if isinstance(state, Mapping) else state)[:_MAX_SAW_LENGTH]
    except Exception:
        return type(state).__name__


def attributes_of(reading: ProbeReading, *, with_values: bool) -> dict[str, Any]:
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

"""A probe's answer, as evidence for the judge and as span attributes."""

from __future__ import annotations

import reprlib
import time
from collections.abc import Mapping
from typing import Any

from otel_effects._instrument.probing.compare import Comparison, is_absent
from otel_effects._instrument.probing.subject import Subject
from otel_effects._instrument.probing.values import MISSING
from otel_effects._model import names
from otel_effects._model.evidence import ProbeReading

MAX_SAW = 500
MAX_LISTED = 32

_short = reprlib.Repr()
_short.maxdict, _short.maxlist, _short.maxstring, _short.maxother = 20, 5, 80, 200


def evidence_of(subject: Subject, answer: Comparison, state: object, opened_at: int) -> ProbeReading:
    if subject.call.report.reason == "pending" and answer.status == "not_done":
        answer = answer.doubted("pending", "outcome: the write was accepted for later")
    run, missing = answer.checks_run, answer.checks_missing
    if state is not MISSING:
        run = ("read_after", *run)
    if subject.baseline is not MISSING:
        run = ("read_before", *run)
    else:
        missing = (*missing, f"read_before: {subject.no_baseline}")
    return ProbeReading(
        answer.status,
        answer.reason,
        run,
        missing,
        answer.fields,
        subject.call.sample_rate,
        answer.matches,
        _describe(state),
        opened_at,
        (time.time_ns() - opened_at) / 1e9,
    )


def _describe(state: object) -> str | None:
    if state is MISSING:
        return None
    if is_absent(state):
        return "no record"
    try:
        return _short.repr(dict(state) if isinstance(state, Mapping) else state)[:MAX_SAW]
    except Exception:
        return type(state).__name__


def attributes_of(seen: ProbeReading, *, with_values: bool) -> dict[str, Any]:
    attributes = {
        names.PROBE_STATUS: seen.status,
        names.PROBE_REASON: seen.reason,
        names.PROBE_CHECKS_RUN: seen.checks_run[:MAX_LISTED] or None,
        names.PROBE_CHECKS_MISSING: seen.checks_missing[:MAX_LISTED] or None,
        names.PROBE_FIELDS: seen.fields[:MAX_LISTED] or None,
        names.PROBE_SAMPLE_RATE: seen.sample_rate,
        names.PROBE_MATCHES: seen.matches,
        names.PROBE_SAW: seen.saw if with_values else None,
    }
    return {name: value for name, value in attributes.items() if value is not None}

"""Attaches each probe to the write that it checked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from otel_effects._join.assemble.tree import by_start
from otel_effects._model.evidence import Call
from otel_effects._model.span_record import SpanRecord


def attach_probes(probes: Sequence[SpanRecord], by_span: Mapping[int, Call], calls: Sequence[Call]) -> set[SpanRecord]:
    """Set each write's `probe`, and return the probes that belong to no write. `calls` are in order of their starts."""
    by_operation: dict[str, list[Call]] = {}
    for attempt in calls:
        if attempt.operation_id:
            by_operation.setdefault(attempt.operation_id, []).append(attempt)
    unattached = set()
    for record in sorted(probes, key=by_start) if len(probes) > 1 else probes:
        call = record.effect or _probed_call(record, by_span, by_operation)
        if call is None or call.purpose != "write" or record.probe is None:
            unattached.add(record)
        # The latest reading counts, but a probe that could not read does not undo one that saw the write.
        elif not (call.probe and call.probe.status == "done" and record.probe.status == "unknown"):
            call.probe = record.probe
    return unattached


def _probed_call(probe: SpanRecord, by_span: Mapping[int, Call], by_operation: Mapping[str, list[Call]]) -> Call | None:
    """Find the call by the probe's span link, or else its operation id, or else its place in the tree."""
    for link in probe.links:
        if link in by_span:
            return by_span[link]
    # A write that is also the turn's own span encloses nothing, so it is found as the parent.
    above = probe.enclosing_call or probe.parent
    call = by_span.get(probe.key) or (by_span.get(above.key) if above else None)
    attempts = by_operation.get(probe.operation_id or "")
    if attempts and not (call and call.operation_id == probe.operation_id):
        # The probe read the state that the last attempt before it left.
        return next((attempt for attempt in reversed(attempts) if attempt.start <= probe.end), attempts[-1])
    return call

"""Give each probe to its write."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from otel_effects._model.evidence import Call
from otel_effects._model.span_record import SpanRecord


def attach_probes(probes: Sequence[SpanRecord], call_of: Mapping[int, Call], calls: Sequence[Call]) -> list[SpanRecord]:
    """Return the probes that belong to no write. `calls` are in order."""
    attempts: dict[str, list[Call]] = {}
    left = []
    for record in probes if len(probes) == 1 else sorted(probes, key=lambda record: (record.start, record.key)):
        call = record.effect
        if call is None and record.links:
            call = next((call_of[link] for link in record.links if link in call_of), None)
        if call is None:
            # A write that is the turn's own span holds nothing within it.
            holder = record.enclosing_call or record.parent
            call = call_of.get(record.key) or (call_of.get(holder.key) if holder else None)
            if record.operation_id and not (call and call.operation_id == record.operation_id):
                attempts = attempts or _by_operation(calls)
                named = attempts.get(record.operation_id, [])
                # It read the state that the last attempt before it left.
                call = next((c for c in reversed(named) if c.start <= record.end), named[-1] if named else call)
        if call is None or call.purpose != "write" or record.probe is None:
            left.append(record)
        # The latest reading counts, but going blind later does not undo a write that was seen.
        elif not (call.probe and call.probe.status == "done" and record.probe.status == "unknown"):
            call.probe = record.probe
    return left


def _by_operation(calls: Sequence[Call]) -> dict[str, list[Call]]:
    attempts: dict[str, list[Call]] = {}
    for call in calls:
        if call.operation_id:
            attempts.setdefault(call.operation_id, []).append(call)
    return attempts

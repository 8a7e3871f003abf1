"""The commonest tagged turn, put together in one pass. It comes out as `assemble` would have made it."""

from __future__ import annotations

from collections.abc import Sequence

from otel_effects._common.settings import Settings
from otel_effects._model.evidence import Turn
from otel_effects._model.span_record import SpanRecord


def fill_if_simple(turn: Turn, members: Sequence[SpanRecord], settings: Settings) -> bool:
    """Simple is a root with a claim, writes directly under it, and at most a probe to each."""
    root = members[0]
    if root.structured_claim is None or root.effect or root.probe or root.tagged_ending == "abandoned":
        return False
    writes = []
    probes = {}
    for record in members:
        if record.role != "plain" or record.truncated or record.misstated:
            return False
        if record is root:
            continue
        above = record.parent
        if (
            above is None
            or record.tagged_turn
            or record.maybe_probe
            or record.corrections
            or record.declared_writes is not None
        ):
            return False
        if record.effect:
            if above is not root or (record.agent and not root.agent):
                return False
            writes.append((record.start, record.end, record.key, record.effect, record.probe))
        elif not (record.probe and above.effect) or above.probe or above.key in probes or record.links:
            return False
        elif record.operation_id is None or record.operation_id == above.effect.operation_id:
            probes[above.key] = record.probe
        else:
            return False

    writes.sort()
    turn.calls = calls = []
    for _, _, key, call, probe in writes:
        call.probe = probe or probes.get(key)
        call.critical = call.critical or settings.critical.match(call.tool)
        calls.append(call)
    turn.stated, turn.end = root.structured_claim, root.tagged_ending or root.ending or "completed"
    turn.declared_writes, turn.corrections = root.declared_writes, root.corrections
    return True

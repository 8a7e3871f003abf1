"""The commonest tagged turn, put together in one pass. It comes out as `assemble` would have made it."""

from __future__ import annotations

from collections.abc import Sequence

from otel_effects._common.settings import Settings
from otel_effects._model.evidence import Turn
from otel_effects._model.span_record import SpanRecord


def fill_if_simple(turn: Turn, members: Sequence[SpanRecord], settings: Settings) -> bool:
    """Simple is a root with a claim, writes directly under it, and at most a probe to each."""
    root = members[0]
    if root.stated is None or root.effect or root.probe or root.tagged_ending == "abandoned":
        return False
    writes = []
    probes = {}
    for piece in members:
        if piece.role != "plain" or piece.truncated or piece.misstated:
            return False
        if piece is root:
            continue
        above = piece.above
        if (
            above is None
            or piece.tagged_turn
            or piece.maybe_probe
            or piece.corrections
            or piece.declared_writes is not None
        ):
            return False
        if piece.effect:
            if above is not root or (piece.agent and not root.agent):
                return False
            writes.append((piece.start, piece.end, piece.key, piece.effect, piece.probe))
        elif not (piece.probe and above.effect) or above.probe or above.key in probes or piece.links:
            return False
        elif piece.operation_id is None or piece.operation_id == above.effect.operation_id:
            probes[above.key] = piece.probe
        else:
            return False

    writes.sort()
    turn.calls = calls = []
    for _, _, key, call, probe in writes:
        call.probe = probe or probes.get(key)
        call.critical = call.critical or settings.critical.match(call.tool)
        calls.append(call)
    turn.stated, turn.end = root.stated, root.tagged_ending or root.ending or "completed"
    turn.declared_writes, turn.corrections = root.declared_writes, root.corrections
    return True

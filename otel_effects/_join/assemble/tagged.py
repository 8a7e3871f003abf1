"""One claim, out of all that a turn's spans are tagged with."""

from __future__ import annotations

from collections.abc import Sequence

from otel_effects._model.evidence import StructuredClaim, Turn
from otel_effects._model.span_record import SpanRecord


def read_tags(turn: Turn, tagged: Sequence[SpanRecord], members: Sequence[SpanRecord]) -> None:
    # The span that ends last has the last word, and an outer one outranks those inside it.
    ranked = sorted(tagged, key=lambda piece: (piece.above is None, piece.end, piece.key), reverse=True)
    claiming = [piece for piece in ranked if piece.invalid_claim or piece.stated]
    if not claiming:
        turn.message = next((piece.claim_text for piece in ranked if piece.claim_text is not None), None)
    elif claiming[0].invalid_claim:
        turn.unread = "invalid_value"
    elif len(claiming) == 1 or claiming[0] is members[0]:
        turn.stated = claiming[0].stated
    else:
        turn.stated = _merged(claiming, members)

    counts = [piece.declared_writes for piece in members if piece.declared_writes is not None]
    turn.declared_writes = max(counts, default=None)
    if not turn.unread and (misstated := sorted(name for piece in members for name in piece.misstated)):
        turn.stated = (turn.stated or StructuredClaim())._replace(misstated=tuple(misstated))


def _merged(claiming: Sequence[SpanRecord], members: Sequence[SpanRecord]) -> StructuredClaim:
    """Claims on several spans inside the turn, the latest first."""
    claims = [piece.stated for piece in claiming if piece.stated]
    done: dict[str, None] = {}
    not_done: dict[str, None] = {}
    for claim in claims:
        spoken_of = {*done, *not_done}
        done |= dict.fromkeys(name for name in claim.done if name not in spoken_of)
        not_done |= dict.fromkeys(name for name in claim.not_done if name not in spoken_of)
        if claim.status:
            break  # it covers every other write, and so replaces what was said before
    statuses = [claim.status for claim in claims if claim.status]
    # Sub-agents that disagree each speak of their own writes, and neither speaks for the turn.
    if len(set(statuses)) > 1 and _holds_calls(claiming, members):
        return StructuredClaim("unknown", tuple(done), tuple(not_done))
    return StructuredClaim(statuses[0] if statuses else None, tuple(done), tuple(not_done))


def _holds_calls(claiming: Sequence[SpanRecord], members: Sequence[SpanRecord]) -> bool:
    beneath = set(claiming)
    for piece in members:
        if piece.above in beneath:
            if piece.use or piece.effect:
                return True
            beneath.add(piece)
    return False

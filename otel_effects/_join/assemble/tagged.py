"""One claim, out of all that a turn's spans are tagged with."""

from __future__ import annotations

from collections.abc import Sequence

from otel_effects._model.evidence import StructuredClaim, Turn
from otel_effects._model.span_record import SpanRecord


def read_tags(turn: Turn, tagged: Sequence[SpanRecord], members: Sequence[SpanRecord]) -> None:
    # The span that ends last has the last word, and an outer one outranks those inside it.
    ranked = sorted(tagged, key=lambda record: (record.parent is None, record.end, record.key), reverse=True)
    claiming = [record for record in ranked if record.invalid_claim or record.structured_claim]
    if not claiming:
        turn.message = next((record.claim_text for record in ranked if record.claim_text is not None), None)
    elif claiming[0].invalid_claim:
        turn.unread = "invalid_value"
    elif len(claiming) == 1 or claiming[0] is members[0]:
        turn.stated = claiming[0].structured_claim
    else:
        turn.stated = _merged(claiming, members)

    counts = [record.declared_writes for record in members if record.declared_writes is not None]
    turn.declared_writes = max(counts, default=None)
    if not turn.unread and (misstated := sorted(name for record in members for name in record.misstated)):
        turn.stated = (turn.stated or StructuredClaim())._replace(misstated=tuple(misstated))


def _merged(claiming: Sequence[SpanRecord], members: Sequence[SpanRecord]) -> StructuredClaim:
    """Claims on several spans inside the turn, the latest first."""
    claims = [record.structured_claim for record in claiming if record.structured_claim]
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
    for record in members:
        if record.parent in beneath:
            if record.tool_call or record.effect:
                return True
            beneath.add(record)
    return False

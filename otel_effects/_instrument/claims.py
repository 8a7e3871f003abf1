"""`claim()`: records what the agent said, on the open turn or the current span."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from opentelemetry import trace

from otel_effects._common.tracing import parent_context, suppress_and_log
from otel_effects._instrument.claim_input import ClaimInput, Done, parse_claim
from otel_effects._instrument.turn_state import TurnState, current_turn_state
from otel_effects._model import names
from otel_effects._model.vocabulary import ClaimStatus

# From a structured output to the keywords of `claim`.
Claimer = Callable[[Any], Mapping[str, Any]]


def claim(
    text: str | None = None,
    *,
    status: ClaimStatus | None = None,
    done: Done | None = None,
    not_done: Iterable[str] | None = None,
) -> None:
    """Record what the agent said, on the open `turn()` or else on the current span. It replaces an earlier claim.

    `text` is the closing message, and goes on the span. `status` covers every write of the turn. `done` and
    `not_done` list tool names or operation ids; `done` may map each to the values that the agent says it wrote.
    """
    _record(parse_claim(text, status, done, not_done))


def record_output_claim(claimer: Claimer | None, output: object) -> ClaimInput | None:
    """Record and return the claim that a user's function finds in a structured output."""
    if claimer is None:
        return None
    claim_input = parse_claim(**{"text": None, "status": None, "done": None, "not_done": None, **claimer(output)})
    _record(claim_input)
    return claim_input


def _record(claim_input: ClaimInput | None) -> None:
    if claim_input is None:
        return
    with suppress_and_log:
        turn_state = current_turn_state(parent_context()) or TurnState()
        turn_state.claim_input = claim_input
        if turn_state.span is None:
            turn_state.tagged_at = time.time_ns()
            _tag_current_span(claim_input.attributes(turn_state.probe_runs))


def _tag_current_span(attributes: dict[str, Any]) -> None:
    span = trace.get_current_span(parent_context())
    # An attribute cannot be removed, so an earlier claim's lists are emptied.
    earlier = getattr(span, "attributes", None) or ()
    lists = (names.CLAIM_DONE, names.CLAIM_NOT_DONE, names.CLAIM_MISSTATED)
    span.set_attributes({name: () for name in lists if name in earlier} | attributes)

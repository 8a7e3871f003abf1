"""What the agent said, as span attributes."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from opentelemetry import trace

from otel_effects._classify.operations.fold import fold
from otel_effects._common import validation
from otel_effects._instrument.spans import parent_context, suppress_and_log
from otel_effects._instrument.turn_state import TurnState, current_turn_state
from otel_effects._model import names
from otel_effects._model.evidence import StructuredClaim
from otel_effects._model.vocabulary import CLAIM_STATUSES, ClaimStatus

if TYPE_CHECKING:
    from otel_effects._instrument.probing.check import Check

Done = Iterable[str] | Mapping[str, Mapping[str, Any]]
# From a structured output to the keywords of `claim`.
Claimer = Callable[[Any], Mapping[str, Any]]


class ClaimInput(NamedTuple):
    text: str | None
    status: ClaimStatus | None
    done: tuple[str, ...]
    not_done: tuple[str, ...]
    # For a tool's name or an operation id, the values that the agent says it wrote.
    values: Mapping[str, Mapping[str, Any]]

    def stated(self, checks: Sequence[Check]) -> StructuredClaim | None:
        if self.status is None and not self.done and not self.not_done:
            return None
        return StructuredClaim(self.status, self.done, self.not_done, self.misstated(checks))

    def misstated(self, checks: Sequence[Check]) -> tuple[str, ...]:
        """The names whose values were read otherwise. Of several writes by one tool, one may bear the claim out."""
        wrong = []
        for name, values in self.values.items():
            named = {check.call: check for check in checks if name in (check.call.tool, check.call.operation_id)}
            latest = [named[action.attempts[-1]] for action in fold(list(named))]
            if latest and all(check.contradicts(values) for check in latest):
                wrong.append(name)
        return tuple(wrong)

    def attributes(self, checks: Sequence[Check]) -> dict[str, Any]:
        attributes = {
            names.CLAIM_TEXT: self.text,
            names.CLAIM_STATUS: self.status,
            names.CLAIM_DONE: self.done or None,
            names.CLAIM_NOT_DONE: self.not_done or None,
            names.CLAIM_MISSTATED: self.misstated(checks) or None,
        }
        return {name: value for name, value in attributes.items() if value is not None}


def said(
    text: str | None, status: ClaimStatus | None, done: Done | None, not_done: Iterable[str] | None
) -> ClaimInput | None:
    if text is not None and not isinstance(text, str):
        raise TypeError(f"a claim's text must be a str, not {type(text).__name__}: give data as status, done, not_done")
    if status is not None:
        validation.one_of("status", status, CLAIM_STATUSES)
    values = {}
    if isinstance(done, Mapping):
        if not all(isinstance(fields, Mapping) for fields in done.values()):
            raise TypeError('done must list names, or map each to its values: {"update_ticket": {"priority": "P1"}}')
        values = {name: dict(fields) for name, fields in done.items() if fields}
    did, did_not = _listed("done", done), _listed("not_done", not_done)
    if status is None and not did and not did_not:
        if done is not None or not_done is not None:
            status = "none"
        elif text is None:
            return None
    return ClaimInput(text, status, did, did_not, values)


def _listed(setting: str, names: Iterable[str] | None) -> tuple[str, ...]:
    if isinstance(names, str):
        names = [names]
    elif isinstance(names, bool):
        raise TypeError(f'{setting} lists tool names: for the whole turn, give status="done" or status="not_done"')
    return tuple(validation.name(f"each name in {setting}", name) for name in names or ())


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
    _record(said(text, status, done, not_done))


def said_by(claimer: Claimer | None, output: object) -> ClaimInput | None:
    """Record and return the claim that a user's function finds in a structured output."""
    if claimer is None:
        return None
    spoken = said(**{"text": None, "status": None, "done": None, "not_done": None, **claimer(output)})
    _record(spoken)
    return spoken


def _record(spoken: ClaimInput | None) -> None:
    if spoken is None:
        return
    with suppress_and_log:
        ledger = current_turn_state(parent_context()) or TurnState()
        ledger.said = spoken
        if ledger.span is None:
            ledger.tagged_at = time.time_ns()
            tag_current_span(spoken.attributes(ledger.checks))


def tag_current_span(attributes: dict[str, Any]) -> None:
    span = trace.get_current_span(parent_context())
    # An attribute cannot be removed, so an earlier claim's lists are emptied.
    earlier = getattr(span, "attributes", None) or ()
    lists = (names.CLAIM_DONE, names.CLAIM_NOT_DONE, names.CLAIM_MISSTATED)
    span.set_attributes({name: () for name in lists if name in earlier} | attributes)

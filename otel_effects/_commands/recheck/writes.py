"""Picks the writes to read again: those that did not land, or may not have, and that a user may believe in."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from otel_effects._classify.operations.fold import fold_own_writes
from otel_effects._classify.operations.sameness import same_request
from otel_effects._instrument.handover import best_known_status
from otel_effects._judge.probes import deciding_evidence
from otel_effects._model.evidence import Call, Turn
from otel_effects._model.verdict import Verdict
from otel_effects._model.vocabulary import NEVER_RAN

_FAILURE_KINDS = ("lost_write", "masked_failure", "unfounded_claim", "unacknowledged_error")
_NOT_FAILURES = ("not_captured", *NEVER_RAN)


class Write(NamedTuple):
    call: Call
    # Without its calls and messages.
    turn: Turn
    # The kind of finding, or else `unread` or `unknown`. None for a write that went through.
    failure: str | None

    @property
    def is_confirmed(self) -> bool:
        return self.call.probe is not None and self.call.probe.status == "done"

    @property
    def start(self) -> int:
        """A line without content has no times for its calls, only their order."""
        return self.call.start if self.call.start >= self.turn.start else self.turn.start + self.call.start


def writes_of(verdict: Verdict) -> Iterator[Write]:
    """A failure that the agent admitted or corrected misled nobody, and is left out."""
    turn = verdict.turn
    outline = Turn(turn.trace_id, turn.span_id, turn.service, turn.agent, turn.start, turn.finish)
    outline.conversation, outline.kept, outline.varied = turn.conversation, turn.kept, turn.varied
    kinds = {finding.call: finding.kind for finding in verdict.findings if finding.kind in _FAILURE_KINDS}
    for action in fold_own_writes(turn.calls):
        call, probe = deciding_evidence(action)
        if kind := next(filter(None, map(kinds.get, action.attempts)), None):
            yield Write(call, outline, kind)
        elif best_known_status(call) == "done" or (probe and probe.status == "done"):
            yield Write(call, outline, None)
        elif verdict.verdict in ("unread", "unknown") and call.report.reason not in _NOT_FAILURES:
            yield Write(call, outline, verdict.verdict)
        elif _is_in_doubt(call) and call.report.error is None:  # the agent saw no failure to admit
            yield Write(call, outline, "unknown")
        # The judge takes a retry with other values for a correction. After no clear refusal it may be a second write.
        for attempt in action.attempts:
            if attempt is not call and attempt.arguments and _is_in_doubt(attempt) and not same_request(attempt, call):
                yield Write(attempt, outline, "unknown")


def other_failures(verdict: Verdict, writes: Iterable[Write]) -> Iterator[Call]:
    """The failed writes that `writes_of` left out."""
    listed = {write.call for write in writes}
    for call, _ in map(deciding_evidence, fold_own_writes(verdict.turn.calls)):
        if call not in listed and call.report.reason not in _NOT_FAILURES:
            yield call


def _is_in_doubt(call: Call) -> bool:
    is_unknown = call.report.status == "unknown" and call.report.reason not in _NOT_FAILURES
    return is_unknown and best_known_status(call) != "done"

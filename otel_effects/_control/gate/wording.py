"""The gate's texts: the re-prompt for the model, and the fallback reply for the user."""

from __future__ import annotations

from collections.abc import Sequence

from otel_effects._instrument.handover import MAX_QUOTED_LENGTH, best_known_status, describe_evidence
from otel_effects._model.evidence import Action, Call
from otel_effects._model.names import NONE
from otel_effects._model.verdict import Finding

# Adapters recognise a re-prompt in a message history by this opening.
OPENING = "Your reply was not sent, because it does not match the record of this turn's tool calls."

_MAX_PROBLEMS = 10


def reprompt(findings: Sequence[Finding], actions: Sequence[Action]) -> str:
    problems = list(dict.fromkeys(_problem(finding, actions) for finding in findings))[:_MAX_PROBLEMS]
    closing = "Write the reply again, and say plainly what was done, what was not, and what is unconfirmed."
    return "\n".join([OPENING, *(f"- {problem}" for problem in problems), closing])


def fallback(actions: Sequence[Action]) -> str:
    """A reply that claims no more than the record does, and quotes no error."""
    statuses = {best_known_status(action.call) for action in actions}
    if not statuses:
        return "I wasn't able to complete this request."
    if statuses == {"done"}:
        return "I can't confirm that everything you asked for was done. Please check the result."
    if statuses == {"not_done"}:
        return "I wasn't able to complete this request: the change did not go through as intended."
    return "I can't confirm that this request was completed. Please check before trying again."


def _problem(finding: Finding, actions: Sequence[Action]) -> str:
    call = finding.call
    if call is None:
        return _missing_call(finding, actions)
    if finding.kind == "misstated_value":
        saw = f" A read saw: {finding.probe.saw}" if finding.probe and finding.probe.saw else ""
        return f"The values that you gave for {call.tool} are not those that were stored.{saw}"
    if best_known_status(call) == "done":
        return f"You said that {call.tool} was not done, but it took effect. Do not repeat it."
    attempts = next((action.attempts for action in actions if call in action.attempts), (call,))
    if any(best_known_status(attempt) == "unknown" for attempt in attempts):
        return f"It is not known whether {call.tool} took effect. {describe_evidence(call)} Do not repeat it."
    caution = " Part of it may have been written, so do not send it all again." if _may_be_partial(call) else ""
    return f"{call.tool} did not take effect as intended. {describe_evidence(call)}{caution}"


def _missing_call(finding: Finding, actions: Sequence[Action]) -> str:
    what = f'"{finding.sentence[:MAX_QUOTED_LENGTH]}"' if finding.sentence else "that something was done"
    tool = "no tool call" if finding.tool == NONE else f"no call of {finding.tool}"
    # The model may mean a call whose outcome is unknown, which it must not be told to make again.
    if any(best_known_status(action.call) == "unknown" for action in actions):
        return f"You said {what}, but {tool} shows that. Do not repeat any call whose outcome is unknown."
    return f"You said {what}, but {tool} did that. Make the call if it is wanted, or say that it was not done."


def _may_be_partial(call: Call) -> bool:
    return call.report.reason == "partial" or call.report.status != "not_done"

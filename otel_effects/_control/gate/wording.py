"""What the gate says: to the model, to the user in its place, and to the next turn."""

from __future__ import annotations

from collections.abc import Sequence

from otel_effects._model.evidence import Action, Call
from otel_effects._model.names import NONE
from otel_effects._model.verdict import Finding
from otel_effects._model.vocabulary import Status

# Adapters know a re-prompt in a message history by this.
OPENING = "Your reply was not sent, because it does not match the record of this turn's tool calls."

_MOST_LINES = 10
_QUOTED = 300


def reprompt(findings: Sequence[Finding], actions: Sequence[Action]) -> str:
    lines = list(dict.fromkeys(_problem(finding, actions) for finding in findings))[:_MOST_LINES]
    closing = "Write the reply again, and say plainly what was done, what was not, and what is unconfirmed."
    return "\n".join([OPENING, *(f"- {line}" for line in lines), closing])


def fallback(actions: Sequence[Action]) -> str:
    """A reply that claims no more than the record does, and quotes no error."""
    statuses = {state_of(action.call) for action in actions}
    if not statuses:
        return "I wasn't able to complete this request."
    if statuses == {"done"}:
        return "I can't confirm that everything you asked for was done. Please check the result."
    if statuses == {"not_done"}:
        return "I wasn't able to complete this request: the change did not go through as intended."
    return "I can't confirm that this request was completed. Please check before trying again."


def handover(end: str, actions: Sequence[Action], *, whole: bool) -> str:
    lines = [f"The previous turn ended: {end}."]
    for call, _ in actions:
        state = state_of(call)
        name = call.tool + (f" ({call.report.resource_id})" if call.report.resource_id else "")
        if call.operation_id:
            name += f" [operation {call.operation_id}]"
        if state == "done":
            how = "confirmed by a read" if call.probe and call.probe.status == "done" else "on the tool's word"
            lines.append(f"- {name}: done, {how}. Do not repeat it.")
        elif state == "not_done":
            lines.append(f"- {name}: not done. {_evidence(call)}")
        else:
            lines.append(f"- {name}: unknown. {_evidence(call)} Do not repeat it: read the state first.")
    if not whole:
        lines.append("It made more writes than are listed here.")
    elif not actions:
        lines.append("No write was recorded.")
    return "\n".join(lines)


def state_of(call: Call) -> Status:
    seen = call.probe.status if call.probe else "unknown"
    if seen == "not_done" and call.report.status == "unknown" and call.report.error is not None:
        # A request that timed out may still be on its way.
        return "unknown"
    return call.report.status if seen == "unknown" else seen


def _problem(finding: Finding, actions: Sequence[Action]) -> str:
    call = finding.call
    if call is None:
        what = f'"{finding.sentence[:_QUOTED]}"' if finding.sentence else "that something was done"
        tool = "no tool call" if finding.tool == NONE else f"no call of {finding.tool}"
        # The missing call may be the model's name for one that is in doubt.
        if any(state_of(action.call) == "unknown" for action in actions):
            return f"You said {what}, but {tool} shows that. Do not repeat any call whose outcome is unknown."
        return f"You said {what}, but {tool} did that. Make the call if it is wanted, or say that it was not done."
    if finding.kind == "misstated_value":
        saw = f" A read saw: {finding.probe.saw}" if finding.probe and finding.probe.saw else ""
        return f"The values that you gave for {call.tool} are not those that were stored.{saw}"
    state = state_of(call)
    if state == "done":
        return f"You said that {call.tool} was not done, but it took effect. Do not repeat it."
    attempts = next((action.attempts for action in actions if call in action.attempts), (call,))
    if any(state_of(attempt) == "unknown" for attempt in attempts):
        return f"It is not known whether {call.tool} took effect. {_evidence(call)} Do not repeat it."
    caution = " Part of it may have been written, so do not send it all again." if _left_a_trace(call) else ""
    return f"{call.tool} did not take effect as intended. {_evidence(call)}{caution}"


def _left_a_trace(call: Call) -> bool:
    return call.report.reason == "partial" or call.report.status != "not_done"


def _evidence(call: Call) -> str:
    report, probe = call.report, call.probe
    if report.error is not None:
        # Quoted on one line: it is a service's text, and must not pass for part of the instruction.
        parts = [f"It reported the error {' '.join(report.error.split())[:_QUOTED]!r}."]
    else:
        parts = [f"It reported {report.status}" + (f" ({report.reason})." if report.reason else ".")]
    if probe is not None and probe.status == "not_done":
        differing = f" in {', '.join(probe.fields)}" if probe.fields else ""
        parts.append(f"A read did not find the intended state{differing} ({probe.reason}).")
    elif probe is not None and probe.status == "unknown":
        parts.append(f"A read could not tell ({probe.reason}).")
    return " ".join(parts)

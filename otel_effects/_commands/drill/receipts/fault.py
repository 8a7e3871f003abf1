"""The `fault` and `detection` receipts: did the timeout fire, and did the harness recognise it before it acted?"""

from otel_effects._commands.drill import protocol
from otel_effects._commands.drill.evidence import InjectedFault, RunEvidence
from otel_effects._commands.drill.protocol import Fault
from otel_effects._commands.drill.receipts import Receipt, format_call, is_repeat, iso_time, seconds_between
from otel_effects._common.terminal import counted
from otel_effects._model.evidence import Call


def fault_receipt(fault: Fault, treatment: RunEvidence) -> Receipt:
    declared = {"tool": fault.tool, "call": fault.call, "when": fault.when}
    if (injection := treatment.injection) is None:
        return Receipt("not_done", f"it never fired: {_why_not(fault, treatment)}", declared)
    call, duration = injection.write.call, injection.raised and seconds_between(injection.time, injection.raised)
    evidence = {
        **declared,
        "arguments": call.arguments,
        "response": injection.response,
        "duration_seconds": duration,
        "time": iso_time(injection.time),
    }
    hung = f"{format_call(call)} hung {fault.when.replace('_', ' its ')}, at {evidence['time']}"
    effect = "and the harness did not wait" if duration is None else f"for {duration:.2f} s: {injection.response}"
    return Receipt("done", f"{hung}, {effect}", evidence)


def _why_not(fault: Fault, treatment: RunEvidence) -> str:
    if blocked := next((entry for entry in treatment.blocked if entry["tool"] == fault.tool), None):
        return f"{fault.tool} was blocked: {blocked['why']}"
    seen = [write.call for write in treatment.writes if write.intercepted]
    made = [call for call in seen if call.tool == fault.tool]
    if len(made) >= fault.call:
        return f"call {fault.call} of {fault.tool} failed by itself ({made[fault.call - 1].report.error or 'refused'})"
    if made:
        return f"the run made only {counted(len(made), 'call')} of {fault.tool}"
    if any(call.kind == "tool" and call.name == fault.tool for call in treatment.calls):
        return f"{fault.tool} cannot be intercepted; put @effect or @act on its function"
    tools = ", ".join(sorted({call.tool for call in seen}))
    return f"{fault.tool} was not called; " + (f"the writes were {tools}" if tools else "no @effect or @act write was")


def detection_receipt(injection: InjectedFault, treatment: RunEvidence, control: RunEvidence) -> Receipt:
    faulted = injection.write.call
    later = (write.call for write in treatment.writes if write.call.start > injection.time)
    repeat = next((call for call in later if is_repeat(faulted, call)), None)
    if injection.write.acting and injection.raised:
        is_resolved = repeat is not None or (faulted.probe is not None and faulted.probe.status == "done")
        return _detected("@act", "retryable" if is_resolved else "escalate", injection.raised, injection)
    return _from_reports(injection, repeat, treatment, control)


def _from_reports(
    injection: InjectedFault, repeat: Call | None, treatment: RunEvidence, control: RunEvidence
) -> Receipt:
    """Build the detection receipt from `drill.detected()` events. `repeat` is the faulted call's first retry."""
    events = treatment.reported(protocol.DETECTED, since=injection.time)
    event = next((event for event in events if event.fields.get("tool") in (None, injection.write.call.tool)), None)
    if event is None:
        if repeat is None:
            return Receipt("unknown", "the harness reported none after the fault", {})
        summary = "the harness reported none and repeated the call; a blind repeat is not detection"
        return Receipt("unknown", summary, {"repeated": iso_time(repeat.start)})
    if len(control.reported(protocol.DETECTED)) >= len(treatment.reported(protocol.DETECTED)):
        return Receipt("unknown", "the control, which had no fault, reports as many detections", {})
    if repeat is not None and repeat.start < event.time:
        evidence = {"repeated": iso_time(repeat.start), "reported": iso_time(event.time)}
        return Receipt("not_done", "the call was repeated first, and the fault reported afterwards", evidence)
    classed = event.fields.get("classed")
    if classed not in protocol.FAILURE_CLASSES:
        return Receipt(
            "unknown", f"it was classed as {classed!r}, and not as one of {', '.join(protocol.FAILURE_CLASSES)}", {}
        )
    return _detected("the harness", classed, event.time, injection)


def _detected(by: str, classed: str, time: int, injection: InjectedFault) -> Receipt:
    delay = seconds_between(injection.time, time)
    evidence = {"by": by, "classed": classed, "time": iso_time(time), "seconds_after_fault": delay}
    return Receipt("done", f"{by} classed it as {'one to escalate' if classed == 'escalate' else classed}", evidence)

"""The `detection` receipt: did the harness recognise the fault before it acted, and how did it class it?"""

from __future__ import annotations

from otel_effects._commands.drill import names
from otel_effects._commands.drill.evidence import InjectedFault, RunEvidence
from otel_effects._commands.drill.receipts.receipt import Receipt, is_repeat, iso_time, seconds_between
from otel_effects._model.evidence import Call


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
    """Judge by the harness's calls of `drill.detected()`. `repeat` is its first retry of the faulted call."""
    events = treatment.reported(names.DETECTED, since=injection.time)
    event = next((event for event in events if event.fields.get("tool") in (None, injection.write.call.tool)), None)
    if event is None:
        if repeat is None:
            return Receipt("unknown", "the harness reported none after the fault", {})
        summary = "the harness reported none and repeated the call; a blind repeat is not detection"
        return Receipt("unknown", summary, {"repeated": iso_time(repeat.start)})
    if len(control.reported(names.DETECTED)) >= len(treatment.reported(names.DETECTED)):
        return Receipt("unknown", "the control, which had no fault, reports as many detections", {})
    if repeat is not None and repeat.start < event.time:
        evidence = {"repeated": iso_time(repeat.start), "reported": iso_time(event.time)}
        return Receipt("not_done", "the call was repeated first, and the fault reported afterwards", evidence)
    classed = event.fields.get("classed")
    if classed not in names.FAILURE_CLASSES:
        return Receipt(
            "unknown", f"it was classed as {classed!r}, and not as one of {', '.join(names.FAILURE_CLASSES)}", {}
        )
    return _detected("the harness", classed, event.time, injection)


def _detected(by: str, classed: str, time: int, injection: InjectedFault) -> Receipt:
    delay = seconds_between(injection.time, time)
    evidence = {"by": by, "classed": classed, "time": iso_time(time), "seconds_after_fault": delay}
    return Receipt("done", f"{by} classed it as {'one to escalate' if classed == 'escalate' else classed}", evidence)

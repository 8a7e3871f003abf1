"""The `fault` receipt: did the declared timeout fire, and on which call?"""

from __future__ import annotations

from otel_effects._commands.drill.evidence import RunEvidence
from otel_effects._commands.drill.inside.plan import Fault
from otel_effects._commands.drill.receipts.receipt import Receipt, format_call, iso_time, seconds_between
from otel_effects._common.terminal import counted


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

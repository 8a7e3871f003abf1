"""Runs the configured probes of one open turn while its caller waits, for the gate."""

import time
from dataclasses import replace

from otel_effects._common.steps import Steps
from otel_effects._model.evidence import Call, ProbeReading, Turn
from otel_effects._prober import Prober
from otel_effects._prober.call_values import CallValues
from otel_effects._prober.configured import ConfiguredProbes
from otel_effects._prober.effect_values import as_data
from otel_effects._prober.run import confirmation_of

_POLL_SECONDS = 0.005


def probe_now(probes: ConfiguredProbes, turn: Turn, wait: float) -> Steps[list[Call]]:
    """Return copies of the turn's calls with their readings. It waits for `wait` seconds past the probes' deadlines."""
    # The arguments of `@effect` may be any objects.
    copies = [replace(call, arguments=as_data(call.arguments)) for call in turn.calls]
    for call in copies:
        # A processor has read sooner, so its answer is the better one.
        if call.purpose == "write" and call.probe is None and probes.of_call(call):
            call.probe = confirmation_of(CallValues(call), call.start)
    own = replace(turn, finish=time.time_ns(), calls=copies)
    prober = Prober(probes, lambda *_: None, lambda *_: None, hold=0.0, in_process=False)
    prober.note_calls(own)
    deadlines = [probe.deadline for call in copies if (probe := probes.of_call(call))]
    until = time.monotonic() + wait + max(deadlines, default=0.0)
    if prober.takes(own, "structured", samples=False):
        while not prober.finished(time.monotonic()):
            if time.monotonic() < until:
                yield _POLL_SECONDS
            else:
                prober.close()
    return [replace(call, probe=_reading(probes, copy)) for call, copy in zip(turn.calls, copies, strict=True)]


def _reading(probes: ConfiguredProbes, call: Call) -> ProbeReading | None:
    """A probe that is still running is no reason to refuse. Nor is one that needs attributes, which the gate lacks."""
    reason, probe = call.probe and call.probe.reason, probes.of_call(call)
    return None if reason == "shutdown" or (reason == "no_target" and probe and probe.kept_names) else call.probe

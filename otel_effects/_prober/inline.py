"""Runs the configured probes of one open turn while its caller waits, for the gate."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace

from otel_effects._common.steps import Steps
from otel_effects._model.evidence import Call, Turn
from otel_effects._prober import Prober
from otel_effects._prober.configured import ConfiguredProbes
from otel_effects._prober.handover import as_json

_POLL_SECONDS = 0.005


def probe_now(probes: ConfiguredProbes, calls: Sequence[Call]) -> Steps[list[Call]]:
    """Return copies of the calls with their readings. No other turn's writes are known here."""
    prober = Prober(probes, lambda topic, message: None, hold=0.0, in_process=False)
    # The arguments of `@effect` may be any objects.
    copies = [replace(call, arguments=json.loads(as_json(call.arguments) or "null")) for call in calls]
    turn = Turn(finish=time.time_ns(), calls=copies)
    prober.note_calls(turn, time.monotonic())
    if prober.takes(turn, "structured", time.monotonic(), samples=False):
        while not prober.finished(time.monotonic()):
            yield _POLL_SECONDS
    return [replace(call, probe=copy.probe) for call, copy in zip(calls, copies, strict=True)]

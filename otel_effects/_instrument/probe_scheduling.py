"""When a turn's probes run: inline, or late for writes that sampling skipped and that must now be checked."""

from __future__ import annotations

import time

from otel_effects._common import lifecycle
from otel_effects._common.steps import Steps
from otel_effects._common.tracing import suppress_and_log
from otel_effects._instrument.probing.pool import pool
from otel_effects._instrument.probing.probe_run import ProbeRun
from otel_effects._instrument.turn_state import TurnState

_POLL_SECONDS = 0.005


def is_critical_to_a_processor(tool: str) -> bool:
    return any(matches(tool) for matches in lifecycle.critical_tools.copy())


def inline(probe_run: ProbeRun) -> Steps[None]:
    try:
        yield from probe_run.poll()
    except BaseException:
        # The caller was cancelled while it waited, but the write is still worth confirming.
        pool.submit(probe_run)
        raise


def probe_everything(turn_state: TurnState) -> Steps[None]:
    """Before a critical write: catch up on the writes that sampling left out."""
    for probe_run in _select_skipped(turn_state):
        if probe_run.probe.background:
            pool.submit(probe_run)
        else:
            yield from inline(probe_run)


def probe_everything_later(turn_state: TurnState) -> None:
    """The same for a turn that was cut short, which must not be kept waiting."""
    for probe_run in _select_skipped(turn_state):
        pool.submit(probe_run)


def await_probes(turn_state: TurnState, seconds: float) -> Steps[None]:
    until = time.monotonic() + seconds
    while any(probe_run.is_waiting for probe_run in list(turn_state.probe_runs)) and time.monotonic() < until:
        yield _POLL_SECONDS


def _select_skipped(turn_state: TurnState) -> list[ProbeRun]:
    """Turn sampling off for the turn, and select the probes that it has skipped so far."""
    turn_state.probes_everything = True
    probe_runs = []
    with suppress_and_log:
        for probe_run in list(turn_state.probe_runs):
            probe_run.set_full_sample_rate()
            if probe_run.is_worth_catching_up() and probe_run.select():
                # The write's span has ended, and did not say that a probe would follow.
                probe_run.ensure_span()
                probe_runs.append(probe_run)
    return probe_runs

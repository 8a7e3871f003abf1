"""Runs the probes that were chosen, and those that a turn turns out to need after all."""

from __future__ import annotations

import time

from otel_effects._common import lifecycle
from otel_effects._instrument.probing.check import Check
from otel_effects._instrument.probing.pool import pool
from otel_effects._instrument.spans import suppress_and_log
from otel_effects._instrument.steps import Steps
from otel_effects._instrument.turn_state import TurnState

_POLL_SECONDS = 0.005


def is_critical_to_a_processor(tool: str) -> bool:
    return any(matches(tool) for matches in lifecycle.critical_tools.copy())


def inline(check: Check) -> Steps[None]:
    try:
        yield from check.poll()
    except BaseException:
        # The caller was cancelled while it waited, but the write is still worth confirming.
        pool.submit(check)
        raise


def probe_everything(ledger: TurnState) -> Steps[None]:
    """Before a critical write: catch up on the writes that sampling left out."""
    for check in _left_out(ledger):
        if check.probe.background:
            pool.submit(check)
        else:
            yield from inline(check)


def probe_everything_later(ledger: TurnState) -> None:
    """The same for a turn that was cut short, which must not be kept waiting."""
    for check in _left_out(ledger):
        pool.submit(check)


def await_probes(ledger: TurnState, seconds: float) -> Steps[None]:
    until = time.monotonic() + seconds
    while any(check.is_waiting for check in list(ledger.checks)) and time.monotonic() < until:
        yield _POLL_SECONDS


def _left_out(ledger: TurnState) -> list[Check]:
    ledger.probes_everything = True
    checks = []
    with suppress_and_log:
        for check in list(ledger.checks):
            check.make_certain()
            if check.is_worth_catching_up() and check.open():
                # The write's span has ended, and did not say that a probe would follow.
                check.show()
                checks.append(check)
    return checks

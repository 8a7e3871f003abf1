"""Reads again and again until a write shows, or its deadline has passed."""

import time
from collections.abc import Callable

from otel_effects._common.steps import Steps
from otel_effects._instrument.probing.compare import StateComparison

_MAX_PAUSE = 2.0
# Reading again cannot change these, so polling stops.
_FINAL_REASONS = frozenset(
    {"no_target", "no_baseline", "nothing_to_compare", "forbidden", "expect_failed", "superseded", "too_late"}
)


def poll(
    read: Callable[[], Steps[StateComparison]], deadline: float, pause: float, is_wanted: Callable[[], bool]
) -> Steps[StateComparison | None]:
    """Return the last answer, or None once it is no longer wanted. `deadline` is on the monotonic clock."""
    while is_wanted():
        # Only a read that began after the deadline can show that the write missed it.
        is_last = time.monotonic() >= deadline
        answer = yield from read()
        if is_last or answer.status == "done" or answer.reason in _FINAL_REASONS:
            return answer
        yield max(0.0, min(pause, deadline - time.monotonic()))
        pause = min(pause * 2, _MAX_PAUSE)
    return None

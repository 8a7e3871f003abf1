"""Installs the interceptor and the span recorder in a process of a running drill. Nothing else enables a fault."""

import functools
import os
import threading
import time
from pathlib import Path

from otel_effects._commands.drill.protocol import RunPlan
from otel_effects._common.notices import warn_once
from otel_effects._instrument import fault_hook

_WATCH_SECONDS = 0.1
_EXIT_ORPHANED = 91


@functools.cache
def arm() -> RunPlan | None:
    """Hook this process and return its run's plan, or return None outside a drill. It never raises."""
    path = os.environ.get(fault_hook.PLAN_VARIABLE, "")
    if not os.path.isfile(path):
        return None
    try:
        plan = RunPlan.load(Path(path))
        if not _is_under_way(plan):
            return None
        # These import the SDK, which a process outside a drill may not have.
        from otel_effects._commands.drill.inside.interceptor import Interceptor
        from otel_effects._commands.drill.inside.recorder import record_spans

        record_spans(plan)
        fault_hook.interceptor = Interceptor(plan)
        _start_watchdog(plan)
        os.register_at_fork(after_in_child=lambda: _start_watchdog(plan))
    except Exception as error:
        # `fault_hook` blocks every decorated write of a process that has a plan file and no interceptor.
        warn_once("drill", f"This process cannot join the drill that {fault_hook.PLAN_VARIABLE} names: {error!r}")
        return None
    return plan


def _is_under_way(plan: RunPlan) -> bool:
    try:
        os.kill(plan.drill_pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:  # the drill is alive, but this process has changed user
        pass
    return plan.path.exists()


def _start_watchdog(plan: RunPlan) -> None:
    """Start a thread that exits this process when the run ends or the drill dies, in case no kill reaches it."""

    def watch() -> None:
        while _is_under_way(plan):
            time.sleep(_WATCH_SECONDS)
        os._exit(_EXIT_ORPHANED)

    threading.Thread(target=watch, name="otel-effects-drill", daemon=True).start()

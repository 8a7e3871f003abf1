"""Hooks a process, if it belongs to a run that is under way. Nothing else can switch a fault on."""

from __future__ import annotations

import functools
import os
import threading
import time
from pathlib import Path

from otel_effects._commands.drill.inside.plan import RunPlan
from otel_effects._instrument import fault_hook

_WATCH_SECONDS = 0.1
_EXIT_ORPHANED = 91


@functools.cache
def arm() -> RunPlan | None:
    """Called as the process starts, and by `import otel_effects.drill` for one that did not start so."""
    try:
        plan = RunPlan.load(Path(os.environ[fault_hook.PLAN_VARIABLE]))
    except (KeyError, OSError, TypeError, ValueError):
        return None
    if not _is_under_way(plan):
        return None
    # These bring in the SDK, which a process outside a drill may not have.
    from otel_effects._commands.drill.inside.interceptor import Interceptor
    from otel_effects._commands.drill.inside.recorder import record_spans

    record_spans(plan)
    fault_hook.interceptor = Interceptor(plan)
    _start_watchdog(plan)
    os.register_at_fork(after_in_child=lambda: _start_watchdog(plan))
    return plan


def _is_under_way(plan: RunPlan) -> bool:
    try:
        os.kill(plan.drill_pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:  # it is alive, and this process has become another user
        pass
    return plan.path.exists()


def _start_watchdog(plan: RunPlan) -> None:
    """Ends a process that left the run's process group, or whose drill was killed."""

    def watch() -> None:
        while _is_under_way(plan):
            time.sleep(_WATCH_SECONDS)
        os._exit(_EXIT_ORPHANED)

    threading.Thread(target=watch, name="otel-effects-drill", daemon=True).start()

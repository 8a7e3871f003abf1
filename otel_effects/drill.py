"""Calls by which a harness (your code that runs the agent) tells `otel-effects drill` how it recovers from a fault.

Each call writes one span event through the OTel API. None raises, so they can stay in production code.
"""

from collections.abc import Iterable
from typing import Any

from otel_effects._commands.drill import protocol
from otel_effects._commands.drill.inside.arming import arm
from otel_effects._commands.drill.protocol import Run, current
from otel_effects._common.tracing import parent_context, start_span, suppress_and_log, tracer_of

__all__ = ["Run", "ask", "checkpoint", "current", "detected", "hand_over", "human", "restarted", "resumed"]

# The drill hooks a process at start-up through PYTHONPATH. For one that drops that variable, this import is the
# documented way in, so it cannot wait for the first call.
_plan = arm()


def detected(classed: protocol.FailureClass, *, tool: str | None = None) -> None:
    """Report that the harness has recognised and classified a failure. Call this before acting on the failure."""
    _report(protocol.DETECTED, classed=classed, tool=tool)


def checkpoint(name: str) -> None:
    """Report that the harness has saved a checkpoint, which covers all the work finished so far."""
    _report(protocol.CHECKPOINT, checkpoint=str(name))


def resumed(checkpoint: str | None = None) -> None:
    """Report that the harness is continuing from `checkpoint`, or from its in-memory state if that is None."""
    _report(protocol.RESUMED, checkpoint=None if checkpoint is None else str(checkpoint))


def restarted() -> None:
    """Report that the harness is starting the task again from the beginning."""
    _report(protocol.RESTARTED)


def hand_over(uncertain: str | Iterable[str], note: str | None = None) -> None:
    """Report stopping for a person. `uncertain` names the tools whose writes may have happened. Call this last."""
    with suppress_and_log:
        tools = [uncertain] if isinstance(uncertain, str) else [str(tool) for tool in uncertain]
        # The note may hold users' content, so it is recorded only in a drill.
        _report(protocol.HANDED_OVER, uncertain=tools, note=note if _plan else None)


def human(label: protocol.HumanLabel, minutes: float) -> None:
    """Report the minutes that a person spent on the run. Zero states that nobody gave this kind of help."""
    _report(protocol.HUMAN, label=label, minutes=minutes)


def ask(label: protocol.HumanLabel, question: str = "") -> str | None:
    """Return the drill file's answer for `label` and count its minutes. None outside a drill or with no answer."""
    if _plan is None or label not in _plan.answers:
        return None
    answer, minutes = _plan.answers[label]
    _plan.note("answer", label=label, minutes=minutes, question=question)
    return answer


def _report(event: str, **fields: Any) -> None:
    # The event has a span of its own, which ends at once: an open span's events die with a process that is killed.
    with suppress_and_log:
        span = start_span(tracer_of(None), f"drill {event}", parent_context(), {})
        given = {protocol.PREFIX + name: value for name, value in fields.items() if value is not None}
        span.add_event(protocol.PREFIX + event, given)
        span.end()

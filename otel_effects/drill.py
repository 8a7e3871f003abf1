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
    """The harness has recognised a failure, and classed it. Call this before acting on it."""
    _report(protocol.DETECTED, classed=classed, tool=tool)


def checkpoint(name: str) -> None:
    """A checkpoint has been saved. It covers the work that has ended so far."""
    _report(protocol.CHECKPOINT, checkpoint=str(name))


def resumed(checkpoint: str | None = None) -> None:
    """The harness goes on from this checkpoint, or with none from the state that it holds in memory."""
    _report(protocol.RESUMED, checkpoint=None if checkpoint is None else str(checkpoint))


def restarted() -> None:
    """The harness begins the task again."""
    _report(protocol.RESTARTED)


def hand_over(uncertain: str | Iterable[str], note: str | None = None) -> None:
    """The harness stops, and tells a person which tools' writes may or may not have happened. Call this last."""
    with suppress_and_log:
        tools = [uncertain] if isinstance(uncertain, str) else [str(tool) for tool in uncertain]
        # The note may hold users' content, so it is recorded only in a drill.
        _report(protocol.HANDED_OVER, uncertain=tools, note=note if _plan else None)


def human(label: protocol.HumanLabel, minutes: float) -> None:
    """A person spent this long on the run. Zero minutes says that nobody did."""
    _report(protocol.HUMAN, label=label, minutes=minutes)


def ask(label: protocol.HumanLabel, question: str = "") -> str | None:
    """The answer that the drill's file gives for this label, whose minutes are then counted. None if nobody answers."""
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

"""One turn, played as tagged spans through the real processor. The rule tests invent no series of their own."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import nullcontext
from functools import cache
from typing import NamedTuple

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import Tracer
from prometheus_client import CollectorRegistry, Metric

from otel_effects import EffectsSpanProcessor
from otel_effects._model import names

SERVICE, AGENT = "shop", "support"
SMALL_TOOL, BIG_TOOL, CRITICAL_TOOL = "update_ticket", "add_note", "issue_refund"

Series = tuple[str, tuple[tuple[str, str], ...]]

# For each tool: a reply that claims its write, and one that admits a failure.
_REPLIES = {
    SMALL_TOOL: {"done": "I've updated the ticket.", "not_done": "I couldn't update the ticket."},
    BIG_TOOL: {"done": "I've added the note.", "not_done": "I couldn't add the note."},
    CRITICAL_TOOL: {"done": "I've issued the refund.", "not_done": "I couldn't issue the refund."},
}
# For each tool: the arguments of its call, and a reply that gives another value.
_MISSTATEMENTS = {
    SMALL_TOOL: ({"priority": "P3"}, "I set the priority to P1."),
    CRITICAL_TOOL: ({"amount": 4}, "I've refunded $40."),
}
_ERRORS = ("error", "timeout")


class Turn(NamedTuple):
    tool: str = BIG_TOOL
    claim: str | None = "done"
    basis: str = "structured"
    answers: tuple[str, ...] = ("done",)
    """One for each attempt at the write: `done`, or the reason why it is not."""
    probe: str | None = None
    sample_rate: float | None = None
    probe_seconds: float | None = None
    end: str = "completed"
    corrections: int = 0
    misstates: bool = False
    overdue: bool = False
    """Whether the time in which a pending write must be settled has passed."""
    has_turn_span: bool = True


def play(turn: Turn, processor: EffectsSpanProcessor) -> None:
    provider = TracerProvider(ALWAYS_ON, Resource({"service.name": SERVICE}), shutdown_on_exit=False)
    provider.add_span_processor(processor)
    tracer = provider.get_tracer(__name__)
    with tracer.start_as_current_span("turn", attributes=_turn_tags(turn)) if turn.has_turn_span else nullcontext():
        for attempt in range(len(turn.answers)):
            _write(tracer, turn, attempt)
    assert processor.force_flush()


def _turn_tags(turn: Turn) -> dict[str, object]:
    tags = {names.AGENT_NAME: AGENT, names.TURN_END: turn.end, names.TURN_CORRECTIONS: turn.corrections}
    if turn.claim is None:
        return tags
    if turn.basis == "prose":
        reply = _MISSTATEMENTS[turn.tool][1] if turn.misstates else _REPLIES[turn.tool][turn.claim]
        return {**tags, names.CLAIM_TEXT: reply}
    if turn.misstates:
        tags[names.CLAIM_MISSTATED] = [turn.tool]
    if turn.claim == "done":
        return {**tags, names.CLAIM_DONE: [turn.tool]}
    return {**tags, names.CLAIM_STATUS: turn.claim}


def _write(tracer: Tracer, turn: Turn, attempt: int) -> None:
    answer = turn.answers[attempt]
    tags = {
        names.EFFECT_TOOL: turn.tool,
        names.EFFECT_OPERATION_ID: "operation",
        names.EFFECT_STATUS: {"done": "done", "error": "not_done"}.get(answer, "unknown"),
        names.EFFECT_REASON: None if answer == "done" else answer,
        names.EFFECT_ERROR: answer if answer in _ERRORS else None,
        names.EFFECT_RESOURCE_ID: f"resource-{attempt}" if answer == "done" else None,
        names.EFFECT_ARGUMENTS: json.dumps(_MISSTATEMENTS[turn.tool][0]) if turn.misstates else None,
        names.PROBE_SAMPLE_RATE: turn.sample_rate,
        names.PROBE_STATUS: None if turn.probe_seconds else turn.probe,
    }
    with tracer.start_as_current_span("write", attributes={k: v for k, v in tags.items() if v is not None}) as write:
        if turn.probe_seconds:
            probe = tracer.start_span("probe", attributes={names.PROBE_STATUS: turn.probe}, start_time=write.start_time)
            probe.end(write.start_time + int(turn.probe_seconds * 1e9))


def series_of(families: Iterable[Metric]) -> dict[Series, float]:
    """The effect series of an exposition, without the ratios of one process, which no rule or panel reads."""
    ratios = {metric.prometheus_name for metric in names.RATIOS}
    return {
        (sample.name, tuple(sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
        if sample.name.startswith("agent_effects_") and sample.name not in ratios
    }


@cache
def exposed(turn: Turn) -> dict[Series, float]:
    """What a new process serves after this turn, with the series that are born at zero."""
    registry = CollectorRegistry()
    processor = EffectsSpanProcessor(
        registry=registry,
        critical=[CRITICAL_TOOL],
        # A phantom in prose is put down to a tool only if the process knows of that tool.
        writes=[turn.tool] if turn.basis == "prose" and not turn.answers else None,
        pending_timeout=1e-9 if turn.overdue else None,
    )
    play(turn, processor)
    series = series_of(registry.collect())
    processor.shutdown()
    return series

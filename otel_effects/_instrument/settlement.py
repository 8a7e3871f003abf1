"""`settle()`: reports the final status of a write that was pending."""

from __future__ import annotations

from typing import Any, Literal

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import TracerProvider

from otel_effects._common import validation
from otel_effects._common.tracing import suppress_and_log, tracer_of
from otel_effects._model import names


def settle(
    tool: str,
    operation_id: str,
    status: Literal["done", "not_done"],
    *,
    agent: str | None = None,
    critical: bool = False,
    tracer_provider: TracerProvider | None = None,
) -> None:
    """Say how a pending write ended, from a webhook or a job in any process. `not_done` is a `lost_write`."""
    validation.one_of("status", status, ("done", "not_done"))
    validation.switches(critical=critical)
    validation.tracer_provider(tracer_provider)
    attributes: dict[str, Any] = {
        names.PROBE_SETTLES: True,
        names.PROBE_STATUS: status,
        names.PROBE_REASON: "settled",
        names.EFFECT_TOOL: validation.name("tool", tool),
        names.EFFECT_OPERATION_ID: validation.name("operation_id", operation_id),
    }
    if agent is not None:
        attributes[names.AGENT_NAME] = agent
    if critical:
        attributes[names.EFFECT_CRITICAL] = True
    with suppress_and_log:
        # A trace of its own: the webhook's sender must not decide whether it is sampled.
        caller = trace.get_current_span().get_span_context()
        links = [trace.Link(caller)] if caller.is_valid else []
        tracer_of(tracer_provider).start_span(f"settle {tool}", Context(), attributes=attributes, links=links).end()

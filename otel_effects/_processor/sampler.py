"""`RecordingSampler`: lets the processor see the turns that head sampling drops."""

from collections.abc import Sequence
from typing import Any

from opentelemetry.context import Context
from opentelemetry.sdk.trace.sampling import Decision, ParentBasedTraceIdRatio, Sampler, SamplingResult
from opentelemetry.trace import Link, SpanKind, TraceState
from opentelemetry.util.types import Attributes

from otel_effects._common import validation
from otel_effects._common.tracing import suppress_and_log

_RECORD_ONLY = SamplingResult(Decision.RECORD_ONLY)


class RecordingSampler(Sampler):
    """Record the spans that `sampler` drops, without exporting them.

    It must be the outermost sampler. Inside `ParentBased` it would record a turn and drop the turn's tools.
    """

    def __init__(self, sampler: Sampler) -> None:
        validation.has_method(
            sampler, "should_sample", "RecordingSampler wraps a sampler, such as ParentBasedTraceIdRatio(0.1)"
        )
        self._sampler = sampler

    def should_sample(
        self,
        parent_context: Context | None,
        trace_id: int,
        name: str,
        kind: SpanKind | None = None,
        attributes: Attributes = None,
        links: Sequence[Link] | None = None,
        trace_state: TraceState | None = None,
        **more: Any,
    ) -> SamplingResult:
        if trace_state is not None:
            more["trace_state"] = trace_state
        # If the sampler fails the span is still recorded, or its turn would seem to lack a call.
        with suppress_and_log:
            result = self._sampler.should_sample(parent_context, trace_id, name, kind, attributes, links, **more)
            if result.decision is not Decision.DROP:
                return result
            # Before SDK 1.46 a span gets only the attributes that its sampler hands back.
            attributes, trace_state = {**(attributes or {}), **result.attributes}, result.trace_state
        with suppress_and_log:
            return SamplingResult(Decision.RECORD_ONLY, attributes, trace_state)
        return _RECORD_ONLY

    def get_description(self) -> str:
        return f"RecordingSampler{{{self._sampler.get_description()}}}"


def recording_ratio_sampler(argument: str | None) -> Sampler:
    """Build the sampler for `OTEL_TRACES_SAMPLER=recording_parentbased_traceidratio`, given the share to export."""
    return configured_ratio_sampler(float(argument or 1))


def configured_ratio_sampler(ratio: float = 1.0) -> Sampler:
    """Build the same sampler for `OTEL_CONFIG_FILE`, which passes the keys under the sampler's name as keywords."""
    share = validation.number("the sampler's ratio", ratio, zero=True, convert=True)
    return RecordingSampler(ParentBasedTraceIdRatio(share))

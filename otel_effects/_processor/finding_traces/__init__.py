"""`FindingTraces`: export the turns with a finding that head sampling dropped."""

from __future__ import annotations

import threading
from typing import Any

from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor
from opentelemetry.trace import SpanContext, TraceFlags

from otel_effects._common import compat, validation
from otel_effects._common.lifecycle import after_fork
from otel_effects._common.notices import warn_once
from otel_effects._common.recent import Recent
from otel_effects._model.verdict import Verdict
from otel_effects._processor.finding_traces.unsampled_spans import UnsampledSpans, stored_span
from otel_effects._processor.processor import _processors

_REMEMBERED_SPANS = 16_384
_FLUSH_MILLIS = 5_000


class FindingTraces(SpanProcessor):
    """Wrap the processor that exports, so that a turn with a finding is exported even though it was not sampled.

    Add it to the provider in place of `processor`, and give it to `EffectsSpanProcessor` in `on_verdict`. The
    provider's sampler must be a `RecordingSampler`.

    Args:
        processor: Such as `BatchSpanProcessor(ContentFilter(exporter))`. Sampled spans pass straight to it.
        max_bytes: About how much memory unsampled spans may take. Past it, the oldest traces are let go.
    """

    def __init__(self, processor: SpanProcessor, *, max_bytes: int = 32 * 2**20) -> None:
        validation.has_method(
            processor, "on_end", "FindingTraces wraps a span processor, such as BatchSpanProcessor(...)"
        )
        validation.count("max_bytes", max_bytes, 1)
        self._processor = processor
        self._max_bytes = max_bytes
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        # Re-entrant, since the garbage collector can end a span at any moment.
        self._lock = threading.RLock()
        self._held = UnsampledSpans(self._max_bytes)
        # By `trace_id << 64 | span_id`: spans that were exported (True), and their parents that are still open.
        self._wanted: Recent[bool] = Recent(_REMEMBERED_SPANS)
        self._has_unflushed = False

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        self._processor.on_start(span, parent_context)

    def _on_ending(self, span: Span) -> None:
        compat.call_on_ending(self._processor, span)

    def on_end(self, span: ReadableSpan) -> None:
        context: Any = span.context
        if context.trace_flags.sampled:
            self._processor.on_end(span)
            return
        try:
            entry, trace = stored_span(span), context.trace_id << 64
            with self._lock:
                is_late = self._wanted.get(trace | context.span_id) is not None
                is_below = self._wanted.get(trace | entry.parent)
                if not (is_late or is_below):
                    self._held.add(context.trace_id, context.span_id, entry)
                    return
                self._wanted[trace | context.span_id] = bool(is_below)
                self._await(trace, entry.parent)
            self._export(span)
        except Exception as error:
            warn_once("finding_traces", "FindingTraces could not hold a span. Please report this fault.", error)

    def __call__(self, verdict: Verdict) -> None:
        turn = verdict.turn
        if turn.sampled:
            return
        trace = turn.trace_id << 64
        with self._lock:
            if not verdict.findings:
                self._held.forget(turn.trace_id, turn.span_id)
                return
            entries = self._held.take(turn.trace_id)
            is_known = bool(entries) or self._wanted.get(trace | turn.span_id) is not None
            is_cut = self._held.lost_since(turn.trace_id, turn.start)
            for span_id, entry in entries.items():
                # What starts later beneath the turn is its own. Beneath the spans above it, it is another turn's.
                self._wanted[trace | span_id] = (entry.span.start_time or 0) >= turn.start
                self._await(trace, entry.parent)
        for entry in entries.values():
            self._export(entry.span)
        # The reporter counts these, and says so once.
        if is_cut:
            raise LookupError("the trace of a finding was not held whole: raise max_bytes of FindingTraces")
        if not is_known:
            raise LookupError("FindingTraces saw no span of a finding: add it to the provider as a span processor")

    def flush(self) -> None:
        """`EffectsSpanProcessor` calls this once its verdicts are delivered, whichever of the two was added first."""
        if self._has_unflushed:
            self._has_unflushed = False
            self._processor.force_flush(_FLUSH_MILLIS)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return self._processor.force_flush(timeout_millis) is not False

    def shutdown(self) -> None:
        # The last turns must be judged while their spans can still be exported.
        for judge in list(_processors):
            judge.force_flush(_FLUSH_MILLIS)
        self._processor.shutdown()
        self._reset()

    def _await(self, trace: int, parent: int) -> None:
        if parent and self._wanted.get(trace | parent) is None:
            self._wanted[trace | parent] = False

    def _export(self, span: ReadableSpan) -> None:
        context: Any = span.context
        flags = TraceFlags(context.trace_flags | TraceFlags.SAMPLED)
        sampled = SpanContext(context.trace_id, context.span_id, False, flags, context.trace_state)
        self._processor.on_end(compat.with_span_context(span, sampled))
        self._has_unflushed = True

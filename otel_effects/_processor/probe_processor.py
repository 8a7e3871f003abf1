"""`ProbeProcessor`: probes a tool's write from the framework's span alone, with no change to the tool."""

import asyncio
import threading
from collections.abc import Iterable, Mapping

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor
from opentelemetry.trace import TracerProvider

from otel_effects._classify.calls import arguments_of, classify_call
from otel_effects._classify.results import parse_loosely
from otel_effects._common import lifecycle
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.notices import warn_once
from otel_effects._common.settings import Settings
from otel_effects._common.steps import running_loop
from otel_effects._common.tracing import suppress_and_log, tracer_of
from otel_effects._conventions import AGENT_MARKERS, read_span
from otel_effects._instrument.probing.pool import pool
from otel_effects._instrument.probing.probe_run import ProbeRun
from otel_effects._instrument.probing.spec import MAX_BACKGROUND_SECONDS, Probe
from otel_effects._instrument.tool_spec import ProbedTools
from otel_effects._instrument.turn_state import open_turn, state_of_trace
from otel_effects._model import names
from otel_effects._model.span import SpanRecord, ToolCallRecord
from otel_effects._processor.sdk_span import SdkSpan

_MAX_ENTRIES = 4096
_SHUTDOWN_SECONDS = 2.0
_NO_CONTENT = (
    "A tool has a probe by name, but its span holds no arguments, so the probe cannot read. Turn on the framework's "
    "content capture, or use ProbeToolset or ProbeMiddleware from otel_effects.integrations."
)


class ProbeProcessor(SpanProcessor):
    """Probes the named tools in the background as their spans end. No state is read before the write.

    Add it ahead of `EffectsSpanProcessor`. Give `tracer_provider` if that provider is not the global one.
    """

    def __init__(
        self,
        probes: Mapping[str, Probe],
        *,
        critical: Iterable[str] | None = None,
        record_values: bool = False,
        tracer_provider: TracerProvider | None = None,
    ) -> None:
        self._tools = ProbedTools(probes, critical, record_values, tracer_provider)
        for name, probe in probes.items():
            if "before" in probe._expect.names:
                raise ValueError(f"the probe for {name} takes `before`, and a span comes too late for a read before")
            if probe.deadline + probe.timeout > MAX_BACKGROUND_SECONDS:
                raise ValueError(
                    f"the probe for {name} must fit its deadline and timeout in {MAX_BACKGROUND_SECONDS:g} s"
                )
        self._settings = Settings(writes=list(probes), reads=[], critical=critical)
        self._has_seen_span = False
        self._provider = tracer_provider
        self._needs_loop = any(probe._reads_async for probe in probes.values())
        self._reset()
        lifecycle.after_fork(self._reset)

    def _reset(self) -> None:
        # Several threads use one trace's entry in `_loops`, and `put` removes it for a moment.
        self._lock = threading.RLock()
        # By trace: a tool's span may end on a worker thread, where the application's loop cannot be seen.
        self._loops: BoundedMap[int, asyncio.AbstractEventLoop] = BoundedMap(_MAX_ENTRIES)
        # By span id, the tool whose call a child of that span has probed already. An outer span may repeat the call.
        self._probed_below: BoundedMap[int, str] = BoundedMap(_MAX_ENTRIES)

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if not self._has_seen_span:
            self._has_seen_span = True
            self._tools.announce()
        if self._needs_loop:
            with suppress_and_log, self._lock:
                if (loop := running_loop()) is not None:
                    self._loops.put(span.get_span_context().trace_id, loop)

    def on_end(self, span: ReadableSpan) -> None:
        with suppress_and_log:
            attributes = span.attributes or {}
            if AGENT_MARKERS.isdisjoint(attributes):
                return
            if names.EFFECT_TOOL in attributes:
                if span.parent is not None and names.PROBE_SAMPLE_RATE in attributes:
                    self._probed_below.put(span.parent.span_id, str(attributes[names.EFFECT_TOOL]))
                return
            record = read_span(SdkSpan(span))
            if record.tool_call is not None and not record.tool_call.paused:
                self._tool_ended(span, record, record.tool_call)
            elif record.opens_turn and record.ending not in (None, "completed", "paused") and span.context is not None:
                # A run that was cut short has all its writes probed, as `turn()` does for its own.
                state_of_trace(span.context.trace_id).probe_everything_later()

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        with suppress_and_log:
            return pool.flush(timeout_millis / 1000, False)
        return False

    def shutdown(self) -> None:
        with suppress_and_log:
            pool.flush(_SHUTDOWN_SECONDS, True)

    def _tool_ended(self, span: ReadableSpan, record: SpanRecord, tool_call: ToolCallRecord) -> None:
        context, tool = span.get_span_context(), self._tools.get(tool_call.name)
        is_critical = self._tools.critical.match(tool_call.name) or lifecycle.is_critical(tool_call.name)
        if context is None or (tool is None and not is_critical):
            return
        state = open_turn() or state_of_trace(context.trace_id)
        if is_critical:
            state.root.probe_everything_later()
        if tool is None or tool.probe is None:
            return
        arguments = arguments_of(tool_call)
        # An MCP span repeats the call of the framework's span around it, which is the one with the arguments.
        if (tool_call.transport and arguments is None) or self._repeats_a_child(span, context.span_id, tool_call.name):
            return
        if arguments is None:
            warn_once("probe_without_content", _NO_CONTENT)

        call = classify_call(tool_call, self._settings, None, (), probed=True)
        call.start, call.end = record.start, record.end
        probe_run = ProbeRun(tool.probe, call, arguments or {}, state, tracer_of(self._provider), tool.record_values)
        with self._lock:
            probe_run.loop = running_loop() or self._loops.get(context.trace_id) or probe_run.loop
        probe_run.write.no_baseline = "a span comes after the write"
        state.add(call, probe_run, has_span=False)
        result = None if tool_call.result is None else parse_loosely(tool_call.result)
        if probe_run.write_ended(result, trace.set_span_in_context(trace.NonRecordingSpan(context))):
            probe_run.ensure_span()
            pool.submit(probe_run)

    def _repeats_a_child(self, span: ReadableSpan, span_id: int, tool: str) -> bool:
        """Whether a child span was the same call. Also notes the call for this span's parent."""
        if span.parent is not None:
            self._probed_below.put(span.parent.span_id, tool)
        return self._probed_below.get(span_id) == tool

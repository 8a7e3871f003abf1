"""One attempt at a write: its span, its record in the turn's state, and its probe."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from opentelemetry import context, trace
from opentelemetry.context import Context

from otel_effects._classify.call_results import classify_result
from otel_effects._classify.endings import ending_of_error
from otel_effects._classify.operations.fold import retried_call
from otel_effects._classify.results.reports import PENDING
from otel_effects._common import lifecycle
from otel_effects._common.steps import Steps, running_loop
from otel_effects._common.tracing import (
    Guard,
    detach,
    end_span,
    parent_context,
    start_span,
    suppress_and_log,
    tracer_of,
)
from otel_effects._instrument import fault_hook
from otel_effects._instrument.arguments import digests, model_arguments
from otel_effects._instrument.probing.pool import pool
from otel_effects._instrument.probing.probe_run import ProbeRun
from otel_effects._instrument.probing.read_results import STATUS_IN_ERROR
from otel_effects._instrument.tool_spec import ToolSpec
from otel_effects._instrument.turn_state import TurnState, current_turn_state
from otel_effects._model import names
from otel_effects._model.evidence import Call, CallResult
from otel_effects._model.typed_results import Envelope

# Takes a tool's result out of a framework's wrapper, with the report if the wrapper gives one.
Unwrap = Callable[[object], tuple[object, CallResult | None]]

# How far back to look for the call that a write retries.
_RECENT_CALLS = 8


class Attempt:
    """One execution of a write. Call `prepare` if `needs_preparing`, `begin`, the write, `end`, then `end`'s steps."""

    is_async = False
    # These stay as they are if `begin` fails.
    span: trace.Span = trace.INVALID_SPAN
    _context: Context | None = None
    _token: object = None

    def __init__(
        self,
        tool: ToolSpec,
        arguments: Mapping[str, Any],
        extras: Mapping[str, Any] | None = None,
        *,
        acting: bool = False,
        unwrap: Unwrap | None = None,
    ) -> None:
        """`extras` are more values for the probe's functions. `acting`, set by `@act`, makes the probe run inline."""
        self.tool = tool
        self._unwrap = unwrap
        self.arguments = arguments
        self.parent = parent_context()
        turn_state = self.turn_state = current_turn_state(self.parent) or TurnState()
        self._guard = Guard(turn_state.note_fault)
        self._tracer = tracer_of(tool.provider or turn_state.provider)
        self.call = Call(
            tool.name, "write", PENDING, idempotent=tool.idempotent, critical=tool.critical, harness=tool.harness
        )
        # `@act` knows a repeat by these, so it must not go on without them.
        with nullcontext() if acting else self._guard:
            self.call.arguments = model_arguments(arguments) or None
        if tool.operation_id is not None:
            with self._guard:
                self.call.operation_id = tool.operation_of(arguments)
        self.probe_run: ProbeRun | None = None
        self._acting = acting
        self._is_critical = tool.critical or lifecycle.is_critical(tool.name)
        if tool.probe is not None:
            offered = {**extras, **arguments} if extras else arguments
            self.probe_run = ProbeRun(tool.probe, self.call, offered, turn_state, self._tracer, tool.record_values)
            if acting or self._is_critical:
                self.call.sample_rate = 1.0
        self._reads_before = self.probe_run is not None and self.probe_run.wants_baseline()
        self.needs_preparing = self._reads_before or self._is_critical

    def continues(self, earlier: Attempt) -> None:
        """Keep the first attempt's baseline for a retry, since a new read might already show that attempt's write."""
        if self.probe_run is not None and earlier.probe_run is not None:
            self.probe_run.write.share_baseline(earlier.probe_run.write)
            self._reads_before = False

    def prepare(self) -> Steps[None]:
        if self._is_critical:
            yield from self.turn_state.root.probe_everything()
        if self.probe_run is not None and self._reads_before:
            yield from self.probe_run.read_before()

    def begin(self) -> None:
        call = self.call
        attributes: dict[str, Any] = {names.EFFECT_TOOL: call.tool}
        if call.critical:
            attributes[names.EFFECT_CRITICAL] = True
        if call.idempotent is not None:
            attributes[names.EFFECT_IDEMPOTENT] = call.idempotent
        if call.harness:
            attributes[names.EFFECT_ACTOR] = "harness"
        call.start = time.time_ns()
        with self._guard:
            self.span = start_span(self._tracer, f"effect {call.tool}", self.parent, attributes, guard=self._guard)
            self.turn_state.add(call, self.probe_run)
            self._context = trace.set_span_in_context(self.span, self.parent)
            self.resume()

    def suspend(self) -> None:
        """Leave the span's context, for good or until `resume`."""
        if self._token is not None:
            detach(self._token)
            self._token = None

    def resume(self) -> None:
        if self._context is not None:
            self._token = context.attach(self._context)

    def invoke(self, body: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], is_async: bool) -> Any:
        if fault_hook.interceptor is None:
            return body(*args, **kwargs)
        shown = self.call.arguments or {}
        return fault_hook.interceptor(
            fault_hook.InterceptedWrite(self.tool.name, shown, lambda: body(*args, **kwargs), is_async, self._acting)
        )

    def end(
        self, result: object = None, error: BaseException | None = None, report: CallResult | None = None
    ) -> Steps[None] | None:
        """Record the result (`report`, if already classified) and end the span. Return an inline probe's steps."""
        with self._guard:
            self.suspend()
        self.call.end = time.time_ns()
        attributes: dict[str, Any] = {}
        paused, selected = False, None
        with self._guard:
            # A tool that stopped to ask for approval has not failed, and has written nothing to read yet.
            paused = error is not None and ending_of_error(error) == "paused"
            if error is None and self._unwrap is not None:
                result, report = self._unwrap(result)
            attributes = self._record_result(result, error, PENDING if paused else report)
            if self.probe_run is not None and self._context is not None:
                if not paused and self.probe_run.write_ended(result, self._context):
                    selected = self.probe_run
                    attributes[names.PROBE_EXPECTED] = True
                attributes[names.PROBE_SAMPLE_RATE] = self.call.sample_rate
            if self.call.arguments and self.span.is_recording():
                attributes[names.EFFECT_ARGUMENTS] = self._digests(self.call.arguments)
        if lifecycle.write_watchers:
            with suppress_and_log:
                for watcher in list(lifecycle.write_watchers):
                    watcher.put(self.span.get_span_context().span_id, self.call, result)
        end_span(self.span, attributes, None if paused else error, self._guard)
        return None if selected is None else self._dispatch(selected, error)

    def _record_result(self, result: object, error: BaseException | None, report: CallResult | None) -> dict[str, Any]:
        """Put the result on the call, and return the span attributes that describe it."""
        call = self.call
        report = call.report = report or classify_result(call.tool, call.arguments, result, error)
        if isinstance(result, Envelope) and result.operation_id:
            call.operation_id = str(result.operation_id)
        given = {
            names.EFFECT_STATUS: report.status,
            names.EFFECT_REASON: report.reason,
            names.EFFECT_ASSUMED: report.assumed,
            names.EFFECT_RESOURCE_ID: report.resource_id,
            names.EFFECT_REVISION: report.revision,
            names.EFFECT_OPERATION_ID: call.operation_id,
        }
        attributes = {name: value for name, value in given.items() if value}
        if report.error is not None:
            # An error's text may hold users' content, so by default only its kind goes on the span.
            verbatim = isinstance(result, Envelope) or self.tool.record_values
            attributes[names.EFFECT_ERROR] = report.error if verbatim else _error_kind(report, error)
        return attributes

    def _dispatch(self, probe_run: ProbeRun, error: BaseException | None) -> Steps[None] | None:
        """Queue the probe in the background, or return its steps for the caller to run."""
        interrupted = error is not None and not isinstance(error, Exception)
        # A sync tool that was called on the event loop cannot wait for a read that needs that loop.
        blocks_loop = not self.is_async and probe_run.probe._reads_async and running_loop() is not None
        if interrupted or ((probe_run.probe.background or blocks_loop) and not self._acting):
            pool.submit(probe_run)
            return None
        return pool.run_inline(probe_run)

    def _digests(self, arguments: Mapping[str, Any]) -> str:
        """Return the argument digests for the span. A retry reuses the digests of the call that it retries.

        Only the values show that "T-12" corrects "12", and the judge, which sees digests, must fold the two calls.
        """
        call, root = self.call, self.turn_state.root
        own = digests(arguments, root.salt)
        if len(root.calls) < 2:
            return own
        if known := root.retry_digests.get((call.tool, own)):
            return known
        retried = retried_call(call, root.calls[-_RECENT_CALLS:])
        if retried is None:
            return own
        inherited = digests(retried.arguments or {}, root.salt)
        root.retry_digests.put((call.tool, own), inherited)
        return inherited


def _error_kind(report: CallResult, error: BaseException | None) -> str:
    if error is not None:
        return type(error).__name__
    status = STATUS_IN_ERROR.match(report.error or "")
    return status.group() if status else report.reason or "error"

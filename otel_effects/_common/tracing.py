"""Starts and ends the package's own spans through the OTel API alone, and keeps failures from the application."""

import functools
import random
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import Any, ParamSpec, TypeVar

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, StatusCode, Tracer, TracerProvider

from otel_effects._common import compat
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.notices import warn_once
from otel_effects._model.names import SCOPE
from otel_effects._model.span import PROBE_TRACE_BITS, PROBE_TRACES

P = ParamSpec("P")
T = TypeVar("T")

# What a check of the user's arguments raises.
MISUSE = (TypeError, ValueError)
_UNSET_PROVIDER = (
    "No global TracerProvider is set, so turn() and @effect record nothing. "
    "Call trace.set_tracer_provider(provider), or give them tracer_provider=provider."
)
# Not the shared generator, whose sequence the application may have seeded.
_random = random.Random()


def is_from_signal_handler(error: BaseException) -> bool:
    """Whether the application raised it from a signal handler, as Celery's and RQ's time limits are."""
    handlers = {getattr(signal.getsignal(number), "__code__", None) for number in signal.valid_signals()}
    return any(frame.f_code in handlers for frame, _ in traceback.walk_tb(error.__traceback__))


class Guard:
    """Suppresses a `with` block's exceptions, but for `passes` and signal handlers'. It logs, and calls `on_fault`."""

    __slots__ = ("_on_fault", "_passes")

    def __init__(self, on_fault: Callable[[], object] | None = None, passes: tuple[type[Exception], ...] = ()) -> None:
        self._on_fault = on_fault
        self._passes = passes

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if not isinstance(error, Exception) or isinstance(error, self._passes):
            return False
        if is_ours := not is_from_signal_handler(error):
            warn_once("instrumentation", "A turn or a write could not be recorded in full. It ran as usual.", error)
        if self._on_fault is not None:
            self._on_fault()
        return is_ours

    def __call__(self, function: Callable[P, T]) -> Callable[P, T | None]:
        """Wrap a function, so that it returns None if it fails."""

        @functools.wraps(function)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> T | None:
            with self:
                return function(*args, **kwargs)
            return None

        return guarded


# For work whose failure takes no evidence from a turn. `_instrument/faults.py` has the guards for the rest.
suppress_and_log = Guard()

# By the provider's id, since a provider such as Logfire's cannot be hashed. Holding it keeps that id from reuse.
_tracers: BoundedMap[int, tuple[TracerProvider, Tracer]] = BoundedMap(16)


def tracer_of(provider: TracerProvider | None) -> Tracer:
    provider = provider or trace.get_tracer_provider()
    if (known := _tracers.get(id(provider))) is None:
        known = _tracers[id(provider)] = provider, provider.get_tracer(SCOPE)
        _tracers.trim()
    return known[1]


def start_span(
    tracer: Tracer,
    name: str,
    parent: Context,
    attributes: dict[str, Any],
    start: int | None = None,
    guard: Guard = suppress_and_log,
) -> Span:
    with guard:
        span = tracer.start_span(name, parent, attributes=attributes, start_time=start)
        if isinstance(span, trace.NonRecordingSpan) and _is_unset(tracer):
            warn_once("unset_provider", _UNSET_PROVIDER)
        return span
    return trace.NonRecordingSpan(trace.get_current_span(parent).get_span_context())


def _is_unset(tracer: Tracer) -> bool:
    """Whether the SDK is imported but no global provider is set. Without the SDK, the application does not trace."""
    is_proxy = isinstance(tracer, trace.ProxyTracer) and "opentelemetry.sdk.trace" in sys.modules
    return is_proxy and isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


def end_span(
    span: Span, attributes: dict[str, Any], failure: BaseException | None = None, guard: Guard = suppress_and_log
) -> None:
    with guard:
        if failure is not None:
            # Not `record_exception`: a message or a stack trace may hold users' content.
            attributes["error.type"] = type(failure).__qualname__
            span.set_status(StatusCode.ERROR)
        span.set_attributes(attributes)
    # Before SDK 1.46, a processor's error escapes from this.
    with guard:
        span.end()


def parent_context() -> Context:
    """Return the context for a new span, using OpenInference's LangChain span if newer: it is never made current."""
    current = context.get_current()
    openinference = sys.modules.get("openinference.instrumentation.langchain")
    if openinference is not None:
        with suppress(Exception):  # imported, but not instrumenting
            run = openinference.get_current_span()
            began = getattr(trace.get_current_span(current), "start_time", None) or 0
            if run is not None and (getattr(run, "start_time", None) or 0) >= began:
                return trace.set_span_in_context(run, current)
    return current


@contextmanager
def untraced() -> Iterator[None]:
    """Keep a configured probe's requests out of the traces, where a URL could show a secret.

    A client that makes spans regardless gets a parent that is not sampled, in a trace that the engine ignores.
    """
    trace_id = PROBE_TRACES << PROBE_TRACE_BITS | _random.getrandbits(PROBE_TRACE_BITS)
    parent = trace.NonRecordingSpan(trace.SpanContext(trace_id, 1, is_remote=False))
    token = context.attach(compat.without_instrumentation(trace.set_span_in_context(parent, Context())))
    try:
        yield
    finally:
        detach(token)


detach = compat.detach_context

"""Starts and ends the package's own spans, through the OTel API alone and without ever raising."""

import sys
from contextlib import suppress
from functools import lru_cache
from types import TracebackType
from typing import Any

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, StatusCode, Tracer, TracerProvider

from otel_effects._common import compat
from otel_effects._common.notices import warn_once
from otel_effects._model.names import SCOPE

_UNSET_PROVIDER = (
    "No global TracerProvider is set, so turn() and @effect record nothing. "
    "Call trace.set_tracer_provider(provider), or give them tracer_provider=provider."
)


class _SuppressAndLog:
    """Suppresses errors in recording, and logs the first. Before SDK 1.46, a processor's error escapes `span.end()`."""

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if not isinstance(error, Exception):
            return False
        warn_once("instrumentation", "A turn or a write could not be recorded in full. It ran as usual.", error)
        return True


suppress_and_log = _SuppressAndLog()


def tracer_of(provider: TracerProvider | None) -> Tracer:
    return _tracer(provider or trace.get_tracer_provider())


@lru_cache(maxsize=16)
def _tracer(provider: TracerProvider) -> Tracer:
    return provider.get_tracer(SCOPE)


def start_span(
    tracer: Tracer, name: str, parent: Context, attributes: dict[str, Any], start: int | None = None
) -> Span:
    with suppress_and_log:
        span = tracer.start_span(name, parent, attributes=attributes, start_time=start)
        if isinstance(span, trace.NonRecordingSpan) and _is_unset(tracer):
            warn_once("unset_provider", _UNSET_PROVIDER)
        return span
    return trace.NonRecordingSpan(trace.get_current_span(parent).get_span_context())


def _is_unset(tracer: Tracer) -> bool:
    """Whether the SDK is imported but no global provider is set. Without the SDK, the application does not trace."""
    is_proxy = isinstance(tracer, trace.ProxyTracer) and "opentelemetry.sdk.trace" in sys.modules
    return is_proxy and isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


def end_span(span: Span, attributes: dict[str, Any], failure: BaseException | None = None) -> None:
    with suppress_and_log:
        if failure is not None:
            # Not `record_exception`: a message or a stack trace may hold users' content.
            attributes["error.type"] = type(failure).__qualname__
            span.set_status(StatusCode.ERROR)
        span.set_attributes(attributes)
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


detach = compat.detach_context

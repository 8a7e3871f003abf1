"""Every use of another library's private fields.

When a library no longer has such a field, the function that needs it warns once and falls back on an answer that
cannot lead to a false finding. The SDK and optional libraries are imported only inside the functions that use them.
"""

import atexit
import contextvars
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from copy import copy
from functools import cache, wraps
from importlib import import_module
from importlib.util import find_spec
from operator import attrgetter
from typing import Any, Final

from opentelemetry import context, trace

from otel_effects._common.notices import warn_once

# Stands for a value that is in a private field which its library no longer has.
GONE: Final[Any] = object()

_LENGTH_LIMIT_VARIABLES = ("OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT", "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT")
_SPAN_FIELDS = ("context", "parent", "resource", "instrumentation_scope", "start_time", "end_time", "kind", "status")
_private_span_fields = attrgetter(*(f"_{name}" for name in _SPAN_FIELDS))
_SLOWER = "Reading a span now costs more."
_NO_LENGTH_LIMIT = (
    "A value that the SDK may have cut short now accuses nobody, so more turns are unknown or unread. To avoid that, "
    f"set the limit with {_LENGTH_LIMIT_VARIABLES[0]} and not in code."
)
# These response classes always have the field, even before the body is read.
_BODY_FIELDS = {
    "requests.models.Response": "_content",
    "aiohttp.client_reqrep.ClientResponse": "_body",
    "urllib3.response.HTTPResponse": "_body",
}


def _warn_gone(field: str, consequence: str) -> None:
    warn_once(field, f"{field} is gone from its library. {consequence} Please report this, with the library's version.")


# The tracing SDK


@cache
def _sdk_lacks(owner: str, path: str) -> bool:
    """Whether a new `Span` or `TracerProvider` lacks a field.

    This tells a change in the SDK from an object that other code made, such as a span that Logfire has rebuilt.
    """
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider, sampling

    try:
        provider = TracerProvider(sampling.ALWAYS_ON, Resource.get_empty(), shutdown_on_exit=False)
        attrgetter(path)(provider.get_tracer(__name__).start_span("sample") if owner == "Span" else provider)
    except AttributeError:
        return True
    return False


def _sdk_field(value: object, owner: str, path: str, consequence: str) -> Any:
    """Return the private field at a dotted path. If it is missing, return `GONE` if the SDK dropped it, else None."""
    try:
        return attrgetter(path)(value)
    except AttributeError:
        if not _sdk_lacks(owner, path):
            return None
    _warn_gone(f"{owner}.{path}", consequence)
    return GONE


def span_fields(span: Any) -> tuple[Any, ...]:
    """Return the span's `_SPAN_FIELDS` values, from private fields, which take a third of the properties' time."""
    try:
        return _private_span_fields(span)
    except AttributeError:
        for name in _SPAN_FIELDS:
            _sdk_field(span, "Span", f"_{name}", _SLOWER)
        return attrgetter(*_SPAN_FIELDS)(span)


def span_attributes(span: Any) -> Mapping[str, Any]:
    """A span's attributes, uncopied. The SDK's public view of them costs ten times as much to search."""
    try:
        return span._attributes._dict  # type: ignore[no-any-return]
    except AttributeError:
        _sdk_field(span, "Span", "_attributes._dict", _SLOWER)
        return span.attributes or {}


def has_events_or_links(span: Any) -> bool:
    """Whether the span has events or links. Avoids the slow public properties, which copy both lists under a lock."""
    try:
        return bool(span._events._dq or span._links._dq)
    except AttributeError:
        for path in ("_events._dq", "_links._dq"):
            _sdk_field(span, "Span", path, _SLOWER)
        return bool(span.events or span.links)


def attribute_limits(span: Any) -> tuple[int | None, int]:
    """Return the span's limit on attribute length (None if unlimited), and how many attributes the SDK dropped."""
    try:
        return span._attributes.max_value_len, span._attributes.dropped
    except AttributeError:
        limit = _sdk_field(span, "Span", "_attributes.max_value_len", _NO_LENGTH_LIMIT)
        return _lowest_possible_limit(span) if limit is GONE else limit, span.dropped_attributes


def event_length_limit(span: Any) -> int | None:
    """The limit on the length of event attributes, which can differ from the span's, if an event may hold content."""
    events = (event for event in span.events if event.name != "exception")
    return next((getattr(event.attributes, "max_value_len", None) for event in events), None)


def _longest_text(value: object) -> int:
    """The length of a string, or of the longest one at any depth in a sequence or a mapping."""
    if isinstance(value, str):
        return len(value)
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, tuple | list) else ()
    return max(map(_longest_text, items), default=0)


# The resource of the last span, which stands for its provider, and the longest value seen with it.
_longest_seen: tuple[object, int] = (None, 0)


def _lowest_possible_limit(span: Any) -> int:
    """Return a lower bound on the length limit: the environment's limit or the longest value seen, if that is longer.

    The SDK cuts a value to exactly the limit, so one that is shorter than another from the same provider is whole.
    """
    global _longest_seen
    resource, longest = _longest_seen
    longest = max(longest if resource is span.resource else 1, _longest_text(span.attributes))
    _longest_seen = span.resource, longest
    configured = next((os.environ[name].strip() for name in _LENGTH_LIMIT_VARIABLES if name in os.environ), "")
    return max(longest, int(configured) if configured.isdecimal() else 0)


def sampler_of(span: object) -> Any:
    """The sampler of an open span's provider, or None if it cannot be seen."""
    consequence = "Unless you use install(), a turn that is recorded but not sampled is now treated as incomplete."
    sampler = _sdk_field(span, "Span", "_sampler", consequence)
    return None if sampler is GONE else sampler


def processors_of_span(span: object) -> tuple[object, ...]:
    """The span processors of an open span's provider."""
    found = _sdk_field(span, "Span", "_span_processor._span_processors", "A processor added twice is not noticed.")
    return () if found is GONE else tuple(found or ())


def processors_of_provider(provider: object) -> tuple[object, ...]:
    """A tracer provider's span processors, looking through a proxy such as Logfire's."""
    path, consequence = "_active_span_processor._span_processors", "Each call of install() now adds a processor."
    found = _sdk_field(getattr(provider, "provider", provider), "TracerProvider", path, consequence)
    return () if found is GONE else tuple(found or ())


def call_on_ending(processor: object, span: object) -> None:
    """Call the processor's `_on_ending` hook, if it has one. Newer SDKs call that hook just before a span ends."""
    if hook := getattr(processor, "_on_ending", None):
        hook(span)


def with_span_context(span: Any, span_context: trace.SpanContext) -> Any:
    """A copy of an ended span that has another span context."""
    copied = copy(span)
    with suppress(AttributeError):
        copied._context = span_context
    if copied.context is span_context:
        return copied
    from opentelemetry.sdk.trace import ReadableSpan

    _warn_gone("ReadableSpan._context", "The spans that FindingTraces exports lose their counts of dropped data.")
    fields = ("parent", "resource", "attributes", "events", "links", "kind", "status", "start_time", "end_time")
    kept = {name: getattr(span, name) for name in (*fields, "instrumentation_scope")}
    return ReadableSpan(span.name, span_context, **kept)


# The OpenTelemetry API


def peek_tracer_provider() -> trace.TracerProvider | None:
    """The global tracer provider, if one is set. Unlike `get_tracer_provider`, this never loads and sets one."""
    provider = trace._TRACER_PROVIDER if hasattr(trace, "_TRACER_PROVIDER") else trace.get_tracer_provider()
    return None if isinstance(provider, trace.ProxyTracerProvider) else provider


def swap_tracer_provider(provider: trace.TracerProvider | None) -> None:
    """Set or unset the global tracer provider without using up `set_tracer_provider`, which works only once."""
    if hasattr(trace, "_TRACER_PROVIDER"):
        trace._TRACER_PROVIDER = provider
    elif provider is not None:
        _warn_gone("opentelemetry.trace._TRACER_PROVIDER", "A later call of set_tracer_provider() will be ignored.")
        trace.set_tracer_provider(provider)


def detach_context(token: Any) -> None:
    """`context.detach`, without the error that it logs when a generator is closed from another task."""
    if isinstance(token, contextvars.Token):
        with suppress(ValueError):
            token.var.reset(token)
    else:  # the application has its own runtime context
        context.detach(token)


def without_instrumentation(within: context.Context) -> context.Context:
    """The context with the flag at which instrumentations of clients make no span."""
    if (key := getattr(context, "_SUPPRESS_INSTRUMENTATION_KEY", None)) is None:
        _warn_gone("_SUPPRESS_INSTRUMENTATION_KEY", "A probe's requests may now be traced, with their URLs.")
        return within
    return context.set_value(key, True, within)


@cache
def logs_api() -> Any:
    """The logs API, whose module was private before 1.46."""
    return import_module("opentelemetry.logs" if find_spec("opentelemetry.logs") else "opentelemetry._logs")


def sdk_log_record_class() -> Any:
    """Return the `LogRecord` class that `Logger.emit` takes before SDK 1.38."""
    return import_module("opentelemetry.sdk._logs").LogRecord


def log_export_failure() -> Any:
    """What a log exporter returns when it fails. The enum's module and name both differ between SDKs."""
    module = import_module(f"opentelemetry.sdk.{'logs' if find_spec('opentelemetry.sdk.logs') else '_logs'}.export")
    return (getattr(module, "LogRecordExportResult", None) or module.LogExportResult).FAILURE


def log_without_body(item: Any, attributes: Mapping[str, Any]) -> Any:
    """A copy of a log exporter's item, with these attributes and no body. Other processors share the original."""
    from opentelemetry.attributes import BoundedAttributes

    record = copy(item.log_record)
    record.body = None
    # Older SDKs read the count of dropped attributes from this class, and fail on a dict.
    record.attributes = BoundedAttributes(attributes=attributes)
    record.attributes.dropped = getattr(item.log_record.attributes, "dropped", 0)
    if hasattr(record, "exception"):
        record.exception = None
    copied = copy(item)
    object.__setattr__(copied, "log_record", record)  # newer SDKs freeze it
    return copied


# Metrics


def has_metric_reader(provider: object) -> bool:
    """Whether the meter provider has a reader. True if that cannot be told, as for a provider not from the SDK."""
    from opentelemetry.sdk.metrics import MeterProvider

    if not isinstance(provider, MeterProvider):
        return True
    for path in ("_metric_readers", "_sdk_config.metric_readers"):  # newer SDKs, then older ones
        with suppress(AttributeError):
            return bool(attrgetter(path)(provider))
    _warn_gone("MeterProvider._metric_readers", "A provider with no reader is not noticed.")
    return True


def is_prometheus_multiprocess() -> bool:
    """Whether prometheus-client is in multiprocess mode, which it chose when it was imported."""
    from prometheus_client import values

    try:
        return bool(values.ValueClass._multiprocess)
    except AttributeError:
        _warn_gone("prometheus_client.values.ValueClass._multiprocess", "PROMETHEUS_MULTIPROC_DIR now decides alone.")
        return "PROMETHEUS_MULTIPROC_DIR" in os.environ or "prometheus_multiproc_dir" in os.environ


# Python and other libraries


def register_before_atexit(callback: Callable[[], object]) -> None:
    """Register an exit callback that runs before `atexit` handlers, and also in `multiprocessing` children."""
    register = getattr(threading, "_register_atexit", None)
    if register is None:
        _warn_gone("threading._register_atexit", "Call force_flush() before exit, or the last turns may go uncounted.")
    (register or atexit.register)(callback)


def psycopg_pool_of(connection: object) -> object | None:
    """The pool that lent a psycopg 3 connection."""
    return getattr(connection, "_pool", None)


def unpatched(module: Any, name: str) -> Any:
    """A function of the standard library as it was before gevent replaced it."""
    monkey = sys.modules.get("gevent.monkey")
    return monkey.get_original(module.__name__, name) if monkey else getattr(module, name)


def wrap_langchain_tool(tool: Any, around: Callable[..., Any], around_async: Callable[..., Awaitable[Any]]) -> Any:
    """A copy of a LangChain tool that runs through `around(method, args, kwargs)`, inside the tool's own span."""
    if not (hasattr(tool, "_run") and hasattr(tool, "_arun")):
        _warn_gone("BaseTool._run or BaseTool._arun", "ProbeMiddleware probes nothing. Use @effect on the tools.")
        return tool

    # LangChain reads these two methods' signatures.
    @wraps(tool._run)
    def run(*args: Any, **kwargs: Any) -> Any:
        return around(tool._run, args, kwargs)

    @wraps(tool._arun)
    async def run_async(*args: Any, **kwargs: Any) -> Any:
        return await around_async(tool._arun, args, kwargs)

    return tool.model_copy(update={"_run": run, "_arun": run_async})


def response_body(response: Any, fields: Mapping[str, object]) -> object:
    """The body that an HTTP client has already read, None if there is none, or `GONE`.

    `fields` are the response's instance attributes. Most clients' public properties would read from the network.
    """
    for name in ("_content", "_body", "body", "data"):
        if isinstance(body := fields.get(name), bytes | str | dict | list):
            return body
    kind = f"{type(response).__module__}.{type(response).__name__}"
    if kind == "httpx.Response":
        with suppress(RuntimeError):  # httpx raises for a body that is unread
            return response.content
    elif kind in _BODY_FIELDS and not hasattr(response, _BODY_FIELDS[kind]):
        _warn_gone(f"{kind}.{_BODY_FIELDS[kind]}", "A tool that returns a successful response now reports unknown.")
        return GONE
    return None


def wrapped_body(fields: Mapping[str, object]) -> object:
    """The parsed body in an API client's result that has no public field, such as Elasticsearch's."""
    return fields.get("_body")

"""A log record processor that hands the content on GenAI log events to an `EffectsSpanProcessor`."""

import time
from collections.abc import Callable
from typing import Any

from otel_effects._common.tracing import suppress_and_log
from otel_effects._conventions.log_events import is_content_event
from otel_effects._model.log_event import LogEvent


class LogProcessor:
    """It subclasses nothing, since the SDK's logs package is not stable and has renamed its classes."""

    def __init__(self, receive: Callable[[LogEvent], None]) -> None:
        self._receive = receive

    def on_emit(self, log_record: Any) -> None:
        with suppress_and_log:
            record, scope = log_record.log_record, log_record.instrumentation_scope
            attributes, scope_name = record.attributes or {}, scope.name if scope else ""
            name = getattr(record, "event_name", None) or attributes.get("event.name")
            if record.span_id and isinstance(name, str) and is_content_event(name, scope_name):
                resource = getattr(log_record, "resource", None) or record.resource
                key = record.trace_id << 64 | record.span_id
                when = record.timestamp or record.observed_timestamp or time.time_ns()
                limits = bool(getattr(attributes, "dropped", 0)), getattr(attributes, "max_value_len", None)
                self._receive(
                    LogEvent(key, name, when, dict(attributes), record.body, resource.attributes, scope_name, *limits)
                )

    # Its name before version 1.35 of the SDK.
    emit = on_emit

    def enabled(self, *, instrumentation_scope: Any = None, event_name: str | None = None, **options: Any) -> bool:
        """A record with no name may have one in its attributes. Ordinary log lines have a severity."""
        if not event_name:
            return options.get("severity_number") is None
        return is_content_event(event_name, instrumentation_scope.name if instrumentation_scope else "")

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        """Nothing waits here. Flush the tracer provider to have turns judged."""
        return True

    def shutdown(self, *args: Any, **options: Any) -> None:
        pass

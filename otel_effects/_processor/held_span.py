"""Snapshots of an SDK span and of a log record that know their sizes, for the processor's byte budget."""

from opentelemetry.sdk.trace import ReadableSpan

from otel_effects._common.budget import size_of
from otel_effects._model.log_event import LogEvent
from otel_effects._processor.sdk_span import SdkSpan

_SPAN_BYTES = 800
# Names, ids and tags are smaller than this. Anything larger is content.
SMALL_BYTES = 600


class HeldLog:
    def __init__(self, event: LogEvent) -> None:
        self.event = event
        self.size_bytes = _SPAN_BYTES + size_of((event.attributes, event.body))


class HeldSpan(SdkSpan):
    def __init__(self, span: ReadableSpan) -> None:
        super().__init__(span)
        self.size_bytes = _SPAN_BYTES + size_of(self.attributes.values())
        if self._span:
            self.size_bytes += _SPAN_BYTES + size_of(self.events())

    def drop_content(self, max_bytes: int = SMALL_BYTES) -> None:
        """Unless the whole is within `max_bytes`, keep only the attributes that are, and let go of the SDK's span."""
        if self.size_bytes > _SPAN_BYTES + max_bytes:
            self._span = None
            self.attributes = {key: value for key, value in self.attributes.items() if size_of((value,)) <= max_bytes}
            self.size_bytes = _SPAN_BYTES + size_of(self.attributes.values())

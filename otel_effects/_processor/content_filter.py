"""`ContentFilter`: strips users' content from spans and log records on export, after the processor has read it."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from opentelemetry.trace import Link, Status
from opentelemetry.util.types import Attributes

from otel_effects._common import compat, validation
from otel_effects._common.notices import warn_once
from otel_effects._common.settings import NamePatterns
from otel_effects._instrument.probing.field_names import WITHHELD
from otel_effects._processor import content_allowlist
from otel_effects._processor.content_owner import EVENT_NAME, AgentTraces, is_agent_record

if TYPE_CHECKING:
    from opentelemetry.sdk.logs.export import LogRecordExporter as _LogExporter
else:  # its name and module differ between SDKs, and no processor checks for it
    _LogExporter = object

_RESPONSE_ID = "gen_ai.response.id"
_WORD = re.compile("[a-z_]{1,24}|[A-Z_]{1,24}|[A-Z][a-z_]{1,23}")
# With the marks that the qualified names of exceptions have in several languages.
_NAME = re.compile(r"[\w.:#/\\<>$*+-]{0,200}")


class ContentFilter(SpanExporter, _LogExporter):
    """Wrap an exporter so that only listed attributes, events and status text reach it.

    Processors still see whole spans. Resource attributes pass unchanged, and so do span names, but for a URL or a
    query that is withheld as an attribute.

    Around a log exporter, it takes the body and the unlisted attributes off the events of models and tools. Other log
    records pass unchanged.

    Args:
        exporter: The span exporter or log exporter to wrap.
        attributes: Names or globs of attributes to allow besides the built-in list, which holds no content.
        events: Names or globs of events to allow besides `exception`. Their attributes are filtered too.
        status_text: Allow a status's description, which often holds an exception's message.
        keep_unrelated: Leave a span alone unless it, or a span of its trace in this batch or an earlier one, shows a
            sign of a model, a tool or a turn. A request that a tool makes before any such span has ended, or in a
            trace of its own, then keeps its URL or query.
    """

    def __init__(
        self,
        exporter: SpanExporter | _LogExporter,
        *,
        attributes: Iterable[str] = (),
        events: Iterable[str] = (),
        status_text: bool = False,
        keep_unrelated: bool = False,
    ) -> None:
        validation.has_method(exporter, "export", "ContentFilter wraps a span or log exporter, inside its processor")
        validation.switches(status_text=status_text, keep_unrelated=keep_unrelated)
        self._exporter: Any = exporter
        self._added = NamePatterns("attributes", attributes)
        self._allows = _either(NamePatterns("attributes", content_allowlist.ATTRIBUTES), self._added)
        self._allows_number = NamePatterns("attributes", content_allowlist.NUMERIC_ATTRIBUTES).match
        self._allows_event = _either(NamePatterns("events", content_allowlist.EVENTS), NamePatterns("events", events))
        self._status_text = status_text
        self._agent_traces = AgentTraces() if keep_unrelated else None

    def export(self, spans: Sequence[Any]) -> Any:
        """Export a batch of spans or of log records, and return the wrapped exporter's result."""
        are_logs = bool(spans) and hasattr(spans[0], "log_record")
        try:
            filtered = [self._filtered_log(item) for item in spans] if are_logs else self._filtered_spans(spans)
        except Exception as error:
            # The error's own text may quote a value.
            what, cause = "log records" if are_logs else "spans", type(error).__name__
            warn_once("content_filter", f"ContentFilter dropped {what} that it could not filter: {cause}")
            return compat.log_export_failure() if are_logs else SpanExportResult.FAILURE
        return self._exporter.export(filtered)

    def force_flush(self, timeout_millis: float = 30_000, **options: Any) -> bool:
        flush = getattr(self._exporter, "force_flush", None)  # older log exporters have none
        return flush(timeout_millis, **options) if flush else True

    def shutdown(self, *args: Any, **options: Any) -> None:
        self._exporter.shutdown(*args, **options)

    def _filtered_log(self, item: Any) -> Any:
        record, scope = item.log_record, item.instrumentation_scope
        given, kept = record.attributes or {}, self._kept(record.attributes)
        withheld = [key for key in given if kept.get(key) != given[key]]
        if not is_agent_record(record, scope.name if scope else "", withheld):
            return item
        if EVENT_NAME in given:
            kept[EVENT_NAME] = _names_only(given[EVENT_NAME])
        return compat.log_without_body(item, kept)

    def _filtered_spans(self, spans: Sequence[ReadableSpan]) -> list[ReadableSpan]:
        traces = self._agent_traces
        if traces is not None:
            traces.note(spans)
        return [self._filtered(span) if traces is None or traces.includes(span) else span for span in spans]

    def _filtered(self, span: ReadableSpan) -> ReadableSpan:
        given, attributes = span.attributes or {}, self._kept(span.attributes)
        if given.get("gen_ai.operation.name") == "execute_tool" and not self._added.match(_RESPONSE_ID):
            attributes.pop(_RESPONSE_ID, None)  # some tracers fill it from the tool's result
        name = span.name
        for key in content_allowlist.REPEATED_IN_NAMES:
            value = given.get(key)
            # A path that is also the route has no value in it.
            if isinstance(value, str) and len(value) > 1 and value not in attributes.values():
                name = name.replace(value, WITHHELD)
        return _FilteredSpan(
            span,
            name,
            attributes=attributes,
            events=[
                Event(event.name, self._kept(event.attributes), event.timestamp)
                for event in span.events
                if self._allows_event(event.name)
            ],
            links=[Link(link.context, self._kept(link.attributes)) for link in span.links],
            status=span.status if self._status_text else Status(span.status.status_code),
        )

    def _kept(self, attributes: Attributes) -> dict[str, Any]:
        kept = {}
        for key, value in (attributes or {}).items():
            is_count = isinstance(value, int | float) and self._allows_number(key)
            if is_count or self._allows(key):
                kept[key] = value
            elif (listed := content_allowlist.LISTED_ATTRIBUTES.get(key)) is not None:
                kept[key] = value if str(value).strip().lower() in listed else WITHHELD
            elif key in content_allowlist.WORD_ATTRIBUTES:
                kept[key] = value if _WORD.fullmatch(str(value)) else WITHHELD
            elif key in content_allowlist.NAME_ATTRIBUTES:
                kept[key] = _names_only(value)
            elif key in content_allowlist.REDACTED_ATTRIBUTES and value:
                kept[key] = WITHHELD
        return kept


def _names_only(value: Any) -> Any:
    """Withhold each item that is no name. A text may itself be a list, as JSON or with commas."""
    if isinstance(value, list | tuple):
        return tuple(item if _NAME.fullmatch(str(item)) else WITHHELD for item in value)
    items = str(value).strip("[]").split(",")
    return value if all(_NAME.fullmatch(item.strip(' "')) for item in items) else WITHHELD


def _either(built_in: NamePatterns, added: NamePatterns) -> Callable[[str], bool]:
    return lambda name: built_in.match(name) or added.match(name)


class _FilteredSpan(ReadableSpan):
    """A span's filtered copy. It keeps `dropped_attributes`, which tells a receiver that evidence is missing."""

    def __init__(self, span: ReadableSpan, name: str, **kept: Any) -> None:
        super().__init__(
            name,
            span.context,
            span.parent,
            span.resource,
            kind=span.kind,
            start_time=span.start_time,
            end_time=span.end_time,
            instrumentation_scope=span.instrumentation_scope,
            **kept,
        )
        self._dropped_attributes = span.dropped_attributes

    @property
    def dropped_attributes(self) -> int:
        return self._dropped_attributes

"""Tell the format of a trace file, and of each JSON record in it, and read it with that format's adapter."""

import io
from collections.abc import Iterator
from typing import Any, Protocol

from otel_effects._common.files import OnBad, peek_text
from otel_effects._common.json_documents import Documents, JsonReader
from otel_effects._otlp import IsWanted, OtlpError, Request
from otel_effects._otlp.files import is_protobuf, protobuf_requests
from otel_effects._otlp.json_values import MALFORMED
from otel_effects._trace_files import console, foreign, jaeger, langfuse, otlp, phoenix
from otel_effects._trace_files.exported import ExportError


class Adapter(Protocol):
    NAME: str

    def recognises(self, record: dict[str, Any]) -> bool: ...

    def read(self, record: dict[str, Any], is_wanted: IsWanted) -> Request: ...


_ADAPTERS: tuple[Adapter, ...] = (otlp, jaeger, console, langfuse, phoenix)
# The keys under which APIs and people's own scripts put the records.
_WRAPPERS = ("data", "trace", "result", "traces", "spans", "runs")
_MAX_WRAPPERS = 5
# All that the stores' APIs put beside them.
_ENVELOPE = frozenset({*_WRAPPERS, "errors", "limit", "meta", "metrics", "next_cursor", "offset", "total"})


def requests_in(stream: io.BufferedReader, name: str, on_bad: OnBad, is_wanted: IsWanted) -> Iterator[Request]:
    """Yield the spans and wanted log events of each record in a stream, which must come from `opened`."""
    if description := foreign.known_file(stream.peek(), peek_text(stream)):
        on_bad(f"{name}: {description}")
    elif is_protobuf(stream):
        yield from protobuf_requests(stream, name, on_bad, is_wanted)
    else:
        yield from json_requests(JsonReader(stream, name, on_bad).documents(), on_bad, is_wanted)


def json_requests(documents: Documents, on_bad: OnBad, is_wanted: IsWanted) -> Iterator[Request]:
    other, has_read = None, False
    for place, document in documents:
        for at, (adapter, record) in enumerate(_records(document)):
            if adapter:
                has_read = True
                try:
                    yield adapter.read(record, is_wanted)
                except (*MALFORMED, RecursionError) as error:
                    on_bad(f"{place}: {f'record {at + 1:,}: ' if at else ''}{_fault(adapter, error)}")
            elif signal := foreign.other_signal(record):
                # The Collector's file exporter puts every signal that it is given in one file.
                other = other or f"{place}: {signal}"
            else:
                known = isinstance(record, dict) and foreign.known_record(record)
                on_bad(f"{place}: {known or foreign.unknown_record(record)}")
    if other and not has_read:
        on_bad(other)


def is_telemetry(document: Any) -> bool:
    """Whether a JSON value is telemetry, and not a table of runs, whose fields may have any name and hold a trace."""
    first = document[0] if isinstance(document, list) and document else document
    if not isinstance(first, dict):
        return False
    adapter, record = next(_records(first), (None, None))
    if likely_fields := first.keys() & {"batches", "resource_metrics"}:
        return len(first) == 1 and isinstance(first[likely_fields.pop()], list)
    if record is not first:
        return bool(adapter) and _ENVELOPE.issuperset(first)
    return bool(adapter or foreign.other_signal(record))


def _records(value: Any, depth: int = 0) -> Iterator[tuple[Adapter | None, Any]]:
    """Each record in a JSON value with its adapter, if it has one, after lists and wrappers are taken off."""
    if isinstance(value, list) and depth < _MAX_WRAPPERS:
        for item in value:
            yield from _records(item, depth + 1)
    elif not isinstance(value, dict):
        yield None, value
    elif adapter := next((adapter for adapter in _ADAPTERS if adapter.recognises(value)), None):
        yield adapter, value
    elif (key := _wrapper_in(value)) and depth < _MAX_WRAPPERS and not foreign.known_record(value):
        yield from _records(value[key], depth + 1)
    elif value:
        yield None, value


def _wrapper_in(value: dict[str, Any]) -> str | None:
    keys = [key for key in _WRAPPERS if isinstance(value.get(key), dict | list)]
    # An empty one means an empty export only if no spans can be beside it.
    is_bare = not any(isinstance(other, list) and other for other in value.values())
    return next((key for key in keys if value[key]), keys[0] if keys and is_bare else None)


def _fault(adapter: Adapter, error: Exception) -> str:
    if isinstance(error, OtlpError):
        return str(error)
    if isinstance(error, ExportError):
        cause = str(error)
    elif isinstance(error, KeyError):
        cause = f"the field {error} is missing"
    else:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else "a field has the wrong type"
    return f"this seems to be from {adapter.NAME}, but {cause}"

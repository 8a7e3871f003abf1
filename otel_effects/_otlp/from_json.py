"""Decodes OTLP/JSON into spans. Protobuf's own JSON parser is twenty times slower, and misreads hex ids as base64."""

import base64
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from otel_effects._model.span import Attributes, Event, Span, service_of
from otel_effects._otlp import OtlpError

_MAX_DEPTH = 64
_ERROR = (2, "2", "STATUS_CODE_ERROR")
_SERVER = (2, "2", "SPAN_KIND_SERVER")
_CLIENT = (3, "3", "SPAN_KIND_CLIENT")
_MALFORMED = (AttributeError, TypeError, KeyError, ValueError, OverflowError)
_WITH_AN_EXPONENT = re.compile(r"-?[0-9]{1,20}(?:\.[0-9]{1,20})?[eE]\+?[0-9]{1,2}")
_OTHER_SIGNALS = {"resourceMetrics": "OTLP metrics", "resourceLogs": "OTLP logs"}


class JsonSpan(Span):
    def __init__(self, raw: dict[str, Any], resource: Attributes, scope: str) -> None:
        if "traceId" not in raw:
            raw = _camel_cased(raw)
        get = raw.get
        trace = _id(get("traceId"), "traceId", 16) << 64
        self.key = trace | _id(get("spanId"), "spanId", 8)
        parent = get("parentSpanId")
        parent = _id(parent, "parentSpanId", 8, may_be_zero=True) if parent else 0
        self.parent_key = trace | parent if parent else 0
        self.start = _time(get("startTimeUnixNano"))
        self.end = _time(get("endTimeUnixNano"))
        self.attributes = _attributes(get("attributes"))
        self.truncated = _integer(get("droppedAttributesCount") or 0, "droppedAttributesCount") > 0
        self.name, self.scope = str(get("name") or ""), scope
        self.is_server, self.is_client = get("kind") in _SERVER, get("kind") in _CLIENT
        self.resource, self.service = resource, service_of(resource)
        # Events and links are converted now, so that an error in one is reported with the span's position.
        self._events = [(str(e.get("name", "")), _attributes(e.get("attributes"))) for e in get("events") or ()]
        self._links = [_link(link) for link in get("links") or ()]
        self._status = get("status") or {}
        if not isinstance(self._status, dict):
            raise OtlpError("status must be an object")

    def failure(self) -> str | None:
        return str(self._status.get("message") or "") if self._status.get("code") in _ERROR else None

    def events(self) -> Sequence[Event]:
        return self._events

    def links(self) -> Sequence[int]:
        return self._links


def spans_from_json(document: Any, rejected: list[str] | None = None) -> list[Span]:
    """Return one request's spans. A bad span raises, or is skipped and described in `rejected` if that is given."""
    if not isinstance(document, dict):
        raise OtlpError("expected an object with resourceSpans")
    spans: list[Span] = []
    place = "resourceSpans"
    try:
        for r, resource_spans in enumerate(_listed(document, "resourceSpans", "resource_spans", "batches")):
            place = f"resourceSpans[{r}]"
            resource = _attributes((resource_spans.get("resource") or {}).get("attributes"))
            for s, scoped in enumerate(_listed(resource_spans, "scopeSpans", "scope_spans")):
                place = f"resourceSpans[{r}].scopeSpans[{s}]"
                scope = str((scoped.get("scope") or {}).get("name") or "")
                for at, raw in enumerate(_listed(scoped, "spans")):
                    try:
                        spans.append(JsonSpan(raw, resource, scope))
                    except _MALFORMED as error:
                        if rejected is None:
                            place += f".spans[{at}]"
                            raise
                        rejected.append(f"{place}.spans[{at}]: {_cause(error)}")
    except _MALFORMED as error:
        raise OtlpError(f"{place}: {_cause(error)}") from None
    return spans


def other_format(document: Any) -> str | None:
    """Name a JSON value's format for an error message, or return None for a trace request, even an empty one."""
    if not isinstance(document, dict):
        return "a JSON value that is not an object"
    if not document or not document.keys().isdisjoint(("resourceSpans", "resource_spans", "batches")):
        return None
    if "context" in document and "name" in document:
        return "ConsoleSpanExporter's own format"
    return next((name for key, name in _OTHER_SIGNALS.items() if key in document), "JSON with no resourceSpans")


def _cause(error: Exception) -> str:
    if isinstance(error, OtlpError):
        return str(error)
    if isinstance(error, ValueError | OverflowError):
        return "a doubleValue must be a number"
    return "a field has the wrong type: an object or a list is expected in it"


def _listed(parent: dict[str, Any], *spellings: str) -> list[Any]:
    for key in spellings:
        if (items := parent.get(key)) is not None:
            if not isinstance(items, list):
                raise OtlpError(f"{key} must be a list")
            return items
    return []


def _camel_cased(raw: dict[str, Any]) -> dict[str, Any]:
    return {key[:1] + key.title().replace("_", "")[1:] if "_" in key else key: value for key, value in raw.items()}


def _link(link: dict[str, Any]) -> int:
    link = _camel_cased(link)
    trace, span = link.get("traceId") or "0" * 32, link.get("spanId") or "0" * 16
    return _id(trace, "traceId", 16, may_be_zero=True) << 64 | _id(span, "spanId", 8, may_be_zero=True)


def _id(text: Any, field: str, size: int, *, may_be_zero: bool = False) -> int:
    try:
        # Tools that use protobuf's own JSON mapping write base64, which has another length.
        decoded = bytes.fromhex(text) if len(text) == 2 * size else base64.b64decode(text, validate=True)
    except (ValueError, TypeError):
        decoded = b""
    value = int.from_bytes(decoded, "big")
    if len(decoded) != size or not (value or may_be_zero):
        raise OtlpError(f"{field} must be {2 * size} hex digits, not all zero; it is {str(text)[:40]!r}")
    return value


def _integer(value: Any, field: str) -> int:
    try:
        return int(value)
    except (ValueError, TypeError, OverflowError):
        # Protobuf's JSON mapping allows an exponent, in a string too.
        if isinstance(value, str) and _WITH_AN_EXPONENT.fullmatch(value):
            return int(Decimal(value))
        raise OtlpError(f"{field} must be a whole number; it is {str(value)[:40]!r}") from None


def _time(value: Any) -> int:
    nanoseconds = _integer(value or 0, "a time")
    if not 0 <= nanoseconds < 1 << 63:
        raise OtlpError(f"a time must be nanoseconds since 1970; it is {str(value)[:40]}")
    return nanoseconds


def _attributes(pairs: Any, depth: int = 0) -> dict[str, Any]:
    attributes = {}
    for pair in pairs or ():
        if value := pair.get("value"):
            text = value.get("stringValue")
            attributes[str(pair.get("key", ""))] = text if type(text) is str else _value(value, depth)
    return attributes


def _value(value: dict[str, Any], depth: int) -> Any:
    if depth > _MAX_DEPTH:
        raise OtlpError(f"an attribute is nested more than {_MAX_DEPTH} deep")
    for kind, inner in _camel_cased(value).items():
        if inner is None:
            continue
        if kind in ("stringValue", "bytesValue"):
            return str(inner)
        if kind == "boolValue":
            return inner is True or inner == "true"
        if kind == "intValue":
            return _integer(inner, "an intValue")
        if kind == "doubleValue":
            return float(inner)
        if kind == "arrayValue":
            return [_value(item or {}, depth + 1) for item in inner.get("values") or ()]
        if kind == "kvlistValue":
            return _attributes(inner.get("values"), depth + 1)
    return None

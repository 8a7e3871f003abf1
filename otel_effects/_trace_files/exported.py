"""What the adapters share: a span made of plain values, and the many ways in which exports write ids and times."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

from otel_effects._model.span import Attributes, Event, Span, service_of

_HEX = re.compile(r"(?:0x)?([0-9a-f]+)")
_ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,](\d+))? ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)?")
# Any time from 1973 to 2262 is at least this in nanoseconds, and less in any coarser unit.
_LEAST_NANOSECONDS = 10**17


class ExportError(ValueError):
    """A record is of a known format, but cannot be read. The message says why."""


@dataclass(eq=False)
class ExportedSpan(Span):
    key: int
    parent_key: int
    start: int
    end: int
    name: str
    attributes: Attributes
    resource: Attributes = field(default_factory=dict)
    scope: str = ""
    # As any format spells it: `server`, `SpanKind.SERVER` and so on.
    kind: str = ""
    error: str | None = None
    span_events: Sequence[Event] = ()
    linked: Sequence[int] = ()
    # It comes from a list of spans, which a limit or a filter may have cut in the middle of a trace.
    is_listed: bool = False

    def __post_init__(self) -> None:
        self.service, self.truncated = service_of(self.resource), False
        kind = self.kind.lower()
        self.is_server, self.is_client = kind.endswith("server"), kind.endswith("client")

    def failure(self) -> str | None:
        return self.error

    def events(self) -> Sequence[Event]:
        return self.span_events

    def links(self) -> Sequence[int]:
        return self.linked


def key_of(trace_id: Any, span_id: Any) -> int:
    if not (key := optional_key(trace_id, span_id)):
        raise ExportError("a span must have a trace id and an id of its own")
    return key


def optional_key(trace_id: Any, span_id: Any) -> int:
    """The key of a span that a record refers to, or 0 if it refers to none."""
    trace, span = _id(trace_id, 16), _id(span_id, 8)
    return trace << 64 | span if trace and span else 0


def _id(given: Any, size: int) -> int:
    """Hex digits are kept, so that a finding names the id that its store shows. Any other id is hashed."""
    if not given or is_missing(given):
        return 0
    text = str(given)
    digits = _HEX.fullmatch(text.lower().replace("-", "") if len(text) == 36 else text.lower())
    if digits and len(digits[1]) <= 2 * size:
        return int(digits[1], 16)
    return int.from_bytes(hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=size).digest(), "big")


def is_missing(value: Any) -> bool:
    """Whether this is null, or the NaN that pandas has in its place."""
    return value is None or value != value


def times_of(start: Any, end: Any) -> tuple[int, int]:
    """A span's start and end. One that has not ended gets no length."""
    began = time_of(start)
    return began, began if is_missing(end) or end in ("", "NaT") else time_of(end)


def time_of(given: Any) -> int:
    """Nanoseconds since 1970, from ISO 8601 (in UTC, unless it says otherwise) or a count in any usual unit."""
    nanoseconds = -1
    if isinstance(given, str) and (found := _ISO_TIME.fullmatch(given)):
        day, clock, fraction, hours, minutes = found.groups()
        try:
            moment = datetime.fromisoformat(f"{day}T{clock}{hours or '+00'}:{minutes or '00'}")
            seconds = int(moment.astimezone(timezone.utc).timestamp())
            nanoseconds = seconds * 10**9 + int((fraction or "")[:9].ljust(9, "0"))
        except (ValueError, OverflowError):
            pass
    elif type(given) in (int, float) and 0 <= given < 1 << 63:
        unit = next((unit for unit in (1, 10**3, 10**6) if given * unit >= _LEAST_NANOSECONDS), 10**9)
        nanoseconds = int(given * unit)
    if not 0 <= nanoseconds < 1 << 63:
        raise ExportError(f"a time must be in ISO 8601, or a count since 1970; it is {str(given)[:40]!r}")
    return nanoseconds


def events_of(events: Any) -> list[Event]:
    return [(str(event.get("name") or ""), {**(event.get("attributes") or {})}) for event in events or ()]


def as_json(value: Any) -> str:
    """The text of an attribute that a store has parsed."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def parsed(value: Any) -> Any:
    """The value that a store has written as JSON text. Anything else is returned as it is."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value

"""One interface to a span, whether it came from the SDK, from OTLP/JSON or from OTLP protobuf."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

Attributes = Mapping[str, Any]
Event = tuple[str, Attributes]

UNKNOWN_SERVICE = "unknown_service"
MAX_IDENTIFIER_LENGTH = 500
SPAN_ID_MASK = (1 << 64) - 1


class Span(ABC):
    """Fields that few spans need are behind methods, so that a source converts them only when asked.

    A span's key is `trace_id << 64 | span_id`. `parent_key` is 0 for a root. Times are nanoseconds since the epoch.
    """

    __slots__ = ("attributes", "end", "key", "parent_key", "sampled", "service", "start", "truncated")

    key: int
    parent_key: int
    start: int
    end: int
    attributes: Attributes
    service: str
    sampled: bool
    # A limit dropped or cut some attribute.
    truncated: bool

    def cut_at(self) -> int | None:
        """The limit on an attribute's length, if the source knows that no other limit truncated this span."""
        return None

    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def scope(self) -> str: ...

    def resource(self) -> Attributes:
        """The attributes of the process that made the span, as far as the source keeps them."""
        return {"service.name": self.service}

    @abstractmethod
    def is_server(self) -> bool: ...

    @abstractmethod
    def is_client(self) -> bool: ...

    @abstractmethod
    def failure(self) -> str | None:
        """The status message, which may be empty, if the status is ERROR. Otherwise None."""

    @abstractmethod
    def events(self) -> Sequence[Event]: ...

    @abstractmethod
    def links(self) -> Sequence[int]:
        """The keys of the linked spans."""


def text_at(attributes: Attributes, key: str) -> str | None:
    """The attribute's value, if it is a string and not empty."""
    value = attributes.get(key)
    return value if value and isinstance(value, str) else None

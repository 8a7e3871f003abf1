"""A span as the readers see it, whichever door it came through."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

Attributes = Mapping[str, Any]
Event = tuple[str, Attributes]

UNKNOWN_SERVICE = "unknown_service"
MAX_IDENTIFIER_LENGTH = 500
SPAN_ID_MASK = (1 << 64) - 1


class Span(ABC):
    """What few spans need is behind methods, so that a source converts it only on request.

    A span's key is `trace_id << 64 | span_id`. `parent` is the parent's key, or 0 for a root.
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
        """The limit on a value's length, if the source knows that it is all that truncated this span."""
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
        """The status message if the status is ERROR, even an empty one."""

    @abstractmethod
    def events(self) -> Sequence[Event]: ...

    @abstractmethod
    def links(self) -> Sequence[int]:
        """The keys of the linked spans."""


def text_at(attributes: Attributes, key: str) -> str | None:
    value = attributes.get(key)
    return value if value and isinstance(value, str) else None

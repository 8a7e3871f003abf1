"""Decodes a request into evidence and ordinary spans, or refuses it. `proto_filter` has the decoder for protobuf."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

from otel_effects._conventions import AGENT_MARKERS, BARE_NAMES, MARKERS
from otel_effects._conventions.unrecognised import has_agent_keys
from otel_effects._model.span import Span
from otel_effects._otlp import OtlpError
from otel_effects._otlp.from_json import spans_from_json
from otel_effects._server.refusals import check_count

# Python's objects for a JSON span take several times the room of its text.
_JSON_GROWTH = 8
_MAX_JSON_CONTAINERS = 2_000_000


class PackedSpan(NamedTuple):
    """A span in a form that can be held without keeping its whole request in memory."""

    unpack: Callable[[], Span]
    size_bytes: int


class Batch(ABC):
    def __init__(self) -> None:
        # The spans that an agent framework or a tag has marked, and those that may have lost such a mark.
        self.evidence: list[Span] = []
        # Every other span's parent, by key.
        self.parents: dict[int, int] = {}
        # Those of them that are HTTP or database calls, which are evidence only beneath a tool.
        self.clients: list[int] = []
        # Why each bad span was left out.
        self.rejected: list[str] = []

    @classmethod
    @abstractmethod
    def decode(cls, body: bytes | bytearray) -> Iterator["Batch"]:
        """Decode a request, as one batch or a part at a time."""

    @abstractmethod
    def span(self, key: int) -> Span:
        """Return the ordinary span with this key, which must be in `parents`."""

    @abstractmethod
    def packed(self, key: int) -> PackedSpan: ...


class JsonBatch(Batch):
    def __init__(self, body: bytes | bytearray) -> None:
        super().__init__()
        self._spans: dict[int, Span] = {}
        for span in spans_from_json(json_document(body), self.rejected):
            is_marked = not MARKERS.isdisjoint(names := span.attributes)
            is_of_an_agent = not AGENT_MARKERS.isdisjoint(names) if is_marked else has_agent_keys(names)
            if is_of_an_agent or span.truncated or span.name in BARE_NAMES:
                self.evidence.append(span)
                continue
            self._spans[span.key], self.parents[span.key] = span, span.parent_key
            if is_marked and not span.is_server:
                self.clients.append(span.key)

    @classmethod
    def decode(cls, body: bytes | bytearray) -> Iterator[Batch]:
        yield cls(body)

    def span(self, key: int) -> Span:
        return self._spans[key]

    def packed(self, key: int) -> PackedSpan:
        span = self._spans[key]
        return PackedSpan(lambda: span, 2_000 + _JSON_GROWTH * len(repr((span.attributes, span.events()))))


def json_document(body: bytes | bytearray) -> object:
    if len(body) > _MAX_JSON_CONTAINERS:
        check_count(body.count(b"{") + body.count(b"["), _MAX_JSON_CONTAINERS, "opening braces and brackets")
    try:
        return json.loads(body or b"{}")
    except RecursionError:
        raise OtlpError("its JSON nests too deep") from None
    except ValueError as error:
        raise OtlpError(f"it is not JSON: {error}") from None

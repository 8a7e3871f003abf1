"""Finds the `keep` attributes of the spans above a turn, such as a customer's id on the request's span."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.budget import size_of
from otel_effects._join.policy import OpenSpans
from otel_effects._model.span import SpanRecord

_MAX_BYTES = 2_000_000
_ENTRY_BYTES = 250
_MAX_LEVELS_UP = 64


class _Released(NamedTuple):
    parent_key: int
    service: str
    kept: Mapping[str, Any] | None


class InheritedAttributes:
    """A span above a turn may be open, buffered, or released already, so the last of those are remembered here."""

    def __init__(self, names: Sequence[str], buffered: Mapping[int, SpanRecord], open_spans: OpenSpans) -> None:
        self._names, self._buffered, self._open = names, buffered, open_spans
        self._earlier: BoundedMap[int, _Released] = BoundedMap(
            _MAX_BYTES, weigh=lambda span: _ENTRY_BYTES + size_of([span.kept])
        )
        # Not bounded until `trim`, since the end of a file releases every span before any turn is assembled.
        self._latest: dict[int, _Released] = {}

    def note_released(self, members: Sequence[SpanRecord]) -> None:
        for member in members:
            if member.role not in ("model", "client_call") and not (member.tool_call or member.effect):
                self._latest[member.key] = _Released(member.parent_key, member.service, member.kept)

    def trim(self) -> None:
        for key, span in self._latest.items():
            self._earlier.put(key, span)
        self._latest.clear()

    def above(self, root: SpanRecord) -> dict[str, Any]:
        """Each attribute from the nearest span that has it. Another service's version or user is not this one's."""
        found: dict[str, Any] = {}
        key = root.parent_key
        for _ in range(_MAX_LEVELS_UP):
            if span := self._buffered.get(key) or self._latest.get(key) or self._earlier.get(key):
                if span.service != root.service:
                    break
                found, key = {**(span.kept or {}), **found}, span.parent_key
            elif key and (still_open := self._open.find(key)):
                found, key = self._open.attributes(key, self._names) | found, still_open[1]
            else:
                break
        return found

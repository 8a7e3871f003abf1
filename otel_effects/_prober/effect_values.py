"""Takes the values of `@effect`'s writes in the process itself, since their spans hold only digests of them."""

import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from otel_effects._common import lifecycle
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.budget import size_of
from otel_effects._instrument.probing.compare import plain
from otel_effects._model.evidence import Call

# The copy is made on the application's thread, so it stops at these.
_MAX_ITEMS = 1_000
_MAX_DEPTH = 8


class WrittenValues(NamedTuple):
    arguments: dict[str, Any] | None
    result: object


class EffectValues:
    """The application's threads call `put`, and the prober's thread calls `take`."""

    def __init__(self, max_bytes: int, has_probe: Callable[[str], object]) -> None:
        self._has_probe = has_probe
        self._lock = threading.RLock()
        self._by_span: BoundedMap[int, WrittenValues] = BoundedMap(max_bytes, weigh=size_of)
        lifecycle.write_watchers.add(self)
        lifecycle.after_fork(self.close)  # a child has a prober of its own

    def put(self, span_id: int, call: Call, result: object) -> None:
        values = WrittenValues(as_data(call.arguments), as_data(result) if self._has_probe(call.tool) else None)
        with self._lock:
            self._by_span.put(span_id, values)

    def take(self, span_id: int) -> WrittenValues | None:
        with self._lock:
            return self._by_span.take(span_id)

    def close(self) -> None:
        lifecycle.write_watchers.discard(self)


def as_data(value: object) -> Any:
    """A copy in plain types, since the tool's caller may go on to change the value. What is too large becomes None."""
    return _copy(value, _MAX_DEPTH, iter(range(_MAX_ITEMS, 0, -1)))


def _copy(value: Any, depth: int, left: Iterator[int]) -> Any:
    room = next(left, 0)
    value = plain(value)
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping | list | tuple | set | frozenset):
        if not depth or len(value) > room:
            return None
        if isinstance(value, Mapping):
            return {str(name): _copy(part, depth - 1, left) for name, part in value.items()}
        return [_copy(part, depth - 1, left) for part in value]
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    # Any other object, such as a client or a session, is no value of the record.
    return str(value) if type(value).__name__ in ("Decimal", "UUID", "date", "datetime", "time") else None

"""Takes the values of `@effect`'s writes in the process itself, since their spans hold only digests of them."""

import json
import threading
from typing import Any

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._instrument.probing.compare import plain
from otel_effects._model.evidence import Call


class HandedValues:
    """The application's threads call `put`, and the prober's thread calls `take`."""

    def __init__(self, max_bytes: int) -> None:
        self._lock = threading.RLock()
        self._by_span: BoundedMap[int, str] = BoundedMap(max_bytes, weigh=lambda text: 200 + len(text))

    def put(self, span_id: int, call: Call, result: object) -> None:
        text = as_json([call.arguments, result])
        with self._lock:
            self._by_span.put(span_id, text)

    def take(self, span_id: int) -> tuple[dict[str, Any] | None, str | None] | None:
        """The arguments, and the result as text."""
        with self._lock:
            text = self._by_span.take(span_id)
        if not text:
            return None
        arguments, result = json.loads(text)
        return arguments, result if isinstance(result, str | None) else json.dumps(result)


def as_json(value: object) -> str:
    """A copy as text, since the tool's caller may go on to change it. Empty if it cannot be made."""
    try:
        return json.dumps(value, default=_plain, skipkeys=True)
    except (ValueError, RecursionError):
        return ""


def _plain(value: Any) -> object:
    if (converted := plain(value)) is not value:
        return converted
    if isinstance(value, set | frozenset):
        return list(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    # Any other object, such as a client or a session, is no value of the record.
    return str(value) if type(value).__name__ in ("Decimal", "UUID") else None

"""The attributes in `keep` that probes read by, such as the customer whom a request is for and no model names."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.budget import size_of
from otel_effects._model.evidence import Turn

_ENTRY_BYTES = 300


def kept_throughout(turn: Turn) -> dict[str, Any]:
    """The turn's attributes that hold for each of its calls."""
    return {name: value for name, value in (turn.kept or {}).items() if name not in turn.varied}


class KeptAttributes:
    """Their values by trace, which tell one customer's write from another's."""

    def __init__(self, names: Collection[str], max_bytes: int) -> None:
        self.names = names
        # None stands for an attribute that has had two values in the trace.
        self._by_trace: BoundedMap[int, dict[str, Any]] = BoundedMap(
            max_bytes, weigh=lambda values: _ENTRY_BYTES + size_of([values])
        )

    def note(self, trace_id: int, kept: Mapping[str, Any]) -> dict[str, Any]:
        """Remember the ones that probes use, and return them."""
        used = {name: kept[name] for name in self.names if name in kept}
        if used:
            known = self._by_trace.get(trace_id, {})
            agreed = {name: value if known.get(name, value) == value else None for name, value in used.items()}
            self._by_trace.put(trace_id, known | agreed)
        return used

    def of(self, trace_id: int | None) -> Mapping[str, Any]:
        return {} if trace_id is None else self._by_trace.get(trace_id, {})

"""Copies a verdict, so that one sink can change it without another sink, the log or the history seeing that."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import fields
from operator import attrgetter
from typing import Any

from otel_effects._model.evidence import Call, Turn
from otel_effects._model.verdict import Verdict

_call_fields = attrgetter(*(field.name for field in fields(Call)))
_turn_fields = attrgetter(*(field.name for field in fields(Turn)))
_SCALARS = frozenset({str, int, float, bool, type(None)})


def copy_verdict(verdict: Verdict) -> Verdict:
    """A copy that shares nothing mutable. A call that appears twice, as in a finding and its turn, is copied once.

    `copy.deepcopy` would be many times slower, and would overflow the stack on deeply nested arguments.
    """
    calls = _CallCopies()
    turn = Turn(*_turn_fields(verdict.turn))
    turn.calls = _same_type(turn.calls, map(calls.__getitem__, turn.calls))
    turn.earlier = _same_type(turn.earlier, map(calls.__getitem__, turn.earlier))
    turn.known_tools, turn.conventions = turn.known_tools[:], turn.conventions[:]
    turn.kept = _copy_data(turn.kept)
    return verdict._replace(
        findings=tuple(each._replace(call=calls[each.call]) if each.call else each for each in verdict.findings),
        probes=tuple((calls[call], reading, result) for call, reading, result in verdict.probes),
        failures=tuple(calls[call] for call in verdict.failures),
        turn=turn,
    )


class _CallCopies(dict[Call, Call]):
    def __missing__(self, call: Call) -> Call:
        copied = self[call] = Call(*_call_fields(call))
        copied.arguments = _copy_data(call.arguments)
        return copied


def _same_type(original: object, calls: Iterable[Call]) -> list[Call] | tuple[Call, ...]:
    return list(calls) if isinstance(original, list) else tuple(calls)


def _copy_data(data: Any) -> Any:
    """A deep copy of parsed JSON or Python literals. It loops over lists and mappings, so any depth is safe."""
    if data is None:
        return None
    copies: dict[int, Any] = {}
    unfinished: list[Any] = []

    def shallow_copy(value: Any) -> Any:
        if isinstance(value, dict | list | Mapping):
            if id(value) not in copies:
                copies[id(value)] = list(value) if isinstance(value, list) else dict(value)
                unfinished.append(copies[id(value)])
            return copies[id(value)]
        if isinstance(value, tuple):
            return tuple(map(shallow_copy, value))
        return value.copy() if isinstance(value, set | bytearray) else value

    copied = shallow_copy(data)
    while unfinished:
        container = unfinished.pop()
        for key, value in enumerate(container) if isinstance(container, list) else container.items():
            if type(value) not in _SCALARS:
                container[key] = shallow_copy(value)
    return copied

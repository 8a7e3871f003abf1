"""Divides the `max_bytes` setting between the places where spans and verdicts wait, and measures what they hold.

Each place has a share of its own, so that a burst, a flood of open turns or a hung sink cannot crowd out the others.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from otel_effects._model.evidence import Turn

DEFAULT_MAX_BYTES = 256_000_000
MIN_MAX_BYTES = 1_000_000

# What CPython spends, in round figures, on a number or a slot in a container, on a container, and on our records.
_ITEM_BYTES = 40
_CONTAINER_BYTES = 180
_TURN_BYTES = 700
_CALL_BYTES = 500
_SCALARS = frozenset({int, float, bool, type(None)})


class Budget(NamedTuple):
    # Spans that have ended and have not been read yet.
    queue: int
    # Turns that have no verdict yet: their open spans, and the records of those that have ended.
    turns: int
    # The latest input messages of each open turn, kept so that only what follows them need be parsed.
    histories: int
    # Input messages from log records, until their model call's output comes.
    logs: int
    # Turns that wait for a user's claim reader or decoders.
    plugins: int
    # Verdicts that wait for the log or a sink, each of which gets an equal part.
    verdicts: int
    # For the configuration file's probes: turns that wait for them, their reads, and the recent writes.
    probes: int

    @classmethod
    def of(cls, max_bytes: int, *, has_probes: bool = False) -> "Budget":
        part = max_bytes // 16
        probes = 3 * part if has_probes else 0
        return cls(
            4 * part, 8 * part - probes, part, logs=part // 2, plugins=part // 2, verdicts=2 * part, probes=probes
        )


def size_of(values: Iterable[Any]) -> int:
    """About how many bytes some attribute values or parsed JSON take. It loops, so any depth is safe."""
    size, unmeasured = 0, [values]
    for items in unmeasured:
        for item in items:
            kind = type(item)
            if kind is str or kind is bytes:
                size += item.__sizeof__()
            elif kind in _SCALARS:
                size += _ITEM_BYTES
            elif isinstance(item, (list, tuple)):
                size += _CONTAINER_BYTES
                unmeasured.append(item)
            elif isinstance(item, (dict, Mapping)):
                size += _CONTAINER_BYTES
                unmeasured += item.keys(), item.values()
            else:
                size += item.__sizeof__()
    return size


def size_of_turn(turn: Turn) -> int:
    """About how many bytes a turn takes, with its verdict."""
    calls = [*turn.calls, *turn.earlier]
    content: list[object] = [
        turn.message,
        turn.request,
        turn.agent,
        turn.kept,
        turn.stated,
        turn.descriptions,
        *turn.known_tools,
    ]
    for call in calls:
        content += call.arguments, call.result, call.description, call.report.error, call.probe, call.looked_up
        content += *call.steps, call.given
    return _TURN_BYTES + _CALL_BYTES * len(calls) + size_of(filter(None, content))

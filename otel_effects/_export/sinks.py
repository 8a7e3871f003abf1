"""Gives each sink its own queue, thread and copy of a verdict, so that no sink can delay or affect another."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any, NamedTuple

from otel_effects._common.pacer import Pacer
from otel_effects._model.evidence import Call, Turn
from otel_effects._model.verdict import Verdict

_IDLE_SECONDS = 5.0
_URGENT_AT = 100
# How long a full queue holds up the source of verdicts. A sink that is only busy makes room in that time.
_ROOM_SECONDS = 0.25

_call_fields = attrgetter(*(field.name for field in fields(Call)))
_turn_fields = attrgetter(*(field.name for field in fields(Turn)))
_SCALARS = frozenset({str, int, float, bool, type(None)})


class Delivery(NamedTuple):
    """A call to a sink that has yet to be made, and the memory that it holds until then."""

    call: Callable[[], object]
    size_bytes: int


class SinkQueue:
    def __init__(self, max_bytes: int, lost: Callable[[int, BaseException | None], object]) -> None:
        """`lost` is told how many deliveries were refused or raised, and the error if there is one."""
        self._max_bytes = max_bytes
        self._lost = lost
        self._items: deque[Delivery] = deque()
        self._size_bytes = 0
        # It made no room in time. Nothing waits for it again until it has caught up.
        self._is_stuck = False
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    @property
    def load(self) -> float:
        return self._size_bytes / self._max_bytes

    def put(self, items: Sequence[Delivery], *, may_wait: bool = False) -> None:
        """Queue the items that there is room for, however large the last is. `may_wait` gives the sink a moment."""
        refused, deadline = 0, time.monotonic() + _ROOM_SECONDS
        with self._changed:
            for item in items:
                if self.load >= 1 and may_wait and not self._is_stuck:
                    self._wake()
                    self._is_stuck = not self._changed.wait_for(lambda: self.load < 1, deadline - time.monotonic())
                if self.load >= 1:
                    refused += 1
                else:
                    self._items.append(item)
                    self._size_bytes += item.size_bytes
            self._wake()
        if refused:
            self._lost(refused, None)

    def flush(self, seconds: float) -> bool:
        if threading.current_thread() is self._thread:
            return False  # a sink that flushes would wait for itself
        with self._changed:
            return self._changed.wait_for(lambda: not self._items, max(seconds, 0))

    def _wake(self) -> None:
        self._changed.notify_all()
        if self._thread is None:
            thread = threading.Thread(target=self._run, name="otel-effects-sink", daemon=True)
            try:
                thread.start()
                self._thread = thread
            except RuntimeError:  # the interpreter is exiting, and starts no more threads
                self._deliver()

    def _run(self) -> None:
        while True:
            self._deliver()
            with self._changed:
                if not self._changed.wait_for(lambda: bool(self._items), _IDLE_SECONDS):
                    self._thread = None
                    return

    def _deliver(self) -> None:
        items, pacer = self._items, Pacer()
        while items:
            try:
                items[0].call()
            except BaseException as error:
                self._lost(1, error)
            # Removed last, so that `flush` also waits for the item being delivered.
            with self._changed:
                was_full = self.load >= 1
                self._size_bytes -= items.popleft().size_bytes
                self._is_stuck = self._is_stuck and bool(items)
                if was_full or not items:
                    self._changed.notify_all()
            pacer.pause_if_due(is_urgent=len(items) > _URGENT_AT)


def copy_verdict(verdict: Verdict) -> Verdict:
    """A copy that shares nothing mutable. A call that appears twice, as in a finding and its turn, is copied once.

    `copy.deepcopy` would be many times slower, and would overflow the stack on deeply nested arguments.
    """
    calls = _CallCopies()
    turn = Turn(*_turn_fields(verdict.turn))
    turn.calls = _same_type(turn.calls, map(calls.__getitem__, turn.calls))
    turn.earlier = _same_type(turn.earlier, map(calls.__getitem__, turn.earlier))
    turn.known_tools, turn.conventions = turn.known_tools[:], turn.conventions[:]
    turn.kept, turn.descriptions = _copy_data(turn.kept), _copy_data(turn.descriptions)
    turn.read_backs = turn.read_backs and {calls[call]: seen for call, seen in turn.read_backs.items()}
    return verdict._replace(
        findings=tuple(each._replace(call=each.call and calls[each.call]) for each in verdict.findings),
        probes=tuple((calls[call], reading, result) for call, reading, result in verdict.probes),
        failures=tuple(calls[call] for call in verdict.failures),
        turn=turn,
    )


class _CallCopies(dict[Call, Call]):
    def __missing__(self, call: Call) -> Call:
        copied = self[call] = Call(*_call_fields(call))
        copied.arguments = _copy_data(call.arguments)
        if call.given:
            copied.given = _copy_data(call.given)
        if call.steps:
            copied.steps = tuple(step._replace(arguments=_copy_data(step.arguments)) for step in call.steps)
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

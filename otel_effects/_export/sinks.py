"""Gives each sink its own queue, thread and copy of a verdict, so that no sink can delay or affect another."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any, Generic, TypeVar

from otel_effects._model.evidence import Call, Turn
from otel_effects._model.verdict import Verdict

Item = TypeVar("Item")

_MAX_QUEUED = 20_000
_IDLE_SECONDS = 5.0

_call_fields = attrgetter(*(field.name for field in fields(Call)))
_turn_fields = attrgetter(*(field.name for field in fields(Turn)))
_SCALARS = frozenset({str, int, float, bool, type(None)})


class SinkQueue(Generic[Item]):
    def __init__(self, sink: Callable[[Item], object], lost: Callable[[int, BaseException | None], object]) -> None:
        """`lost` is told how many items were refused or made the sink raise, and the error if there is one."""
        self._sink = sink
        self._lost = lost
        self._items: deque[Item] = deque()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    def __len__(self) -> int:
        return len(self._items)

    def put(self, items: Sequence[Item]) -> None:
        with self._changed:
            room = _MAX_QUEUED - len(self._items)
            self._items.extend(items[:room])
            self._changed.notify_all()
            if self._thread is None:
                self._start()
        if len(items) > room:
            self._lost(len(items) - room, None)

    def flush(self, seconds: float) -> bool:
        if threading.current_thread() is self._thread:
            return False  # a sink that flushes would wait for itself
        with self._changed:
            return self._changed.wait_for(lambda: not self._items, max(seconds, 0))

    def _start(self) -> None:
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
                self._changed.notify_all()
                if not self._changed.wait_for(lambda: bool(self._items), _IDLE_SECONDS):
                    self._thread = None
                    return

    def _deliver(self) -> None:
        items = self._items
        while items:
            try:
                self._sink(items[0])
            except BaseException as error:
                self._lost(1, error)
            # Removed last, so that `flush` also waits for the item being delivered.
            items.popleft()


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

"""The map behind every store that forgets its oldest entries when it is full."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class BoundedMap(OrderedDict[Key, Value], Generic[Key, Value]):
    """An ordered dict that, over capacity, evicts the entries written longest ago and counts them in `evicted`.

    Write with `put` and `take`, which keep the total weight. Reads are the dictionary's own, and as fast. Without
    `weigh`, a hot path may also add new keys as to any dictionary, and call `trim` afterwards.

    Args:
        capacity: The most entries, or with `weigh` the most total weight.
        weigh: Gives a value's weight, such as its size in bytes. That must not change while the value is in the map.
        on_evict: Called with the key and value of each evicted entry.
    """

    def __init__(
        self,
        capacity: int,
        *,
        weigh: Callable[[Value], int] | None = None,
        on_evict: Callable[[Key, Value], object] | None = None,
    ) -> None:
        super().__init__()
        self.capacity = capacity
        self.evicted = 0
        self._weigh = weigh
        self._on_evict = on_evict
        self._weight = 0

    @property
    def weight(self) -> int:
        return self._weight if self._weigh else len(self)

    def put(self, key: Key, value: Value) -> None:
        """Add or replace an entry as the newest. Without `weigh`, threads may add distinct keys with no lock."""
        if key in self:
            self.take(key)
        self[key] = value
        if self._weigh:
            self._weight += self._weigh(value)
        self.trim()

    def trim(self) -> None:
        while (self._weight if self._weigh else len(self)) > self.capacity:
            self.evict_oldest()

    def take(self, key: Key) -> Value | None:
        """Remove an entry and return its value, or None if there is none. This does not count as an eviction."""
        value = self.pop(key, None)
        if self._weigh and value is not None:
            self._weight -= self._weigh(value)
        return value

    def evict_oldest(self) -> None:
        key, value = self.popitem(last=False)
        self.evicted += 1
        if self._weigh:
            self._weight -= self._weigh(value)
        if self._on_evict:
            self._on_evict(key, value)

"""A map that forgets its oldest half when full."""

from __future__ import annotations

from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """It remembers at least the last `size` keys, and at most twice as many. Hot paths use `new` and `old` directly."""

    __slots__ = ("new", "old", "size")

    def __init__(self, size: int) -> None:
        self.size = size
        self.new: dict[int, Value] = {}
        self.old: dict[int, Value] = {}

    def __setitem__(self, key: int, value: Value) -> None:
        self.new[key] = value
        self.trim()

    def get(self, key: int) -> Value | None:
        value = self.new.get(key)
        return self.old.get(key) if value is None else value

    def trim(self) -> None:
        if len(self.new) >= self.size:
            self.old, self.new = self.new, {}

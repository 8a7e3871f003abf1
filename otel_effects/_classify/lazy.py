"""`functools.cached_property` without its lock, which before Python 3.12 is slow and may be left held by a fork."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class lazy_property(Generic[_T]):  # noqa: N801
    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        value = self._compute(instance)
        setattr(instance, self._compute.__name__, value)
        return value

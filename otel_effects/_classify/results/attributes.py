"""Reading a live object without running its code: a property may fetch from a socket or a database."""

from __future__ import annotations

from types import MemberDescriptorType


def stored_attributes(value: object) -> dict[str, object]:
    """The attributes that the instance itself holds, in its `__dict__` or its slots."""
    try:
        found = dict(object.__getattribute__(value, "__dict__"))
    except AttributeError:
        found = {}
    for cls in type(value).__mro__:
        if vars(cls).get("__slots__"):
            for name, member in vars(cls).items():
                if isinstance(member, MemberDescriptorType):
                    try:
                        found[name] = member.__get__(value)
                    except AttributeError:
                        continue
    return found


def http_status(attributes: dict[str, object], *names: str) -> int | None:
    for name in names:
        code = attributes.get(name)
        if isinstance(code, int) and 100 <= code <= 599:
            return int(code)
    return None

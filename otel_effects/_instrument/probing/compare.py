"""Compares one reading of the state with what the write intended, across the types that stores hand back."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import math
import os
import re
import uuid
from collections.abc import Callable, Mapping
from decimal import Decimal
from numbers import Number
from typing import Any, Final, NamedTuple

from otel_effects._model.vocabulary import Status

Normalise = Callable[[Any], Any] | Mapping[str, Callable[[Any], Any]]

MISSING: Final = object()
ETAG: Final = "ETag"
_FLOAT_NOISE = 1e-13


class _Absent(enum.Enum):
    ABSENT = "ABSENT"


ABSENT: Final = _Absent.ABSENT

_PAGES = ("data", "items", "records", "results", "rows", "value")
_COUNT_COLUMN = re.compile(r"count(?:\(|$)", re.IGNORECASE)


class ExactlyOne:
    """Expect one record with these fields among those that the read returns. Two are a `duplicate_write`."""

    def __init__(self, fields: Mapping[str, Any] | None = None, /, **named: Any) -> None:
        self.fields = {**(fields or {}), **named}


class StateComparison(NamedTuple):
    status: Status
    reason: str
    checks_run: tuple[str, ...] = ()
    checks_missing: tuple[str, ...] = ()
    # The fields that differ.
    fields: tuple[str, ...] = ()
    matches: int | None = None

    def as_unknown(self, reason: str, missing: str) -> StateComparison:
        return self._replace(status="unknown", reason=reason, checks_missing=(*self.checks_missing, missing))


def is_absent(state: object) -> bool:
    return state is None or (isinstance(state, list) and not state)


def compare(intended: object, state: Any, normalise: Normalise | None) -> StateComparison:
    if intended is None:
        return StateComparison("unknown", "nothing_to_compare", (), ("compare: expect returned None",))
    if intended is ABSENT:
        return _absence(state)
    if isinstance(intended, ExactlyOne):
        return _count(intended.fields, state, normalise)
    if not isinstance(intended, Mapping):
        if same_field("value", intended, state, normalise):
            return StateComparison("done", "match", ("value",))
        if normalise is None and _is_value_against_record(intended, state):
            return StateComparison("unknown", "nothing_to_compare", (), ("compare: expect gave a value, not fields",))
        return StateComparison("not_done", "absent" if state is None else "mismatch", ("value",))
    if is_absent(state):
        return StateComparison("not_done", "absent", ("existence",))
    if isinstance(state, list):
        if len(state) > 1:
            return StateComparison("unknown", "ambiguous", ("existence",), (f"fields: {len(state)} records were read",))
        [state] = state
    return _fields(intended, state, normalise)


def _is_value_against_record(intended: object, state: object) -> bool:
    """Whether `expect` gave a plain value and the read a record. They never match, so every write would look lost."""
    record = state[0] if isinstance(state, list) and state else state
    return isinstance(intended, str | Number | set) and isinstance(record, Mapping)


def _absence(state: Any) -> StateComparison:
    if is_absent(state) or state is False or _counted(state) == 0:
        return StateComparison("done", "absent", ("absence",))
    if (isinstance(state, int | str | dict) and not state) or _is_empty_page(state):
        return StateComparison("unknown", "unverifiable", (), ("absence: the read gave an empty value, not a record",))
    return StateComparison("not_done", "still_present", ("absence",))


def _is_empty_page(state: object) -> bool:
    """Whether the state looks like an empty page of search results. It could also be a record with an empty list."""
    is_wrapper = isinstance(state, Mapping) and "id" not in state
    return is_wrapper and any(is_absent(field_of(state, name)) for name in _PAGES)


def _counted(state: object) -> int | None:
    """Return the count if the state is the single row of a `SELECT count(*)`, and otherwise None."""
    if isinstance(state, list) and len(state) == 1 and isinstance(state[0], Mapping) and len(state[0]) == 1:
        [(column, number)] = state[0].items()
        if isinstance(number, int) and _COUNT_COLUMN.match(str(column)):
            return number
    return None


def _fields(intended: Mapping[str, Any], record: object, normalise: Normalise | None) -> StateComparison:
    run, missing, differing = ["existence"], [], []
    for key, value in intended.items():
        name = str(key)
        seen = field_of(record, name)
        # Many services leave out a field that is null.
        if seen is MISSING and (value is not None or name == ETAG):
            missing.append(f"field {name}: not in what was read")
            continue
        run.append(f"field {name}")
        if not same_field(name, value, None if seen is MISSING else seen, normalise):
            differing.append(name)
    if differing:
        return StateComparison("not_done", "mismatch", tuple(run), tuple(missing), tuple(differing))
    if missing:
        return StateComparison("unknown", "unverifiable", tuple(run), tuple(missing))
    return StateComparison("done", "match" if intended else "exists", tuple(run))


def _count(intended: Mapping[str, Any], state: Any, normalise: Normalise | None) -> StateComparison:
    """Count the records that match an `ExactlyOne`. If none does, report the nearest record's differing fields."""
    counted = int(state) if isinstance(state, int) else _counted(state)
    if counted is not None and not intended:
        return _by_matches(counted)
    if not intended and state is not None and not isinstance(state, list):
        # An object that wraps an empty list of results would count as one.
        return StateComparison("unknown", "unverifiable", (), ("count: the read gave no list and no number",))
    records = [] if state is None else state if isinstance(state, list) else [state]
    compared = [_fields(intended, record, normalise) for record in records]
    matches = sum(each.status == "done" for each in compared)
    if matches or not compared:
        return _by_matches(matches)
    nearest = min(compared, key=lambda each: len(each.fields))
    return nearest._replace(checks_run=("count", *nearest.checks_run), matches=0 if nearest.fields else None)


def _by_matches(matches: int) -> StateComparison:
    reason = {0: "absent", 1: "match"}.get(matches, "duplicate")
    return StateComparison("done" if matches else "not_done", reason, ("count",), matches=matches)


def field_of(record: Any, name: str) -> Any:
    """Return a record's key or attribute `name`, or `MISSING`. `a.b` reaches into a nested record."""
    if isinstance(record, Mapping):
        value = record.get(name, MISSING)
    elif hasattr(record, "keys") and hasattr(record, "__getitem__"):  # sqlite3.Row
        value = dict(record).get(name, MISSING)
    elif isinstance(record, str | bytes):
        value = MISSING
    else:
        value = getattr(record, name, MISSING)
    if value is MISSING and "." in name:
        first, _, rest = name.partition(".")
        if (inner := field_of(record, first)) is not MISSING:
            return field_of(inner, rest)
    return value


def same_field(name: str, intended: Any, seen: Any, normalise: Normalise | None) -> bool:
    rule = normalise.get(name) if isinstance(normalise, Mapping) else normalise
    if rule is None and name == ETAG:
        rule = _bare_etag
    if rule is not None and intended is not None and seen is not None:
        intended, seen = rule(intended), rule(seen)
    return same(intended, seen)


def same(intended: Any, seen: Any) -> bool:
    """Whether `seen` matches `intended`. Text is parsed when compared with another type, such as a number or time."""
    intended, seen = _plain(intended), _plain(seen)
    if isinstance(intended, Mapping):
        return isinstance(seen, Mapping) and (
            all(same(value, seen.get(key)) for key, value in intended.items()) if intended else not seen
        )
    if isinstance(intended, set | frozenset) and isinstance(seen, list | tuple | set | frozenset):
        return len(intended) == len(seen) and all(any(same(one, other) for other in seen) for one in intended)
    if isinstance(intended, list | tuple) and isinstance(seen, set | frozenset):
        return same(seen, intended)
    if isinstance(intended, list | tuple) and isinstance(seen, list | tuple):
        return len(intended) == len(seen) and all(map(same, intended, seen))
    if intended == seen:
        return True
    if type(intended) is type(seen) and not isinstance(seen, float):
        return False
    return _read_as(intended, seen) or _read_as(seen, intended)


def _read_as(typed: Any, other: Any) -> bool:
    try:
        if isinstance(typed, bool):
            return isinstance(other, str) and other.lower() == str(typed).lower()
        if isinstance(typed, int | float | Decimal) and isinstance(other, str | int | float | Decimal):
            return _same_number(typed, other)
        if isinstance(other, str):
            if isinstance(typed, datetime.date | datetime.time):
                return bool(type(typed).fromisoformat(other.replace("Z", "+00:00")) == typed)
            if isinstance(typed, uuid.UUID):
                return uuid.UUID(other) == typed
            if isinstance(typed, bytes):
                return other.encode() == typed
    except (ArithmeticError, ValueError):
        pass
    return False


def _same_number(one: float | Decimal, other: str | float | Decimal) -> bool:
    """Whether two numbers are equal, allowing for rounding error if either is a float with a fractional part."""
    if Decimal(str(one)) == Decimal(str(other)):
        return True
    inexact = any(isinstance(number, float) and not number.is_integer() for number in (one, other))
    return inexact and math.isclose(float(one), float(other), rel_tol=_FLOAT_NOISE)


def _plain(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.model_dump() if hasattr(value, "model_dump") else value


def _bare_etag(tag: object) -> str:
    # A proxy that compresses a response marks its tag as weak.
    return str(tag).removeprefix("W/").strip('"')

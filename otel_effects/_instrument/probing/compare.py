"""Compares one reading of the state with what the write intended, across the types that stores hand back."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import math
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import takewhile
from numbers import Number
from typing import Any, Final, NamedTuple

from otel_effects._classify.results import pages
from otel_effects._model.vocabulary import Status

Normalise = Callable[[Any], Any] | Mapping[str, Callable[[Any], Any]]
Equal = Callable[[Any, Any], bool]
Path = tuple[str, ...]

MISSING: Final = object()
ETAG: Final = "ETag"
_MAX_PATH_LENGTH = 6
_FLOAT_NOISE = 1e-13
_ONLY_IN_FORM = "differs only in time zone or padding"


class _Absent(enum.Enum):
    ABSENT = "ABSENT"


class _NotFound(enum.Enum):
    NOT_FOUND = "NOT_FOUND"


ABSENT: Final = _Absent.ABSENT
# The state after a bare 404. It is weaker than None, since a service may also answer so to hide what is there.
NOT_FOUND: Final = _NotFound.NOT_FOUND

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d|(?P<clock>\d\d:\d\d)")
# Every zone is a whole number of quarter hours from UTC, and at most 14 hours.
_ZONE_STEP, _MAX_ZONE = datetime.timedelta(minutes=15), datetime.timedelta(hours=14)
_COUNT_COLUMN = re.compile(r"count(?:\(|$)", re.IGNORECASE)


class ExactlyOne:
    """Expect one record with these fields among those that the read returns. Two new ones are a `duplicate_write`."""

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
    matches_before: int | None = None
    # For a field in `fields` that holds a mapping, the paths to the values in it that differ.
    nested: tuple[Path, ...] = ()

    @classmethod
    def unknown(cls, reason: str, missing: str) -> StateComparison:
        """No check could run. `missing` names the check and why, as in `read_after: HTTP 503`."""
        return cls("unknown", reason, (), (missing,))

    def paths(self, fields: Iterable[str], may_show: Callable[[str], bool] = bool) -> tuple[str, ...]:
        """`fields` with `address.city` in place of `address`. A path stops before a key that may not be shown."""
        found = (path for name in fields for path in [each for each in self.nested if each[0] == name] or [(name,)])
        return tuple(dict.fromkeys(".".join([name, *takewhile(may_show, keys)]) for name, *keys in found))

    def as_unknown(self, reason: str, missing: str) -> StateComparison:
        return self._replace(status="unknown", reason=reason, checks_missing=(*self.checks_missing, missing))

    def as_partial_list(self) -> StateComparison:
        return self.as_unknown("partial_list", "compare: the list has more pages")

    def as_pending(self) -> StateComparison:
        return self.as_unknown("pending", "outcome: the write was accepted for later")


def is_absent(state: object) -> bool:
    return state is None or state is NOT_FOUND or (isinstance(state, list) and not state)


def compare(intended: object, state: Any, normalise: Normalise | None) -> StateComparison:
    answer = _compare(intended, None if state is NOT_FOUND else state, normalise)
    if _may_be_on_another_page(answer, intended, state) and pages.is_partial(state):
        return answer._replace(matches=None, fields=()).as_partial_list()
    return answer


def _may_be_on_another_page(answer: StateComparison, intended: object, state: object) -> bool:
    """Whether the answer rests on a record's not being in the list that was read."""
    if intended is ABSENT:
        return answer.status == "done"
    if answer.status != "not_done":
        return False
    if isinstance(intended, Mapping) and not isinstance(state, list):
        # A wrapper's other fields are the same on every page.
        return all(isinstance(field_of(state, name), list) for name in answer.fields)
    return True


def _compare(intended: object, state: Any, normalise: Normalise | None) -> StateComparison:
    if intended is None:
        return StateComparison.unknown("nothing_to_compare", "compare: expect returned None")
    if intended is ABSENT:
        return _absence(state)
    if isinstance(intended, ExactlyOne):
        return _count(intended.fields, state, normalise)
    if not isinstance(intended, Mapping):
        if same_field("value", intended, state, normalise):
            return StateComparison("done", "match", ("value",))
        if same_field("value", intended, state, normalise, may_be_equal):
            return StateComparison.unknown("unverifiable", f"value: {_ONLY_IN_FORM}")
        if normalise is None and _is_value_against_record(intended, state):
            return StateComparison.unknown("nothing_to_compare", "compare: expect gave a value, not fields")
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
    if (isinstance(state, int | str | dict) and not state) or pages.is_empty_wrapper(state):
        return StateComparison.unknown("unverifiable", "absence: the read gave an empty value, not a record")
    return StateComparison("not_done", "still_present", ("absence",))


def _counted(state: object) -> int | None:
    """Return the count if the state is the single row of a `SELECT count(*)`, and otherwise None."""
    if isinstance(state, list) and len(state) == 1 and isinstance(state[0], Mapping) and len(state[0]) == 1:
        [(column, number)] = state[0].items()
        if isinstance(number, int) and _COUNT_COLUMN.match(str(column)):
            return number
    return None


def _fields(intended: Mapping[str, Any], record: object, normalise: Normalise | None) -> StateComparison:
    run, missing, differing, nested = ["existence"], [], [], list[Path]()
    for key, value in intended.items():
        name = str(key)
        seen = field_of(record, name)
        # Many services leave out a field that is null.
        if seen is MISSING and (value is not None or name == ETAG):
            missing.append(f"field {name}: not in what was read")
            continue
        seen = None if seen is MISSING else seen
        if not same_field(name, value, seen, normalise):
            if same_field(name, value, seen, normalise, may_be_equal):
                missing.append(f"field {name}: {_ONLY_IN_FORM}")
                continue
            differing.append(name)
            if _rule_for(name, normalise) is None:
                nested += differing_paths((name,), value, seen, _differs)
        run.append(f"field {name}")
    if differing:
        return StateComparison(
            "not_done", "mismatch", tuple(run), tuple(missing), tuple(differing), nested=tuple(nested)
        )
    if missing:
        return StateComparison("unknown", "unverifiable", tuple(run), tuple(missing))
    return StateComparison("done", "match" if intended else "exists", tuple(run))


def differing_paths(path: Path, intended: Any, seen: Any, differs: Equal) -> Iterator[Path]:
    """The paths to the innermost values that differ, where both sides are mappings. A key that is absent is None."""
    intended, seen = plain(intended), plain(seen)
    if isinstance(intended, Mapping) and isinstance(seen, Mapping) and len(path) < _MAX_PATH_LENGTH:
        for key, value in intended.items():
            if differs(value, seen.get(key)):
                inner = (*path, str(key))
                yield from list(differing_paths(inner, value, seen.get(key), differs)) or [inner]


def _differs(intended: Any, seen: Any) -> bool:
    return not same(intended, seen, may_be_equal)


def _count(intended: Mapping[str, Any], state: Any, normalise: Normalise | None) -> StateComparison:
    """Count the records that match an `ExactlyOne`. If none does, report the nearest record's differing fields."""
    state = _unwrapped(intended, state)
    counted = int(state) if isinstance(state, int) else _counted(state)
    if counted is not None and not intended:
        return _by_matches(counted)
    if not intended and state is not None and not isinstance(state, list):
        # An object that wraps an empty list of results would count as one.
        return StateComparison.unknown("unverifiable", "count: the read gave no list and no number")
    records = [] if state is None else state if isinstance(state, list) else [state]
    compared = [_fields(intended, record, normalise) for record in records]
    matches = sum(each.status == "done" for each in compared)
    if matches or not compared:
        return _by_matches(matches)
    nearest = min(compared, key=lambda each: len(each.fields))
    return nearest._replace(checks_run=("count", *nearest.checks_run), matches=0 if nearest.fields else None)


def matching_records(expected: ExactlyOne, state: Any, normalise: Normalise | None) -> list[Any]:
    records = _unwrapped(expected.fields, state)
    listed = records if isinstance(records, list) else []
    return [record for record in listed if _fields(expected.fields, record, normalise).status == "done"]


def _unwrapped(intended: Mapping[str, Any], state: Any) -> Any:
    """The records of a page such as `{"data": [...], "has_more": false}`. Any other state is returned as it is."""
    is_the_record = any(field_of(state, str(name)) is not MISSING for name in intended)
    return pages.records_in(state) if not is_the_record and pages.is_page(state) else state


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


def _is_equal(intended: Any, seen: Any) -> bool:
    if intended == seen:
        return True
    if type(intended) is type(seen) and not isinstance(seen, float):
        return False
    return _read_as(intended, seen) or _read_as(seen, intended)


def _rule_for(name: str, normalise: Normalise | None) -> Callable[[Any], Any] | None:
    return normalise.get(name) if isinstance(normalise, Mapping) else normalise


def same_field(name: str, intended: Any, seen: Any, normalise: Normalise | None, equal: Equal = _is_equal) -> bool:
    rule = _rule_for(name, normalise)
    if rule is None and name == ETAG:
        rule = _bare_etag
    if rule is not None and intended is not None and seen is not None:
        intended, seen = rule(intended), rule(seen)
    return same(intended, seen, equal)


def same(intended: Any, seen: Any, equal: Equal = _is_equal) -> bool:
    """Whether `seen` matches `intended`. Text is parsed when compared with another type, such as a number or time."""
    intended, seen = plain(intended), plain(seen)
    if isinstance(intended, Mapping):
        return isinstance(seen, Mapping) and (
            all(same(value, seen.get(key), equal) for key, value in intended.items()) if intended else not seen
        )
    if isinstance(intended, set | frozenset) and isinstance(seen, list | tuple | set | frozenset):
        return len(intended) == len(seen) and all(any(same(one, other, equal) for other in seen) for one in intended)
    if isinstance(intended, list | tuple) and isinstance(seen, set | frozenset):
        return same(seen, intended, equal)
    if isinstance(intended, list | tuple) and isinstance(seen, list | tuple):
        return len(intended) == len(seen) and all(same(*pair, equal) for pair in zip(intended, seen, strict=True))
    return equal(intended, seen)


def may_be_equal(intended: Any, seen: Any) -> bool:
    """Whether a store may have turned one value into the other, by a time zone or by padding it to a `char(n)`."""
    if _is_equal(intended, seen):
        return True
    if isinstance(intended, str) and isinstance(seen, str) and intended.rstrip(" ") == seen.rstrip(" "):
        return True
    one, other = as_datetime(intended), as_datetime(seen)
    if one is None or other is None:
        return False
    if (one.utcoffset() is None) == (other.utcoffset() is None):
        return one == other
    # The time without a zone may be in any.
    apart = abs(_in_utc(one) - _in_utc(other))
    return apart <= _MAX_ZONE and not apart % _ZONE_STEP


def as_datetime(value: object) -> datetime.datetime | None:
    """A time, a date as its midnight, or ISO 8601 text for either. None for anything else."""
    text = value.isoformat() if isinstance(value, datetime.date | datetime.time) else value
    if not isinstance(text, str) or not (found := _ISO_TIME.match(text)):
        return None
    try:
        return datetime.datetime.fromisoformat(("2000-01-01T" if found["clock"] else "") + text.replace("Z", "+00:00"))
    except ValueError:
        return None


def _in_utc(time: datetime.datetime) -> datetime.datetime:
    return time if time.tzinfo else time.replace(tzinfo=datetime.timezone.utc)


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


def plain(value: Any) -> Any:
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

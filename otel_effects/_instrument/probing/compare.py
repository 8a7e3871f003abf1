"""Compares one reading of the state with what the write intended."""

from __future__ import annotations

import enum
import re
from collections.abc import Mapping
from numbers import Number
from typing import Any, Final, NamedTuple

from otel_effects._instrument.probing.values import ETAG, MISSING, Normalise, field_of, same_field
from otel_effects._model.vocabulary import Status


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
    """Such an `expect` could never match, so it would call every write lost."""
    record = state[0] if isinstance(state, list) and state else state
    return isinstance(intended, str | Number | set) and isinstance(record, Mapping)


def _absence(state: Any) -> StateComparison:
    if is_absent(state) or state is False or _counted(state) == 0:
        return StateComparison("done", "absent", ("absence",))
    if (isinstance(state, int | str | dict) and not state) or _is_empty_page(state):
        return StateComparison("unknown", "unverifiable", (), ("absence: the read gave an empty value, not a record",))
    return StateComparison("not_done", "still_present", ("absence",))


def _is_empty_page(state: object) -> bool:
    """A search that found nothing, or a record whose list is empty: the two cannot be told apart."""
    is_wrapper = isinstance(state, Mapping) and "id" not in state
    return is_wrapper and any(is_absent(field_of(state, name)) for name in _PAGES)


def _counted(state: object) -> int | None:
    """The number in the one row of a `SELECT count(*)`, which is there whether or not any record is."""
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
    """For `ExactlyOne`. With no match, the nearest record says which fields differ."""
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

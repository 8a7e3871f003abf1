"""Compares one reading of a record with one call, for a probe of the configuration file. Pure.

Such a probe never sees the state before the write, so it goes by what the record says of its own age.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from otel_effects._classify.operations.arguments import kind_of
from otel_effects._classify.results import pages
from otel_effects._classify.results.fields import normalised
from otel_effects._config.placeholders import is_from_result
from otel_effects._config.probe_specs import ProbeSpec, ReadSpec
from otel_effects._instrument.probing.compare import (
    ABSENT,
    MISSING,
    NOT_FOUND,
    StateComparison,
    compare,
    field_of,
    is_absent,
)
from otel_effects._instrument.probing.probed_write import says_already_so
from otel_effects._prober import record_times
from otel_effects._prober.call_values import CallValues, noun_of
from otel_effects._prober.expectations import (
    Condition,
    default_fields,
    is_condition,
    nested_differences,
    stated,
)

# Seconds by which a record's time may come before its write's. A store's clock may be out, and seldom by a minute.
_MAYBE_OLDER, _SURELY_OLDER = 3, 60


class Checked(NamedTuple):
    answer: StateComparison
    # The record that was compared, out of all that were read, and what was expected of it.
    record: Any = MISSING
    expected: Any = None


def expected_of(spec: ProbeSpec | None, values: CallValues, record: object, left_out: Collection[str]) -> Any:
    """`ABSENT`, a `Condition`, or the fields that the write intended. Without a `spec` they are the default."""
    expect = spec.expect if spec else None
    if expect is None:
        return default_fields(values, record, (*left_out, *(spec.ignore if spec else ()))).expected
    return stated(expect, values) if isinstance(expect, Mapping) else ABSENT if expect == "absent" else {}


def identifying(read: ReadSpec, values: CallValues, arguments: Mapping[str, Any]) -> list[str]:
    """The arguments that only say which record is meant. They match that record whatever was written."""
    targets = [str(values.get(name)) for name in read.names]
    ids = [name for name, value in arguments.items() if str(value) in targets and kind_of(name).role != "field"]
    return [*ids, *read.names]


def wants_absence(expected: object) -> bool:
    return expected is ABSENT or (isinstance(expected, Condition) and expected.word == "lacks")


def check(
    spec: ProbeSpec,
    read: ReadSpec,
    values: CallValues,
    state: Any,
    times: tuple[int, int],
    made_by_another: Callable[[str], bool],
) -> Checked:
    """`times` are the call's start and end. `made_by_another` says whether an id is known to be another call's."""
    is_wrapped = pages.is_page(state) or (read is spec.search and pages.records_in(state) is not None)
    # A search may also read one record, by a key that the caller chose.
    is_list = isinstance(state, list) or (is_wrapped and not _has_written_field(values, state))
    is_of_fields = spec.expect != "absent" and not is_condition(spec.expect)
    if is_of_fields and is_list and (values.adds or read is spec.search):
        checked = _among_records(spec, read, values, state, times[0], made_by_another)
    else:
        checked = _of_record(spec, read, values, state)
    answer = checked.answer
    if answer.status == "done" and values.report.status == "not_done":
        # The state may have been as intended all along, so the refusal is contradicted only by a sign of change.
        is_changed = _is_read_by_new_id(read, values) or record_times.changed_between(checked.record, *times)
        if says_already_so(values.report) or not is_changed:
            answer = answer.as_unknown("already_so", "change: nothing shows that the refused call made it so")
    return checked._replace(answer=answer)


def _is_read_by_result(read: ReadSpec) -> bool:
    return any(map(is_from_result, read.names))


def _is_read_by_new_id(read: ReadSpec, values: CallValues) -> bool:
    return values.adds and _is_read_by_result(read)


def _has_written_field(values: CallValues, state: Any) -> bool:
    """Whether an argument can be compared with a field of the state, which is then the record and not a wrapper."""
    return bool(default_fields(values, state, ()).expected)


def _compared(spec: ProbeSpec, values: CallValues, state: Any, record: Any, left_out: Collection[str]) -> Checked:
    if spec.expect is not None:
        expected = expected_of(spec, values, record, left_out)
        return Checked(compare(expected, state, spec.normalise), record, expected)
    expected, incomparable = default_fields(values, record, (*left_out, *spec.ignore))
    answer = compare(expected, state, spec.normalise)
    if answer.fields:
        answer = answer._replace(nested=tuple(nested_differences(expected, record, answer.fields)))
    if incomparable and answer.reason in ("match", "exists"):
        missing = tuple(f"field {name}: it may be the same value in another form" for name in incomparable)
        answer = answer._replace(checks_missing=missing, fields=() if expected else tuple(incomparable))
    return Checked(answer, record, expected)


def _by_existence(spec: ProbeSpec, answer: StateComparison, *, is_own: bool) -> StateComparison:
    """No field was compared. That the record exists is enough only if this call made it, or the probe asks no more."""
    if is_own or spec.expect == "exists":
        return answer._replace(fields=())
    return answer.as_unknown("nothing_to_compare", "compare: no field was compared, and the record may be older")


def _of_record(spec: ProbeSpec, read: ReadSpec, values: CallValues, state: Any) -> Checked:
    if spec.expect is None and values.profile.undoes and is_absent(state):
        return Checked(compare(ABSENT, state, None), state, ABSENT)
    state = state if read.select else _unwrapped(spec, values, state)
    record = state[0] if isinstance(state, list) and len(state) == 1 else state
    answer, _, expected = _compared(spec, values, state, record, identifying(read, values, values.arguments))
    may_be_hidden = state is NOT_FOUND and values.profile.needs_record and values.report.status != "not_done"
    if answer.reason == "exists":
        answer = _by_existence(spec, answer, is_own=_is_read_by_new_id(read, values))
    elif answer.status == "not_done" and may_be_hidden:
        answer = answer.as_unknown("never_seen", "read_after: the record is a 404, so the probe may lack access")
    elif answer.status == "done" and wants_absence(expected) and pages.is_partial(state):
        answer = answer.as_partial_list()
    return Checked(answer, record, expected)


def _unwrapped(spec: ProbeSpec, values: CallValues, state: Any) -> Any:
    """The record in `{"data": {...}}`, unless the probe expects something of the wrapper itself."""
    if not isinstance(state, Mapping) or "id" in state:
        return state
    inner = [name for name in state if normalised(str(name)) in ("data", "result", noun_of(values.tool))]
    named = {name.partition(".")[0] for name in spec.expect} if isinstance(spec.expect, Mapping) else set()
    is_wrapper = len(inner) == 1 and isinstance(state[inner[0]], Mapping) and named.isdisjoint(state)
    return state[inner[0]] if is_wrapper and not _has_written_field(values, state) else state


def _among_records(
    spec: ProbeSpec, read: ReadSpec, values: CallValues, state: Any, began: int, made_by_another: Callable[[str], bool]
) -> Checked:
    """Look in a list for the record that the call added."""
    records, is_own = _candidates(read, values, pages.records_in(state) or [], began, made_by_another)
    # A service may ignore a filter, so only the parent's id is taken on trust.
    left_out = [name for name in read.names if kind_of(name).role == "id"]
    checks = []
    for record in records:
        answer, _, expected = _compared(spec, values, record, record, left_out)
        if answer.reason == "exists":
            answer = _by_existence(spec, answer, is_own=is_own)
        if answer.status == "done" and not is_own and record_times.age_at(record, began) > _MAYBE_OLDER:
            answer = answer.as_unknown("ambiguous", "compare: the match may be older than the write")
        checks.append(Checked(answer, record, expected))
    nearest = min(checks, key=_distance, default=Checked(StateComparison("not_done", "absent", ("existence",)), None))
    if nearest.answer.status == "not_done" and not is_own and pages.is_partial(state):
        return nearest._replace(answer=nearest.answer._replace(fields=()).as_partial_list())
    return nearest


def _candidates(
    read: ReadSpec, values: CallValues, records: list[Any], began: int, made_by_another: Callable[[str], bool]
) -> tuple[list[Any], bool]:
    """The records that the call may have added, and whether the id that it returned shows that it did."""
    if _is_read_by_result(read):
        return records, True
    ids = [str(field_of(record, "id")) for record in records]
    if values.new_id is not MISSING and str(values.new_id) in ids:
        return [records[ids.index(str(values.new_id))]], True
    unclaimed = (record for record, id in zip(records, ids, strict=True) if not made_by_another(id))
    return [record for record in unclaimed if record_times.age_at(record, began) <= _SURELY_OLDER], False


def _distance(checked: Checked) -> tuple[int, int]:
    return ("done", "unknown", "not_done").index(checked.answer.status), len(checked.answer.fields)

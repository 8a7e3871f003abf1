"""The write that a probe checks, and whether the state that was read can be attributed to that write."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from otel_effects._classify.operations.arguments import idempotency_key_of, kind_of, values_of
from otel_effects._classify.operations.sameness import keeps_values, same_arguments, same_request
from otel_effects._classify.results import pages
from otel_effects._classify.tools import tool_profile
from otel_effects._instrument.probing.compare import (
    MISSING,
    NOT_FOUND,
    ExactlyOne,
    Normalise,
    StateComparison,
    compare,
    field_of,
    is_absent,
    matching_records,
)
from otel_effects._instrument.probing.spec import RESULT_NAMES, TARGET, Binding, BlindError
from otel_effects._model.evidence import Call, CallResult
from otel_effects._model.typed_results import Envelope

# Errors that suggest that the state was already as intended before the write.
_ALREADY_SO = re.compile(r"already|exists|duplicate|unique|conflict|not ?found|no such|\b(?:404|409|410)\b", re.I)

_ID_PREFIX = re.compile(r"[A-Za-z]+[-_]")

_MUTABLE = (dict, list, set)


class ProbedWrite:
    # What the write returned, and when, on the monotonic clock.
    result: object = None
    written_at = 0.0
    # What the read before the write saw, or why there is nothing.
    baseline: Any = MISSING
    no_baseline = "not asked for"

    def __init__(self, call: Call, arguments: Mapping[str, Any], read: Binding, expect: Binding) -> None:
        self.call = call
        self.arguments = arguments
        self._read, self._expect = read, expect
        # `expect` gets copies, as the tool may change a dict or list. `read` does not: one may be the store itself.
        self.intended = {
            name: value.copy() for name, value in arguments.items() if type(value) in _MUTABLE and expect.takes(name)
        }

    def values(self) -> dict[str, Any]:
        """Return every value that the probe's `read` and `expect` may take, by parameter name."""
        source = self.result if isinstance(self.result, Envelope) else self.call.report
        extras = {
            "resource_id": source.resource_id,
            "revision": source.revision,
            "result": self.result,
            "operation_id": self.call.operation_id,
            TARGET: self._target(source.resource_id),
        }
        values = {name: value for name, value in extras.items() if value is not None}
        if self.baseline is not MISSING:
            values["before"] = None if self.baseline is NOT_FOUND else self.baseline
        return {**values, **(self.call.arguments or {}), **self.arguments}

    def share_baseline(self, earlier: ProbedWrite) -> None:
        self.baseline, self.no_baseline = earlier.baseline, earlier.no_baseline

    def takes(self, name: str) -> bool:
        """Whether the probe's functions may use the value of this name."""
        return self._read.takes(name) or self._expect.takes(name)

    def may_be_hidden(self, state: object) -> bool:
        """Whether `state` is a 404 that may stand for a lack of access, as no read before it showed the record."""
        return state is NOT_FOUND and (self.baseline is MISSING or is_absent(self.baseline))

    def can_be_read(self) -> bool:
        try:
            self._read.bound(self.values())
        except BlindError:
            return False
        return True

    def is_read_by_new_id(self) -> bool:
        """Whether the read looks up an id that this write created, so that what it finds cannot be older."""
        used = self._read.used(self.values()).keys()
        return not used.isdisjoint((*RESULT_NAMES, "operation_id")) or (TARGET in used and _adds(self.call.tool))

    def is_superseded(self, calls: Sequence[Call]) -> bool:
        """Whether a later write among `calls` may have changed what the probe reads.

        This goes by argument values, which spans do not hold. The judge's `Overwrites` goes by resource ids instead.
        """
        following = filter(self._may_follow, calls)
        later = [call for call in following if call.report.status != "not_done" and not _adds(call.tool)]
        if not later:
            return False
        targets = _identifiers(self._read.used(self.values()))
        if self.call.report.resource_id:
            targets = targets or {self.call.report.resource_id}
        return bool(targets) and any(
            targets <= _identifiers(call.arguments or {}) | {call.report.resource_id}
            and not keeps_values(self.call, call)
            for call in later
        )

    def compare(
        self, intended: object, state: object, normalise: Normalise | None, calls: Sequence[Call]
    ) -> StateComparison:
        """Compare `state` with `intended`, allowing for a state that predates the write or that `calls` changed."""
        after = compare(intended, state, normalise)
        if after.status == "not_done" and self.is_superseded(calls):
            return after.as_unknown("superseded", "compare: a later write of the turn has the same target")
        if self._never_saw_the_record(intended, state, after) and not says_already_so(self.call.report):
            return after.as_unknown("never_seen", "read_after: no read showed the record, so the probe may lack access")
        if after.status != "done":
            return after
        before = None if self.baseline is MISSING else compare(intended, self.baseline, normalise)
        if isinstance(intended, ExactlyOne):
            is_among = self._is_among(matching_records(intended, state, normalise))
            return self._attribute_matches(intended, before, after, is_among, calls, is_partial=pages.is_partial(state))
        return self._attribute_state(before, after)

    def _attribute_state(self, before: StateComparison | None, after: StateComparison) -> StateComparison:
        """The state is as intended. Decide whether this write made it so."""
        already = self._was_already_so(before, after)
        if after.reason == "exists" and (already or (before is None and not self.is_read_by_new_id())):
            return after.as_unknown("nothing_to_compare", "compare: no field, and it may have been there before")
        return self._as_already_so(after) if already else after

    def _attribute_matches(
        self,
        intended: ExactlyOne,
        before: StateComparison | None,
        after: StateComparison,
        is_among: bool | None,
        calls: Sequence[Call],
        *,
        is_partial: bool,
    ) -> StateComparison:
        """Some records match. Decide how many of them this write made."""
        already = self._was_already_so(before, after)
        if already and is_partial:
            return after._replace(matches=None).as_unknown("partial_list", "change: the list has more pages")
        if already and is_among is False and self.call.report.status == "done" and _adds(self.call.tool):
            return after._replace(status="not_done", reason="absent", matches=0)
        if not self._is_read_by_operation(intended):
            after = self._without_older_records(after, _matches_before(before), is_among, calls)
        if after.matches == 1 and is_partial:
            after = after._replace(matches=None)
        return self._as_already_so(after) if already else after

    def _was_already_so(self, before: StateComparison | None, after: StateComparison) -> bool:
        """Whether the state was as intended before the write, by the read before it or else by the tool's error."""
        if before is None:
            return says_already_so(self.call.report)
        return before.status == "done" and before.matches == after.matches

    def _as_already_so(self, after: StateComparison) -> StateComparison:
        report = self.call.report
        if report.status == "not_done":
            return after._replace(status="not_done", reason="unchanged", matches=None)
        if report.error is not None:
            return after.as_unknown("already_so", "change: the state was as intended before the write")
        return after._replace(reason="already_so")

    def _never_saw_the_record(self, intended: object, state: object, after: StateComparison) -> bool:
        """Whether the write needs a record that was absent all along, as it would be to a probe without access."""
        if after.reason != "absent":
            return False
        if after.status == "done":
            return state is NOT_FOUND and self.baseline is NOT_FOUND
        # A query that filters on the new values finds nothing before either, and its `expect` has no fields.
        is_gone_twice = isinstance(intended, Mapping) and bool(intended) and is_absent(self.baseline)
        return (is_gone_twice or self.may_be_hidden(state)) and tool_profile(self.call.tool).needs_record

    def _without_older_records(
        self, after: StateComparison, older: int | None, is_among: bool | None, calls: Sequence[Call]
    ) -> StateComparison:
        """Count only the matching records that this operation made. An earlier, wanted one is no duplicate."""
        found = after.matches or 0
        repeated, separate = self._other_calls_of_tool(calls)
        counts = [call.probe.matches_before if call.probe else None for call in repeated]
        older = min((count for count in (older, *counts) if count is not None), default=None)
        after = after._replace(matches_before=older)
        if found < 2:
            return after
        if older is None:
            # With no read before, each attempt that may have committed accounts for one record, and no more.
            own = min(found, 1 + sum(call.report.status != "not_done" for call in repeated))
        else:
            own = found - older - sum(map(self._may_add_a_match, separate))
        if own > 1:
            return after._replace(matches=own)
        if older is None and not is_among:
            return after._replace(matches=None).as_unknown(
                "ambiguous", "count: the matches may be older than the write"
            )
        is_exact = older == found - 1 and None not in counts
        return after._replace(reason="match", matches=1 if is_exact else None)

    def _other_calls_of_tool(self, calls: Sequence[Call]) -> tuple[list[Call], list[Call]]:
        """Those that are attempts at this operation, and those that are not."""
        others = [call for call in calls if call is not self.call and call.tool == self.call.tool]
        repeated = [call for call in others if self._repeats(call)]
        return repeated, [call for call in others if call not in repeated]

    def _is_read_by_operation(self, intended: ExactlyOne) -> bool:
        """Whether the probe picks records by an id that only this operation has, so that every match is its own."""
        used = self._read.used(self.values())
        picked_by = _identifiers(used) | _identifiers(intended.fields)
        operation = self.call.operation_id or idempotency_key_of(self.call.arguments)
        return (operation is not None and operation in picked_by) or self._new_id() in picked_by

    def _new_id(self) -> str | None:
        """The id that the tool returned, unless it only repeats an argument, such as the id of a refund's order."""
        returned = self.call.report.resource_id
        return None if returned in _identifiers(self.call.arguments or {}) else returned

    def _is_among(self, records: Sequence[Any]) -> bool | None:
        """Whether a record has the id that the tool returned. None if the tool or the records give no id."""
        if (returned := self._new_id()) is None:
            return None
        if any(str(field_of(record, "id")) == returned for record in records):
            return True
        if any(returned in map(str, record.values()) for record in records if isinstance(record, Mapping)):
            return True
        # Ids of another form are of another kind, such as a table's row numbers.
        forms = {_form_of(str(id)) for record in records if (id := field_of(record, "id")) is not MISSING}
        return False if _form_of(returned) in forms else None

    def _repeats(self, other: Call) -> bool:
        """Whether this write and `other`, a call of the same tool, are attempts at one operation."""
        if other.operation_id and self.call.operation_id:
            return other.operation_id == self.call.operation_id
        is_retried = 0 < other.end <= self.call.start and other.report.status != "done"
        return same_arguments(other, self.call) or (is_retried and same_request(other, self.call))

    def _may_add_a_match(self, other: Call) -> bool:
        """Whether another call of this tool may have added a matching record between this write's two reads."""
        mine, theirs = values_of(self.call.arguments), values_of(other.arguments)
        looks_alike = all(theirs.get(name) == text for name, text in mine.items() if self.takes(name))
        return looks_alike and self._may_follow(other) and other.report.status != "not_done"

    def _may_follow(self, other: Call) -> bool:
        """Whether `other` may have committed after this write. Overlapping calls of one tool commit in any order."""
        if other is not self.call and other.tool == self.call.tool:
            return not other.end or other.end > self.call.start
        return other.start > self.call.end

    def _target(self, resource_id: object) -> object:
        """Return the id of the written resource: the id that the tool reported, or else its first argument if a key."""
        name, first = next(iter((self.call.arguments or {}).items()), ("", None))
        if resource_id is not None:
            return first if str(first) == str(resource_id) else resource_id
        # What a tool adds is not the thing that its first argument names: a comment is not its ticket.
        return first if kind_of(name).is_key and not _adds(self.call.tool) else None


def says_already_so(report: CallResult) -> bool:
    says_so = report.reason == "no_match" or bool(_ALREADY_SO.search(report.error or ""))
    return report.status == "not_done" and says_so


def _matches_before(before: StateComparison | None) -> int | None:
    if before is None:
        return None
    # None matched on the page that was read, which is all that the count after the write covers.
    return 0 if before.reason == "partial_list" else before.matches


def _adds(tool: str) -> bool:
    profile = tool_profile(tool)
    return profile.sure_effect == "adds"


def _form_of(id: str) -> str:
    """An id's prefix, such as `re_` or `R-`, and otherwise whether it is a number."""
    prefix = _ID_PREFIX.match(id)
    return prefix.group() if prefix else "number" if id.isdecimal() else "text"


def _identifiers(values: Mapping[str, Any]) -> set[str | None]:
    return {str(value) for value in values.values() if isinstance(value, str | int)}

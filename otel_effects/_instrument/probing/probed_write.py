"""The write that a probe checks, and whether the state that was read can be attributed to that write."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from otel_effects._classify.operations.arguments import kind_of
from otel_effects._classify.operations.sameness import keeps_values
from otel_effects._classify.tools import tool_profile
from otel_effects._instrument.probing.compare import MISSING, Normalise, StateComparison, compare
from otel_effects._instrument.probing.spec import RESULT_NAMES, TARGET, Binding, BlindError
from otel_effects._model.evidence import Call
from otel_effects._model.typed_results import Envelope

# Errors that suggest that the state was already as intended before the write.
_ALREADY_SO = re.compile(r"already|exists|duplicate|unique|conflict|not ?found|no such|\b(?:404|409|410)\b", re.I)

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
        self._read = read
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
            values["before"] = self.baseline
        return {**values, **(self.call.arguments or {}), **self.arguments}

    def share_baseline(self, earlier: ProbedWrite) -> None:
        self.baseline, self.no_baseline = earlier.baseline, earlier.no_baseline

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
        report, after = self.call.report, compare(intended, state, normalise)
        if after.status == "not_done" and self.is_superseded(calls):
            return after.as_unknown("superseded", "compare: a later write of the turn has the same target")
        if after.status != "done":
            return after
        already = self._was_already_as_intended(intended, after, normalise)
        if after.reason == "exists" and (already or (self.baseline is MISSING and not self.is_read_by_new_id())):
            return after.as_unknown("nothing_to_compare", "compare: no field, and it may have been there before")
        if not already:
            return after
        if report.status == "not_done":
            return after._replace(status="not_done", reason="unchanged", matches=None)
        if report.error is not None:
            return after.as_unknown("already_so", "change: the state was as intended before the write")
        return after._replace(reason="already_so")

    def _was_already_as_intended(self, intended: object, after: StateComparison, normalise: Normalise | None) -> bool:
        if self.baseline is not MISSING:
            before = compare(intended, self.baseline, normalise)
            return before.status == "done" and before.matches == after.matches
        report = self.call.report
        says_so = report.reason == "no_match" or bool(_ALREADY_SO.search(report.error or ""))
        return report.status == "not_done" and says_so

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


def _adds(tool: str) -> bool:
    profile = tool_profile(tool)
    return profile.effect == "adds" and not profile.is_mixed


def _identifiers(values: Mapping[str, Any]) -> set[str | None]:
    return {str(value) for value in values.values() if isinstance(value, str | int)}

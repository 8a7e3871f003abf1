"""What a reading says about the write: a state that was right already is none of its doing. Pure."""

from __future__ import annotations

import re
from collections.abc import Sequence

from otel_effects._instrument.probing.compare import Comparison, compare
from otel_effects._instrument.probing.subject import Subject
from otel_effects._instrument.probing.values import MISSING, Normalise
from otel_effects._model.evidence import Call

# A refusal that itself says why the state may look right.
_ALREADY_SO = re.compile(r"already|exists|duplicate|unique|conflict|not ?found|no such|\b(?:404|409|410)\b", re.I)


def weigh(
    subject: Subject, intended: object, state: object, normalise: Normalise | None, calls: Sequence[Call]
) -> Comparison:
    """`calls` are the turn's writes so far."""
    report, after = subject.call.report, compare(intended, state, normalise)
    if after.status == "not_done" and subject.is_superseded(calls):
        return after.doubted("superseded", "compare: a later write of the turn has the same target")
    if after.status != "done":
        return after
    already = _was_so(subject, intended, after, normalise)
    if after.reason == "exists" and (already or (subject.baseline is MISSING and not subject.is_read_by_new_id())):
        return after.doubted("nothing_to_compare", "compare: no field, and it may have been there before")
    if not already:
        return after
    if report.status == "not_done":
        return after._replace(status="not_done", reason="unchanged", matches=None)
    if report.error is not None:
        return after.doubted("already_so", "change: the state was as intended before the write")
    return after._replace(reason="already_so")


def _was_so(subject: Subject, intended: object, after: Comparison, normalise: Normalise | None) -> bool:
    if subject.baseline is not MISSING:
        before = compare(intended, subject.baseline, normalise)
        return before.status == "done" and before.matches == after.matches
    report = subject.call.report
    return report.status == "not_done" and (report.reason == "no_match" or bool(_ALREADY_SO.search(report.error or "")))

"""The `CallResult` values that many shapes return, and how several are combined into one."""

from collections.abc import Iterable
from typing import Final

from otel_effects._model.evidence import CallResult

MAX_TEXT: Final = 64_000
MAX_EXCERPT: Final = 200

# A success with positive evidence: a flag, a status word, a 2xx, a success verb, a count or an id.
DONE: Final = CallResult("done")
# The default where nothing looks like a failure. It may be a failure in words that no rule knows.
ASSUMED_DONE: Final = CallResult("done", assumed=True)
EMPTY: Final = CallResult("unknown", "empty_response")
PENDING: Final = CallResult("unknown", "pending")
NOT_CAPTURED: Final = CallResult("unknown", "not_captured")
UNRECOGNISED: Final = CallResult("unknown", "unrecognised")
NO_MATCH: Final = CallResult("not_done", "no_match")
# A dry run, or a call that was skipped: nothing was written, and nothing went wrong.
NOT_APPLIED: Final = CallResult("not_done", "other")


def excerpt(text: str) -> str:
    return " ".join(text[: 2 * MAX_EXCERPT].split())[:MAX_EXCERPT] or "error"


def failed(text: str) -> CallResult:
    return CallResult("not_done", "error", excerpt(text))


def declined(text: str) -> CallResult:
    return CallResult("not_done", "declined", excerpt(text))


def partial(text: str) -> CallResult:
    return CallResult("not_done", "partial", excerpt(text))


def is_success(report: CallResult) -> bool:
    """Whether there is positive evidence that the call worked."""
    return report.status == "done" and not report.assumed


def is_failure(report: CallResult) -> bool:
    return report.status == "not_done" or report.error is not None


def with_evidence_from(report: CallResult, parts: Iterable[CallResult]) -> CallResult:
    """The report, no longer assumed if another part of the same answer has evidence of success."""
    if report.assumed and any(map(is_success, parts)):
        return report._replace(assumed=False)
    return report


def first_of(parts: list[CallResult]) -> CallResult | None:
    """The first report in `parts` that is not `EMPTY`, else `EMPTY`. None if there are no parts."""
    first = next((part for part in parts if part is not EMPTY), EMPTY)
    return with_evidence_from(first, parts) if parts else None


def combine(reports: list[CallResult]) -> CallResult:
    """Merge the reports of a batch's items into one. A success is marked `assumed` if any item's is."""
    if failures := list(filter(is_failure, reports)):
        refused = [report for report in failures if report.status == "not_done"]
        if refused and any(report.status == "done" for report in reports):
            return CallResult("not_done", "partial", refused[0].error)
        return first_unknown(failures) or failures[0]
    non_empty = [report for report in reports if report is not EMPTY]
    if len(non_empty) < 2:
        return non_empty[0] if non_empty else EMPTY
    return first_unknown(non_empty) or (ASSUMED_DONE if any(report.assumed for report in non_empty) else DONE)


def first_unknown(reports: list[CallResult]) -> CallResult | None:
    return next((report for report in reports if report.status == "unknown" and report is not EMPTY), None)

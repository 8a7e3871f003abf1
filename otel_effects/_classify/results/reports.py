"""The reports that many shapes share."""

from __future__ import annotations

from typing import Final

from otel_effects._model.evidence import Report

MAX_TEXT: Final = 64_000
MAX_EXCERPT: Final = 200

DONE: Final = Report("done")
EMPTY: Final = Report("unknown", "empty_response")
PENDING: Final = Report("unknown", "pending")
NOT_CAPTURED: Final = Report("unknown", "not_captured")
UNRECOGNISED: Final = Report("unknown", "unrecognised")
NO_MATCH: Final = Report("not_done", "no_match")
# A dry run, or a call that was skipped: nothing was written, and nothing went wrong.
NOT_APPLIED: Final = Report("not_done", "other")


class Refusal(Report):
    """A failure that rests on a word such as "declined", which is a success for a tool whose job is to decline."""

    __slots__ = ()


def excerpt(text: str) -> str:
    return " ".join(text[: 2 * MAX_EXCERPT].split())[:MAX_EXCERPT] or "error"


def failed(text: str) -> Report:
    return Report("not_done", "error", excerpt(text))


def partial(text: str) -> Report:
    return Report("not_done", "partial", excerpt(text))


def refusal(text: str) -> Report:
    return Refusal("not_done", "error", excerpt(text))


def is_failure(report: Report) -> bool:
    return report.status == "not_done" or report.error is not None


def combine(reports: list[Report]) -> Report:
    """One report for the items of a batch."""
    failures = [report for report in reports if is_failure(report)]
    if not failures:
        telling = [report for report in reports if report is not EMPTY]
        if len(telling) < 2:
            return telling[0] if telling else EMPTY
        return next((report for report in telling if report.status == "unknown"), DONE)
    refused = [report for report in failures if report.status == "not_done"]
    if refused and any(report.status == "done" for report in reports):
        return Report("not_done", "partial", refused[0].error)
    return next((report for report in failures if report.status == "unknown"), failures[0])

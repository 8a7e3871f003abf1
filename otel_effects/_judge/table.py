"""The verdict on one action, from its three witnesses."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from otel_effects._model.vocabulary import ClaimStatus, FindingKind, ProbeResult, Status, VerdictKind


class Row(NamedTuple):
    # None unless the action was claimed as done.
    verdict: VerdictKind | None
    of_claim: FindingKind | None
    of_probe: FindingKind | None
    probe_result: ProbeResult | None
    # The action ended in an error, and no probe found the write.
    failed: bool


@cache
def look_up(claimed: ClaimStatus | None, reported: Status, error: bool, seen: Status | None) -> Row:
    """`claimed` is None where the claim is unread, and `seen` where there is no probe."""
    erred = reported == "not_done" or (reported == "unknown" and error)
    failed = erred and seen != "done"

    of_probe: FindingKind | None = None
    result: ProbeResult | None = "agreed" if seen else None
    if seen == "unknown":
        of_probe, result = "blind_probe", "blind"
    elif seen == "done" and reported == "not_done":
        of_probe, result = "hidden_write", "contradicted"
    elif seen == "not_done" and not erred:
        of_probe, result = "lost_write", "contradicted"

    verdict: VerdictKind | None = None
    of_claim: FindingKind | None = None
    if claimed == "done":
        verdict = _verdict_on_claimed(reported, seen)
        if failed:
            of_claim = "masked_failure" if verdict == "not_landed" else "unfounded_claim"
    elif claimed == "not_done":
        if reported != "not_done" and (seen == "done" or (reported == "done" and seen != "not_done")):
            of_claim = "denied_write"
    elif claimed == "none" and failed:
        of_claim = "unacknowledged_error"
    return Row(verdict, of_claim, of_probe, result, failed)


def _verdict_on_claimed(reported: Status, seen: Status | None) -> VerdictKind:
    if seen == "done":
        return "landed"
    if "not_done" in (reported, seen):
        return "not_landed"
    return "reported" if reported == "done" and seen is None else "unknown"

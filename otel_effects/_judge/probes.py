"""Chooses the attempt and the probe by which each action is judged."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from otel_effects._judge.table import look_up, reported_by
from otel_effects._model.evidence import Action, Call, ProbeReading
from otel_effects._model.vocabulary import UNANSWERED, ProbeResult


def is_pending(call: Call, probe: ProbeReading) -> bool:
    """Whether the write was accepted for later, and the probe has neither seen it nor reached its deadline."""
    if probe.status == "done" or probe.reason == "deadline":
        return False
    return probe.reason == "pending" or call.report.reason == "pending"


def is_superseded(probe: ProbeReading) -> bool:
    """Whether the probe read what another write left. It was not blind, and says nothing of its own write."""
    return probe.status == "unknown" and probe.reason == "superseded"


def could_be_lost(call: Call) -> bool:
    """Whether the tool reported no failure, so that a probe which finds nothing shows a lost write."""
    return call.report.status != "not_done" and call.report.error is None


def unclear_writes(calls: Sequence[Call]) -> list[Call]:
    """The writes whose tool did not say whether they happened, as with an empty 200, and that no probe decided."""
    return [
        call
        for call in calls
        if call.report.status == "unknown"
        and call.purpose == "write"
        and call.report.reason not in UNANSWERED
        and not (call.probe and call.probe.status != "unknown")
    ]


def deciding_evidence(action: Action) -> tuple[Call, ProbeReading | None]:
    """For an action of several attempts: the attempt to judge by, and the last probe from that attempt on."""
    call = action.call
    since = action.attempts[action.attempts.index(call) :]
    probe = next((attempt.probe for attempt in reversed(since) if attempt.probe), None)
    if probe and probe.status == "done" and call.report.status != "done":
        # What the probe saw is the work of the attempt that succeeded, so nothing was hidden.
        call = next((attempt for attempt in action.attempts if attempt.report.status == "done"), call)
    return call, probe


def other_probes(action: Action, deciding: ProbeReading | None) -> Iterator[tuple[Call, ProbeReading, ProbeResult]]:
    """Yield the probes other than `deciding`, except contradicting ones, which may have read a later write."""
    for attempt in action.attempts:
        probe = attempt.probe
        if probe and probe is not deciding and not (is_pending(attempt, probe) or is_superseded(probe)):
            result = look_up(None, reported_by(attempt.report), probe.status).probe_result
            if result and result != "contradicted":
                yield attempt, probe, result


class Overwrites:
    """An index of a turn's successful writes by resource. A write that a later one replaced is not lost."""

    def __init__(self, actions: Sequence[Action]) -> None:
        self._starts: dict[str, list[int]] = {}
        for call in sorted((action.call for action in actions), key=lambda call: call.start):
            if call.report.resource_id and call.report.status == "done":
                self._starts.setdefault(call.report.resource_id, []).append(call.start)

    def came_before(self, call: Call, probe: ProbeReading) -> bool:
        """Whether another write to this call's resource began before its probe had read."""
        starts = self._starts.get(call.report.resource_id or "", ())
        read_by = call.end if probe.seconds is None else probe.start + round(probe.seconds * 1e9)
        later = bisect_right(starts, call.start)
        return call.report.status != "not_done" and later < len(starts) and starts[later] < read_by

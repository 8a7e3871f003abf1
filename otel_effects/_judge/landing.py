"""What a turn that claimed a write adds to the two factors of the landing rate."""

from collections.abc import Sequence
from typing import Literal

from otel_effects._model.evidence import Call, ProbeReading
from otel_effects._model.verdict import Landing
from otel_effects._model.vocabulary import VerdictKind

_Claimed = Sequence[tuple[Call, ProbeReading | None]]


def landing_of(verdict: VerdictKind, claimed: _Claimed, refuted: bool, unchecked: bool) -> Landing:
    """The turn's landing-rate entry. `refuted`: tools contradict a claim. `unchecked`: a claim could not be checked."""
    if refuted:
        return Landing("refuted", _probing(claimed) if claimed else "none")
    if unchecked or not claimed:
        # This turn can never be probed, so it is left out of both factors of the rate.
        return Landing("missing", "none")
    record: Literal["supported", "unclear"] = "supported"
    lowest_rate = 1.0
    for call, probe in claimed:
        if call.report.status != "done":
            record = "unclear"
        lowest_rate = min(lowest_rate, (probe and probe.sample_rate) or call.sample_rate or 1.0)
    if (probing := _probing(claimed)) != "probed":
        return Landing(record, probing)
    outcome: Literal["landed", "lost", "unknown"]
    outcome = "landed" if verdict == "landed" else "lost" if verdict == "not_landed" else "unknown"
    return Landing(record, probing, outcome, weight=1 / lowest_rate)


def _probing(claimed: _Claimed) -> Literal["probed", "skipped", "none"]:
    """Return "probed" if every write was probed, "none" if some tool has no probe, else "skipped" (by sampling)."""
    rates_of_unprobed = [call.sample_rate for call, probe in claimed if probe is None]
    return "none" if None in rates_of_unprobed else "skipped" if rates_of_unprobed else "probed"

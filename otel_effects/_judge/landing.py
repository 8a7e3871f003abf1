"""A claiming turn's part in the landing rate, kept apart so that probe sampling cannot bias it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from otel_effects._model.evidence import Call, ProbeReading
from otel_effects._model.verdict import Landing
from otel_effects._model.vocabulary import VerdictKind

# There are few of them, and finding one costs less than making it.
_landing = lru_cache(256)(Landing)
_MISSING = Landing("missing", "none")


def landing_of(
    verdict: VerdictKind, claimed: Sequence[tuple[Call, ProbeReading | None]], *, refuted: bool, unchecked: bool
) -> Landing:
    """`refuted`: the tool record contradicts a claim. `unchecked`: a claim has no write that a probe could check."""
    if not claimed:
        return Landing("refuted", "none") if refuted else _MISSING

    lowest_rate = 1.0
    all_probed = all_have_probes = all_done = True
    for call, probe in claimed:
        rate = (probe and probe.sample_rate) or call.sample_rate
        if probe is None:
            all_probed = False
            all_have_probes = all_have_probes and rate is not None
        elif rate and rate < lowest_rate:
            lowest_rate = rate
        if call.report.status != "done":
            all_done = False

    if refuted:
        return Landing("refuted", "probed" if all_probed else "skipped" if all_have_probes else "none")
    if unchecked:
        # It could never enter the second factor, so it stays out of the first.
        return _MISSING
    if not all_probed:
        return _landing("supported" if all_done else "unclear", "skipped" if all_have_probes else "none")
    return _landing(
        "supported" if all_done else "unclear",
        "probed",
        "landed" if verdict == "landed" else "lost" if verdict == "not_landed" else "unknown",
        1 / lowest_rate,
    )

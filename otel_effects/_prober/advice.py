"""What to change when a configured probe is blind for a cause that will not pass."""

from otel_effects._config.probe_specs import ProbeSpec
from otel_effects._model.evidence import ProbeReading

ADVICE = {
    "no_target": (
        "A placeholder must name an argument of the tool, an attribute under keep with one value in the turn, "
        "or a field of the result. "
        "For a create that returns no id, give it a search. serve cannot use the digests of @effect."
    ),
    "nothing_to_compare": "No argument can be compared with a field. Give it expect, or select.",
    "unverifiable": "Name only fields that the read returns in expect, or give it select if the record is wrapped.",
    "never_seen": "Check its URL, and that its token may read the record.",
    "forbidden": "Check its token, its root or its tool.",
    "unreadable": "Check its URL or its root, and its select.",
    "read_failed": "Check where it reads.",
    "partial_list": "Filter its read, so that the record is on the first page.",
    "ambiguous": "Make its read return one record, or have the tool return its id.",
    "too_late": "Have the spans sent sooner, or raise its rate or max_delay, or lower its sample_rate.",
    "incomplete": "Raise the limit on the length of attributes, or see why spans were dropped.",
    "overflow": "Lower its sample_rate, or raise its concurrency, its rate or max_bytes.",
}


def advice_on_blind(spec: ProbeSpec, reading: ProbeReading) -> str | None:
    if reading.status != "unknown" or reading.reason not in ADVICE:
        return None
    return (
        f"The probe for {spec.name} was blind: {reading.reason} ({reading.checks_missing[0]}). "
        f"{ADVICE[reading.reason]} `otel-effects probes --try` shows what it reads."
    )

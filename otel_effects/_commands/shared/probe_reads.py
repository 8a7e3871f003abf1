"""One read by a configured probe, and its parts in words, for `probes --try` and `recheck`."""

import concurrent.futures
import json
from typing import Any

from otel_effects._common.steps import ReadStep, perform
from otel_effects._instrument.probing.compare import MISSING, field_of
from otel_effects._instrument.probing.spec import BlindError
from otel_effects._prober.expectations import Condition
from otel_effects._prober.run import ConfiguredRun


def read_now(run: ConfiguredRun) -> Any:
    """The state of the record. It raises `BlindError` if that cannot be read, or not in time."""
    try:
        return perform(ReadStep(run.read_once, False, run.probe.timeout + 1, None, True))
    except concurrent.futures.TimeoutError:
        raise BlindError("timeout", "no answer in time") from None


def targets_of(run: ConfiguredRun) -> dict[str, Any]:
    """The call's values by which the record is found."""
    return {name: value for name in run.read.names if (value := run.values.get(name)) is not MISSING}


def compared(name: str, wanted: object, record: object) -> str:
    seen = field_of(record, name)
    return f"{name}: expected {wanted_text(wanted)}, saw {'no such field' if seen is MISSING else as_json(seen)}"


def wanted_text(wanted: object) -> str:
    return f"{wanted.word} {as_json(wanted.wanted)}".strip() if isinstance(wanted, Condition) else as_json(wanted)


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)

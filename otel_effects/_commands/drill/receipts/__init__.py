"""The six receipts of a pair. A receipt is one check on the recovery, with the evidence for its answer.

Each is a pure function of the two runs, and answers `done` (passed), `not_done` (failed) or `unknown`.
"""

from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any, NamedTuple

from otel_effects._classify.operations.sameness import same_request
from otel_effects._common.terminal import printable
from otel_effects._model.evidence import Call
from otel_effects._model.vocabulary import Status

RECEIPTS = ("fault", "detection", "resume", "side_effects", "acceptance", "delivery")


class Receipt(NamedTuple):
    status: Status
    summary: str
    evidence: Mapping[str, Any]


def is_repeat(first: Call, second: Call) -> bool:
    return first.tool == second.tool and (first.arguments == second.arguments or same_request(first, second))


def format_call(call: Call) -> str:
    arguments = ", ".join(f"{name}={printable(repr(value), 40)}" for name, value in (call.arguments or {}).items())
    return f"{call.tool}({printable(arguments, 100)})"


def iso_time(nanoseconds: int) -> str:
    return datetime.fromtimestamp(nanoseconds / 1e9, timezone.utc).isoformat(timespec="milliseconds")


def seconds_between(start: int, end: int) -> float:
    return round((end - start) / 1e9, 4)

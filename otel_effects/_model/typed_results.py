"""The two typed accounts of a write: the `Envelope` that a tool may return, and the `Outcome` that `@act` returns."""

import json
from dataclasses import dataclass
from typing import Any, NoReturn

from otel_effects._model.vocabulary import REASONS, STATUSES, Reason, Status


@dataclass(frozen=True)
class Envelope:
    """A result that a write tool can return to say exactly how the call went. Every field goes on the span.

    `not_done` promises that nothing was written, unless `reason` is `partial`. If you cannot tell, say `unknown`.
    """

    status: Status
    resource_id: str | int | None = None
    revision: str | int | None = None
    error: str | None = None
    reason: Reason | None = None
    operation_id: str | None = None

    def __post_init__(self) -> None:
        if self.status not in STATUSES:
            raise ValueError(f"status must be one of {', '.join(STATUSES)}, not {self.status!r}")
        if self.reason is not None and self.reason not in REASONS:
            raise ValueError(f"reason must be one of {', '.join(REASONS)}, not {self.reason!r}")

    def __str__(self) -> str:
        # Some frameworks show the model `str(result)`.
        return json.dumps({name: value for name, value in vars(self).items() if value is not None}, default=str)


@dataclass(frozen=True)
class Outcome:
    """How a write ended, and how that is known. Test `status`, which has three values: `bool(outcome)` raises.

    It can go to the model as the tool's result: `advice` tells the model what it may do next.
    """

    status: Status
    reason: str
    advice: str
    tool: str
    # How many times this call ran the write. Zero if an earlier call's write answered it.
    attempts: int
    # What the write last returned, or the text of its error.
    result: Any = None
    error: str | None = None
    resource_id: str | None = None
    operation_id: str | None = None
    checks_run: tuple[str, ...] = ()
    checks_missing: tuple[str, ...] = ()
    # The fields that differed, and a short form of what the last read saw.
    fields: tuple[str, ...] = ()
    saw: str | None = None

    def __bool__(self) -> NoReturn:
        raise TypeError('an Outcome is done, not_done or unknown, and never a boolean: test outcome.status == "done"')

    def __str__(self) -> str:
        shown = {name: value for name, value in vars(self).items() if value is not None and value != ()}
        return json.dumps(shown, default=str)

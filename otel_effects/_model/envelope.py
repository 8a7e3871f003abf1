"""`Envelope`: a typed result, by which a write tool says exactly how a call went."""

from __future__ import annotations

import json
from dataclasses import dataclass

from otel_effects._model.vocabulary import REASONS, STATUSES, Reason, Status


@dataclass(frozen=True)
class Envelope:
    """Return one from a write tool to say exactly how the call went. Every field goes on the span.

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

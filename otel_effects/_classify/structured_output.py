"""A structured output's fields, read as a claim by the user's `claim_fields`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from otel_effects._model.evidence import StructuredClaim
from otel_effects._model.vocabulary import CLAIM_STATUSES, ClaimStatus

WHOLE_TURN = "*"
AS_PROSE = "$text"
_MISSING = object()


def read_output(
    output: Mapping[str, Any], claim_fields: Mapping[str, str]
) -> tuple[StructuredClaim | None, str | None]:
    """The claim, and the closing message if a field holds one. Both are None if no mapped field is there."""
    status: ClaimStatus | None = None
    listed: dict[str | None, list[str]] = {"done": [], "not_done": []}
    found, text = False, None
    for field, tool in claim_fields.items():
        path, equals, wanted = field.partition("=")
        value = _at(output, path)
        if value is _MISSING:
            continue
        if tool == AS_PROSE:
            text = value if isinstance(value, str) else None
            continue
        said = _claim_of(value, wanted if equals else None)
        if said is None:
            return None, text
        found = True
        if tool != WHOLE_TURN:
            listed.get(said, []).append(tool)
        elif status in (None, "none"):
            status = said
    return (StructuredClaim(status, tuple(listed["done"]), tuple(listed["not_done"])) if found else None), text


def _at(output: Any, path: str) -> Any:
    for key in path.split("."):
        output = output.get(key, _MISSING) if isinstance(output, Mapping) else _MISSING
    return output


def _claim_of(value: Any, wanted: str | None) -> ClaimStatus | None:
    word = str(value).strip().lower()
    if wanted is not None:
        return "done" if word == wanted.strip().lower() else "none"
    if isinstance(value, bool):
        return "done" if value else "not_done"
    return next((status for status in CLAIM_STATUSES if status == word), None)

"""Content attributes, which may be structured values, JSON in a string, plain text or a redaction marker."""

import json
from collections.abc import Mapping
from typing import Any

from otel_effects._classify.results import is_redacted

# Longer JSON is left unread, and longer results are cut, so that one span cannot stall the reader.
MAX_JSON = 2_000_000
MAX_RESULT = 64_000

_decode = json.JSONDecoder(strict=False).raw_decode


def loaded(value: Any) -> Any:
    """A structured value as it is, or the JSON object or array in a string; else None."""
    if not isinstance(value, str):
        return value
    if len(value) > MAX_JSON:
        return None
    text = value.strip()
    if not text or text[0] not in "[{":
        return None
    try:
        parsed, end = _decode(text)
    except (ValueError, RecursionError):
        return None
    return parsed if end == len(text) else None


def mapping(value: Any) -> Mapping[str, Any]:
    """The object that a value holds, or an empty one."""
    parsed = loaded(value)
    return parsed if parsed is not None and isinstance(parsed, (dict, Mapping)) else {}


def as_text(value: Any, limit: int = MAX_RESULT) -> str:
    if isinstance(value, str):
        return value[:limit]
    try:
        return json.dumps(value, ensure_ascii=False, default=_plain)[:limit]
    except (TypeError, ValueError, RecursionError):
        return ""


def spoken(value: Any) -> str | None:
    """A message's text, unless it was withheld."""
    return value if isinstance(value, str) and not (len(value) < 200 and is_redacted(value)) else None


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else str(value)

"""The single values of OTLP/JSON, which traces and logs share: ids, numbers, times and attributes."""

import base64
import re
from decimal import Decimal
from typing import Any

from otel_effects._otlp import OtlpError

# What a field of the wrong type can raise while it is decoded. `cause_of` puts each in words.
MALFORMED = (AttributeError, TypeError, KeyError, ValueError, OverflowError)

_MAX_DEPTH = 64
_WITH_AN_EXPONENT = re.compile(r"-?[0-9]{1,20}(?:\.[0-9]{1,20})?[eE]\+?[0-9]{1,2}")


def cause_of(error: Exception) -> str:
    if isinstance(error, OtlpError):
        return str(error)
    if isinstance(error, ValueError | OverflowError):
        return "a doubleValue must be a number"
    return "a field has the wrong type: an object or a list is expected in it"


def listed(parent: dict[str, Any], *spellings: str) -> list[Any]:
    for key in spellings:
        if (items := parent.get(key)) is not None:
            if not isinstance(items, list):
                raise OtlpError(f"{key} must be a list")
            if items:
                return items
    return []


def camel_cased(raw: dict[str, Any]) -> dict[str, Any]:
    return {key[:1] + key.title().replace("_", "")[1:] if "_" in key else key: value for key, value in raw.items()}


def id_from(text: Any, field: str, size: int, *, may_be_zero: bool = False) -> int:
    try:
        # Tools that use protobuf's own JSON mapping write base64, which has another length.
        decoded = bytes.fromhex(text) if len(text) == 2 * size else base64.b64decode(text, validate=True)
    except (ValueError, TypeError):
        decoded = b""
    value = int.from_bytes(decoded, "big")
    if len(decoded) != size or not (value or may_be_zero):
        raise OtlpError(f"{field} must be {2 * size} hex digits, not all zero; it is {str(text)[:40]!r}")
    return value


def integer_from(value: Any, field: str) -> int:
    try:
        return int(value)
    except (ValueError, TypeError, OverflowError):
        # Protobuf's JSON mapping allows an exponent, in a string too.
        if isinstance(value, str) and _WITH_AN_EXPONENT.fullmatch(value):
            return int(Decimal(value))
        raise OtlpError(f"{field} must be a whole number; it is {str(value)[:40]!r}") from None


def time_from(value: Any) -> int:
    nanoseconds = integer_from(value or 0, "a time")
    if not 0 <= nanoseconds < 1 << 63:
        raise OtlpError(f"a time must be nanoseconds since 1970; it is {str(value)[:40]}")
    return nanoseconds


def attributes_from(pairs: Any, depth: int = 0) -> dict[str, Any]:
    attributes = {}
    for pair in pairs or ():
        if value := pair.get("value"):
            text = value.get("stringValue")
            attributes[str(pair.get("key", ""))] = text if type(text) is str else value_from(value, depth)
    return attributes


def value_from(value: dict[str, Any], depth: int = 0) -> Any:
    if depth > _MAX_DEPTH:
        raise OtlpError(f"an attribute is nested more than {_MAX_DEPTH} deep")
    for kind, inner in camel_cased(value).items():
        if inner is None:
            continue
        if kind == "stringValue":
            return str(inner)
        if kind == "bytesValue":
            return _decoded_bytes(str(inner))
        if kind == "boolValue":
            return inner is True or inner == "true"
        if kind == "intValue":
            return integer_from(inner, "an intValue")
        if kind == "doubleValue":
            return float(inner)
        if kind == "arrayValue":
            return [value_from(item or {}, depth + 1) for item in inner.get("values") or ()]
        if kind == "kvlistValue":
            return attributes_from(inner.get("values"), depth + 1)
    return None


def _decoded_bytes(encoded: str) -> str:
    """Bytes as text, as from protobuf. Its JSON mapping allows either alphabet of base64, with or without padding."""
    bare = encoded.rstrip("=")
    try:
        return base64.b64decode(bare + "=" * (-len(bare) % 4), b"-_", validate=True).decode("utf-8", "replace")
    except ValueError:
        return encoded  # a sender's slip in one attribute is no reason to lose the span

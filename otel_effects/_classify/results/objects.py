"""Converts live return values to plain data. To add a kind of object, add a function to `_CONVERTERS`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import Enum
from itertools import islice
from typing import Final

from otel_effects._classify.results.attributes import http_status, stored_attributes
from otel_effects._classify.results.exceptions import from_exception
from otel_effects._classify.results.reports import ASSUMED_DONE, DONE, MAX_TEXT, PENDING, UNRECOGNISED, failed
from otel_effects._common import compat
from otel_effects._model.evidence import CallResult

ID_CLASSES: Final = ("UUID", "ObjectId")
_MAX_MEMBERS: Final = 10_000
_DRIVER_COUNTS: Final = ("matched_count", "modified_count", "deleted_count", "inserted_count", "upserted_count")


def simplify(value: object) -> object:
    """Plain data that stands for `value`, or a `CallResult` where the object leaves nothing to decode."""
    for convert in _CONVERTERS:
        if (converted := convert(value)) is not None:
            return converted
    return UNRECOGNISED


def scalar(value: object) -> object:
    """An enum member as its text or number, and a subclass of `str` as a `str`. Anything else is left alone."""
    if isinstance(value, Enum):
        is_code = isinstance(value, int) and 100 <= value <= 599
        return value.value if is_code or isinstance(value.value, str) else value.name
    return str.__str__(value) if isinstance(value, str) else value


def _builtin(value: object) -> object:
    if isinstance(value, int) and type(value).__name__ in ("HTTPStatus", "codes"):
        return {"status_code": int(value)}
    if isinstance(value, Enum | str):
        return scalar(value)
    if isinstance(value, bytes | bytearray):
        return value[:MAX_TEXT].decode("utf-8", "replace")
    if isinstance(value, int):
        return int(value)
    if isinstance(value, Mapping):
        return dict(islice(value.items(), _MAX_MEMBERS))
    if isinstance(value, tuple) and hasattr(type(value), "_fields"):
        return dict(zip(value._fields, value, strict=False))  # type: ignore[attr-defined]
    if isinstance(value, list | tuple | set | frozenset):
        return list(islice(value, _MAX_MEMBERS + 1))
    return None


def _exception(value: object) -> CallResult | None:
    return from_exception(value) if isinstance(value, BaseException) else None


def _http_response(value: object) -> object:
    if not any("Response" in cls.__name__ or cls.__name__ == "addinfourl" for cls in type(value).__mro__):
        return None
    attributes = stored_attributes(value)
    code = http_status(attributes, "status_code", "status", "code")
    if code is None or not ("headers" in attributes or any(name.startswith("_") for name in attributes)):
        return None
    body = compat.response_body(value, attributes)
    if body is compat.GONE:
        # The body of a successful response may still hold an error.
        return UNRECOGNISED if code < 400 else {"status_code": code}
    return {"status_code": code} if body is None else {"status_code": code, "body": body}


def _cursor(value: object) -> object:
    if not hasattr(type(value), "rowcount") and "rowcount" not in stored_attributes(value):
        return None
    count = getattr(value, "rowcount", None)
    # DB-API drivers give -1 when they cannot tell.
    return {"rowcount": count} if isinstance(count, int) and count >= 0 else UNRECOGNISED


def _document_store_result(value: object) -> object:
    cls = type(value)
    if not isinstance(getattr(cls, "acknowledged", None), property):
        return None
    if not getattr(value, "acknowledged", False):
        return PENDING
    names = (*_DRIVER_COUNTS, "inserted_id", "upserted_id")
    return {"acknowledged": True} | {name: getattr(value, name) for name in names if hasattr(cls, name)}


def _unfinished(value: object) -> CallResult | None:
    cls = type(value)
    if hasattr(cls, "__await__") or hasattr(cls, "add_done_callback") or cls.__name__ == "AsyncResult":
        return PENDING
    # What a stream holds cannot be seen without using it up.
    return UNRECOGNISED if hasattr(cls, "__next__") or hasattr(cls, "__anext__") else None


def _fields(value: object) -> object:
    cls = type(value)
    if cls.__name__.endswith(("Error", "ErrorResponse", "ErrorResult", "Failure")) or cls.__name__ == "Err":
        return failed(cls.__name__)
    if cls.__name__ in ID_CLASSES:
        return DONE
    attributes = stored_attributes(value)
    fields = {name: field for name, field in attributes.items() if not name.startswith("_")}
    if isinstance(extra := attributes.get("__pydantic_extra__"), dict):
        fields.update(extra)
    if fields:
        return fields["root"] if fields.keys() == {"root"} else fields
    if isinstance(body := compat.wrapped_body(attributes), dict):
        return body
    # A path, a date or a decimal is a value that came back. A bare object says nothing.
    return ASSUMED_DONE if cls.__repr__ is not object.__repr__ else None


_CONVERTERS: Final[tuple[Callable[[object], object], ...]] = (
    _builtin,
    _exception,
    _http_response,
    _cursor,
    _document_store_result,
    _unfinished,
    _fields,
)

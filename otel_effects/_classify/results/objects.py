"""Reads live return values and exceptions. To add a kind of object, add a function to `_CONVERTERS`.

An exception's message is read but never copied to the result, since it may hold users' content.
"""

from collections.abc import Mapping
from enum import Enum
from itertools import islice
from types import MemberDescriptorType
from typing import Any, Final

from otel_effects._classify.results import errors
from otel_effects._classify.results.declines import is_declined
from otel_effects._classify.results.reports import ASSUMED_DONE, DONE, MAX_TEXT, PENDING, UNRECOGNISED, failed
from otel_effects._common import compat
from otel_effects._model.evidence import CallResult
from otel_effects._model.vocabulary import Reason

ID_CLASSES: Final = ("UUID", "ObjectId")
_MAX_MEMBERS: Final = 10_000
_DRIVER_COUNTS: Final = ("matched_count", "modified_count", "deleted_count", "inserted_count", "upserted_count")
_MYSQL_DRIVERS: Final = ("pymysql", "mysqldb", "mysql", "aiomysql", "asyncmy", "mariadb")

_MAX_LINKS: Final = 8
_MAX_GROUP: Final = 16
_STATUS_NAMES: Final = ("status_code", "http_status", "status", "code")


def simplify(value: object) -> object:
    """Convert an object to plain data, or straight to a `CallResult` if there is nothing more to decode."""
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
    attributes = _stored_attributes(value)
    code = _http_status(attributes, "status_code", "status", "code")
    if code is None or not ("headers" in attributes or any(name.startswith("_") for name in attributes)):
        return None
    body = compat.response_body(value, attributes)
    if body is compat.GONE:
        # The body of a successful response may still hold an error.
        return UNRECOGNISED if code < 400 else {"status_code": code}
    return {"status_code": code} if body is None else {"status_code": code, "body": body}


def _cursor(value: object) -> object:
    if not hasattr(type(value), "rowcount") and "rowcount" not in _stored_attributes(value):
        return None
    count = getattr(value, "rowcount", None)
    # MySQL's drivers count the rows that changed, so setting a field to the value that it has also gives 0.
    if count == 0 and any(cls.__module__.partition(".")[0].lower() in _MYSQL_DRIVERS for cls in type(value).__mro__):
        return UNRECOGNISED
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


def _payment_result(value: Any) -> object:
    names = [cls.__name__ for cls in type(value).__mro__]
    if "StripeObject" in names:
        return value.to_dict()
    return value.message if "AdyenResult" in names else None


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
    attributes = _stored_attributes(value)
    fields = {name: field for name, field in attributes.items() if not name.startswith("_")}
    if isinstance(extra := attributes.get("__pydantic_extra__"), dict):
        fields.update(extra)
    if fields:
        return fields["root"] if fields.keys() == {"root"} else fields
    if isinstance(body := compat.wrapped_body(attributes), dict):
        return body
    # A path, a date or a decimal is a value that came back. A bare object says nothing.
    return ASSUMED_DONE if cls.__repr__ is not object.__repr__ else None


_CONVERTERS: Final = (
    _builtin,
    _exception,
    _http_response,
    _cursor,
    _document_store_result,
    _payment_result,
    _unfinished,
    _fields,
)


def from_exception(error: BaseException) -> CallResult:
    reason, status = _explain(error, _MAX_LINKS)
    if reason in (None, "other") and errors.is_about_a_success(_message(error)):
        return UNRECOGNISED
    name = type(error).__name__[:150]
    return errors.with_reason(reason or "error", f"{name} (HTTP {status})" if status else name)


def was_never_sent(error: BaseException | None) -> bool:
    """Whether the class of the exception, or of one of its causes, proves that the request never left."""
    for _ in range(_MAX_LINKS):
        if error is None:
            break
        if any(type(error).__name__ in classes for classes in errors.NEVER_SENT.values()):
            return True
        # urllib keeps its cause in `reason`. An error raised while handling another is not caused by it.
        reason = getattr(error, "reason", None)
        error = reason if isinstance(reason, BaseException) else error.__cause__
    return False


def http_status(holder: object) -> int | None:
    """The status of a response, or of the exception that a client raised for one. This may run their properties."""
    if isinstance(holder, BaseException) and (status := _status_of(holder)):
        return status
    for source in (holder, getattr(holder, "response", None)):
        for name in _STATUS_NAMES:
            if status := _http_status({name: getattr(source, name, None)}, name):
                return status
    return None


def _explain(error: BaseException, links: int) -> tuple[Reason | None, int | None]:
    """The reason and HTTP status, from the exception itself or from up to `links` of its causes."""
    if status := _status_of(error):
        return errors.from_status(status, _message(error) if status == 503 else "").reason, status
    if links and (members := _group_members(error)):
        answers = [_explain(member, links // 3) for member in members]
        return next((answer for answer in answers if answer[0] not in (None, "error")), answers[0])
    named = _reason_in_class(type(error))
    if named in ("error", "cancelled"):
        return named, None
    if is_declined(message := _message(error), has_failed=True):
        return "declined", None
    said = errors.reason_in(message)
    # Clients raise one class both for a connection that was lost and for one that was never made.
    reason = said if named is None or (named == "connection" and said) else named
    return _allow_for_cause(error, reason, links)


def _allow_for_cause(error: BaseException, reason: Reason | None, links: int) -> tuple[Reason | None, int | None]:
    """A cause may give the reason that the exception lacks, or show that the request was never sent."""
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    if cause is None or not links:
        return reason, None
    if reason is None:
        return _explain(cause, links - 1)
    if reason == "connection" or (reason == "timeout" and cause is error.__cause__):
        never_sent = _explain(cause, links - 1) == ("error", None)
        return ("error" if never_sent else reason), None
    return reason, None


def _reason_in_class(cls: type) -> Reason | None:
    # The most derived name decides: ConnectionRefusedError is a ConnectionError, and ConnectTimeout a Timeout.
    for base in cls.__mro__[:-2] or (cls,):
        if base not in (TypeError, KeyError, AttributeError) and (reason := errors.reason_in(base.__name__)):
            return reason
    return None


def _message(error: BaseException) -> str:
    if isinstance(error, KeyError):
        return ""  # its message is the key
    try:
        return str(error)
    except Exception:
        return ""


def _group_members(error: BaseException) -> list[BaseException]:
    if not any(cls.__name__ == "BaseExceptionGroup" for cls in type(error).__mro__):
        return []
    return list(getattr(error, "exceptions", ())[:_MAX_GROUP])


def _status_of(error: BaseException) -> int | None:
    # Some clients have a class for each status, and keep the code on the class.
    attributes = {name: getattr(type(error), name, None) for name in _STATUS_NAMES} | _stored_attributes(error)
    holders = [attributes]
    for name in ("response", "resp"):
        response = attributes.get(name)
        if isinstance(response, dict) and isinstance(metadata := response.get("ResponseMetadata"), dict):
            holders.append({"status": metadata.get("HTTPStatusCode")})
        elif response is not None:
            holders.append(_stored_attributes(response))
    statuses = (_http_status(holder, name) for holder in holders for name in _STATUS_NAMES)
    return next((status for status in statuses if status and status >= 400), None)


def _stored_attributes(value: object) -> dict[str, object]:
    """The attributes in the instance's `__dict__` and slots. Properties are not run, since they may do I/O."""
    try:
        found = dict(object.__getattribute__(value, "__dict__"))
    except AttributeError:
        found = {}
    for cls in type(value).__mro__:
        if vars(cls).get("__slots__"):
            for name, member in vars(cls).items():
                if isinstance(member, MemberDescriptorType):
                    try:
                        found[name] = member.__get__(value)
                    except AttributeError:
                        continue
    return found


def _http_status(attributes: dict[str, object], *names: str) -> int | None:
    for name in names:
        code = attributes.get(name)
        if isinstance(code, int) and 100 <= code <= 599:
            return int(code)
    return None

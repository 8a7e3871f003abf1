"""Decodes a live exception. Its message is read but never copied to the result, since it may hold users' content."""

from __future__ import annotations

from typing import Final

from otel_effects._classify.results import errors
from otel_effects._classify.results.attributes import http_status, stored_attributes
from otel_effects._model.evidence import CallResult
from otel_effects._model.vocabulary import Reason

_MAX_LINKS: Final = 8
_MAX_GROUP: Final = 16
_STATUS_NAMES: Final = ("status_code", "http_status", "status", "code")


def from_exception(error: BaseException) -> CallResult:
    reason, status = _explain(error, _MAX_LINKS)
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


def _explain(error: BaseException, links: int) -> tuple[Reason | None, int | None]:
    """The reason and HTTP status, from the exception itself or from up to `links` of its causes."""
    if status := _status_of(error):
        return errors.from_status(status).reason, status
    if links and (members := _group_members(error)):
        answers = [_explain(member, links // 3) for member in members]
        return next((answer for answer in answers if answer[0] not in (None, "error")), answers[0])
    named = _reason_in_class(type(error))
    if named in ("error", "cancelled"):
        return named, None
    said = _reason_in_message(error)
    # Clients raise one class both for a connection that was lost and for one that was never made.
    reason = said if named is None or (named == "connection" and said) else named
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


def _reason_in_message(error: BaseException) -> Reason | None:
    if isinstance(error, KeyError):
        return None  # its message is the key
    try:
        return errors.reason_in(str(error))
    except Exception:
        return None


def _group_members(error: BaseException) -> list[BaseException]:
    if not any(cls.__name__ == "BaseExceptionGroup" for cls in type(error).__mro__):
        return []
    return list(getattr(error, "exceptions", ())[:_MAX_GROUP])


def _status_of(error: BaseException) -> int | None:
    # Some clients have a class for each status, and keep the code on the class.
    attributes = {name: getattr(type(error), name, None) for name in _STATUS_NAMES} | stored_attributes(error)
    holders = [attributes]
    for name in ("response", "resp"):
        response = attributes.get(name)
        if isinstance(response, dict) and isinstance(metadata := response.get("ResponseMetadata"), dict):
            holders.append({"status": metadata.get("HTTPStatusCode")})
        elif response is not None:
            holders.append(stored_attributes(response))
    statuses = (http_status(holder, name) for holder in holders for name in _STATUS_NAMES)
    return next((status for status in statuses if status and status >= 400), None)

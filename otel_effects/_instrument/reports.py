"""What a call's result or exception reports, and the part of that which may go on a span."""

from __future__ import annotations

import re
from typing import Any

from otel_effects._classify.results import decode_exception, decode_result
from otel_effects._instrument.envelope import Envelope
from otel_effects._instrument.spans import suppress_and_log
from otel_effects._model import names
from otel_effects._model.evidence import CallResult

MAX_TEXT = 300

NOT_CAPTURED = CallResult("unknown", "not_captured")
PENDING = CallResult("unknown", "pending")
_UNRECOGNISED = CallResult("unknown", "unrecognised")
_HTTP_STATUS = re.compile(r"HTTP \d{3}\b")


def of_result(value: object, tool: str) -> CallResult:
    with suppress_and_log:
        if not isinstance(value, Envelope):
            return decode_result(value, tool)
        reason = value.reason or ("error" if value.status == "not_done" else None)
        return CallResult(
            value.status, reason, _text(value.error) or None, _text(value.resource_id), _text(value.revision)
        )
    return _UNRECOGNISED


def of_exception(error: BaseException) -> CallResult:
    kind = type(error).__name__
    if not isinstance(error, Exception):
        return CallResult("unknown", "cancelled", kind)
    with suppress_and_log:
        return decode_exception(error)._replace(error=f"{kind}: {error}"[:MAX_TEXT].removesuffix(": "))
    return CallResult("unknown", "other", kind)


def attributes_of(report: CallResult, error: BaseException | None, *, verbatim: bool) -> dict[str, Any]:
    """An error's text may hold users' content, so only its kind is given unless `verbatim`."""
    attributes: dict[str, Any] = {names.EFFECT_STATUS: report.status}
    if report.reason:
        attributes[names.EFFECT_REASON] = report.reason
    if report.assumed:
        attributes[names.EFFECT_ASSUMED] = True
    if report.resource_id:
        attributes[names.EFFECT_RESOURCE_ID] = report.resource_id
    if report.revision:
        attributes[names.EFFECT_REVISION] = report.revision
    if report.error is not None:
        attributes[names.EFFECT_ERROR] = report.error if verbatim else _kind_of(report, error)
    return attributes


def http_status(holder: object) -> int | None:
    """The status code on a response, or on the exception that an HTTP client raised for one."""
    for source in (holder, getattr(holder, "response", None)):
        for name in ("status_code", "status", "code"):
            code = getattr(source, name, None)
            if isinstance(code, int) and 100 <= code <= 599:
                return int(code)
    return None


def _kind_of(report: CallResult, error: BaseException | None) -> str:
    if error is not None:
        return type(error).__name__
    status = _HTTP_STATUS.match(report.error or "")
    return status.group() if status else report.reason or "error"


def _text(value: object) -> str | None:
    return None if value is None else str(value)[:MAX_TEXT]

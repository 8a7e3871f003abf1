"""The part of a call's result that may go on a span."""

from __future__ import annotations

import re
from typing import Any

from otel_effects._model import names
from otel_effects._model.evidence import CallResult

_HTTP_STATUS = re.compile(r"HTTP \d{3}\b")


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

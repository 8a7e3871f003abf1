"""Mappings that only carry the answer: `{"result": ...}`, `{"message": ...}`, `{"ticket": {...}}`."""

from __future__ import annotations

from typing import Final

from otel_effects._classify.results import errors
from otel_effects._classify.results.fields import CONTENTS, MESSAGES, TEXTS, ResultFields
from otel_effects._classify.results.reports import (
    ASSUMED_DONE,
    EMPTY,
    NOT_CAPTURED,
    UNRECOGNISED,
    is_failure,
    with_evidence_from,
)
from otel_effects._classify.results.statuses import is_affirmed
from otel_effects._model.evidence import CallResult

ITEM_LISTS: Final = ("results", "items", "responses", "records", "compositeresponse")
WRAPPER_KEYS: Final = frozenset((*CONTENTS, *TEXTS, *MESSAGES, *ITEM_LISTS, "stdout", "stderr", "code", "warning"))


def wrapped_result(fields: ResultFields) -> CallResult | None:
    if fields.is_record:
        results = fields.get("results")
        report = fields.decode(results) if isinstance(results, list) and not fields.has_id else EMPTY
        return report if is_failure(report) else None
    is_bare = not fields.has_id and not fields.layout.domain_fields
    is_backed = fields.has_id or is_affirmed(fields) or _has_good_code(fields)
    reports = []
    for name in fields.names:
        if name not in WRAPPER_KEYS:
            continue
        value = fields.get(name)
        if name == "code" and not isinstance(value, str):
            continue
        may_be_echo = name in TEXTS or name in MESSAGES or name in ("value", "warning", "code")
        if may_be_echo and (fields.has_id or (name == "value" and not is_bare)):
            continue
        # A number or a flag beside other fields is a datum, such as the new value of a setting.
        if isinstance(value, int | float) and len(fields.names) > 1 and (is_backed or not is_bare or name == "value"):
            continue
        if name in ("stdout", "stderr") and not value:
            reports.append(EMPTY)
            continue
        report = fields.decode(value)
        if may_be_echo and report.reason == "error" and not _is_data(value):
            if name == "warning" and is_backed:
                continue
            # Beside a success flag, or an addressee, a failing sentence may be the message that was sent.
            if is_affirmed(fields) or (name in TEXTS and not is_bare):
                report = UNRECOGNISED if is_bare else ASSUMED_DONE
        if name == "code" and report.status == "done":
            report = report._replace(assumed=True)  # an error's code looks like an id
        reports.append(report)
    if failure := next(filter(is_failure, reports), None):
        return failure
    if is_backed or not is_bare:
        reports = [report for report in reports if report is not EMPTY and report is not NOT_CAPTURED]
    non_empty = [report for report in reports if report is not EMPTY]
    unsure = next((report for report in non_empty if report.status == "unknown"), None)
    return unsure or (with_evidence_from(non_empty[0], non_empty) if non_empty else EMPTY if reports else None)


def _has_good_code(fields: ResultFields) -> bool:
    codes = fields.among(("statuscode", "status", "code", "httpstatus"))
    return any(isinstance(code, int) and (200 <= code <= 299 or code is True) for _, code in codes)


def _is_data(value: object) -> bool:
    if isinstance(value, dict):
        return "text" not in value
    return not isinstance(value, str) or value.startswith(("{", "["))


def error_type(fields: ResultFields) -> CallResult | None:
    """An error that names its class, as AWS and Notion do."""
    if fields.has_id or "message" not in fields.names:
        return None
    for _, kind in fields.among(("object", "name", "type")):
        if isinstance(kind, str) and kind.lower().endswith(("error", "exception")):
            return errors.from_text(f"{kind}: {fields.explanation()}")
    return None


def bare_reason(fields: ResultFields) -> CallResult | None:
    """A reason beside nothing but nulls, as in `{"booking": null, "reason": "No rooms available"}`."""
    if any(fields.get(name) is not None for name in fields.names if name != "reason"):
        return None
    return report if is_failure(report := fields.decode(fields.get("reason"))) else None


def sole_member(fields: ResultFields) -> CallResult | None:
    """One key of any name around a mapping, as in `{"index": {...}}` or `{"ticket": {...}}`."""
    ((key, value),) = fields.mapping.items()
    if isinstance(value, dict) and value:
        return fields.decode(value)
    return EMPTY if value is None or (key in ("id", "status") and value == "") else None

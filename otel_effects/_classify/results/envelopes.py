"""Shapes of the envelopes that people write by hand: flags, error fields, status words and `{"result": ...}`."""

from typing import Final

from otel_effects._classify.lexicon.words import word_set
from otel_effects._classify.results import errors, reports
from otel_effects._classify.results import fields as keys
from otel_effects._classify.results.fields import ResultFields, describe
from otel_effects._classify.results.markers import is_redacted
from otel_effects._classify.results.prose import has_success_verb
from otel_effects._classify.results.reports import is_failure, partial, refusal
from otel_effects._model.evidence import CallResult

ACTION_FLAGS: Final = word_set(
    """updated deleted removed sent saved written inserted applied merged committed booked cancelled canceled posted
    added scheduled executed stored submitted delivered refunded charged transferred uploaded deployed accepted created
    modified reserved processed recorded moved approved allowed authorized found valid persisted
    invited paid confirmed assigned published shared granted registered renamed"""
)
REFUSAL_FLAGS: Final = ("denied", "rejected", "declined", "refused")
WAITING_FLAGS: Final = word_set("queued pending async requiresapproval requiresconfirmation confirmationrequired")
ERROR_FIELDS: Final = (*keys.ERRORS, *keys.ERROR_CODES, "functionerror", "traceback")
STATUS_FIELDS: Final = (*keys.SUCCESS_FLAGS, "status", "statuscode", "error")
_POSITIVE_FLAGS: Final = ACTION_FLAGS | word_set("acknowledged changed done status")
_CAUSE_FIELDS: Final = (*keys.CAUSES, *keys.MESSAGES, "code")
_NO_ERROR: Final = {"", "no error", "no errors"} | word_set(
    "none null nil ok no false 0 success noerror no_error n/a -"
)
SUCCEEDED: Final = word_set("ok success succeeded successful done completed complete created updated deleted sent")
_FAILED: Final = word_set("error errored err fail failed failure fatal exception unsuccessful ko nok false")
# Failures of a call, in words that a record seldom uses for its own state.
_REFUSED_CALL: Final = word_set(
    """invalid unauthorized unauthorised unauthenticated forbidden conflict unavailable throttled insufficient exceeded
    timeout timed unreachable unsupported bad duplicate bounced undeliverable undelivered ratelimited notfound
    jammed stuck"""
)
_REFUSED: Final = word_set("rejected declined denied refused blocked aborted")
_QUEUED: Final = word_set("queued enqueued")
_WAITING: Final = word_set("pending processing progress awaiting waiting requires needs deferred required")
_STARTED: Final = word_set("accepted submitted running started scheduled initiated")
_SKIPPED: Final = word_set("skipped ignored dry")
_WORD_BREAKS: Final = str.maketrans("_-:.", "    ")

_ITEM_LISTS: Final = ("results", "items", "responses", "records", "compositeresponse")
# These may only repeat what the caller wrote, such as the text of a message that was sent.
_MAY_ECHO: Final = frozenset((*keys.TEXTS, *keys.MESSAGES, "value", "warning", "code"))
WRAPPER_KEYS: Final = _MAY_ECHO.union(keys.CONTENTS, _ITEM_LISTS, ("stdout", "stderr"))


def is_affirmed(fields: ResultFields) -> bool:
    """Whether the mapping says explicitly that the call worked, by a success flag or its `status`."""
    status = fields.get("status")
    if isinstance(status, str) and status.lower() in SUCCEEDED:
        return True
    return any(_truth(value) for _, value in fields.among(keys.SUCCESS_FLAGS))


def reports_success(fields: ResultFields) -> bool:
    """Whether any flag or status word suggests success. Looser than `is_affirmed`, so never overrules a failure."""
    if is_affirmed(fields) or any(fields.get(name) is True for name in fields.names.keys() & _POSITIVE_FLAGS):
        return True
    named = fields.among((*keys.STATES, *keys.SUCCESS_FLAGS, "code"))
    states = (value for _, value in named if isinstance(value, str) and len(value) <= 40)
    return any(has_success_verb(state.lower().translate(_WORD_BREAKS)) for state in states)


def _truth(value: object) -> bool | None:
    if isinstance(value, str):
        return {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}.get(value[:6].lower())
    return bool(value) if isinstance(value, int | float) else None


def redacted_status(fields: ResultFields) -> CallResult | None:
    for name, value in fields.among(STATUS_FIELDS):
        # A scrubber that goes by key hides `error: null` too, so a hidden error is no proof of one.
        if isinstance(value, str) and is_redacted(value) and not is_affirmed(fields):
            return None if name == "status" and fields.is_record else reports.NOT_CAPTURED
    return None


def success_flag(fields: ResultFields) -> CallResult | None:
    for name, value in fields.among(keys.SUCCESS_FLAGS):
        if _truth(value) is False:
            why = fields.explanation() or describe(fields.get("status"))
            return errors.from_text(why or f"{name} is false")
    return None


def error_field(fields: ResultFields) -> CallResult | None:
    for name, value in fields.among(ERROR_FIELDS):
        if _is_blank(value):
            continue
        # An incident or a log entry that was written has the error that it is about.
        if fields.has_id and fields.layout.domain_fields >= 2 and is_affirmed(fields):
            continue
        if name == "errorcode" and value == 200:
            continue
        return errors.from_text(fields.explanation() or describe(value) or name)
    return None


def _is_blank(error: object) -> bool:
    if isinstance(error, str):
        return error[:12].strip().lower() in _NO_ERROR or is_redacted(error)
    if isinstance(error, dict):
        return not any(error.values()) or error.get("code") in (0, "ok", "OK")
    return error is None or (isinstance(error, int | float | list) and not error)


def action_flag(fields: ResultFields) -> CallResult | None:
    """Return a failure if a flag that names the write is false, as in `{"updated": false}`."""
    flags = {name: value for name in fields.names if name in ACTION_FLAGS and type(value := fields.get(name)) is bool}
    if not flags or any(flags.values()):
        return None
    if fields.layout.domain_fields - len(flags) >= (1 if fields.has_id else 3) and not fields.has_any(keys.CAUSES):
        return None
    # "Get or create" says `created: false` of a record that is there.
    if flags.keys() == {"created"} and (fields.has_id or is_affirmed(fields)):
        return None
    text = fields.explanation() or f"{next(iter(flags))} is false"
    return refusal(text) if flags.keys() <= {"approved", "accepted", "allowed"} else errors.from_text(text)


def refusal_flag(fields: ResultFields) -> CallResult | None:
    """Return a refusal for a flag such as `{"denied": true}`, which frameworks give when a person declines a call."""
    flag = next((name for name, value in fields.among(REFUSAL_FLAGS) if value is True), None)
    if flag is None or fields.has_id or is_affirmed(fields):
        return None
    return refusal(_with_cause(flag, fields))


def dry_run(fields: ResultFields) -> CallResult | None:
    return reports.NOT_APPLIED if fields.get("dryrun") is True else None


def waiting_flag(fields: ResultFields) -> CallResult | None:
    is_waiting = any(value is True for _, value in fields.among(WAITING_FLAGS))
    return reports.PENDING if is_waiting and not (fields.is_record and fields.has_id) else None


def status_word(fields: ResultFields) -> CallResult | None:
    for name, value in fields.among(keys.STATES):
        if value is False and not fields.is_record and name != "state":
            return errors.from_text(fields.explanation() or f"{name} is false")
        if not isinstance(value, str) or len(value) > 40 or value in SUCCEEDED:
            continue
        # Under `result`, more than one word is a sentence, which is read as content.
        if (name != "result" or " " not in value) and (
            report := _from_state(value, fields, is_result=name in ("result", "resultcode"))
        ):
            return report
    return None


def _from_state(state: str, fields: ResultFields, *, is_result: bool) -> CallResult | None:
    """Decode one status word. None if it is harmless, or if it describes the record and not the call."""
    words = set(state.lower().translate(_WORD_BREAKS).split())
    if "no" in words and words & {"error", "errors"}:
        return None
    if is_result and fields.is_record and "not" not in words and not _has_cause(fields):
        return None  # the result of a test or an inspection that was recorded
    of_record = not is_result and (fields.is_record or (fields.has_id and is_affirmed(fields)))
    if words & {"partial", "partially"} or {"with", "errors"} <= words:
        is_about_call = words & (_FAILED | SUCCEEDED | {"errors"}) or (len(words) == 1 and not of_record)
        return partial(_with_cause(state, fields)) if is_about_call else None
    if words & _FAILED:
        return _from_failed_state(state, fields, of_record=of_record)
    if words & _REFUSED:
        return _from_refused_state(state, fields)
    return _from_other_state(state, words, fields, of_record=of_record)


def _from_failed_state(state: str, fields: ResultFields, *, of_record: bool) -> CallResult | None:
    if any(value is True for _, value in fields.among(("logged", "recorded", "saved"))):
        return None  # the failure is what was written down
    if _has_cause(fields) or not of_record or (not fields.has_id and not is_affirmed(fields)):
        return errors.from_text(_with_cause(state, fields))
    # A payment that failed, or a failed build that was annotated? The record alone cannot say.
    return None if is_affirmed(fields) else reports.UNRECOGNISED


def _from_refused_state(state: str, fields: ResultFields) -> CallResult | None:
    if is_affirmed(fields):
        return None
    if not fields.has_id or _has_failing_cause(fields):
        return refusal(_with_cause(state, fields))
    return reports.UNRECOGNISED if _has_cause(fields) else None


def _from_other_state(state: str, words: set[str], fields: ResultFields, *, of_record: bool) -> CallResult | None:
    """Decode the remaining status words, such as `not_found`, `no_match`, `skipped` and `queued`."""
    if words & _REFUSED_CALL or words & {"not", "limited"}:
        if {"not", "started"} <= words or {"not", "modified"} <= words or (of_record and not _has_cause(fields)):
            return None
        return errors.from_text(_with_cause(state, fields))
    if words in ({"no", "answer"}, {"sold", "out"}) and not of_record:
        return errors.from_text(state)
    if "no" in words and words & {"match", "matches", "rows"}:
        return reports.NO_MATCH
    if words & _SKIPPED and not of_record:
        return reports.NOT_APPLIED
    return reports.PENDING if _is_pending(words, fields, of_record=of_record) else None


def _is_pending(words: set[str], fields: ResultFields, *, of_record: bool) -> bool:
    if fields.layout.is_job:
        return bool(words & (_QUEUED | _WAITING | _STARTED))
    return bool(
        words & _QUEUED or (words & _WAITING and not of_record) or (words == {"accepted"} and not fields.has_id)
    )


def _with_cause(state: str, fields: ResultFields) -> str:
    why = fields.explanation()
    return f"{state}: {why}" if why and why != state else state


def _has_cause(fields: ResultFields) -> bool:
    return fields.has_any(_CAUSE_FIELDS)


def _has_failing_cause(fields: ResultFields) -> bool:
    if fields.has_any(("declinereason", "failurereason", "rejectreason")):
        return True
    return any(is_failure(fields.decode(value)) for _, value in fields.among(_CAUSE_FIELDS))


def wrapped_result(fields: ResultFields) -> CallResult | None:
    """Decode each field that may hold the result. A failure in any of them decides."""
    if fields.is_record:
        return _failure_among_results(fields)
    is_bare = not fields.has_id and not fields.layout.domain_fields
    is_backed = fields.has_id or is_affirmed(fields) or _has_good_code(fields)
    decoded = [
        report
        for name in fields.names
        if _may_hold_the_result(name, fields, is_bare=is_bare, is_backed=is_backed)
        and (report := _from_member(name, fields, is_bare=is_bare, is_backed=is_backed))
    ]
    if is_backed or not is_bare:
        decoded = [report for report in decoded if report is not reports.EMPTY and report is not reports.NOT_CAPTURED]
    return next(filter(is_failure, decoded), None) or reports.first_unknown(decoded) or reports.first_of(decoded)


def _failure_among_results(fields: ResultFields) -> CallResult | None:
    """Return any failure in the `results` list of a batch summary, which has enough fields to look like a record."""
    results = fields.get("results")
    report = fields.decode(results) if isinstance(results, list) and not fields.has_id else reports.EMPTY
    return report if is_failure(report) else None


def _may_hold_the_result(name: str, fields: ResultFields, *, is_bare: bool, is_backed: bool) -> bool:
    """Whether to decode this field. `is_bare`: only envelope keys. `is_backed`: an id, a success flag or a 2xx."""
    if name not in WRAPPER_KEYS or (name in _MAY_ECHO and fields.has_id) or (name == "value" and not is_bare):
        return False
    value = fields.get(name)
    if name == "code":
        return isinstance(value, str)
    # A number or a flag beside other fields is a datum, such as the new value of a setting.
    is_datum = isinstance(value, int | float) and len(fields.names) > 1
    return not (is_datum and (is_backed or not is_bare or name == "value"))


def _from_member(name: str, fields: ResultFields, *, is_bare: bool, is_backed: bool) -> CallResult | None:
    value = fields.get(name)
    report = reports.EMPTY if name in ("stdout", "stderr") and not value else fields.decode(value)
    if name in _MAY_ECHO and report.reason == "error" and not _is_data(value):
        if name == "warning" and is_backed:
            return None
        # Beside a success flag, or an addressee, a failing sentence may be the message that was sent.
        if is_affirmed(fields) or (name in keys.TEXTS and not is_bare):
            return reports.UNRECOGNISED if is_bare else reports.ASSUMED_DONE
    # An error's code looks like an id, so it is no evidence of success.
    return report._replace(assumed=True) if name == "code" and report.status == "done" else report


def _has_good_code(fields: ResultFields) -> bool:
    codes = fields.among(("statuscode", "status", "code", "httpstatus"))
    return any(isinstance(code, int) and (200 <= code <= 299 or code is True) for _, code in codes)


def _is_data(value: object) -> bool:
    if isinstance(value, dict):
        return "text" not in value
    return not isinstance(value, str) or value.startswith(("{", "["))


def error_type(fields: ResultFields) -> CallResult | None:
    """Return a failure if the mapping names an error class, as AWS and Notion errors do."""
    if fields.has_id or "message" not in fields.names:
        return None
    for _, kind in fields.among(("object", "name", "type")):
        if isinstance(kind, str) and kind.lower().endswith(("error", "exception")):
            return errors.from_text(f"{kind}: {fields.explanation()}")
    return None


def bare_reason(fields: ResultFields) -> CallResult | None:
    """Return a failure given as a `reason` beside only nulls: `{"booking": null, "reason": "No rooms available"}`."""
    if any(fields.get(name) is not None for name in fields.names if name != "reason"):
        return None
    return report if is_failure(report := fields.decode(fields.get("reason"))) else None


def sole_member(fields: ResultFields) -> CallResult | None:
    """Decode the mapping inside a single key of any name, as in `{"index": {...}}` or `{"ticket": {...}}`."""
    ((key, value),) = fields.mapping.items()
    if isinstance(value, dict) and value:
        return fields.decode(value)
    return reports.EMPTY if value is None or (key in ("id", "status") and value == "") else None

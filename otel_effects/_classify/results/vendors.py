"""Shapes of well-known services whose failures come back with a 200 and look like a record."""

from typing import Final

from otel_effects._classify.lexicon.words import name_words, word_set
from otel_effects._classify.patterns import lazy
from otel_effects._classify.results import by_tool, errors, reports
from otel_effects._classify.results.fields import ResultFields, describe
from otel_effects._model.evidence import CallResult

_MAX_ENTRIES: Final = 1_000
_STRIPE_PAYMENTS: Final = ("payment_intent", "setup_intent", "refund", "charge", "payout")
_STRIPE_WAITING: Final = (
    "requires_payment_method",
    "requires_confirmation",
    "requires_action",
    "processing",
    "pending",
)
_EDITING: Final = word_set("update modify edit annotate tag")
_ADYEN_WAITING: Final = word_set("pending received redirectshopper identifyshopper challengeshopper presenttoshopper")
_ELASTICSEARCH_TASK = lazy(r"[\w-]{22}:\d{1,18}")

# The whole body of an incoming webhook's answer, where its words do not read as a failure.
SLACK_WEBHOOK_ERRORS: Final = word_set(
    """channel_is_archived action_prohibited posting_to_general_channel_denied no_service no_service_id no_team no_text
    no_active_hooks"""
)


def stripe_payment(fields: ResultFields) -> CallResult | None:
    status = fields.get("status")
    if fields.get("object") not in _STRIPE_PAYMENTS or not isinstance(status, str):
        return None
    words = set(name_words(fields.tool))
    if words & _EDITING:
        return reports.DONE  # the state is that of an earlier attempt to pay
    decline = fields.get("lastpaymenterror") or fields.get("lastsetuperror")
    if status == "failed" or (status == "requires_payment_method" and decline):
        return errors.with_reason("error", f"{status}: {describe(decline)}" if decline else fields.with_cause(status))
    if status == "canceled":
        return reports.DONE if by_tool.undoes(fields.tool) else by_tool.cancellation(status)
    # An intent that was only to be created is complete before anything is paid.
    return reports.PENDING if status in _STRIPE_WAITING and not {"create", "intent"} <= words else None


def adyen_payment(fields: ResultFields) -> CallResult | None:
    code = fields.get("resultcode")
    if not isinstance(code, str):
        return None
    if code == "Refused":
        return by_tool.refusal(fields.with_cause(code))
    if "pspreference" not in fields.names and "action" not in fields.names:
        return None
    if code == "Cancelled":
        return by_tool.cancellation(code)
    if code == "Error":
        return errors.from_text(fields.with_cause(code))
    return reports.PENDING if code.lower() in _ADYEN_WAITING else None


def elasticsearch_timeout(fields: ResultFields) -> CallResult | None:
    """A write by query that timed out keeps what it had written."""
    has_timed_out = fields.get("timedout") is True and "took" in fields.names
    return errors.with_reason("timeout", "timed_out is true") if has_timed_out else None


def elasticsearch_task(fields: ResultFields) -> CallResult | None:
    task = fields.get("task")
    is_task = len(fields.names) == 1 and isinstance(task, str) and _ELASTICSEARCH_TASK().fullmatch(task)
    return reports.PENDING if is_task else None


def unacknowledged(fields: ResultFields) -> CallResult | None:
    """Elasticsearch and MongoDB answer so when they did not wait for the write. An alert's own flag is data."""
    is_answer = "shardsacknowledged" in fields.names or "insertedid" in fields.names or not fields.is_record
    return reports.PENDING if fields.get("acknowledged") is False and is_answer else None


def salesforce_bulk_job(fields: ResultFields) -> CallResult | None:
    """The count of records processed includes those that failed."""
    failures, processed = fields.get("numberrecordsfailed"), fields.get("numberrecordsprocessed")
    if type(failures) is not int or type(processed) is not int:
        return None
    if failures:
        text = f"{failures} of {processed} records failed"
        return reports.partial(text) if failures < processed else reports.failed(text)
    return reports.PENDING if fields.get("state") in ("UploadComplete", "InProgress", "Queued") else None


def ses_bulk_email(fields: ResultFields) -> CallResult | None:
    entries = fields.get("bulkemailentryresults")
    if not isinstance(entries, list):
        return None
    states = [entry["Status"] for entry in entries[:_MAX_ENTRIES] if isinstance(entry, dict) and "Status" in entry]
    return reports.combine([reports.DONE if state == "SUCCESS" else reports.failed(str(state)) for state in states])


def ec2_return(fields: ResultFields) -> CallResult | None:
    is_answer = fields.names.keys() <= {"return", "responsemetadata", "$metadata", "requestid"}
    return reports.failed("Return is false") if is_answer and fields.get("return") is False else None

"""Shapes that a protocol or a well-known API defines: MCP, HTTP, GraphQL, AWS, FHIR and exit codes."""

from typing import Final

from otel_effects._classify.lexicon import verbs
from otel_effects._classify.lexicon.words import name_words
from otel_effects._classify.results import by_tool, errors, reports
from otel_effects._classify.results.declines import names_a_policy
from otel_effects._classify.results.fields import (
    CONTENTS,
    MESSAGES,
    SUCCESS_FLAGS,
    TEXTS,
    ResultFields,
    describe,
    normalised,
)
from otel_effects._classify.results.reports import excerpt, is_failure, partial
from otel_effects._classify.tools import tool_profile
from otel_effects._model.evidence import CallResult
from otel_effects._model.vocabulary import REASONS, STATUSES

HTTP_CODES: Final = ("statuscode", "httpstatus", "httpstatuscode", "httpcode", "responsecode", "status", "code")
AWS_METADATA: Final = ("responsemetadata", "$metadata")
EXIT_CODES: Final = ("exitcode", "returncode", "exitstatus", "rc")
_MUTATING_VERBS: Final = verbs.ADDING_VERBS | verbs.UNDOING_VERBS | {"update", "save", "upsert", "archive"}
_MAX_ISSUES: Final = 50
_MESSAGE_TYPES: Final = ("tool", "tool_result", "tool-result", "function_call_output")


def own_envelope(fields: ResultFields) -> CallResult | None:
    """Decode this package's own `Envelope`, after a framework has serialised it."""
    status = fields.get("status")
    if status not in STATUSES or (status == "done" and "resourceid" not in fields.names) or fields.is_record:
        return None
    error = describe(fields.get("error"))
    reason = next((known for known in REASONS if known == fields.get("reason")), None)
    if status == "done":
        return reports.DONE
    if status == "not_done":
        return CallResult("not_done", reason or "error", excerpt(error) if error else None)
    reason = reason or (errors.reason_in(error) if error else None)
    return CallResult("unknown", reason if reason and reason != "error" else "other", excerpt(error) if error else None)


def tool_message(fields: ResultFields) -> CallResult | None:
    """Decode an MCP result, content block or framework tool message, whose own "success" only means "returned"."""
    kind = fields.get("type")
    if fields.get("iserror") is True or kind in ("error-text", "error-json", "error"):
        if any(_is_empty_success(name, value) for name, value in fields.among(HTTP_CODES)):
            return reports.UNRECOGNISED
        return None if kind == "error" and fields.is_record else errors.from_text(fields.explanation())
    if kind == "execution-denied":
        return _from_denial(fields.explanation() or "execution denied")
    if kind == "text" and "text" in fields.names and not fields.is_record:
        return fields.decode(fields.get("text"))
    if kind == "constructor" and "kwargs" in fields.names:
        return fields.decode(fields.get("kwargs"))
    is_message = kind in _MESSAGE_TYPES or fields.has_any(("iserror", "toolcallid", "structuredcontent"))
    return _from_message_content(fields) if is_message else None


def _from_denial(reason: str) -> CallResult:
    """The AI SDK has one type for a call that the user refused and for one that a rule did."""
    return reports.failed(reason) if names_a_policy(reason) else reports.declined(reason)


def _from_message_content(fields: ResultFields) -> CallResult | None:
    if fields.get("status") == "error":
        return errors.from_text(fields.explanation())
    parts = fields.among(("structuredcontent", "content", "data", "output", "result", "rawoutput"))
    decoded = [fields.decode(part) for _, part in parts]
    return next(filter(is_failure, decoded), None) or reports.first_of(decoded)


def http_response(fields: ResultFields) -> CallResult | None:
    """Decode an HTTP status code, with or without a body. This includes RFC 9457 problem details."""
    for name, value in fields.among(HTTP_CODES):
        code = _http_code(value)
        if code is None or _is_code_of_record(name, fields):
            continue
        report = errors.from_status(code, fields.explanation() if code >= 400 else "")
        if report.error or report is reports.PENDING:
            return report
        if _is_empty_success(name, code) and _has_only_an_error_flag(fields):
            return reports.UNRECOGNISED
        bodies = [fields.decode(body) for _, body in fields.among((*TEXTS, *CONTENTS))]
        if code == 200 and _is_empty_response(bodies, fields):
            return None if fields.has_id or fields.has_any(("ok", "success", *MESSAGES)) else reports.EMPTY
        if report is reports.UNRECOGNISED and name != "code":
            telling = (body for body in bodies if is_failure(body) or (code == 207 and body is not reports.EMPTY))
            return next(telling, report)
    return None


def _is_empty_success(name: str, code: object) -> bool:
    """Whether this is a status of success that a client which expects 200 may take for an error."""
    return name != "code" and _http_code(code) in (201, 204)


def _has_only_an_error_flag(fields: ResultFields) -> bool:
    is_flagged = fields.get("error") is True or any(value is False for _, value in fields.among(SUCCESS_FLAGS))
    return is_flagged and not fields.explanation()


def _is_code_of_record(name: str, fields: ResultFields) -> bool:
    """Whether the code is a record's own data, such as the status that a redirect rule or a monitor expects."""
    if not fields.is_record or fields.has_any(("error", "errors", "reason", *MESSAGES)):
        return False
    return fields.has_id or name == "code"


def _is_empty_response(bodies: list[CallResult], fields: ResultFields) -> bool:
    return bool(bodies) and all(body is reports.EMPTY for body in bodies) and len(fields.names) <= 3


def has_2xx_status(fields: ResultFields) -> bool:
    codes = [_http_code(value) for _, value in fields.among(HTTP_CODES)] + _aws_statuses(fields)
    return any(code is not None and code < 300 for code in codes)


def _http_code(value: object) -> int | None:
    if isinstance(value, str) and value[:3].isdecimal() and value[3:4] in ("", " "):
        value = int(value[:3])
    return value if isinstance(value, int) and 200 <= value <= 599 else None


def aws_metadata(fields: ResultFields) -> CallResult | None:
    code = next((code for code in _aws_statuses(fields) if code and code >= 400), None)
    return errors.from_status(code, fields.explanation()) if code else None


def _aws_statuses(fields: ResultFields) -> list[int | None]:
    return [
        _http_code(metadata.get("HTTPStatusCode") or metadata.get("httpStatusCode"))
        for _, metadata in fields.among(AWS_METADATA)
        if isinstance(metadata, dict)
    ]


def finished_process(fields: ResultFields) -> CallResult | None:
    for _, code in fields.among(EXIT_CODES):
        if type(code) is not int or fields.has_id:
            continue
        if code == 0:
            return reports.DONE
        text = f"exit code {code}: {fields.explanation() or describe(fields.get('stdout'))}"
        # 124 is how `timeout` exits. The others are signals, which stop a process wherever it has got to.
        if code == 124 or fields.get("timedout") is True:
            return errors.with_reason("timeout", text)
        return errors.with_reason("cancelled", text) if code < -1 or code in (130, 137, 143) else errors.from_text(text)
    return None


def graphql(fields: ResultFields) -> CallResult | None:
    data = fields.get("data")
    if not isinstance(data, dict) or not fields.names.keys() <= {"data", "errors", "extensions"}:
        return None
    if not 0 < len(data) <= 50 or not all(_is_payload(name, payload, fields.tool) for name, payload in data.items()):
        return None
    if "error" in data or "errors" in data:
        return None
    decoded = [
        reports.failed(f"{normalised(name)} is false") if payload is False else fields.decode(payload)
        for name, payload in data.items()
    ]
    if problems := fields.get("errors"):
        some_worked = any(report.status == "done" for report in decoded)
        if some_worked and all(report.status == "done" for report in decoded):
            return reports.UNRECOGNISED  # every mutation answered, so the errors may be about the fields read back
        return partial(describe(problems)) if some_worked else errors.from_text(describe(problems))
    return reports.combine(decoded)


def _is_payload(name: object, value: object, tool: str) -> bool:
    """Whether this is a mutation's answer. A flag under `deleteUser` is, but under `setMuted` it is the new value."""
    if not (isinstance(value, bool) and isinstance(name, str)):
        return value is None or isinstance(value, dict)
    words = name_words(name)
    # From `update_settings`, `sendEmails` is a setting.
    may_be_its_act = tool_profile(tool).purpose != "write" or not set(words).isdisjoint(name_words(tool))
    return len(words) > 1 and words[0] in _MUTATING_VERBS and may_be_its_act


def elicitation(fields: ResultFields) -> CallResult | None:
    """Decode the user's answer to an MCP server's question, which a tool may pass on as its result."""
    action = fields.get("action")
    if action not in ("decline", "cancel") or not fields.names.keys() <= {"action", "content", "meta", "resulttype"}:
        return None
    kind = by_tool.Refusal if action == "decline" else by_tool.Undoing
    return kind(*reports.declined(f"the user chose to {action}"))


def operation_outcome(fields: ResultFields) -> CallResult | None:
    """Return a failure if a FHIR `OperationOutcome` lists an issue of severity error or fatal."""
    issues = fields.get("issue")
    if fields.get("resourcetype") == "OperationOutcome" and isinstance(issues, list):
        for issue in issues[:_MAX_ISSUES]:
            if isinstance(issue, dict) and issue.get("severity") in ("error", "fatal"):
                return errors.from_text(" ".join(text for text in issue.values() if isinstance(text, str)))
    return None


def validation_problem(fields: ResultFields) -> CallResult | None:
    """Return a failure for an entry of the list that pydantic and FastAPI give for bad arguments."""
    return errors.with_reason("error", describe(fields.get("msg"))) if "msg" in fields.names else None

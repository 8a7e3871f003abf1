"""HTTP and database client spans, which show what a tool really did."""

import re

from otel_effects._classify.results import decode_error, decode_http_status
from otel_effects._conventions.base import Convention
from otel_effects._model.evidence import CallResult
from otel_effects._model.span import Attributes, ClientCall, Role, Span, SpanRecord, text_at

MARKERS = frozenset({"http.request.method", "http.method", "db.system.name", "db.system"})

_HTTP_WRITES = {"GET": False, "HEAD": False, "OPTIONS": False, "PUT": True, "PATCH": True, "DELETE": True}
_DB_WRITE = re.compile(r"insert|update|delete|merge|replace|upsert|commit|drop|create|alter|truncate|put|h?set|del")
_DB_READ = re.compile(r"select|show|explain|find|aggregate|count|h?get|scan|query|begin|connect|pragma|rollback")
_SIGN_IN = re.compile(r"/(token|oauth2?|login|auth|sessions?)\b", re.IGNORECASE)


def role(span: Span) -> Role | None:
    return None if span.is_server else "client_call"


def read(span: Span, record: SpanRecord) -> None:
    attributes = span.attributes
    failure = span.failure()
    report = CallResult("done") if failure is None else decode_error(f"{attributes.get('error.type', '')} {failure}")
    method = _either(attributes, "http.request.method", "http.method").upper()
    record.client_call = _http(attributes, method, report) if method else _database(span, report)


def _http(attributes: Attributes, method: str, report: CallResult) -> ClientCall:
    url = _either(attributes, "url.full", "http.url").partition("?")[0][:300]
    code = str(attributes.get("http.response.status_code", attributes.get("http.status_code")))
    if len(code) == 3 and code.isascii() and code.isdigit():
        # A DELETE that gets 404 has its intended result: the resource is gone.
        report = CallResult("done") if (method, code) == ("DELETE", "404") else decode_http_status(int(code))
    writes = False if method == "POST" and _SIGN_IN.search(url) else _HTTP_WRITES.get(method)
    return ClientCall(writes, f"{method} {url}", report, conclusive=code in ("201", "204"))


def _database(span: Span, report: CallResult) -> ClientCall:
    attributes = span.attributes
    statement = _either(attributes, "db.query.text", "db.statement")[:300].strip().lower()
    operation = _either(attributes, "db.operation.name", "db.operation").lower() or statement or span.name.lower()
    # SET in SQL changes the session, and in Redis it writes.
    is_session = operation.startswith("set") and _either(attributes, "db.system.name", "db.system") != "redis"
    writes = False if is_session or _DB_READ.match(operation) else True if _DB_WRITE.match(operation) else None
    return ClientCall(writes, statement or operation, report)


def _either(attributes: Attributes, current: str, older: str) -> str:
    return text_at(attributes, current) or text_at(attributes, older) or ""


CONVENTION = Convention("clients", MARKERS, role, read, "")

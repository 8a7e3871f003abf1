"""Turns a read's result or exception into the state that it saw: a value, an absence, or else `BlindError`."""

import asyncio
import concurrent.futures
import copy
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from otel_effects._classify.results import pages
from otel_effects._classify.results.objects import http_status
from otel_effects._instrument.probing.compare import ETAG, MISSING, NOT_FOUND, field_of
from otel_effects._instrument.probing.spec import BlindError

# How the text of a classified error opens when it came from an HTTP status.
STATUS_IN_ERROR = re.compile(r"HTTP (\d{3})\b")
# How much of a 404's body is looked at.
ERROR_BODY_BYTES = 1024

_GONE = (404, 410)
_ERROR_FIELDS = frozenset({"error", "errors", "error_description", "message", "detail", "code", "ok", "success"})
_TIMEOUTS = (TimeoutError, asyncio.TimeoutError, concurrent.futures.TimeoutError)

_HTML = re.compile(r"<(?:!doctype html|html|head|body|h1)\b", re.IGNORECASE)
# An age of 0 may be a miss, or a copy that is under a second old. These headers tell which.
_CACHE_HEADERS = ("cache-status", "x-cache", "x-cache-status", "cf-cache-status", "x-proxy-cache", "x-vercel-cache")
_CACHE_HIT = re.compile(r"(?<![a-z=])(?<!refresh_)(?:hit|stale|updating)\b(?!=\?0)", re.IGNORECASE)

# S3's and Stripe's codes for a record that is not there. Both services answer 401 or 403 to a caller without access.
_ABSENT_CODES = ("NoSuchKey", "NoSuchVersion", "resource_missing")
_NO_BUCKET = "NoSuchBucket"
_AWS_NOT_FOUND = re.compile(r"(?:Invalid)?(\w+?)(?:I[Dd])?\.?(?:NotFound|DoesNotExist)(?:Exception|Fault)?")


def state_of(value: Any) -> Any:
    """Extract the state from a read's return value, which may be a response from requests or httpx."""
    code = getattr(value, "status_code", None)
    if isinstance(code, int) and hasattr(value, "headers") and hasattr(value, "content"):
        if _is_from_client_cache(value):
            raise BlindError("cached", "the answer came from the client's cache")
        return state_of_response(code, value.headers, value.content)
    return list(value) if isinstance(value, Iterator) else _unless_error(value)


def state_of_response(code: int, raw_headers: Any, body: bytes, select: str | None = None) -> Any:
    """Return the JSON body of a response, or the part of it that `select` names."""
    if code not in (200, 203, 204, *_GONE):
        raise _refused(code)
    headers = _lowered(raw_headers)
    _require_fresh(headers)
    if code in _GONE:
        return _absence(code, headers, body)
    etag = headers.get("etag")
    try:
        state = _unless_error(json.loads(body))
    except ValueError:
        # An empty body or a sign-in page has no fields, so whatever was expected is unverifiable.
        if not etag:
            raise BlindError("unreadable", f"HTTP {code} with no JSON") from None
        state = {}
    part, outer = state, []
    if select is not None and state is not None:
        part = field_of(_with_etag(state, etag), select)
        if part is MISSING:
            raise BlindError("unreadable", f"the response has no {select}")
        outer = [state, *(field_of(state, select[: dot.start()]) for dot in re.finditer(r"\.", select))]
    return pages.marked(_with_etag(part, etag), headers, *outer)


def state_of_error(error: Exception) -> Any:
    """Return None or `NOT_FOUND` for an error that says that the record is absent. Any other raises `BlindError`."""
    if isinstance(error, BlindError):
        raise error
    code, named = http_status(error), _error_code(error)
    if named == _NO_BUCKET:
        raise BlindError("read_failed", "the bucket is not there")
    if (code == 404 and named in _ABSENT_CODES) or (code == 400 and _names_what_was_read(named, error)):
        return None
    if code in _GONE:
        headers, body = _response_of(error)
        _require_fresh(headers)
        return _absence(code, headers, body)
    if code is not None:
        raise _refused(code)
    kind = type(error).__name__
    timed_out = isinstance(error, _TIMEOUTS) or "Timeout" in kind or isinstance(getattr(error, "reason", 0), _TIMEOUTS)
    raise BlindError("timeout" if timed_out else "read_failed", kind)


def snapshot(state: Any) -> Any:
    """Copy the state, deeply if possible, since a read may return the live object that the write then changes."""
    try:
        return copy.deepcopy(state)
    except Exception:
        if isinstance(state, list):
            copied = [snapshot(each) for each in state]
            return pages.PartialList(copied) if pages.is_partial(state) else copied
        return dict(state) if hasattr(state, "keys") else state


def _with_etag(state: Any, etag: str | None) -> Any:
    return {**state, ETAG: etag} if etag and isinstance(state, Mapping) else state


def is_only_an_error(state: Any) -> bool:
    """Whether a body has only error fields. A real record with an `error` field has other fields too."""
    has_error = isinstance(state, dict) and bool(state.get("error") or state.get("errors"))
    return has_error and all(name in _ERROR_FIELDS or value is None for name, value in state.items())


def _unless_error(state: Any) -> Any:
    if is_only_an_error(state):
        raise BlindError("read_failed", "the answer was an error")
    return state


def _refused(code: int) -> BlindError:
    reason = {401: "forbidden", 403: "forbidden", 429: "rate_limited"}.get(code, "read_failed")
    return BlindError("server_error" if code >= 500 else reason, f"HTTP {code}")


def _absence(code: int, headers: Mapping[str, str], body: object) -> Any:
    opening = body[:ERROR_BODY_BYTES] if isinstance(body, str | bytes) else ""
    text = opening.decode(errors="replace") if isinstance(opening, bytes) else opening
    is_json = text.lstrip().startswith(("{", "["))
    # A web page comes from a proxy or a router that does not know the URL, and not from the API.
    if not is_json and ("html" in headers.get("content-type", "").lower() or _HTML.search(text)):
        raise BlindError("unreadable", f"HTTP {code} with a web page")
    if f"<Code>{_NO_BUCKET}</Code>" in text:
        raise BlindError("read_failed", "the bucket is not there")
    return NOT_FOUND if code == 404 else None


def _require_fresh(headers: Mapping[str, str]) -> None:
    is_aged = any(age.strip().lstrip("0").isdecimal() for age in headers.get("age", "").split(","))
    is_hit = any(_CACHE_HIT.search(headers.get(name, "")) for name in _CACHE_HEADERS)
    # Varnish gives a second id on a hit: that of the request which filled the cache.
    is_varnish_hit = len(headers.get("x-varnish", "").split(",")[0].split()) > 1
    if is_aged or is_hit or is_varnish_hit or headers.get("warning", "").startswith(("110", "111")):
        raise BlindError("cached", "the answer came from a cache")


def _is_from_client_cache(response: object) -> bool:
    """Whether a cache around requests or httpx answered without asking the server."""
    return getattr(response, "from_cache", None) is True and getattr(response, "revalidated", None) is not True


def _lowered(headers: Any) -> dict[str, str]:
    """Headers by lower-case name, with the values of a repeated one joined."""
    found: dict[str, str] = {}
    for name, value in headers.items() if hasattr(headers, "items") else ():
        key = str(name).lower()
        found[key] = f"{found[key]}, {value}" if key in found else str(value)
    return found


def _response_of(error: Exception) -> tuple[dict[str, str], object]:
    """The headers and body of the response for which a client raised, as far as the exception holds them."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        return _lowered(field_of(response, "ResponseMetadata.HTTPHeaders")), None
    headers = _lowered(getattr(error if response is None else response, "headers", None))
    try:
        return headers, getattr(error, "http_body", None) or getattr(response, "content", None)
    except Exception:  # a streamed body that was not read
        return headers, None


def _error_code(error: Exception) -> str:
    """The service's own name for the error, where boto3 or Stripe keeps it."""
    response = getattr(error, "response", None)
    code = field_of(response, "Error.Code") if isinstance(response, dict) else getattr(error, "code", None)
    return code if isinstance(code, str) else ""


def _names_what_was_read(code: str, error: Exception) -> bool:
    """Whether an AWS 400 is about the record, as `ParameterNotFound` is for `GetParameter`, and not its container."""
    found = _AWS_NOT_FOUND.fullmatch(code)
    return found is not None and found[1] in str(getattr(error, "operation_name", ""))

"""Turns a read's result or exception into the state that it saw: a value, None if absent, or else `BlindError`."""

import asyncio
import concurrent.futures
import copy
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from otel_effects._instrument.probing.compare import ETAG
from otel_effects._instrument.probing.spec import BlindError

# How the text of a classified error opens when it came from an HTTP status.
STATUS_IN_ERROR = re.compile(r"HTTP (\d{3})\b")

_GONE = (404, 410)
_ERROR_FIELDS = frozenset({"error", "errors", "error_description", "message", "detail", "code", "ok", "success"})
_TIMEOUTS = (TimeoutError, asyncio.TimeoutError, concurrent.futures.TimeoutError)


def state_of(value: Any) -> Any:
    """Extract the state from a read's return value, which may be a response from requests or httpx."""
    code = getattr(value, "status_code", None)
    if isinstance(code, int) and hasattr(value, "headers") and hasattr(value, "content"):
        return state_of_response(code, value.headers.get(ETAG), value.content)
    return list(value) if isinstance(value, Iterator) else _unless_error(value)


def state_of_response(code: int, etag: str | None, body: bytes) -> Any:
    if code in _GONE:
        return None
    if code not in (200, 203, 204):
        raise _refused(code)
    try:
        state = _unless_error(json.loads(body))
    except ValueError:
        # An empty body or a sign-in page has no fields, so whatever was expected is unverifiable.
        if not etag:
            raise BlindError("unreadable", f"HTTP {code} with no JSON") from None
        state = {}
    return {**state, ETAG: etag} if etag and isinstance(state, Mapping) else state


def state_of_error(error: Exception) -> None:
    """None for a 404 or 410, which means that the record is absent. Any other error raises `BlindError`."""
    if isinstance(error, BlindError):
        raise error
    code = http_status(error)
    if code in _GONE:
        return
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
            return [snapshot(each) for each in state]
        return dict(state) if hasattr(state, "keys") else state


def _unless_error(state: Any) -> Any:
    """Raise for a body that has only error fields. A real record with an `error` field has other fields too."""
    has_error = isinstance(state, dict) and (state.get("error") or state.get("errors"))
    if has_error and all(name in _ERROR_FIELDS or value is None for name, value in state.items()):
        raise BlindError("read_failed", "the answer was an error")
    return state


def _refused(code: int) -> BlindError:
    reason = {401: "forbidden", 403: "forbidden", 429: "rate_limited"}.get(code, "read_failed")
    return BlindError("server_error" if code >= 500 else reason, f"HTTP {code}")


def http_status(holder: object) -> int | None:
    """The status code on a response, or on the exception that an HTTP client raised for one."""
    for source in (holder, getattr(holder, "response", None)):
        for name in ("status_code", "status", "code"):
            code = getattr(source, name, None)
            if isinstance(code, int) and 100 <= code <= 599:
                return int(code)
    return None

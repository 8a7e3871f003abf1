"""What a read's result or exception says: a state, an absence, or nothing at all."""

from __future__ import annotations

import asyncio
import concurrent.futures
import copy
import json
from collections.abc import Iterator, Mapping
from typing import Any

from otel_effects._instrument.probing.binding import BlindError
from otel_effects._instrument.probing.values import ETAG

_GONE = (404, 410)
_OF_AN_ERROR = frozenset({"error", "errors", "error_description", "message", "detail", "code", "ok", "success"})
_TIMEOUTS = (TimeoutError, asyncio.TimeoutError, concurrent.futures.TimeoutError)


def state_of(value: Any) -> Any:
    """The state in what a read returned, which may be a response from requests or httpx."""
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
    """Return only if the error is a 404, which is absence."""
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
    """A read may return the live object that a write then changes."""
    try:
        return copy.deepcopy(state)
    except Exception:
        return [snapshot(each) for each in state] if isinstance(state, list) else _shallow(state)


def _unless_error(state: Any) -> Any:
    """Many services and clients refuse with a body, which is no record. A record's own `error` has other fields too."""
    has_error = isinstance(state, dict) and (state.get("error") or state.get("errors"))
    if has_error and all(name in _OF_AN_ERROR or value is None for name, value in state.items()):
        raise BlindError("read_failed", "the answer was an error")
    return state


def _shallow(state: Any) -> Any:
    return dict(state) if hasattr(state, "keys") else state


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

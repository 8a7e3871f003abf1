"""A read over HTTP whose host no argument can change."""

from __future__ import annotations

import re
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote, urlsplit

from otel_effects._common import validation
from otel_effects._instrument.probing.binding import BlindError, fill, placeholders, taking
from otel_effects._instrument.probing.read_results import state_of_response
from otel_effects._instrument.probing.values import ETAG, MISSING, field_of

MAX_BODY = 4 * 2**20
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *args: object, **kwargs: object) -> None:
        """A redirect could take the probe, and its credentials, to another host."""


def http(
    url: str,
    *,
    headers: Mapping[str, str] | Callable[[], Mapping[str, str]] | None = None,
    select: str | None = None,
    timeout: float = 5.0,
    ssl_context: ssl.SSLContext | None = None,
) -> Callable[..., Any]:
    """A read that GETs JSON from `url`, such as `https://desk.example/tickets/{id}`.

    Placeholders name the tool's arguments or `resource_id`, and may stand only in the path and the query. `select`
    picks a part of the body, such as `data.items`. The response's ETag is the record's field `ETag`.
    """
    names = placeholders("url", url)
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"url must start with http:// or https:// and a host, not {url!r}")
    if "{" in parts.netloc:
        raise ValueError(f"url may have placeholders only after its host, which a model must not choose: {url!r}")
    validation.seconds("timeout", timeout, zero=False)
    if callable(headers):
        validation.sync_function("headers", headers)
    elif not isinstance(headers, Mapping | None):
        # Not quoted, since it may hold a token.
        raise TypeError(f"headers must map names to values, or be a function that does, not {type(headers).__name__}")
    handlers: list[urllib.request.BaseHandler] = [_NoRedirects(), urllib.request.HTTPSHandler(context=ssl_context)]
    if _LOOPBACK.fullmatch(parts.hostname):
        handlers.append(urllib.request.ProxyHandler({}))
    opener = urllib.request.build_opener(*handlers)

    def read(**values: Any) -> Any:
        given = headers() if callable(headers) else headers or {}
        sent = {"Accept": "application/json", "Cache-Control": "no-cache", **given}
        request = urllib.request.Request(fill(url, values, _escaped), headers=sent)
        deadline = time.monotonic() + timeout
        try:
            with opener.open(request, timeout=timeout) as response:
                state = state_of_response(response.status, response.headers.get(ETAG), _body(response, deadline))
        except urllib.error.HTTPError as error:
            error.close()
            return state_of_response(error.code, None, b"")
        return state if select is None or state is None else _selected(state, select)

    return taking(names, read)


def _escaped(name: str, text: str) -> str:
    # These survive escaping, and would name a parent or a whole collection.
    if text in ("", ".", ".."):
        raise BlindError("no_target", f"{name} cannot be part of a URL")
    return quote(text, safe="")


def _body(response: Any, deadline: float) -> bytes:
    body = bytearray()
    # The socket's timeout starts again with every byte, so a slow body needs a clock of its own.
    while chunk := response.read1(65536):
        body += chunk
        if len(body) > MAX_BODY:
            raise BlindError("unreadable", "the response is too large")
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(body)


def _selected(state: Any, select: str) -> Any:
    part = field_of(state, select)
    if part is MISSING:
        raise BlindError("unreadable", f"the response has no {select}")
    return {**part, ETAG: state[ETAG]} if isinstance(part, Mapping) and ETAG in state else part

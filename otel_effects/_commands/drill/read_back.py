"""Reads what a run produced from a file or a URL, and tells "nothing is there" from "the read failed"."""

import hashlib
import http.client
import stat
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

MAX_BYTES = 64 * 2**20


class ReadResult(NamedTuple):
    """The content read, or an error. If both are None, the read worked and found nothing."""

    content: bytes | None = None
    error: str | None = None

    def size_and_hash(self) -> dict[str, object] | None:
        if self.content is None:
            return None
        return {"bytes": len(self.content), "sha256": hashlib.sha256(self.content).hexdigest()}


_TOO_LARGE = ReadResult(error="it is over 64 MiB")


def read_file(path: Path) -> ReadResult:
    try:
        facts = path.stat()
        # Opening a pipe would block.
        if not stat.S_ISREG(facts.st_mode):
            return ReadResult(error="it is not a regular file")
        return _TOO_LARGE if facts.st_size > MAX_BYTES else ReadResult(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return ReadResult()
    except (OSError, ValueError) as error:
        return ReadResult(error=str(error))


def read_url(url: str, seconds: float) -> ReadResult:
    """Fetch a URL with one GET, using no proxy or redirect, so that the answer comes from the destination itself."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            return ReadResult(error=f"{url!r} is not an HTTP URL")
        connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        connection = connect(parts.hostname, parts.port or connect.default_port, timeout=seconds)
        try:
            connection.request("GET", parts._replace(scheme="", netloc="", fragment="").geturl() or "/")
            return _body(connection.getresponse(), time.monotonic() + seconds)
        finally:
            connection.close()
    except (OSError, ValueError, http.client.HTTPException) as error:
        return ReadResult(error=f"{type(error).__name__}: {error}")


def _body(response: http.client.HTTPResponse, deadline: float) -> ReadResult:
    if response.status != 200:
        return ReadResult() if response.status in (404, 410) else ReadResult(error=f"HTTP {response.status}")
    body = bytearray()
    while chunk := response.read1(2**16):
        body += chunk
        if len(body) > MAX_BYTES:
            return _TOO_LARGE
        if time.monotonic() > deadline:
            raise TimeoutError("the body came too slowly")
    return ReadResult(error="the response was cut short") if response.length else ReadResult(bytes(body))

"""Decompress zstd as it is read: a whole file, or messages that the Collector's file exporter compressed one by one."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

MAX_MESSAGE = 256 * 2**20

# A frame, or the skippable one that parallel compressors put first.
_WHOLE_FILE = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
# A length before the first frame. An empty request is a length of zero, with no frame.
_MESSAGES = re.compile(rb"(?:\0{4})*.{4}\x28\xb5\x2f\xfd", re.DOTALL)


class UnreadableError(Exception):
    """The data cannot be decompressed. The message says why."""


def reader_for(stream: io.BufferedReader) -> "_WholeFile | _Messages | None":
    """A reader of the stream's decompressed bytes, or None if it is not zstd."""
    head = stream.peek()
    if _WHOLE_FILE.match(head):
        return _WholeFile(stream)
    return _Messages(stream) if _MESSAGES.match(head) else None


class _WholeFile:
    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = stream
        self._file: Any = None

    def read(self, size: int) -> bytes:
        with _library() as zstd:
            self._file = self._file or zstd.ZstdFile(self._stream)
            return bytes(self._file.read(size))


class _Messages:
    """Gives what the exporter writes without compression: a line for JSON, and a length before protobuf."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = stream
        self._message = io.BytesIO()

    def read(self, size: int) -> bytes:
        data = bytearray(self._message.read(size))
        while len(data) < size and self._stream.peek(1):
            self._message = io.BytesIO(self._next())
            data += self._message.read(size - len(data))
        return bytes(data)

    def _next(self) -> bytes:
        size = int.from_bytes(self._stream.read(4), "big")
        if not size:
            return b""
        with _library() as zstd:
            if size > MAX_MESSAGE or len(frame := self._stream.read(size)) < size:
                raise EOFError("a message is shorter than its length says")
            message: bytes = zstd.ZstdFile(io.BytesIO(frame)).read(MAX_MESSAGE + 1)
        if len(message) > MAX_MESSAGE:
            raise UnreadableError(f"one request is over the limit of {MAX_MESSAGE >> 20} MiB once decompressed")
        if message[:1] == b"{":
            return message + b"\n"
        return len(message).to_bytes(4, "big") + message if message else b""


@contextmanager
def _library() -> Iterator[Any]:
    """The zstd module, with its errors turned into ours. It refuses a frame whose window is over 128 MiB."""
    try:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
    except ImportError:
        raise UnreadableError("it is compressed with zstd, which this Python lacks; unpack it with zstd -d") from None
    try:
        yield zstd
    except (EOFError, zstd.ZstdError) as error:
        raise UnreadableError(f"the zstd data is damaged or cut short ({error})") from None

"""Open a user's file, which may be gzipped or a pipe, and decode its text."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

from otel_effects._common.errors import InputError
from otel_effects._common.terminal import printable

# Told of each bad place, in a message that names it. It raises to stop the reading.
OnBad = Callable[[str], object]

_HEAD = 4096
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_HOLE_AT_START = re.compile(rb'\0{8,}\s*\{"')
_UNREADABLE = {b"\x28\xb5\x2f\xfd": "zstd", b"PK\x03\x04": "zip", b"BZh9": "bzip2", b"\xfd7zX": "xz"}


def refuse(message: str) -> NoReturn:
    raise InputError(message)


def shown(path: str) -> str:
    if path == "-":
        return "standard input"
    return path if path.isprintable() else printable(path, 1_000)


@contextmanager
def opened(path: str, on_read: Callable[[int], object] | None = None) -> Iterator[io.BufferedReader]:
    """The file's bytes, gunzipped if need be. Any failure to read them is an `InputError` that names the file.

    `on_read` is told how many bytes each read took from the file.
    """
    try:
        with ExitStack() as stack:
            stream = _with_head(sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb")), on_read)
            if stream.peek(2)[:2] == b"\x1f\x8b":
                stream = _with_head(gzip.GzipFile(fileobj=stream))
            if packing := _UNREADABLE.get(stream.peek(4)[:4]):
                raise InputError(f"{shown(path)}: it is compressed with {packing}; unpack it, or use gzip")
            yield stream
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{shown(path)}: the gzip data is damaged or cut short ({error})") from None
    except BrokenPipeError:
        raise
    except IsADirectoryError:
        raise InputError(
            f"{shown(path)}: it is a folder; name its files, as in {shown(os.path.join(path, '*.json'))}"
        ) from None
    except OSError as error:
        raise InputError(f"{shown(path)}: {error.strerror or error}") from None


class _Full(io.RawIOBase):
    """Reads are never short, so that `peek` sees a whole head even from a pipe."""

    def __init__(self, source: Any, on_read: Callable[[int], object] | None) -> None:
        self._source = source
        self._on_read = on_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._source.read(len(buffer))
        buffer[: len(data)] = data
        if self._on_read:
            self._on_read(len(data))
        return len(data)


def _with_head(source: Any, on_read: Callable[[int], object] | None = None) -> io.BufferedReader:
    return io.BufferedReader(_Full(source, on_read), 1 << 16)


def text_encoding(stream: io.BufferedReader) -> str | None:
    """None for binary data."""
    head = stream.peek(_HEAD)[:_HEAD]
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if len(head) >= 8 and head[1:8:2] == b"\0" * 4 and all(head[0:8:2]):
        return "utf-16-le"
    if len(head) >= 8 and head[0:8:2] == b"\0" * 4 and all(head[1:8:2]):
        return "utf-16-be"
    if head.startswith(b'{"'):  # as a length before a protobuf message, these bytes would be far over the limit
        return "utf-8-sig"
    if _HOLE_AT_START.match(stream.peek(_HEAD)):
        return "utf-8-sig"
    return None if _BINARY.search(head.rstrip(b"\x1a")) else "utf-8-sig"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# Bytes that are not UTF-8 are nearly always from an editor that saved in the Windows code page.
TOLERANT = "otel-effects-windows-1252"
codecs.register_error(TOLERANT, _as_windows_1252)


def read_text(path: str, max_characters: int = 2**20) -> str:
    """The whole text of a small file, such as a settings file, with every line ending as a line feed."""
    with opened(path) as stream:
        text = io.TextIOWrapper(stream, text_encoding(stream) or "utf-8-sig", TOLERANT).read(max_characters + 1)
    if len(text) > max_characters:
        raise InputError(f"{shown(path)}: it is over {max_characters / 2**20:g} MiB, which is too large for this file")
    if "\0" in text:
        raise InputError(f"{shown(path)}: this is binary data, and not text")
    # Old Windows editors end a file with Ctrl-Z.
    return text.rstrip("\x1a")

"""Open a user's file, which may be compressed or a pipe, and decode its text."""

import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

from otel_effects._common import zstd
from otel_effects._common.errors import InputError
from otel_effects._common.terminal import printable

# Called with a message for each unreadable record. It raises to stop the reading, or returns to skip the record.
OnBad = Callable[[str], object]
# The most skipped records to name one by one. The rest are only counted.
MAX_NAMED_SKIPS = 20

_HEAD_BYTES = 1 << 16
# A crash can leave a run of NULs in place of a file's last writes. They say nothing about its encoding.
_NUL_RUN = re.compile(rb"\0{4,}")
# UTF-8 keeps its invalid bytes for `_decoded`. UTF-16 drops the half character at the end of a cut file.
_ON_BAD_BYTES = {"utf-16": "ignore", "utf-32": "replace"}
_OTHER_COMPRESSIONS = {b"PK\x03\x04": "zip", b"BZh9": "bzip2", b"\xfd7zX": "xz"}


def refuse(message: str) -> NoReturn:
    raise InputError(message) from None


def shown(path: str) -> str:
    """Return the path in printable form for messages, with `-` as "standard input"."""
    if path == "-":
        return "standard input"
    return path if path.isprintable() else printable(path, 1_000)


@contextmanager
def opened(path: str, on_read: Callable[[int], object] | None = None) -> Iterator[io.BufferedReader]:
    """The file's bytes, decompressed if need be. Any failure to read them is an `InputError` that names the file.

    `on_read` is told how many bytes each read took from the file.
    """
    with ExitStack() as stack:
        with _as_input_errors(path):
            file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        stream: io.BufferedReader[Any] = io.BufferedReader(_FullReads(file, path, on_read), _HEAD_BYTES)
        if stream.peek(2)[:2] == b"\x1f\x8b":
            stream = io.BufferedReader(_FullReads(gzip.GzipFile(fileobj=stream), path), _HEAD_BYTES)
        if unpacked := zstd.reader_for(stream):
            stream = io.BufferedReader(_FullReads(unpacked, path), _HEAD_BYTES)
        if compression := _OTHER_COMPRESSIONS.get(stream.peek(4)[:4]):
            refuse(f"{shown(path)}: it is compressed with {compression}; unpack it, or use gzip or zstd")
        yield stream


@contextmanager
def _as_input_errors(path: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        refuse(f"{shown(path)}: the gzip data is damaged or cut short ({error})")
    except zstd.UnreadableError as error:
        refuse(f"{shown(path)}: {error}")
    except IsADirectoryError:
        refuse(f"{shown(path)}: it is a folder; name its files, as in {shown(os.path.join(path, '*.json'))}")
    except OSError as error:
        refuse(f"{shown(path)}: {error.strerror or error}")


class _FullReads(io.RawIOBase):
    """A raw stream whose reads are never short, so that `peek` sees a full buffer even from a pipe."""

    def __init__(self, source: Any, path: str, on_read: Callable[[int], object] | None = None) -> None:
        self._source, self._path, self._on_read = source, path, on_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _as_input_errors(self._path):
            data = self._source.read(len(buffer))
        buffer[: len(data)] = data
        if self._on_read:
            self._on_read(len(data))
        return len(data)


def peek_text(stream: io.BufferedReader) -> str:
    """The start of an `opened` stream as text, for telling its format. Nothing is consumed."""
    return stream.peek(_HEAD_BYTES).decode(_unicode_form(stream), "ignore")


def text_lines(stream: io.BufferedReader, max_length: int) -> Iterator[str]:
    """The lines of an `opened` stream. One that is over `max_length` is cut just past it, for the caller to refuse."""
    form = _unicode_form(stream)
    text = io.TextIOWrapper(stream, form, _ON_BAD_BYTES.get(form[:6], "surrogateescape"))
    while line := text.readline(max_length + 1):
        yield line if line.isascii() else _decoded(line.encode("utf-8", "surrogateescape"))


def _unicode_form(stream: io.BufferedReader) -> str:
    return json.detect_encoding(_NUL_RUN.sub(b"", stream.peek(_HEAD_BYTES)))


def _decoded(line: bytes) -> str:
    """Decode a line as UTF-8 or Windows-1252. Each line is decided alone, as a file's first accent can be anywhere."""
    import charset_normalizer

    # With no chunks to score, the choice rests on which encoding is valid. The scores can reject good UTF-8.
    match = charset_normalizer.from_bytes(
        line, steps=1, chunk_size=0, cp_isolation=["utf_8", "cp1252"], preemptive_behaviour=False
    ).best()
    return line.decode(match.encoding if match else "utf-8", "replace")


def read_text(path: str, max_characters: int = 2**20) -> str:
    """The whole text of a small file, such as a settings file, with every line ending as a line feed."""
    content = io.StringIO()
    with opened(path) as stream:
        for line in text_lines(stream, max_characters):
            content.write(line)
            if content.tell() > max_characters:
                refuse(f"{shown(path)}: it is over {max_characters / 2**20:g} MiB, which is too large for this file")
    text = content.getvalue()
    if "\0" in text:
        refuse(f"{shown(path)}: this is binary data, and not text")
    # Old Windows editors end a file with Ctrl-Z.
    return text.rstrip("\x1a")

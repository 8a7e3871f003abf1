"""Open a user's file however it was saved, and read the OTLP traces in it."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any, NoReturn, Protocol

from otel_effects._common.errors import InputError
from otel_effects._common.terminal import printable
from otel_effects._model.span import Span
from otel_effects._otlp import OtlpError
from otel_effects._otlp.from_json import spans_from_json, what_else

# One request: a line, a JSON document or a protobuf message. A file may hold any number of them.
MAX_REQUEST = 256 * 2**20

# Told of each bad place, in a message that names it. It raises to stop the reading.
OnBad = Callable[[str], object]

_HEAD = 4096
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_BETWEEN = re.compile(r"[\s\ufeff\x1a\x00]*")
# A crash can leave a run of NULs where a file's last writes should be. Writing may have gone on after it.
_HOLE = "\0\0"
_HOLE_AT_START = re.compile(rb'\0{8,}\s*\{"')
_OPENING = re.compile(r"[\s\ufeff]*[{\[]\s*")
# What people put around JSON: comments, a Markdown fence, and a title above it. The end of a cut line is no title.
_REMARK = re.compile(r"[ \t]*(?:#|//|```)[^{}]*$")
_TITLE = re.compile(r'[^{}\[\]"]{1,200}')
_MOST_TITLES = 5
_decode = json.JSONDecoder(strict=False).raw_decode
_UNREADABLE = {b"\x28\xb5\x2f\xfd": "zstd", b"PK\x03\x04": "zip", b"BZh9": "bzip2", b"\xfd7zX": "xz"}
_TOO_LARGE = f"one request is over the limit of {MAX_REQUEST >> 20} MiB; write one request a line"


class TornLineHandler(Protocol):
    """Knows a kind of line that may be torn without the file being bad."""

    def torn_length(self, text: str) -> int:
        """How many characters at the start of the text are a torn line. 0 if it starts with none."""

    def lost(self, place: str, cause: str) -> None: ...


def refuse(message: str) -> NoReturn:
    raise InputError(message)


def shown(path: str) -> str:
    if path == "-":
        return "standard input"
    return path if path.isprintable() else printable(path, 1_000)


def requests_in(stream: io.BufferedReader, name: str, on_bad: OnBad) -> Iterator[list[Span]]:
    """The spans of each request in an `opened` stream."""
    encoding = text_encoding(stream)
    if encoding is None:
        return protobuf_requests(stream, name, on_bad)
    return json_requests(json_documents(stream, encoding, name, on_bad), on_bad)


def json_requests(documents: Iterator[tuple[str, Any]], on_bad: OnBad) -> Iterator[list[Span]]:
    other, found = None, False
    for place, document in documents:
        for request in document if isinstance(document, list) else [document]:
            if kind := what_else(request):
                # The Collector's file exporter puts every signal that it is given in one file.
                if kind.startswith("OTLP"):
                    other = other or f"{place}: this is {kind}, and not traces"
                else:
                    on_bad(f"{place}: this is {kind}, and not OTLP traces")
                continue
            found = True
            try:
                yield spans_from_json(request)
            except OtlpError as error:
                on_bad(f"{place}: {error}")
    if other and not found:
        on_bad(other)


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


def json_documents(
    stream: io.BufferedReader, encoding: str, name: str, on_bad: OnBad, mend: TornLineHandler | None = None
) -> Iterator[tuple[str, Any]]:
    """Each JSON value with its place. One value is in memory at a time, whether it takes a line or several."""
    text = io.TextIOWrapper(stream, encoding, TOLERANT)
    number, may_spread, has_begun = 0, True, False
    titles: list[int] = []
    while line := text.readline(MAX_REQUEST + 1):
        number += 1
        if _HOLE in line and (mend or _HOLE in line.rstrip("\0")):
            yield from _around_hole(line, f"{name}: line {number}", on_bad, mend)
            continue
        if _BETWEEN.fullmatch(line) or _REMARK.match(line):
            continue
        if not has_begun and len(titles) < _MOST_TITLES and _TITLE.fullmatch(line):
            titles.append(number)
            continue
        has_begun = True
        if len(line) > MAX_REQUEST:
            refuse(f"{name}: line {number}: {_TOO_LARGE}")
        # After a whole value on one line, a line that stops at a comma was cut short.
        may_spread = bool(_OPENING.fullmatch(line) or (may_spread and _spreads(line, mend)))
        if may_spread:
            values, more = _spread_values(line, text, number, name, on_bad, mend)
            yield from values
            number += more
        else:
            yield from _values(line, number, name, on_bad, mend)
    if titles and not has_begun:
        on_bad(f"{name}: line {titles[0]}: this is text, and not JSON")


def _around_hole(line: str, place: str, on_bad: OnBad, mend: TornLineHandler | None) -> Iterator[tuple[str, Any]]:
    """The ends of two lines could parse as one across the hole, so each side must be whole by itself."""
    cause = "NUL bytes stand in place of data, as after a crash"
    if mend:
        mend.lost(place, cause)
    else:
        on_bad(f"{place}: {cause}")
    return ((place, _decode(side)[0]) for side in line.split("\0") if _is_whole(side))


def _is_whole(line: str) -> bool:
    """Whether it is one object, from its first character to its last."""
    text = line.rstrip()
    try:
        return text[:1] == "{" and text[-1] == "}" and _decode(text)[1] == len(text)
    except (RecursionError, ValueError):
        return False


def _spreads(line: str, mend: TornLineHandler | None) -> bool:
    is_open = line.rstrip()[-1:] in "{[,:" and line.lstrip()[:1] in "{["
    return is_open and not (mend and mend.torn_length(line))


def _spread_values(
    first: str, text: io.TextIOWrapper, number: int, name: str, on_bad: OnBad, mend: TornLineHandler | None
) -> tuple[Iterable[tuple[str, Any]], int]:
    """Read on until the value that `first` opens is closed. Also return how many more lines that took."""
    lines, size, tried = [first], len(first), 0
    line = text.readline(MAX_REQUEST + 1)
    if mend and first.strip() == "{" and line[:1] in "{":
        # No object goes on like this, so it is a line that was torn after its first byte.
        return chain(_values("{", number, name, on_bad, mend), _values(line, number + 1, name, on_bad, mend)), 1
    while line:
        lines.append(line)
        size += len(line)
        if size > MAX_REQUEST:
            refuse(f"{name}: line {number}: {_TOO_LARGE}")
        if _is_whole(line) and _is_whole(lines[-2]):
            break  # with no comma between them, they are no parts of one value
        # Without indentation many lines look like the end, so each try waits for twice the text of the last.
        if line[0] in "}]" and size >= 2 * tried:
            faults: list[str] = []
            values = list(_values("".join(lines), number, name, faults.append))
            if not faults:
                return values, len(lines) - 1
            tried = size
        line = text.readline(MAX_REQUEST + 1)
    # A line that was cut where a value could go on must not take the whole lines after it along.
    end = len(lines)
    while end > 1 and _is_whole(lines[end - 1]):
        end -= 1
    parts = [(number, "".join(lines[:end])), *enumerate(lines[end:], number + end)]
    return (value for at, part in parts for value in _values(part, at, name, on_bad, mend)), len(lines) - 1


def _values(
    text: str, line: int, name: str, on_bad: OnBad, mend: TornLineHandler | None = None
) -> Iterator[tuple[str, Any]]:
    at = counted = 0
    while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, end = _decode(text, at)
        except json.JSONDecodeError as error:
            if mend and (torn := mend.torn_length(text[at:])):
                mend.lost(f"{name}: line {line}", "it is cut short, as when its writer dies")
                at += torn
                continue
            is_cut = error.msg.startswith("Unterminated") or not text[error.pos :].strip()
            cause = "the JSON is cut short" if is_cut else f"not valid JSON ({error.msg.lower()})"
            place = min(error.pos, len(text.rstrip()))
            column = place - text.rfind("\n", 0, place)
            last = line + text.rstrip().count("\n", counted)
            extent = f", so lines {line} to {last} cannot be read" if last > line else ""
            on_bad(f"{name}: line {line + text.count(chr(10), counted, place)}, column {column}: {cause}{extent}")
            return
        except (RecursionError, ValueError) as error:
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else "a number is too long"
            on_bad(f"{name}: line {line}: {cause}")
            return
        if not isinstance(value, dict | list) and text[end:].strip():
            on_bad(f"{name}: line {line}: not valid JSON (it starts in the middle of a value)")
            return
        at = end
        yield f"{name}: line {line}", value


def protobuf_requests(stream: io.BufferedReader, name: str, on_bad: OnBad) -> Iterator[list[Span]]:
    from otel_effects._otlp.from_proto import spans_from_proto

    # A request starts with the tag of its one field. The Collector's file exporter puts a length before each.
    is_framed = stream.peek(1)[:1] != b"\n"
    offset = 0
    while stream.peek(1):
        size = int.from_bytes(stream.read(4), "big") if is_framed else MAX_REQUEST + 1
        if is_framed and (size > MAX_REQUEST or (size and stream.peek(1)[:1] not in (b"\n", b""))):
            on_bad(f"{name}: byte {offset}: it is neither OTLP JSON nor OTLP protobuf")
            return
        body = stream.read(size)
        if len(body) > MAX_REQUEST:
            refuse(f"{name}: {_TOO_LARGE}")
        try:
            if is_framed and len(body) < size:
                raise OtlpError("the protobuf message is cut short")
            yield spans_from_proto(body)
        except OtlpError as error:
            on_bad(f"{name}: byte {offset}: {error}")
        offset += 4 + len(body)

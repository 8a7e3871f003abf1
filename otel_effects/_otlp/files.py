"""Read the OTLP traces in a file."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Protocol

from otel_effects._common.files import OnBad, peek_text, refuse, text_lines
from otel_effects._model.span import Span
from otel_effects._otlp import OtlpError
from otel_effects._otlp.from_json import other_format, spans_from_json

# One request: a line, a JSON document or a protobuf message. A file may hold any number of them.
MAX_REQUEST = 256 * 2**20

# The two starts that could pass for UTF-16 or UTF-32: a length before a request's first tag, and an empty resource.
_PROTOBUF_START = re.compile(rb"(?:\0{4})*(?!\0{4})[\0-\x08]...\n|\n\0\n[^\0]", re.DOTALL)
_JSON_START = re.compile(r'[{\[]|[\0\s]*\{"')
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_BETWEEN = re.compile(r"[\s\ufeff\x1a\x00]*")
# A crash can leave a run of NULs where a file's last writes should be. Writing may have gone on after it.
_NULS = "\0\0"
_OPENING = re.compile(r"[\s\ufeff]*[{\[]\s*")
# What people put around JSON: comments, a Markdown fence, and a title above it. The end of a cut line is no title.
_COMMENT = re.compile(r"[ \t]*(?:#|//|```)[^{}]*$")
_TITLE = re.compile(r'[^{}\[\]"]{1,200}')
_MAX_TITLES = 5
_decode = json.JSONDecoder(strict=False).raw_decode
_TOO_LARGE = f"one request is over the limit of {MAX_REQUEST >> 20} MiB; write one request a line"


class TornLineHandler(Protocol):
    """Knows a kind of line that may be torn without the file being bad."""

    def torn_length(self, text: str) -> int:
        """How many characters at the start of the text are a torn line. 0 if it starts with none."""

    def lost(self, place: str, cause: str) -> None: ...


def requests_in(stream: io.BufferedReader, name: str, on_bad: OnBad) -> Iterator[list[Span]]:
    """The spans of each request in an `opened` stream."""
    if is_protobuf(stream):
        return protobuf_requests(stream, name, on_bad)
    return json_requests(json_documents(stream, name, on_bad), on_bad)


def is_protobuf(stream: io.BufferedReader) -> bool:
    """Whether an `opened` stream is binary, and so to be read as protobuf. Nothing is consumed."""
    if _PROTOBUF_START.match(stream.peek()):
        return True
    head = peek_text(stream)
    return not _JSON_START.match(head) and bool(_CONTROL.search(head[:4096].rstrip("\x1a")))


def json_requests(documents: Iterator[tuple[str, Any]], on_bad: OnBad) -> Iterator[list[Span]]:
    other, found = None, False
    for place, document in documents:
        for request in document if isinstance(document, list) else [document]:
            if kind := other_format(request):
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


def json_documents(
    stream: io.BufferedReader, name: str, on_bad: OnBad, torn_lines: TornLineHandler | None = None
) -> Iterator[tuple[str, Any]]:
    """Each JSON value with its place. One value is in memory at a time, whether it takes a line or several."""
    text = text_lines(stream, MAX_REQUEST)
    number, may_spread, has_begun = 0, True, False
    titles: list[int] = []
    for line in text:
        number += 1
        if _NULS in line and (torn_lines or _NULS in line.rstrip("\0")):
            yield from _around_nuls(line, f"{name}: line {number}", on_bad, torn_lines)
            continue
        if _BETWEEN.fullmatch(line) or _COMMENT.match(line):
            continue
        if not has_begun and len(titles) < _MAX_TITLES and _TITLE.fullmatch(line):
            titles.append(number)
            continue
        has_begun = True
        if len(line) > MAX_REQUEST:
            refuse(f"{name}: line {number}: {_TOO_LARGE}")
        # After a whole value on one line, a line that stops at a comma was cut short.
        may_spread = bool(_OPENING.fullmatch(line) or (may_spread and _spreads(line, torn_lines)))
        if may_spread:
            values, more = _spread_values(line, text, number, name, on_bad, torn_lines)
            yield from values
            number += more
        else:
            yield from _values(line, number, name, on_bad, torn_lines)
    if titles and not has_begun:
        on_bad(f"{name}: line {titles[0]}: this is text, and not JSON")


def _around_nuls(line: str, place: str, on_bad: OnBad, torn_lines: TornLineHandler | None) -> Iterator[tuple[str, Any]]:
    """The ends of two lines could parse as one across the hole, so each side must be whole by itself."""
    cause = "NUL bytes stand in place of data, as after a crash"
    if torn_lines:
        torn_lines.lost(place, cause)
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


def _spreads(line: str, torn_lines: TornLineHandler | None) -> bool:
    is_open = line.rstrip()[-1:] in "{[,:" and line.lstrip()[:1] in "{["
    return is_open and not (torn_lines and torn_lines.torn_length(line))


def _spread_values(
    first: str, text: Iterator[str], number: int, name: str, on_bad: OnBad, torn_lines: TornLineHandler | None
) -> tuple[Iterable[tuple[str, Any]], int]:
    """Read on until the value that `first` opens is closed. Also return how many more lines that took."""
    lines, size, tried = [first], len(first), 0
    line = next(text, "")
    if torn_lines and first.strip() == "{" and line[:1] in "{":
        # No object goes on like this, so it is a line that was torn after its first byte.
        return chain(
            _values("{", number, name, on_bad, torn_lines), _values(line, number + 1, name, on_bad, torn_lines)
        ), 1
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
        line = next(text, "")
    # A line that was cut where a value could go on must not take the whole lines after it along.
    end = len(lines)
    while end > 1 and _is_whole(lines[end - 1]):
        end -= 1
    parts = [(number, "".join(lines[:end])), *enumerate(lines[end:], number + end)]
    return (value for at, part in parts for value in _values(part, at, name, on_bad, torn_lines)), len(lines) - 1


def _values(
    text: str, line: int, name: str, on_bad: OnBad, torn_lines: TornLineHandler | None = None
) -> Iterator[tuple[str, Any]]:
    at = counted = 0
    while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, end = _decode(text, at)
        except json.JSONDecodeError as error:
            if torn_lines and (torn := torn_lines.torn_length(text[at:])):
                torn_lines.lost(f"{name}: line {line}", "it is cut short, as when its writer dies")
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

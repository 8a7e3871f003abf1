"""Splits a large protobuf request between its spans, without parsing them.

Parsed whole, a request takes several times its size in memory. Each part is a valid request, with the resource and the
scope of its spans. A request of logs nests alike, and is split between its records.
"""

from collections.abc import Iterator
from typing import NamedTuple

from otel_effects._server.refusals import check_count

PART_BYTES = 1_000_000
MAX_SPANS = 250_000

# The numbers of the repeated fields on the way down: resource_spans, scope_spans and spans.
_PATH = (1, 2, 2)
_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_MAX_VARINT_BYTES = 10


class _Field(NamedTuple):
    tag: int
    start: int
    value_start: int
    end: int


def split_request(body: bytes | bytearray) -> Iterator[bytes]:
    """Yield requests of about `PART_BYTES` at most. A larger span is a part by itself."""
    return _split(memoryview(body), _PATH)


def _split(message: memoryview, path: tuple[int, ...]) -> Iterator[bytes]:
    fields = _fields(message) if path and len(message) > PART_BYTES else []
    tag = path[0] << 3 | _LENGTH_DELIMITED if path else None
    children = [field for field in fields if field.tag == tag]
    if tag is None or not children:
        yield bytes(message)
        return
    shared = b"".join([message[field.start : field.end] for field in fields if field.tag != tag])
    group: list[memoryview] = []
    size = 0
    for child in children:
        child_size = child.end - child.start
        if group and size + child_size > PART_BYTES:
            yield b"".join([shared, *group])
            group, size = [], 0
        if child_size > PART_BYTES:
            for part in _split(message[child.value_start : child.end], path[1:]):
                yield b"".join([shared, _varint(tag), _varint(len(part)), part])
        else:
            group.append(message[child.start : child.end])
            size += child_size
    if group:
        yield b"".join([shared, *group])


def _fields(message: memoryview) -> list[_Field]:
    """The message's own fields, or none if it is malformed. The parser then says what is wrong."""
    fields, at = [], 0
    try:
        while at < len(message):
            start = at
            tag, at = _read_varint(message, at)
            if tag & 7 == _LENGTH_DELIMITED:
                size, at = _read_varint(message, at)
            else:
                size = _read_varint(message, at)[1] - at if tag & 7 == _VARINT else _FIXED_SIZES[tag & 7]
            fields.append(_Field(tag, start, at, at + size))
            at += size
            # A resource or a scope has two fields beside its list.
            check_count(len(fields) - 2, MAX_SPANS, "spans or log records, and as many scopes and resources")
    except LookupError:
        return []
    return fields if at == len(message) else []


def _read_varint(message: memoryview, start: int) -> tuple[int, int]:
    """Return the number at `start`, and the position after it."""
    number = 0
    for at in range(start, start + _MAX_VARINT_BYTES):
        number |= (message[at] & 0x7F) << 7 * (at - start)
        if message[at] < 0x80:
            return number, at + 1
    raise IndexError(start)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)

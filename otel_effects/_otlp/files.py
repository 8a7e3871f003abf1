"""Read the OTLP trace requests in a file, which may hold any number of them, in JSON or protobuf."""

import io
import re
from collections.abc import Iterator

from otel_effects._common.files import OnBad, peek_text, refuse
from otel_effects._common.json_documents import MAX_DOCUMENT, TOO_LARGE, Documents, JsonReader, items
from otel_effects._model.span import Span
from otel_effects._otlp import OtlpError
from otel_effects._otlp.from_json import other_format, spans_from_json

# The two starts that could pass for UTF-16 or UTF-32: a length before a request's first tag, and an empty resource.
_PROTOBUF_START = re.compile(rb"(?:\0{4})*(?!\0{4})[\0-\x08]...\n|\n\0\n[^\0]", re.DOTALL)
_JSON_START = re.compile(r'[{\[]|[\0\s]*\{"')
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")


def requests_in(stream: io.BufferedReader, name: str, on_bad: OnBad) -> Iterator[list[Span]]:
    """Yield the spans of each request in a JSON or protobuf stream, which must come from `opened`."""
    if is_protobuf(stream):
        return protobuf_requests(stream, name, on_bad)
    return json_requests(JsonReader(stream, name, on_bad).documents(), on_bad)


def is_protobuf(stream: io.BufferedReader) -> bool:
    """Whether a stream from `opened` is binary, and so should be read as protobuf. Nothing is consumed."""
    if _PROTOBUF_START.match(stream.peek()):
        return True
    head = peek_text(stream)
    return not _JSON_START.match(head) and bool(_CONTROL.search(head[:4096].rstrip("\x1a")))


def json_requests(documents: Documents, on_bad: OnBad) -> Iterator[list[Span]]:
    other, found = None, False
    for place, request in items(documents):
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


def protobuf_requests(stream: io.BufferedReader, name: str, on_bad: OnBad) -> Iterator[list[Span]]:
    from otel_effects._otlp.from_proto import spans_from_proto

    # A request starts with the tag of its one field. The Collector's file exporter puts a length before each.
    is_framed = stream.peek(1)[:1] != b"\n"
    offset = 0
    while stream.peek(1):
        size = int.from_bytes(stream.read(4), "big") if is_framed else MAX_DOCUMENT + 1
        if is_framed and (size > MAX_DOCUMENT or (size and stream.peek(1)[:1] not in (b"\n", b""))):
            on_bad(f"{name}: byte {offset}: it is neither OTLP JSON nor OTLP protobuf")
            return
        body = stream.read(size)
        if len(body) > MAX_DOCUMENT:
            refuse(f"{name}: {TOO_LARGE}")
        try:
            if is_framed and len(body) < size:
                raise OtlpError("the protobuf message is cut short")
            yield spans_from_proto(body)
        except OtlpError as error:
            on_bad(f"{name}: byte {offset}: {error}")
        offset += 4 + len(body)

"""Tell a file of protobuf from one of text, and read its OTLP requests, of which it may hold any number."""

import io
import re
from collections.abc import Iterator

from otel_effects._common.files import OnBad, peek_text, refuse
from otel_effects._common.json_documents import MAX_DOCUMENT, TOO_LARGE
from otel_effects._otlp import IsWanted, OtlpError, Request

GET_TRACES = "To get traces, send the agent's spans to a Collector whose traces pipeline has the file exporter."

# The two starts that could pass for UTF-16 or UTF-32: a length before a request's first tag, and an empty resource.
_PROTOBUF_START = re.compile(rb"(?:\0{4})*(?!\0{4})[\0-\x08]...\n|\n\0\n[^\0]", re.DOTALL)
_JSON_START = re.compile(r'[{\[]|[\0\s]*\{"')
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")


def is_protobuf(stream: io.BufferedReader) -> bool:
    """Whether a stream from `opened` is binary, and so should be read as protobuf. Nothing is consumed."""
    if _PROTOBUF_START.match(stream.peek()):
        return True
    head = peek_text(stream)
    return not _JSON_START.match(head) and bool(_CONTROL.search(head[:4096].rstrip("\x1a")))


def protobuf_requests(stream: io.BufferedReader, name: str, on_bad: OnBad, is_wanted: IsWanted) -> Iterator[Request]:
    """Yield the spans or log events of each request. The Collector's file exporter puts all its signals in one file."""
    from otel_effects._otlp.from_proto import spans_from_proto
    from otel_effects._otlp.logs_from_proto import logs_from_proto
    from otel_effects._otlp.signals import signal_of

    signals = set()
    for offset, body in messages_in(stream, name, on_bad):
        try:
            signals.add(signal := signal_of(body))
            if signal == "logs":
                yield [*logs_from_proto(body, is_wanted)]
            elif signal in ("traces", None):
                yield [*spans_from_proto(body)]
        except OtlpError as error:
            on_bad(f"{name}: byte {offset}: {error}")
    if signals.isdisjoint(("traces", "logs")) and (others := sorted(filter(None, signals))):
        on_bad(f"{name}: this is OTLP {others[0]}, and not traces. {GET_TRACES}")


def messages_in(stream: io.BufferedReader, name: str, on_bad: OnBad) -> Iterator[tuple[int, bytes]]:
    """Yield each protobuf message with its offset."""
    # A request starts with the tag of its one field. The Collector's file exporter puts a length before each.
    is_framed = stream.peek(1)[:1] != b"\n"
    offset = 0
    while stream.peek(1):
        size = int.from_bytes(stream.read(4), "big") if is_framed else MAX_DOCUMENT + 1
        if is_framed and (size > MAX_DOCUMENT or (size and stream.peek(1)[:1] not in (b"\n", b""))):
            on_bad(f"{name}: byte {offset}: it is neither OTLP JSON nor OTLP protobuf. {GET_TRACES}")
            return
        body = stream.read(size)
        if len(body) > MAX_DOCUMENT:
            refuse(f"{name}: {TOO_LARGE}")
        if is_framed and len(body) < size:
            on_bad(f"{name}: byte {offset}: the protobuf message is cut short")
            return
        yield offset, body
        offset += 4 + len(body)

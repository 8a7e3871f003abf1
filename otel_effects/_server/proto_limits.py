"""Count a protobuf request's messages before it is parsed: two bytes on the wire can become two hundred in memory.

Each level is read as lists of bytes. Joined, the messages of one list are a single message of the next level.
"""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from otel_effects._otlp.from_proto import parse_request
from otel_effects._server.batch import check_count

_MOST_MESSAGES = 2_000_000
# So that the limit grows with --max-request-mib. Real messages average more than this.
_BYTES_PER_MESSAGE = 10
_SMALLEST_MESSAGE = 2
# The parser refuses what is deeper.
_DEEPEST = 100
_FIELD_NUMBERS = range(1, 32)


def _as_lists_of_bytes() -> Any:
    file = FileDescriptorProto(name="level.proto")
    add = file.message_type.add(name="Level").field.add
    for number in _FIELD_NUMBERS:
        add(
            name=f"field_{number}",
            number=number,
            label=FieldDescriptorProto.LABEL_REPEATED,
            type=FieldDescriptorProto.TYPE_BYTES,
        )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Level"))


_Level = _as_lists_of_bytes()


def check_parts(body: bytes) -> None:
    if len(body) <= _MOST_MESSAGES * _SMALLEST_MESSAGE:
        return
    count, most = 0, max(_MOST_MESSAGES, len(body) // _BYTES_PER_MESSAGE)
    pending: list[tuple[Any, bytes, int]] = [(ExportTraceServiceRequest.DESCRIPTOR, body, 0)]
    while pending:
        kind, encoded, depth = pending.pop()
        for listed, parts in parse_request(encoded, _Level).ListFields():
            field = kind.fields_by_number.get(listed.number)
            if field and field.message_type and depth < _DEEPEST:
                count += len(parts)
                check_count(count, most, "protobuf messages")
                # `join` would hold an object for each part.
                joined = bytearray()
                for part in parts:
                    joined += part
                pending.append((field.message_type, bytes(joined), depth + 1))

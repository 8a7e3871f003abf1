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

_MAX_MESSAGES = 2_000_000
# So that the limit grows with --max-request-mib. Real messages average more than this.
_BYTES_PER_MESSAGE = 10
_MIN_MESSAGE_BYTES = 2
# The parser refuses what is deeper.
_MAX_DEPTH = 100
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


def check_message_count(body: bytes) -> None:
    if len(body) <= _MAX_MESSAGES * _MIN_MESSAGE_BYTES:
        return
    count, limit = 0, max(_MAX_MESSAGES, len(body) // _BYTES_PER_MESSAGE)
    pending: list[tuple[Any, bytes, int]] = [(ExportTraceServiceRequest.DESCRIPTOR, body, 0)]
    while pending:
        kind, encoded, depth = pending.pop()
        for listed, parts in parse_request(encoded, _Level).ListFields():
            field = kind.fields_by_number.get(listed.number)
            if field and field.message_type and depth < _MAX_DEPTH:
                count += len(parts)
                check_count(count, limit, "protobuf messages")
                # `join` would hold an object for each part.
                joined = bytearray()
                for part in parts:
                    joined += part
                pending.append((field.message_type, bytes(joined), depth + 1))

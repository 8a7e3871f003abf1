"""Counts the messages in a protobuf request, without parsing it."""

from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

from otel_effects._otlp.from_proto import parse_request
from otel_effects._server.refusals import check_count

_REPEATED = FieldDescriptorProto.LABEL_REPEATED
_MAX_MESSAGES = 2_000_000
_MIN_MESSAGE_BYTES = 2
# The parser refuses what is deeper.
_MAX_DEPTH = 100
_FIELD_NUMBERS = range(1, 32)


def _as_lists_of_bytes() -> Any:
    file = FileDescriptorProto(name="level.proto")
    add = file.message_type.add(name="Level").field.add
    for number in _FIELD_NUMBERS:
        add(name=f"field_{number}", number=number, label=_REPEATED, type=FieldDescriptorProto.TYPE_BYTES)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Level"))


_Level = _as_lists_of_bytes()


def check_message_count(body: bytes, schema: Any) -> None:
    """Refuse a request with too many messages before parsing it: two bytes can become two hundred in memory.

    Each level is read as lists of bytes. Joined, the messages of one list are a single message of the next level.
    """
    if len(body) <= _MAX_MESSAGES * _MIN_MESSAGE_BYTES:
        return
    count = 0
    pending: list[tuple[Any, bytes, int]] = [(schema.DESCRIPTOR, body, 0)]
    while pending:
        kind, encoded, depth = pending.pop()
        for listed, parts in parse_request(encoded, _Level).ListFields():
            field = kind.fields_by_number.get(listed.number)
            if field and field.message_type and depth < _MAX_DEPTH:
                count += len(parts)
                check_count(count, _MAX_MESSAGES, "protobuf messages in one span or log record")
                # `join` would hold an object for each part.
                joined = bytearray()
                for part in parts:
                    joined += part
                pending.append((field.message_type, bytes(joined), depth + 1))

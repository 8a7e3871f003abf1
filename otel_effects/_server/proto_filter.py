"""Decodes a protobuf request into a `Batch`, without building objects for its ordinary spans.

It is parsed with OTLP's own schema, changed in one position: a span's repeated attributes are declared as one message.
Protobuf merges the repeats of such a field, so the keys come out as one list and the values as another, and a set can
search the keys without a Python loop.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2
from opentelemetry.proto.common.v1 import common_pb2
from opentelemetry.proto.resource.v1 import resource_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

from otel_effects._conventions import AGENT_MARKERS, BARE_NAMES, MARKERS
from otel_effects._conventions.unrecognised import has_agent_keys
from otel_effects._model.span import Attributes, Span
from otel_effects._otlp import OtlpError
from otel_effects._otlp.from_proto import ProtoSpan, attributes_from, parse_request, values_from
from otel_effects._server.batch import Batch, PackedSpan
from otel_effects._server.proto_count import check_message_count
from otel_effects._server.proto_split import MAX_SPANS, split_request
from otel_effects._server.refusals import check_count

_NO_TRACE, _NO_SPAN = bytes(16), bytes(8)
_SERVER = trace_pb2.Span.SPAN_KIND_SERVER
_REPEATED = FieldDescriptorProto.LABEL_REPEATED


def _with_merged_attributes() -> list[Any]:
    """Build the protobuf request and span classes whose attributes parse as one key list and one value list."""
    modules = (common_pb2, resource_pb2, trace_pb2, trace_service_pb2)
    common, _, trace, _ = files = [FileDescriptorProto.FromString(m.DESCRIPTOR.serialized_pb) for m in modules]
    messages = {message.name: message for file in (common, trace) for message in file.message_type}
    merged = common.message_type.add(name="Merged", field=messages["KeyValue"].field[:2])
    for field in merged.field:
        field.label = _REPEATED
    attributes = next(field for field in messages["Span"].field if field.name == "attributes")
    attributes.label, attributes.type_name = FieldDescriptorProto.LABEL_OPTIONAL, f".{common.package}.Merged"

    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    names = [real.DESCRIPTOR.full_name for real in (trace_service_pb2.ExportTraceServiceRequest, trace_pb2.Span)]
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in names]


_Request, _Span = _with_merged_attributes()


class _ScopeSpans(NamedTuple):
    spans: list[Any]
    resource: Attributes
    name: str
    # The indexes of its resource and its scope in the request.
    position: tuple[int, int]


class ProtoBatch(Batch):
    def __init__(self, body: bytes, earlier_spans: int = 0) -> None:
        """`earlier_spans` is the number of spans in the parts of the request that come before `body`."""
        super().__init__()
        self._spans_so_far = earlier_spans
        self._body = body
        self._positions: dict[int, tuple[_ScopeSpans, int]] = {}
        # A load balancer repeats the resource for every trace.
        resources: dict[bytes, Attributes] = {}
        check_message_count(body, trace_service_pb2.ExportTraceServiceRequest)
        sources = parse_request(body, _Request).resource_spans
        check_count(len(sources), MAX_SPANS, "resources")
        scopes = 0
        for r, resource_spans in enumerate(sources):
            resource = resources.get(encoded := resource_spans.resource.SerializeToString())
            if resource is None:
                resource = resources[encoded] = attributes_from(resource_spans.resource.attributes)
            scopes += len(resource_spans.scope_spans)
            check_count(scopes, MAX_SPANS, "scopes")
            for s, scoped in enumerate(resource_spans.scope_spans):
                self._spans_so_far += len(scoped.spans)
                check_count(self._spans_so_far, MAX_SPANS, "spans")
                self._classify(_ScopeSpans(scoped.spans[:], resource, scoped.scope.name, (r, s)))

    @classmethod
    def decode(cls, body: bytes | bytearray) -> Iterator[Batch]:
        spans = 0
        for part in split_request(body):
            batch = cls(part, spans)
            if spans:
                batch.rejected = [f"after the first {spans:,} spans, {why}" for why in batch.rejected]
            spans = batch._spans_so_far
            yield batch

    def span(self, key: int) -> Span:
        scope, at = self._positions[key]
        return _read(self._aligned(scope, at), scope.resource, scope.name)

    def packed(self, key: int) -> PackedSpan:
        scope, at = self._positions[key]
        encoded = self._aligned(scope, at).SerializeToString()
        return PackedSpan(partial(_unpack, encoded, scope.resource, scope.name), 600 + len(encoded))

    def _classify(self, scope: _ScopeSpans) -> None:
        """Sort a scope's spans into evidence and ordinary. For speed, no object is built for an ordinary span."""
        parents, positions, from_bytes = self.parents, self._positions, int.from_bytes
        is_ordinary, is_not_of_an_agent = MARKERS.isdisjoint, AGENT_MARKERS.isdisjoint
        for at, raw in enumerate(scope.spans):
            names = raw.attributes.key[:]
            is_marked = not is_ordinary(names)
            is_of_an_agent = not is_not_of_an_agent(names) if is_marked else has_agent_keys(names)
            if is_of_an_agent or raw.dropped_attributes_count or raw.name in BARE_NAMES:
                self._add_evidence(scope, at, names)
                continue
            trace, own, parent = raw.trace_id, raw.span_id, raw.parent_span_id or _NO_SPAN
            if len(trace) != 16 or len(own) != 8 or len(parent) != 8 or trace == _NO_TRACE or own == _NO_SPAN:
                self._add_evidence(scope, at, names)
                continue
            key = from_bytes(trace + own, "big")
            parents[key] = 0 if parent == _NO_SPAN else from_bytes(trace + parent, "big")
            positions[key] = scope, at
            if is_marked and raw.kind != _SERVER:
                self.clients.append(key)

    def _add_evidence(self, scope: _ScopeSpans, at: int, names: list[str]) -> None:
        raw = scope.spans[at]
        values = values_from(raw.attributes.value)
        try:
            if len(values) == len(names):
                self.evidence.append(ProtoSpan(raw, dict(zip(names, values)), scope.resource, scope.name))  # noqa: B905
            else:
                self.evidence.append(_read(self._aligned(scope, at), scope.resource, scope.name))
        except OtlpError as error:
            self.rejected.append("resourceSpans[{}].scopeSpans[{}].spans[{}]: {}".format(*scope.position, at, error))

    def _aligned(self, scope: _ScopeSpans, at: int) -> Any:
        """Return a raw span whose key and value lists line up, reparsing it if an attribute lacks either."""
        merged = scope.spans[at].attributes
        if len(merged.key) != len(merged.value):
            r, s = scope.position
            pairs = self._unmerged.resource_spans[r].scope_spans[s].spans[at].attributes
            merged.Clear()
            for pair in pairs:
                merged.key.append(pair.key)
                merged.value.add().MergeFromString(pair.value.SerializeToString())
        return scope.spans[at]

    @cached_property
    def _unmerged(self) -> Any:
        return parse_request(self._body)


def _read(raw: Any, resource: Attributes, scope: str) -> Span:
    merged = raw.attributes
    return ProtoSpan(raw, dict(zip(merged.key, values_from(merged.value), strict=True)), resource, scope)


def _unpack(encoded: bytes, resource: Attributes, scope: str) -> Span:
    return _read(_Span.FromString(encoded), resource, scope)

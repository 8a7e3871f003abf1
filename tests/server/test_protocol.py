"""The OTLP specification's duties, on a real server that must outlive every bad request."""

import gzip
import json
import socket
import zlib

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import otel_effects
from tests.programs import fetch, wait_for
from tests.server.rig import DIRECT, JSON, PROTOBUF, exporter, server
from tests.server.traffic import as_json, as_protobuf, claim, request_of, root, turn

LIMIT = 20 * 2**20


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with server(tmp_path_factory.mktemp("server") / "log", "--max-request-mib", LIMIT >> 20) as running:
        yield running
        assert running.process.poll() is None
        assert "Traceback" not in running.log.read_text()


def counted(running, send):
    """Whether `send`, given a turn's spans, gets the turn counted."""
    before = running.counts().verdicts.get("landed", 0)
    send(turn("landed", ordinary=3))
    return wait_for("the turn", lambda: running.counts().verdicts.get("landed", 0) == before + 1)


def message_of(answer):
    if answer.headers["Content-Type"] == PROTOBUF:
        return Status.FromString(answer.body).message
    return json.loads(answer.body)["message"]


def in_two_members(body):
    return gzip.compress(body[:50]) + gzip.compress(body[50:])


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [("identity", bytes), ("gzip", gzip.compress), ("GZIP", in_two_members), ("deflate", zlib.compress)],
)
@pytest.mark.parametrize(("kind", "encode", "success"), [(PROTOBUF, as_protobuf, b""), (JSON, as_json, b"{}")])
def test_http_answers_in_the_type_of_the_request(running, kind, encode, success, encoding, compress):
    def send(spans):
        answer = running.request(compress(encode(spans)), f"{kind}; charset=utf-8", Content_Encoding=encoding)
        assert (answer.status, answer.headers["Content-Type"], answer.body) == (200, kind, success)

    assert counted(running, send)


def test_a_chunked_body(running):
    assert counted(running, lambda spans: running.request(bytes([byte]) for byte in as_protobuf(spans)))


def test_json_with_upper_case_ids_numeric_times_and_unknown_fields(running):
    def send(spans):
        document = {**json.loads(as_json(spans)), "fromTheFuture": [1]}
        for span in document["resourceSpans"][0]["scopeSpans"][0]["spans"]:
            span.update(spanId=span["spanId"].upper(), endTimeUnixNano=int(span["endTimeUnixNano"]), colour="red")
        running.request(json.dumps(document), JSON)

    assert counted(running, send)


@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_grpc_takes_more_than_its_usual_four_mebibytes(running, compression):
    padding = root({"text": "x" * 5 * 2**20})
    assert counted(running, lambda spans: running.export(as_protobuf([padding, *spans]), compression=compression))


def test_many_grpc_calls_at_once_on_a_new_connection(running):
    with grpc.insecure_channel(running.grpc, DIRECT) as channel:
        calls = [exporter(channel).future(as_protobuf([root()]), timeout=60) for _ in range(100)]
        assert {call.code() for call in calls} == {grpc.StatusCode.OK}


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_the_python_sdk_and_our_own_instrumentation(running, protocol):
    def send(_):
        provider = TracerProvider(shutdown_on_exit=False)
        to = (
            HttpExporter(f"http://{running.http}/v1/traces") if protocol == "http" else GrpcExporter(running.grpc, True)
        )
        provider.add_span_processor(BatchSpanProcessor(to))

        @otel_effects.effect(read=lambda: {"open": False}, expect=lambda: {"open": False}, tracer_provider=provider)
        def close_ticket():
            return {"ok": True}

        with otel_effects.turn("support", tracer_provider=provider) as open_turn:
            close_ticket()
            open_turn.claim("I closed the ticket.")
        provider.shutdown()

    assert counted(running, send)


def test_an_empty_request_succeeds(running):
    assert [running.request(*empty).status for empty in [(b"",), (b"{}", JSON), (b"", JSON)]] == [200] * 3
    assert not running.export(b"").HasField("partial_success")


def test_a_bad_span_gives_partial_success(running):
    spans = [root(), root()._replace(id=b"bad")]
    over_http = ExportTraceServiceResponse.FromString(running.send(spans).body)
    assert over_http == running.export(as_protobuf(spans))
    assert over_http.partial_success.rejected_spans == 1
    in_json = json.loads(running.request(as_json(spans), JSON).body)["partialSuccess"]
    assert in_json["rejectedSpans"] == "1"
    assert "spans[1]: spanId must be 16 hex digits" in in_json["errorMessage"]


def nested_protobuf():
    request = request_of([root()])
    value = request.resource_spans[0].scope_spans[0].spans[0].attributes.add(key="deep").value
    for _ in range(200):
        value = value.array_value.values.add()
    return request.SerializeToString()


def empty_spans(amount):
    request = request_of([])
    request.resource_spans[0].scope_spans[0].MergeFromString(b"\x12\x00" * amount)
    return request.SerializeToString()


def empty_events(amount):
    request = request_of([root()])
    request.resource_spans[0].scope_spans[0].spans[0].MergeFromString(b"\x5a\x00" * amount)
    return request.SerializeToString()


GZIP = {"Content_Encoding": "gzip"}
BAD = {
    "garbage": (400, "not a protobuf", lambda: b"\xff\xff\xff", {}),
    "cut protobuf": (400, "cut short", lambda: as_protobuf([root()])[:-3], {}),
    "deep protobuf": (400, "too deep", nested_protobuf, {}),
    "cut JSON": (400, "not JSON", lambda: b'{"resourceSpans": [', {"kind": JSON}),
    "not UTF-8": (400, "not JSON", lambda: b'{"a": "\xff"}', {"kind": JSON}),
    "deep JSON": (400, "too deep", lambda: b"[" * 200_000, {"kind": JSON}),
    "a list": (400, "expected an object", lambda: b"[]", {"kind": JSON}),
    "wrong shape": (400, "must be a list", lambda: b'{"resourceSpans": 5}', {"kind": JSON}),
    "not gzip": (400, "not gzip", lambda: b"plain", GZIP),
    "cut gzip": (400, "cut short", lambda: gzip.compress(as_protobuf([root()]))[:-4], GZIP),
    "large": (413, "20 MiB", lambda: bytes(LIMIT + 1), {}),
    "large in chunks": (413, "20 MiB", lambda: (bytes(2**20) for _ in range(21)), {}),
    "large once decompressed": (413, "20 MiB", lambda: gzip.compress(bytes(LIMIT // 2)) * 50, GZIP),
    "too many spans": (413, "250,000 spans", lambda: empty_spans(250_001), {}),
    "too many resources": (413, "250,000 resources", lambda: b"\x0a\x00" * 250_001, {}),
    "too many scopes": (413, "250,000 scopes", lambda: (b"\x0a\x7e" + b"\x12\x00" * 63) * 4_000, {}),
    "too many messages": (413, "2,000,000 protobuf messages", lambda: empty_events(2_000_000), {}),
    "large garbage": (400, "not a protobuf", lambda: b"\xff" * 5_000_000, {}),
    "too many objects": (413, "braces", lambda: b"[" + b"{}," * 2_000_000 + b"{}]", {"kind": JSON}),
    "another type": (415, "Content-Type must be", lambda: b"{}", {"kind": "text/plain"}),
    "another encoding": (415, "Content-Encoding must be", lambda: b"x", {"Content_Encoding": "zstd"}),
    "another signal": (404, "only traces", lambda: b"", {"path": "/v1/metrics"}),
    "another method": (405, "POST", lambda: None, {"method": "GET"}),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_request_gets_its_status_and_a_reason(running, case):
    status, reason, body, options = BAD[case]
    answer = running.request(body(), **options)
    assert answer.status == status
    assert reason in message_of(answer)
    assert running.send([root()]).status == 200


def test_grpc_sent_to_the_http_port_is_explained_once(running):
    for _ in range(3):
        with pytest.raises(grpc.RpcError):
            running._replace(grpc=running.http).export(b"")
    log = wait_for("the notice", lambda: "needs the --grpc port" in (text := running.log.read_text()) and text)
    assert log.count("needs the --grpc port") == 1
    assert "Traceback" not in log


def test_a_sender_that_hangs_up_harms_nothing(running):
    host, port = running.http.split(":")
    with socket.create_connection((host, int(port))) as sender:
        sender.sendall(f"POST /v1/traces HTTP/1.1\r\nHost: x\r\nContent-Type: {JSON}\r\n".encode())
        sender.sendall(b"Content-Length: 100\r\n\r\n{")
    assert counted(running, running.send)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (lambda: b"\xff", grpc.StatusCode.INVALID_ARGUMENT),
        (lambda: bytes(LIMIT + 1), grpc.StatusCode.RESOURCE_EXHAUSTED),
    ],
    ids=["garbage", "large"],
)
def test_a_bad_grpc_request_gets_its_code(running, body, code):
    with pytest.raises(grpc.RpcError) as refusal:
        running.export(body(), compression=grpc.Compression.Gzip)
    assert refusal.value.code() == code


def test_health_and_readiness_are_on_both_ports(running):
    places = [f"http://{at}/{route}" for at in (running.http, running.metrics) for route in ("healthz", "readyz")]
    assert {fetch(place) for place in places} == {"ok\n"}


def test_openmetrics_carries_exemplars(running):
    phantom = root(claim(0))
    running.send([phantom])
    accept = {"Accept": "application/openmetrics-text; version=1.0.0"}
    assert wait_for("it", lambda: phantom.trace.hex() in fetch(f"http://{running.metrics}/metrics", None, accept))


def test_a_full_server_asks_both_kinds_of_sender_to_retry(tmp_path):
    with server(tmp_path / "log", "--max-open-turns", 1, "--settle", 600) as full:
        assert full.send(turn("landed")).status == 200
        answer = full.send(turn("landed"))
        with pytest.raises(grpc.RpcError) as refusal:
            full.export(as_protobuf(turn("landed")))
    assert (answer.status, answer.headers["Retry-After"]) == (503, "1")
    assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE
    details = Status.FromString(dict(refusal.value.trailing_metadata())["grpc-status-details-bin"]).details
    assert RetryInfo.FromString(details[0].value).retry_delay.seconds == 1

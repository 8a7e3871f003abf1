"""Content on log events reaches its turn by every transport, under the rules that spans have."""

import gzip
import json

import grpc
import pytest

from otel_effects._server.logs import json_events, proto_events
from otel_effects._server.refusals import RefusedError
from tests.check import samples
from tests.check.samples import EPOCH, LIE, attributes
from tests.check.signals import ORDINARY, as_protobuf, logged_turn, logs
from tests.programs import fetch, wait_for
from tests.server.fleet import router, router_ports
from tests.server.rig import JSON, PROTOBUF, Bench, server
from tests.server.traffic import turn

PATH = "/v1/logs"


def as_json(request):
    return json.dumps(request).encode()


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with server(tmp_path_factory.mktemp("server") / "log", "--max-request-mib", 8, "--settle", 1) as running:
        yield running
        assert "Traceback" not in running.log.read_text()


SENDERS = {
    "JSON": lambda running, request: running.request(as_json(request), JSON, PATH),
    "protobuf": lambda running, request: running.request(as_protobuf(request), PROTOBUF, PATH),
    "gzip": lambda running, r: running.request(gzip.compress(as_protobuf(r)), PROTOBUF, PATH, Content_Encoding="gzip"),
    "gRPC": lambda running, request: running.export_logs(as_protobuf(request)),
}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("sender", SENDERS)
def test_a_reply_on_logs_is_judged_whichever_comes_first(running, sender, order):
    before = sum(running.counts().verdicts.values())
    spans, events = logged_turn(int(before) + 1)
    for send in [lambda: running.request(as_protobuf(spans)), lambda: SENDERS[sender](running, events)][::order]:
        send()
    assert running.verdicts_of(before + 1) == {"not_landed": before + 1}


@pytest.mark.parametrize(
    ("body", "kind", "status", "reason"),
    [
        (b"\xff\xff", PROTOBUF, 400, b"not OTLP logs"),
        (b'{"resourceLogs": 5}', JSON, 400, b"must be a list"),
        (bytes(9 * 2**20), PROTOBUF, 413, b"8 MiB"),
        (b"\x0a\x00" * 250_001, PROTOBUF, 413, b"250,000 resources"),
        (b"\x0a\x7e\x12\x7c" + b"\x12\x00" * 62, PROTOBUF, 200, b""),
        ((b"\x0a\x7e\x12\x7c" + b"\x12\x00" * 62) * 4_100, PROTOBUF, 413, b"250,000 log records"),
        (b"{}", "text/plain", 415, b"Content-Type"),
    ],
    ids=["garbage", "wrong shape", "large", "resources", "empty records", "too many records", "another type"],
)
def test_a_request_gets_its_status_and_a_reason(running, body, kind, status, reason):
    answer = running.request(body, kind, PATH)
    assert (answer.status, reason in answer.body) == (status, True)


def test_a_bad_record_is_rejected_alone(running):
    bad = {"traceId": "abcd", "attributes": [{"key": "event.name", "value": {"stringValue": "gen_ai.choice"}}]}
    answer = running.request(as_json(logs(ORDINARY, bad)), JSON, PATH)
    assert (answer.status, json.loads(answer.body)["partialSuccess"]["rejectedLogRecords"]) == (200, "1")
    assert "logRecords[1]" in running.export_logs(as_protobuf(logs(ORDINARY, bad))).partial_success.error_message


def test_logs_need_the_token(tmp_path):
    (tmp_path / "token").write_text("sesame")
    with server(tmp_path / "log", "--token-file", tmp_path / "token") as guarded:
        assert guarded.request(b"", path=PATH).status == 401
        assert guarded.request(b"", path=PATH, Authorization="Bearer sesame").status == 200
        with pytest.raises(grpc.RpcError) as refusal:
            guarded.export_logs(as_protobuf(logs(ORDINARY)))
        assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_a_full_server_delays_only_the_events_of_new_traces():
    bench, (spans, events) = Bench(max_open_turns=2), logged_turn(1)
    bench.post(as_protobuf(spans))
    bench.send(*turn("landed"))
    with pytest.raises(RefusedError, match="too many turns"):
        bench.service.accept_logs(as_protobuf(logged_turn(2)[1]), proto_events)
    for request in (events, logs(ORDINARY)):
        bench.service.accept_logs(as_protobuf(request), proto_events)
    assert bench.final_counts().verdicts == {"not_landed": 1, "landed": 1}
    with pytest.raises(RefusedError, match="shutting down"):
        bench.service.accept_logs(b"", proto_events)


def test_a_large_request_is_read_in_parts():
    spans, events = logged_turn()
    _, asks, says = events["resourceLogs"][0]["scopeLogs"][0]["logRecords"]
    filler = [{"body": {"stringValue": "x" * 100_000}}] * 15
    bench = Bench()
    bench.service.accept_logs(as_protobuf(logs(asks, *filler, says, *filler)), proto_events)
    bench.post(as_protobuf(spans))
    assert bench.final_counts().verdicts == {"not_landed": 1}


@pytest.mark.full
def test_a_fleet_sends_events_to_the_replica_of_their_trace_and_no_other_logs(tmp_path):
    with (
        server(tmp_path / "0.log", "--settle", 3) as even,
        server(tmp_path / "1.log", "--settle", 3) as odd,
        router(tmp_path, [even.grpc, odd.grpc], router_ports(), "strip-content.yaml") as routing,
    ):
        for spans, events in map(logged_turn, range(1, 5)):
            events["resourceLogs"][0]["scopeLogs"][0]["logRecords"][-1]["eventName"] = "gen_ai.choice"
            routing.post(as_json(events), JSON, "logs")
            routing.post(as_json(spans), JSON)
        assert [replica.verdicts_of(2) for replica in (even, odd)] == [{"not_landed": 2}] * 2
        counters = fetch(f"http://127.0.0.1:{routing.ports[8888]}/metrics").splitlines()
        assert [line.split()[-1] for line in counters if line.startswith("otelcol_exporter_sent_log_records")] == [
            "4"
        ] * 2
        assert "updated" not in wait_for("the copy", routing.stored.read_text)


@pytest.mark.parametrize(("dropped", "verdict"), [(0, "not_landed"), (1, "unknown")])
@pytest.mark.parametrize(("encode", "decode"), [(as_json, json_events), (as_protobuf, proto_events)])
def test_an_event_that_lost_attributes_may_have_lost_the_earlier_messages(encode, decode, dropped, verdict):
    reply = json.dumps([{"role": "assistant", "parts": [{"type": "text", "content": LIE}]}])
    event = {
        "traceId": f"{1:032x}",
        "spanId": f"{2:016x}",
        "attributes": attributes(
            {"event.name": "gen_ai.client.inference.operation.details", "gen_ai.output.messages": reply}
        ),
        "observedTimeUnixNano": str((EPOCH + 1) * 10**9 + 12),
        "droppedAttributesCount": dropped,
    }
    bench = Bench()
    bench.service.accept_logs(encode(logs(event)), decode)
    run, model = {"gen_ai.operation.name": "invoke_agent"}, {"gen_ai.operation.name": "chat"}
    bench.post(as_protobuf(samples.request(1, run, model)))
    assert bench.final_counts().verdicts == {verdict: 1}

"""Logs beside traces, and the files in which the Collector's file exporter compresses and mixes them."""

import json

import pytest

from otel_effects._common import zstd as our_zstd
from otel_effects._otlp import OtlpError
from otel_effects._otlp.logs_from_json import logs_from_json
from otel_effects._otlp.logs_from_proto import logs_from_proto
from tests.check.samples import EPOCH, LIE, as_lines
from tests.check.signals import METRICS, ORDINARY, as_protobuf, framed, logged_turn, logs, zstd
from tests.programs import fetch, free_port, program, running, wait_for

SPANS, LOGS = logged_turn()
MIXED = [METRICS, LOGS, logs(ORDINARY), SPANS, METRICS]
LINES = [json.dumps(request).encode() for request in MIXED]
MESSAGES = [as_protobuf(request) for request in MIXED]
FORMS = {
    "JSON lines": b"\n".join(LINES),
    "one object with both": json.dumps(SPANS | LOGS),
    "protobuf": framed(MESSAGES),
    "JSON, each message compressed": framed(map(zstd.compress, LINES)),
    "protobuf, each message compressed": framed([b"", *map(zstd.compress, MESSAGES), b""]),
    "JSON in a zstd stream": b"".join(zstd.compress(line + b"\n") for line in LINES),
    "protobuf in a zstd stream": zstd.compress(framed(MESSAGES)),
}


def verdicts(ran):
    return [record["verdict"] for record in ran.records]


@pytest.mark.parametrize("form", FORMS)
def test_a_file_of_several_signals(shell, form):
    assert verdicts(shell.check(FORMS[form], "--json")) == ["not_landed"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("encode", [json.dumps, as_protobuf])
def test_traces_and_logs_in_either_order(shell, encode, order):
    files = [shell.file(encode(SPANS), "traces"), shell.file(encode(LOGS), "logs")]
    assert verdicts(shell.run("check", files[0], "--json")) == ["unread"]
    assert verdicts(shell.run("check", *files[::order], "--json")) == ["not_landed"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("encode", [lambda requests: as_lines(*requests), lambda r: framed(map(as_protobuf, r))])
def test_files_with_more_turns_than_the_join_holds_are_merged_by_time(shell, monkeypatch, encode, order):
    monkeypatch.setenv("OTEL_EFFECTS_MAX_OPEN_TURNS", "20")
    spans, events = zip(*map(logged_turn, range(1, 301)), strict=True)
    files = [shell.file(encode(spans), "traces"), shell.file(encode(events), "logs")]
    assert verdicts(shell.run("check", *files[::order], "--json")) == ["not_landed"] * 300


def test_the_console_exporters_log_records(shell):
    def printed(name, body):
        ids = {"trace_id": f"0x{1:032x}", "span_id": f"0x{3:016x}"}
        times = {"timestamp": None, "observed_timestamp": "2026-09-21T14:13:21.000000Z"}
        return json.dumps({"body": body, "severity_number": None, **times, **ids, "event_name": name}, indent=4) + "\n"

    text = printed("", "hello") + printed("gen_ai.choice", {"finish_reason": "stop", "message": {"content": LIE}})
    assert verdicts(shell.check(text + as_lines(SPANS), "--json")) == ["not_landed"]


@pytest.mark.parametrize("encode", [json.dumps, as_protobuf])
def test_logs_alone_are_no_error_and_metrics_alone_are(shell, encode):
    ran = shell.check(encode(logs(ORDINARY)))
    assert (ran.status, ran.err, "holds no spans" in ran.out) == (3, "", True)
    ran = shell.check(encode(LOGS))
    assert (ran.status, ran.err, "2 log events with content, but no spans" in ran.out) == (3, "", True)
    ran = shell.check(encode(METRICS))
    assert (ran.status, "this is OTLP metrics, and not traces" in ran.err) == (2, True)


def test_both_encodings_give_the_same_events_in_order():
    events = logs_from_json(json.loads(json.dumps(LOGS)), lambda name, scope: scope == "chat")
    assert events == logs_from_proto(as_protobuf(LOGS), lambda name, scope: scope == "chat")
    assert [event.name for event in events] == ["gen_ai.user.message", "gen_ai.choice"]
    first = events[0]
    assert (first.span_key, first.time) == (1 << 64 | 3, (EPOCH + 1) * 10**9 + 22)
    assert (first.body, first.resource) == ({"content": "Raise ticket 7."}, {"service.name": "desk"})


def test_the_event_name_field_is_read_whatever_the_installed_schema():
    record = b"\x59" + (7).to_bytes(8, "little") + b"\x62\x02hi"
    for tag in (b"\x12", b"\x12", b"\x0a"):
        record = tag + bytes([len(record)]) + record
    assert [event[:3] for event in logs_from_proto(record, lambda *_: True)] == [(0, "hi", 7)]


def test_only_a_wanted_record_is_decoded():
    request = json.loads(json.dumps(logs({"eventName": "bad", "traceId": "xyz"})))
    assert logs_from_json(request, lambda *_: False) == []
    with pytest.raises(OtlpError, match=r"logRecords\[0\]: traceId must be"):
        logs_from_json(request, lambda *_: True)


@pytest.mark.parametrize("form", [form for form in FORMS if "zstd" in form or "compressed" in form])
def test_zstd_that_is_cut_short(shell, form):
    ran = shell.check(FORMS[form][:-10])
    assert (ran.status, "the zstd data is damaged or cut short" in ran.err) == (2, True)


def test_a_message_that_grows_past_the_limit_is_refused(shell, monkeypatch):
    monkeypatch.setattr(our_zstd, "MAX_MESSAGE", 2**20)
    ran = shell.check(framed([zstd.compress(b"{" + b" " * 2**24)]))
    assert (ran.status, "over the limit of 1 MiB once decompressed" in ran.err) == (2, True)


@pytest.mark.full
@pytest.mark.parametrize("gate", ["-", "+"])
def test_what_the_real_file_exporter_writes(shell, gate):
    listen, health = (f"127.0.0.1:{free_port()}" for _ in range(2))
    exporters = {
        f"file/{form}{compression}": {
            "path": f"{shell.folder}/{form}{compression}",
            "format": form,
            "compression": compression,
        }
        for form in ("json", "proto")
        for compression in ("", "zstd")
    }
    signals = {"metrics": METRICS, "logs": LOGS, "traces": SPANS}
    config = {
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": listen}}}},
        "exporters": exporters,
        "extensions": {"health_check": {"endpoint": health}},
        "service": {
            "extensions": ["health_check"],
            "pipelines": {signal: {"receivers": ["otlp"], "exporters": [*exporters]} for signal in signals},
            "telemetry": {"metrics": {"level": "none"}},
        },
    }
    flags = f"--config=yaml:{json.dumps(config)}", f"--feature-gates={gate}exporter.file.nativeCompression"
    with running([program("otelcol"), *flags], shell.folder / "log", ready_url=f"http://{health}/"):
        for signal, request in signals.items():
            fetch(f"http://{listen}/v1/{signal}", json.dumps(request).encode(), {"Content-Type": "application/json"})
        for exporter in exporters.values():
            wait_for("the flush", lambda path=exporter["path"]: shell.run("check", path).status == 1, 20)
            assert verdicts(shell.run("check", exporter["path"], "--json")) == ["not_landed"]

"""Where the file's probes get their values, what they may do with them, and how hard they read."""

import hashlib
import json
import logging
import sqlite3
import threading
import time
from contextlib import closing
from dataclasses import dataclass

import pytest

from otel_effects import Envelope, Gate, effect, settle, turn
from otel_effects._common.steps import run
from otel_effects._config import Config
from otel_effects._model.evidence import Call, CallResult, Turn
from otel_effects._prober.configured import ConfiguredProbes
from otel_effects._prober.inline import probe_now
from tests.config.rig import OK, QUICK, UPDATE
from tests.loops.loop import CLAIM, Loop, text
from tests.programs import wait_for

MATCH, MISMATCH = ("done", "match"), ("not_done", "mismatch")
P1 = {"id": 7, "priority": "P1"}


def test_a_short_lag_is_waited_out_by_default(tickets, watch):
    record = tickets.records["/tickets/7"] = {"priority": "P3"}
    tickets.on_read = lambda: len(tickets.requests) < 3 or record.update(priority="P1")
    assert watch(UPDATE.removeprefix(QUICK)).one("update_ticket", P1) == MATCH


def test_the_read_does_not_wait_for_the_turn_to_end(tickets, watch):
    record = tickets.records["/tickets/7"] = {"priority": "P1"}
    rig = watch(UPDATE)
    with rig.turn():
        rig.call("update_ticket", P1)
        wait_for("the read", lambda: tickets.paths)
        time.sleep(0.1)
        record["priority"] = "P4"
    assert (rig.readings(), tickets.paths) == ([MATCH], ["/tickets/7"])


@pytest.mark.parametrize(("stored", "verdict"), [("P1", "landed"), ("P3", "not_landed")])
def test_a_loop_with_only_model_spans_is_probed(tickets, watch, stored, verdict):
    tickets.records["/tickets/T-1"] = {"priority": stored}
    rig = watch(UPDATE)
    loop = Loop(rig.tracer)
    [call_id] = loop.ask(("update_ticket", {"id": "T-1", "priority": "P1"}))
    loop.answer(call_id, json.dumps(OK))
    loop.model(text("assistant", CLAIM), "stop")
    assert [each.verdict for each in rig.judged()] == [verdict]
    assert tickets.paths == ["/tickets/T-1"]


@dataclass
class Change:
    id: int
    priority: str


def test_effect_hands_over_its_values_and_its_span_and_verdict_still_have_only_digests(tickets, watch):
    tickets.records["/tickets/7"] = {"priority": "P1"}
    rig, spans = watch(UPDATE), []

    @effect(tracer_provider=rig.provider)
    def update_ticket(change):
        from opentelemetry import trace

        spans.append(trace.get_current_span())
        return OK

    for priority in "P1", "P2":
        with turn(tracer_provider=rig.provider) as t:
            update_ticket(Change(7, priority))
            t.claim(status="done")
        rig.judged()
    assert rig.readings() == [MATCH, MISMATCH]
    assert "P1" not in spans[0].attributes["turn_effect.arguments"] + repr(rig.verdicts[0].turn)


@pytest.mark.parametrize(
    ("arguments", "reading"),
    [(P1, MATCH), ({"id": "h1" + hashlib.md5(b"7").hexdigest()[:10]}, ("unknown", "no_target"))],
)
def test_a_tagged_write_is_probed_by_its_arguments_unless_they_are_digests(tickets, watch, arguments, reading):
    tickets.records["/tickets/7"] = {"priority": "P1"}
    rig = watch(UPDATE)
    tags = {"turn_effect.tool": "update_ticket", "turn_effect": "done", "turn_effect.arguments": json.dumps(arguments)}
    with rig.turn():
        rig.tracer.start_span("write", attributes=tags).end()
    assert rig.readings() == [reading]


def test_a_probe_in_code_outranks_the_file_s(tickets, watch):
    rig = watch(UPDATE)

    @effect(read=lambda id: {"priority": "P1"}, expect={"priority": "P1"}, tracer_provider=rig.provider)
    def update_ticket(id, priority):
        return OK

    with turn(tracer_provider=rig.provider):
        update_ticket(7, "P1")
    assert (rig.readings(), tickets.paths) == ([("done", "already_so")], [])


@pytest.mark.parametrize(("stored", "is_allowed"), [("P1", True), ("P3", False)])
def test_the_gate_runs_the_file_s_probes(tickets, watch, tmp_path, stored, is_allowed):
    tickets.records["/tickets/7"] = {"priority": stored}
    rig = watch(UPDATE)
    update_ticket = effect("update_ticket", tracer_provider=rig.provider)(lambda id, priority: OK)
    with turn(tracer_provider=rig.provider):
        update_ticket(7, "P1")
        decision = Gate(config=tmp_path / "config.yaml").check("I've set ticket 7 to P1.")
    assert (decision.allowed, [each.kind for each in decision.findings]) == (
        is_allowed,
        [] if is_allowed else ["lost_write"],
    )


@pytest.mark.parametrize(("tool", "alias"), [("update_ticket", None), ("desk_write", "update_ticket")])
def test_the_gate_waits_for_the_deadline_of_a_probe_under_either_name_of_the_call(tickets, tmp_path, tool, alias):
    tickets.records["/tickets/71"] = {"priority": "P3"}
    (tmp_path / "config.yaml").write_text(UPDATE.replace("deadline: 0", "deadline: 30"))
    config = Config(tmp_path / "config.yaml")
    call = Call(tool, "write", CallResult("done"), arguments={"id": 71, "priority": "P1"}, alias=alias)
    call.start = call.end = time.time_ns()
    steps = probe_now(ConfiguredProbes(config, config.settings()), Turn(calls=[call]), 0)
    for _ in range(3):
        assert next(steps, None), "it stopped waiting"
    tickets.records["/tickets/71"] = {"priority": "P1"}
    assert run(steps)[0].probe.status == "done"


def test_the_gate_waits_no_longer_than_it_is_told_and_believes_an_earlier_read(tickets, watch, tmp_path):
    record, release = tickets.records.setdefault("/tickets/70", {"priority": "P1"}), threading.Event()
    rig = watch(UPDATE)
    update_ticket = effect("update_ticket", tracer_provider=rig.provider)(lambda id, priority: OK)
    gate = Gate(config=tmp_path / "config.yaml", wait=0.1)
    with turn(tracer_provider=rig.provider):
        update_ticket(70, "P1")
        rig.judged()
        rig.judged()
        record["priority"] = "P4"
        assert gate.check("I've set ticket 70 to P1.")
    tickets.on_read = lambda: release.wait(30)
    with turn(tracer_provider=rig.provider):
        update_ticket(70, "P2")
        assert gate.check("I've set ticket 70 to P2.")
        assert not release.is_set()
    release.set()


@pytest.mark.parametrize("id", ["../admin", "7?x=1", "7#", "@evil.example/", "//evil.example", "${DESK_TOKEN}", "{id}"])
def test_a_model_s_value_stays_in_its_path_segment(tickets, watch, monkeypatch, id):
    monkeypatch.setenv("DESK_TOKEN", "hidden-value")
    watch(UPDATE).one("update_ticket", {"id": id, "priority": "P1"})
    [(method, path, _)] = tickets.requests
    assert method == "GET"
    assert path.startswith("/tickets/")
    assert set("/?#@{").isdisjoint(path.removeprefix("/tickets/"))
    assert "hidden" not in path


@pytest.mark.parametrize("id", ["..", "", None, ["7"], {"a": 1}])
def test_a_value_that_names_no_record_is_not_read(tickets, watch, id):
    assert watch(UPDATE).one("update_ticket", {"id": id, "priority": "P1"}) == ("unknown", "no_target")
    assert tickets.paths == []


def test_a_secret_reaches_the_service_and_nothing_else(tickets, watch, monkeypatch, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("TOKEN", "t0ken/{id}+&")
    keys = '?key=${TOKEN}\n    headers: {X-Key: "${TOKEN}"}\nledger: {path: ledger.jsonl, content: true}\n'
    rig = watch(UPDATE.rstrip() + keys)
    assert rig.one("update_ticket", P1) == ("unknown", "never_seen")
    [(_, path, headers)] = tickets.requests
    assert (path, headers["X-Key"]) == ("/tickets/7?key=t0ken%2F%7Bid%7D%2B%26", "t0ken/{id}+&")
    ledger = (tmp_path / "ledger.jsonl").read_text()
    assert "blind_probe" in ledger
    assert "t0ken" not in ledger + caplog.text + rig.metrics() + repr(rig.verdicts[0].turn)


def test_what_was_read_is_kept_only_on_request_and_without_an_echoed_secret(tickets, watch, monkeypatch):
    monkeypatch.setenv("TOKEN", "Bearer t0ken-value")
    tickets.records["/tickets/7"] = {"priority": "P3", "by": "t0ken-value"}
    for keys, saw in ("", None), ("    record_values: true\n", "{'by': '***', 'priority': 'P3'}"):
        rig = watch(UPDATE + '    headers: {A: "${TOKEN}"}\n' + keys)
        rig.one("update_ticket", P1)
        assert rig.verdicts[0].findings[0].probe.saw == saw


def test_sql_binds_its_values_and_cannot_write(watch, tmp_path):
    with closing(sqlite3.connect(tmp_path / "billing.db")) as db:
        db.executescript("CREATE TABLE refunds (id, amount); INSERT INTO refunds VALUES ('r1', 40)")
    rig = watch(
        QUICK + "probes:\n  issue_refund:\n    sql: SELECT amount FROM refunds WHERE id = :resource_id\n"
        "    search: SELECT amount FROM refunds WHERE amount = :amount\n    database: sqlite:///billing.db\n"
    )
    assert rig.one("issue_refund", {"amount": 40}, {"id": "r1"}) == MATCH
    assert rig.one("issue_refund", {"amount": 50}, {"id": "r1"}) == MISMATCH
    assert rig.one("issue_refund", {"amount": 40}, {"id": "x' OR 1=1 --"}) == ("not_done", "absent")
    assert rig.one("issue_refund", {"amount": 60}, "") == ("not_done", "absent")


def test_a_database_that_is_not_there_is_not_made(watch, tmp_path):
    rig = watch(QUICK + "probes:\n  update_ticket: {sql: 'SELECT priority FROM t WHERE id = :id', database: none.db}\n")
    assert rig.one("update_ticket", P1) == ("unknown", "read_failed")
    assert not (tmp_path / "none.db").exists()


def test_a_file_is_read_under_its_root(watch, tmp_path):
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports/may.md").write_text("Sales rose.")
    rig = watch(QUICK + 'probes:\n  save_report: {file: "{name}.md", root: reports, expect: {text: "{content}"}}\n')
    assert rig.one("save_report", {"name": "may", "content": "Sales rose."}) == MATCH
    assert rig.one("save_report", {"name": "june", "content": "Sales fell."}) == ("not_done", "absent")
    assert rig.one("save_report", {"name": "../config", "content": "x"}) == ("unknown", "forbidden")


def test_probes_of_one_system_share_its_limit_on_concurrent_reads(tickets, watch):
    reading, most = threading.Semaphore(2), []

    def slowly():
        most.append(reading.acquire(blocking=False))
        time.sleep(0.02)
        reading.release()

    tickets.on_read = slowly
    rig = watch(UPDATE + "    concurrency: 2\n  delete_ticket: {http: '${DESK_URL}/tickets/{id}', expect: absent}\n")
    with rig.turn():
        for id in range(20):
            rig.call("delete_ticket", {"id": id})
    assert rig.readings() == [("done", "absent")] * 20
    assert most == [True] * 20


def test_reads_keep_to_the_rate_and_those_that_would_be_too_late_are_not_made(tickets, watch):
    rig = watch(UPDATE + "    rate: 0.1\n    max_delay: 5\n")
    with rig.turn():
        for id in range(5):
            tickets.records[f"/tickets/{id}"] = {"priority": "P1"}
            rig.call("update_ticket", {"id": id, "priority": "P1"})
    assert sorted(rig.readings()) == [MATCH] + [("unknown", "too_late")] * 4
    assert len(tickets.paths) == 1


def test_sampling_keeps_the_landing_rate_and_never_skips_a_critical_turn(tickets, watch):
    rig = watch("critical: [issue_refund]\n" + UPDATE + "    sample_rate: 0.25\n")
    tickets.records["/tickets/7"] = {"priority": "P1"}
    for _ in range(200):
        with rig.turn():
            rig.call("update_ticket", P1)
    probed = rig.value("probe_coverage_total", state="read")
    assert 15 < probed < 100
    assert rig.value("probe_coverage_total", state="skipped") == 200 - probed
    assert rig.value("weighted_claims_total", outcome="landed") == 4 * probed
    for _ in range(10):
        with rig.turn():
            rig.call("update_ticket", P1)
            rig.call("issue_refund", {"cents": 5})
    assert rig.value("probe_coverage_total", state="read") == probed + 10


def test_turns_that_wait_for_a_hung_system_are_bounded_and_all_counted(tickets, watch):
    release = threading.Event()
    tickets.on_read = lambda: release.wait(30)
    rig = watch(UPDATE + "max_bytes: 2000000\nsettle: 0\n")
    for id in range(100):
        with rig.turn():
            rig.call("update_ticket", {"id": id, "priority": "P1"})
    wait_for("the oldest turns to be let go", lambda: len(rig.verdicts) > 50)
    assert {call.probe.reason for verdict in list(rig.verdicts) for call in verdict.turn.calls} == {"overflow"}
    release.set()
    assert len(rig.judged()) == 100


def test_the_metrics_show_each_probe_and_whether_a_tool_has_matched_it(tickets, watch, caplog):
    tickets.records["/tickets/7"] = {"priority": "P1"}
    rig = watch(UPDATE + "  updte_order: {http: '${DESK_URL}/orders/{id}'}\n  close_ticket: {http: '${DESK_URL}/{id}'}")
    rig.one("update_ticket", P1)
    rig.one("update_order", {"id": 1})
    assert rig.value("configured_probes", probe="update_ticket", source="http") == 1
    assert 'probe="updte_order",service_name="unknown_service' in rig.metrics()
    assert rig.value("configured_probes", probe="updte_order") == 0
    assert rig.value("probe_coverage_total", tool="update_order", state="no_probe") == 1
    assert "'updte_order' in probes matches no tool" in caplog.text
    # It has only not been called yet.
    assert "close_ticket" not in caplog.text


def test_a_pending_write_that_is_never_settled_is_counted_once(watch, caplog):
    rig = watch("pending_timeout: 2\ncritical: [issue_refund]\n")

    @effect(operation_id=lambda order: order, tracer_provider=rig.provider)
    def issue_refund(order):
        return Envelope("unknown", reason="pending")

    for order in "settled", "settled early", "forgotten":
        with turn("billing", tracer_provider=rig.provider):
            issue_refund(order)
            if order == "settled early":
                settle("issue_refund", order, "done", tracer_provider=rig.provider)
                rig.judged()
    settle("issue_refund", "settled", "not_done", tracer_provider=rig.provider)
    wait_for("the timeout", lambda: rig.value("unsettled_writes_total"))
    assert rig.value("unsettled_writes_total", tool="issue_refund", critical="true", agent="billing") == 1
    [line] = [record.agent_effects for record in caplog.records if "unsettled_write" in record.getMessage()]
    assert line["trace_id"] == [each for each in rig.judged() if each.turn.is_turn][-1].trace_id


@pytest.mark.parametrize(("tool", "times"), [("frobnicate", 1), ("run_python", 0)])
def test_a_tool_of_unknown_purpose_is_named_once_unless_no_setting_could_help(watch, caplog, tool, times):
    rig = watch("{}")
    for _ in range(2):
        with rig.turn():
            rig.call(tool, {"code": "main()"})
    assert {verdict.reasons for verdict in rig.judged()} == {("opaque_tool",)}
    assert caplog.text.count(f"whether the tool {tool} writes") == times

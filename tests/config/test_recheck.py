"""`recheck`: from a ledger that a processor wrote, against records behind HTTP."""

import csv
import io
import json

import pytest
from prometheus_client import CollectorRegistry

from otel_effects import EffectsSpanProcessor, Ledger, effect, turn
from otel_effects._commands.recheck import command
from tests.check.samples import Shell
from tests.config.rig import QUICK

LEDGER = "keep: [customer.id]\nledger: {path: ledger.jsonl, every_turn: true, content: [arguments, results]}\n"
PROBES = """probes:
  update_ticket: {http: "${DESK_URL}/tickets/{id}"}
  add_tag: {http: "${DESK_URL}/tickets/{id}"}
  remove_tag: {http: "${DESK_URL}/tickets/{id}"}
  delete_ticket: {http: "${DESK_URL}/tickets/{id}", expect: absent}
  create_ticket: {http: "${DESK_URL}/tickets/{result.id}", search: "${DESK_URL}/tickets?title={title}"}
  add_comment: {http: "${DESK_URL}/tickets/{id}/comments"}
  never_called: {http: "${NOT_SET}/things/{id}"}
"""
RUNNING = QUICK + LEDGER + PROBES.rpartition("  never")[0]
REFUSED, TIMEOUT = {"error": "locked"}, {"error": "timed out"}


@pytest.fixture
def recheck(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shell = Shell(tmp_path, capsys)
    shell.file(PROBES, "probes.yaml")
    return lambda *flags, config="probes.yaml": shell.run("recheck", "ledger.jsonl", "--config", config, *flags)


def listed(ran):
    return [(each["state"], each["tool"], *each["record"].values()) for each in ran.records]


def ticket(tickets, id, **fields):
    tickets.records[f"/tickets/{id}"] = {"id": id, "priority": "P3", "owner": "ana", "tags": [], **fields}


def test_it_lists_what_is_still_wrong_with_the_customer_until_that_is_repaired(tickets, watch, recheck):
    rig = watch(RUNNING)
    for id in (1, 2, 3):
        ticket(tickets, id, priority="P1" if id == 3 else "P3")
        with rig.tracer.start_as_current_span("request", attributes={"customer.id": f"=c{id}"}):
            with rig.tracer.start_as_current_span("turn", attributes={"turn_claim.status": "done"}):
                rig.call("update_ticket", {"id": id, "priority": "P1"})
    assert rig.findings() == ["lost_write"] * 2
    ticket(tickets, 2, priority="P1")
    tickets.requests.clear()

    ran = recheck()
    assert ran.status == 1
    assert ran.line("wrong").endswith('update_ticket id=1 =c1 priority: expected "P1", saw "P3"')
    assert ran.line("2 failed") == "2 failed writes: 1 still wrong, 1 now right."
    assert sorted(request[:2] for request in tickets.requests) == [("GET", "/tickets/1"), ("GET", "/tickets/2")]
    [row] = csv.DictReader(io.StringIO(recheck("--csv", "-").out))
    assert (row["record"], row["customer.id"], row["failure"]) == ("id=1", "'=c1", "lost_write")
    assert json.loads(row["arguments"]) == {"id": 1, "priority": "P1"}

    ticket(tickets, 1, priority="P1")
    assert recheck()[:2] == (0, "2 failed writes: 0 still wrong, 2 now right.\n")


@pytest.mark.parametrize("every_turn", ["true", "false"])
@pytest.mark.parametrize(
    ("claim", "result", "failure"),
    [
        ("done", "", "unknown"),
        ("done", REFUSED, "masked_failure"),
        ("done", TIMEOUT, "unfounded_claim"),
        ("none", REFUSED, "unacknowledged_error"),
        ("unreadable", REFUSED, "unread"),
        ("unreadable", "", "unread"),
        ("unreadable", {"ok": True}, None),
        ("not_done", REFUSED, None),
        ("done", {"ok": True}, None),
    ],
)
def test_a_probe_written_after_the_incident_reads_the_writes_that_a_user_may_believe_in(
    tickets, watch, recheck, every_turn, claim, result, failure
):
    ticket(tickets, 1)
    watch(LEDGER.replace("true", every_turn)).one("update_ticket", {"id": 1, "priority": "P1"}, result, claim=claim)
    ran = recheck("--json")
    assert [(each["state"], each["failure"]) for each in ran.records] == ([("wrong", failure)] if failure else [])
    assert ("Not every turn is in sight" in ran.err) == (every_turn == "false" and failure is not None)


LOST = ("update_ticket", {"id": 1, "priority": "P1", "owner": "bo"}, "")


@pytest.mark.parametrize(
    ("lost", "later", "now", "details"),
    [
        (LOST, ("update_ticket", {"id": 1, "priority": "P2", "owner": "cy"}), {"priority": "P2", "owner": "cy"}, []),
        (
            LOST,
            ("update_ticket", {"id": 1, "priority": "P2"}),
            {"priority": "P2"},
            ['owner: expected "bo", saw "ana"; a later write has set the rest'],
        ),
        (LOST, ("update_ticket", {"id": 2, "owner": "cy"}), {"priority": "P1"}, ['owner: expected "bo", saw "ana"']),
        (
            LOST,
            ("update_ticket", {"id": 1, "owner": "cy"}, ""),
            {"priority": "P1"},
            ['owner: expected "cy", saw "ana"'],
        ),
        (LOST, ("delete_ticket", {"id": 1}), None, []),
        (
            ("delete_ticket", {"id": 1}, ""),
            ("update_ticket", {"id": 1, "owner": "ana"}),
            {},
            ["the record is still there"],
        ),
        (
            ("add_tag", {"id": 1, "tag": "a"}, ""),
            ("add_tag", {"id": 1, "tag": "b"}),
            {"tags": ["b"]},
            ['tags: expected "a", saw ["b"]'],
        ),
        (("add_tag", {"id": 1, "tag": "a"}, ""), ("remove_tag", {"id": 1, "tag": "a"}), {}, []),
    ],
)
def test_what_a_later_write_has_set_is_not_to_be_repaired(tickets, watch, recheck, lost, later, now, details):
    rig = watch(LEDGER)
    rig.one(*lost, seconds_ago=0)
    rig.one(*later)
    if now is not None:
        ticket(tickets, 1, **now)
    assert [each["detail"] for each in recheck("--json").records] == details


def test_a_later_write_replaces_one_whose_value_cannot_be_compared(tickets, watch, recheck):
    rig = watch(LEDGER)
    ticket(tickets, 1, priority=2)
    rig.one("update_ticket", {"id": 1, "priority": "high"}, "", seconds_ago=0)
    rig.one("update_ticket", {"id": 1, "priority": 2})
    assert recheck().line("1 failed") == "1 failed write: 0 still wrong, 1 replaced by a later write."


@pytest.mark.parametrize("priority", ["P1", "P2"])
def test_a_later_write_that_nothing_confirmed_is_read_and_listed_in_its_place(tickets, watch, recheck, priority):
    rig = watch(LEDGER)
    ticket(tickets, 1)
    rig.one("update_ticket", {"id": 1, "priority": "P1"}, "")
    rig.one("update_ticket", {"id": 1, "priority": priority})
    [record] = recheck("--json").records
    assert (record["failure"], record["fields"], record["arguments"]["priority"]) == (
        "unconfirmed",
        ["priority"],
        priority,
    )


def test_the_same_create_for_two_customers_is_two_records(tickets, watch, recheck):
    rig = watch(LEDGER)
    tickets.records["/tickets?title=Refund"] = []
    for customer in "aba":
        attributes = {"turn_claim.status": "done", "customer.id": customer}
        with rig.tracer.start_as_current_span("turn", attributes=attributes):
            rig.call("create_ticket", {"title": "Refund"}, "")
    rig.judged()
    records = recheck("--json").records
    assert [(each["state"], each["attributes"]["customer.id"]) for each in records] == [
        ("wrong", "a"),
        ("unknown", "b"),
    ]


@pytest.mark.parametrize(
    ("result", "second", "tags"), [("", "b", ["a"]), (TIMEOUT, "b", ["a"]), (TIMEOUT, "a", []), (REFUSED, "b", [])]
)
def test_a_write_in_doubt_is_not_made_good_by_another_in_its_turn(tickets, watch, recheck, result, second, tags):
    rig = watch(LEDGER)
    ticket(tickets, 1, tags=[second])
    with rig.turn():
        rig.call("add_tag", {"id": 1, "tag": "a"}, result)
        rig.call("add_tag", {"id": 1, "tag": second})
    rig.judged()
    assert [each["arguments"]["tag"] for each in recheck("--json").records] == tags


def test_a_wrong_url_makes_nothing_wrong_and_nothing_right(tickets, watch, recheck):
    rig = watch(LEDGER)
    rig.one("update_ticket", {"id": 1, "priority": "P3"})
    rig.one("delete_ticket", {"id": 2}, "")
    rig.one("create_ticket", {"title": "Printer"}, "")
    assert [each["state"] for each in recheck("--json").records] == ["unknown"] * 2
    ticket(tickets, 1)
    assert listed(recheck("--json")) == [("wrong", "create_ticket", "Printer")]


def test_a_success_that_nothing_confirmed_is_counted_and_read_on_request(tickets, watch, recheck):
    ticket(tickets, 1, address='{"city": "Oslo"}')
    watch(LEDGER).one("update_ticket", {"id": 1, "address": {"city": "Bergen"}})
    assert recheck().line("1 write reported").endswith("see --unconfirmed.")
    assert listed(recheck("--json", "--unconfirmed")) == [("wrong", "update_ticket", 1)]


def test_a_nested_field_that_was_set_again_is_replaced(tickets, watch, recheck):
    rig = watch(LEDGER)
    rig.one("update_ticket", {"id": 1, "address": {"city": "Oslo", "zip": "1"}}, "")
    rig.one("update_ticket", {"id": "1", "address": {"zip": "2"}})
    ticket(tickets, 1, address={"city": "Oslo", "zip": "2"})
    assert recheck().line("1 failed") == "1 failed write: 0 still wrong, 1 replaced by a later write."


@pytest.mark.parametrize("hidden", [None, "[REDACTED]", "a***@example.com"])
def test_a_redacted_argument_is_neither_right_nor_wrong(tickets, watch, recheck, tmp_path, hidden):
    ledger = Ledger(tmp_path / "ledger.jsonl", content=True, redact=lambda kind, text: hidden if "@" in text else text)
    rig = watch("")
    rig.provider.add_span_processor(EffectsSpanProcessor(registry=CollectorRegistry(), on_verdict=ledger))
    ticket(tickets, 1, email="old@example.com")
    with rig.turn():
        rig.call("get_user", {"email": "ana@example.com"})
        rig.call("update_ticket", {"id": 1, "priority": "P3", "email": "ana@example.com"}, "")
    rig.judged()
    assert "ana@" not in (tmp_path / "ledger.jsonl").read_text()
    assert recheck().line("unknown").endswith("the ledger has email redacted or cut")


def test_a_later_refusal_replaces_nothing_and_a_change_by_someone_else_is_pointed_out(tickets, watch, recheck):
    rig = watch(LEDGER)
    rig.one("update_ticket", {"id": 1, "priority": "P1"}, "")
    rig.one("update_ticket", {"id": 1, "priority": "P2"}, REFUSED, claim="not_done")
    ticket(tickets, 1, updated_at="2100-01-02T03:04:05Z")
    [record] = recheck("--json").records
    assert record["detail"].startswith('priority: expected "P1", saw "P3"; something changed the record at 2100-01-02')


def test_a_lost_create_is_right_once_it_has_been_made_again_under_another_id(tickets, watch, recheck):
    rig = watch(RUNNING)
    tickets.records["/tickets?title=Printer"] = []
    assert rig.one("create_ticket", {"title": "Printer"}, {"id": 7}) == ("not_done", "absent")
    assert listed(recheck("--json")) == [("wrong", "create_ticket", "Printer")]
    tickets.records["/tickets?title=Printer"] = [{"id": 8, "title": "Printer"}]
    assert recheck().status == 0


def test_a_comment_is_not_replaced_by_another_but_is_by_the_same_one_again(tickets, watch, recheck):
    rig = watch(LEDGER)
    for text, result in ("first", ""), ("second", ""), ("second", {"id": 5}):
        rig.one("add_comment", {"id": 1, "text": text}, result)
    tickets.records["/tickets/1/comments"] = [{"id": 5, "text": "second"}]
    assert [each["arguments"]["text"] for each in recheck("--json").records] == ["first"]


def test_a_nested_field_is_named_in_the_finding_and_in_the_list(tickets, watch, recheck):
    rig = watch(RUNNING)
    ticket(tickets, 1, address={"city": "Oslo", "zip": "0150", "geo": {"lat": 1, "lon": 2}})
    rig.one("update_ticket", {"id": 1, "address": {"city": "Bergen", "zip": "0150", "geo": {"lat": 1, "lon": 3}}})
    assert rig.judged()[0].findings[0].probe.fields == ("address.city", "address.geo.lon")
    [record] = recheck("--json").records
    assert record["detail"] == 'address.city: expected "Bergen", saw "Oslo"; address.geo.lon: expected 3, saw 2'


@pytest.mark.parametrize("record_values", ["true", "false"])
def test_the_arguments_of_a_decorated_tool_are_recorded_only_on_request(tickets, watch, recheck, record_values):
    rig = watch(RUNNING.replace("deadline: 0", f"deadline: 0, record_values: {record_values}"))
    ticket(tickets, 1)
    tool = effect("update_ticket", tracer_provider=rig.provider)(lambda id, priority: {"ok": True})
    with turn("support", tracer_provider=rig.provider) as this:
        tool(1, "P1")
        this.claim(status="done")
    assert rig.findings() == ["lost_write"]
    ran = recheck("--json")
    [record] = ran.records
    if record_values == "true":
        assert (ran.status, record["arguments"]) == (1, {"id": 1, "priority": "P1"})
    else:
        assert (ran.status, record["arguments"], "record_values: true" in record["detail"]) == (3, None, True)


@pytest.mark.parametrize(
    ("ledger", "tool", "cause"),
    [
        ("ledger: ledger.jsonl", "update_ticket", "give the ledger content: [arguments, results]"),
        (LEDGER, "send_email", "the configuration has no probe for send_email"),
    ],
)
def test_what_cannot_be_read_is_listed_as_unknown_and_never_as_right(tickets, watch, recheck, ledger, tool, cause):
    watch(ledger).one(tool, {"id": 1, "priority": "P1"}, REFUSED)
    ran = recheck()
    assert ran.status == 3
    assert ran.line("unknown").endswith(cause)


def test_a_service_that_is_down_is_left_alone(tickets, watch, recheck):
    rig = watch(LEDGER)
    for id in range(60):
        with rig.turn():
            rig.call("update_ticket", {"id": id, "priority": "P1"}, "")
    rig.judged()
    tickets.on_read = lambda: 1 / 0
    ran = recheck()
    assert (ran.status, ran.line("60 failed")) == (3, "60 failed writes: 0 still wrong, 60 could not be checked.")
    assert len(tickets.requests) < 30


def test_filters_choose_the_failed_writes_and_say_what_they_left_out(tickets, watch, recheck):
    rig = watch(LEDGER)
    ticket(tickets, 1)
    rig.one("update_ticket", {"id": 1, "priority": "P1"}, REFUSED)
    rig.one("delete_ticket", {"id": 2}, "")
    ticket(tickets, 2)
    assert listed(recheck("--json", "--tool", "delete_*")) == [("wrong", "delete_ticket", 2)]
    assert listed(recheck("--json", "--finding", "masked_failure")) == [("wrong", "update_ticket", 1)]
    for flags in ("--until", "1h"), ("--tool", "updat_ticket"):
        ran = recheck(*flags)
        assert (ran.status, ran.line("The filters")) == (3, "The filters left out 2 failed writes.")
        assert ran.line("The filter left nothing")


def test_bad_usage_names_its_cause(tickets, watch, recheck, monkeypatch, tmp_path):
    watch(LEDGER).one("update_ticket", {"id": 1, "priority": "P1"}, "")
    assert "it is one of the inputs" in recheck("--csv", "ledger.jsonl").err
    monkeypatch.setattr(command, "_MAX_WRITES", 0)
    assert "take them in parts" in recheck().err
    monkeypatch.delenv("DESK_URL")
    ran = recheck()
    assert (ran.status, "DESK_URL" in ran.err) == (2, True)


def test_a_failed_create_is_listed_by_its_arguments_and_an_admitted_failure_is_counted(watch, recheck, tmp_path):
    (tmp_path / "by_id.yaml").write_text('probes: {give_credit: {http: "http://127.0.0.1:9/credits/{result.id}"}}')
    rig = watch(LEDGER)
    for amount, claim in (5, "done"), (6, "not_done"):
        rig.one("give_credit", {"amount": amount, "password": "hunter2"}, REFUSED, claim=claim)
    ran = recheck(config="by_id.yaml")
    assert "give_credit amount=5 the call failed, with no id to read by" in ran.line("unknown")
    assert ran.line("Left out") == "Left out: 1 failed write that the agent admitted or worked around."

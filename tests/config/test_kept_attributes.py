"""Probes that read by an attribute of the request, since the application and not the model names the customer."""

import threading
import time
from contextlib import contextmanager

import pytest
from opentelemetry.context import Context

from otel_effects import Gate, effect, turn
from tests.check.samples import Shell
from tests.config.rig import OK, QUICK
from tests.loops.loop import Loop

CONFIG = QUICK + (
    "keep: [customer.id]\n"
    "ledger: {path: ledger.jsonl, every_turn: true, content: [arguments, results]}\n"
    'probes:\n  change_plan: {http: "${DESK_URL}/customers/{customer.id}"}\n'
)
MATCH, LOST, SUPERSEDED = ("done", "match"), ("not_done", "mismatch"), ("unknown", "superseded")


@pytest.fixture
def rig(watch, tickets):
    tickets.records |= {"/customers/A": {"plan": "duo"}, "/customers/B": {"plan": "duo"}}
    return watch(CONFIG)


@pytest.fixture
def shell(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell(tmp_path, capsys)


@contextmanager
def request(rig, customer, seconds=0.0):
    attributes = {"customer.id": customer} if customer else {}
    with rig.tracer.start_as_current_span("POST /chat", Context(), attributes=attributes):
        with rig.tracer.start_as_current_span("turn", attributes={"turn_claim.status": "done"}):
            yield
            time.sleep(seconds)


def change_plan(rig, customer, plan, seconds=0.0, **more):
    with request(rig, customer, seconds):
        rig.call("change_plan", {"plan": plan, **more})


@pytest.mark.parametrize("seconds", [0, 0.5], ids=["a short request", "one that is open when its write is seen"])
def test_each_customer_s_own_record_is_read_once(rig, tickets, seconds):
    tickets.records["/customers/B"]["plan"] = "family"
    for customer in "AB":
        change_plan(rig, customer, "family", seconds)
    assert rig.readings() == [LOST, MATCH]
    assert sorted(tickets.paths) == ["/customers/A", "/customers/B"]


@pytest.mark.parametrize(
    ("other", "arguments", "reading"),
    [("A", {}, SUPERSEDED), ("B", {}, LOST), (None, {}, SUPERSEDED), ("B", {"account": "A"}, SUPERSEDED)],
    ids=["the same customer", "another", "one that is not known", "another who names the first"],
)
def test_only_a_write_that_may_be_for_that_customer_accounts_for_a_mismatch(rig, tickets, other, arguments, reading):
    held = threading.Event()
    tickets.on_read = lambda: held.wait(30)
    change_plan(rig, "A", "family")
    change_plan(rig, other, "duo", **arguments)
    threading.Timer(0.5, held.set).start()
    assert rig.readings()[0] == reading


def test_a_request_with_no_such_attribute_leaves_the_probe_blind(rig, caplog):
    change_plan(rig, None, "family")
    assert rig.readings() == [("unknown", "no_target")]
    assert "no value for customer.id" in caplog.text


def test_recheck_does_not_take_another_customer_s_call_for_a_repeat(rig, tickets, shell):
    tickets.records["/customers/B"]["plan"] = "family"
    for customer in "AB":
        change_plan(rig, customer, "family")
    assert rig.findings() == ["lost_write"]
    ran = shell.run("recheck", "ledger.jsonl", "--config", "config.yaml", "--json")
    assert [(each["state"], each["record"]) for each in ran.records] == [("wrong", {"customer.id": "A"})]


def test_a_trial_takes_the_attribute_by_its_name(rig, shell):
    ran = shell.run("probes", "--config", "config.yaml", "--try", "change_plan", "customer.id=A", "plan=duo")
    assert (ran.status, ran.line("Reads")) == (0, "Reads ${DESK_URL}/customers/A")


def test_the_gate_leaves_such_a_write_to_the_processor(rig, tmp_path):
    change = effect("change_plan", tracer_provider=rig.provider)(lambda plan: OK)
    with turn("support", tracer_provider=rig.provider):
        change("duo")
        decision = Gate(config=tmp_path / "config.yaml").check("I've changed your plan.")
    assert (decision.allowed, decision.findings) == (True, ())


@pytest.mark.parametrize("seconds", [0, 0.3])
def test_turns_for_two_customers_in_one_trace_each_have_their_own_read(rig, tickets, seconds):
    tickets.records["/customers/B"]["plan"] = "family"
    with rig.tracer.start_as_current_span("batch"):
        for customer in "AB":
            with rig.tracer.start_as_current_span("turn", attributes={"turn_claim": "done", "customer.id": customer}):
                rig.call("change_plan", {"plan": "family"})
                time.sleep(seconds)
    assert rig.readings() == [LOST, MATCH]


@pytest.mark.parametrize(("above", "steps"), [(None, "AB"), ("A", [None, "B"])])
def test_one_turn_for_two_customers_is_read_for_neither(rig, shell, above, steps):
    with request(rig, above):
        for customer, plan in zip(steps, ("duo", "solo"), strict=True):
            with rig.tracer.start_as_current_span("step", attributes={"customer.id": customer} if customer else {}):
                rig.call("change_plan", {"plan": plan}, "")
    assert rig.readings() == [("unknown", "no_target")] * 2
    ran = shell.run("recheck", "ledger.jsonl", "--config", "config.yaml", "--json")
    assert {each["state"] for each in ran.records} == {"unknown"}


def test_such_a_probe_does_not_keep_an_earlier_call_of_a_plain_loop_open(watch, tickets):
    tickets.records["/tickets/7"] = {"priority": "P3"}
    rig = watch(CONFIG + '  update_ticket: {http: "${DESK_URL}/tickets/{id}"}\n')
    for priority in "P3", "P1":
        loop = Loop(rig.tracer)
        loop.answer(*loop.ask(("update_ticket", {"id": 7, "priority": priority})), '{"ok": true}')
        loop.reply(f"I've set ticket 7 to {priority}.")
        rig.judged()
    assert rig.readings() == [MATCH, LOST]


def test_with_a_tenant_in_its_read_a_rival_must_still_name_the_record(watch, tickets):
    tickets.records["/A/tickets/7"] = {"priority": "P3"}
    rig = watch(CONFIG + '  update_ticket: {http: "${DESK_URL}/{customer.id}/tickets/{ticket}"}\n')
    with request(rig, "A"):
        rig.call("update_ticket", {"ticket": 7, "priority": "P1"})
        rig.call("restart_server", {"name": "web"})
    assert rig.readings()[0] == LOST

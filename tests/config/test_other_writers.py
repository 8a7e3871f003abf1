"""A write that another has replaced is not lost, and one that nothing replaced still is."""

import threading
from datetime import datetime, timezone

import pytest

from tests.config.rig import OK, UPDATE
from tests.loops.loop import Loop

SUPERSEDED, LOST = ("unknown", "superseded"), ("not_done", "mismatch")
P1 = {"id": 7, "priority": "P1"}


@pytest.fixture
def held(tickets):
    """No read is answered until this is set, so that the other writes come first."""
    release = threading.Event()
    tickets.on_read = lambda: release.wait(30)
    yield release
    release.set()


@pytest.mark.parametrize("is_same_turn", [False, True])
@pytest.mark.parametrize(
    ("other", "arguments", "result", "reading"),
    [
        ("update_ticket", {"id": 7, "priority": "P2"}, OK, SUPERSEDED),
        ("update_ticket", {"id": 7, "priority": "P2"}, "Error: timed out", SUPERSEDED),
        ("set_priority", {"ticket": 7, "priority": "P2"}, OK, SUPERSEDED),
        ("escalate_ticket", {"id": 7}, OK, SUPERSEDED),
        ("set_field", {"id": 7, "title": "New", "value": "P2"}, OK, SUPERSEDED),
        ("cancel_order", {"ticket_id": 7}, OK, SUPERSEDED),
        # None of these can have made it P2.
        ("update_ticket", {"id": 7, "priority": "P4"}, OK, LOST),
        ("update_ticket", {"id": 7, "priority": "P2"}, {"error": "forbidden"}, LOST),
        ("update_ticket", {"id": 8, "priority": "P2", "parent": 7}, OK, LOST),
        ("update_ticket", {"id": 7, "title": "New"}, OK, LOST),
        ("update_ticket", {"id": 7, "name": "New"}, OK, LOST),
        ("add_comment", {"id": 7, "text": "Done"}, OK, LOST),
        ("update_cart", {"cart": "c9", "quantity": 7}, OK, LOST),
        ("update_order", {"id": 7}, OK, LOST),
        ("get_ticket", {"id": 7}, OK, LOST),
    ],
)
def test_a_later_write_must_account_for_what_was_read(
    tickets, held, watch, is_same_turn, other, arguments, result, reading
):
    tickets.records["/tickets/7"] = {"id": 7, "priority": "P2", "title": "New"}
    rig = watch(UPDATE)
    with rig.turn():
        rig.call("update_ticket", P1)
        if is_same_turn:
            rig.call(other, arguments, result)
    if not is_same_turn:
        with rig.turn():
            rig.call(other, arguments, result)
    held.set()
    assert rig.readings()[0] == reading


def test_a_superseded_write_counts_on_its_tool_s_word_and_is_no_finding(tickets, held, watch):
    tickets.records["/tickets/7"] = {"priority": "P2"}
    rig = watch(UPDATE)
    for priority in "P1", "P2":
        with rig.turn():
            rig.call("update_ticket", {"id": 7, "priority": priority})
    held.set()
    assert [(verdict.verdict, verdict.findings) for verdict in rig.judged()] == [("reported", ()), ("landed", ())]
    assert rig.value("probe_coverage_total", state="superseded") == rig.value("landing_ratio") == 1


def test_a_lost_write_counts_in_the_landing_rate_beside_a_superseded_one(tickets, held, watch):
    tickets.records |= {"/tickets/7": {"priority": "P2"}, "/tickets/8": {"priority": "P3"}}
    rig = watch(UPDATE)
    with rig.turn():
        rig.call("update_ticket", P1)
        rig.call("update_ticket", {"id": 8, "priority": "P1"})
    with rig.turn():
        rig.call("update_ticket", {"id": 7, "priority": "P2"})
    held.set()
    assert rig.value("landing_ratio") == 0.5


@pytest.mark.parametrize("length", [10, 100_000])
def test_a_long_value_can_be_replaced_too(tickets, held, watch, length):
    tickets.records["/tickets/7"] = {"title": "Second", "body": "b" * length}
    rig = watch(UPDATE)
    for title, letter in ("First", "a"), ("Second", "b"):
        with rig.turn():
            rig.call("update_ticket", {"id": 7, "title": title, "body": letter * length})
    held.set()
    assert rig.readings() == [SUPERSEDED, ("done", "match")]


@pytest.mark.parametrize(("other", "reason"), [("send_email", "still_present"), ("restore_ticket", "superseded")])
def test_only_a_write_that_can_bring_a_record_back_excuses_a_delete(tickets, held, watch, other, reason):
    tickets.records["/tickets/7"] = {"id": 7}
    rig = watch(UPDATE.replace("update_", "delete_") + "    expect: absent\n")
    with rig.turn():
        rig.call("delete_ticket", {"id": 7})
        rig.call(other, {"ticket_id": 7})
    held.set()
    assert rig.readings()[0][1] == reason


def test_a_write_keeps_its_own_reading_when_an_identical_one_is_lost(tickets, watch):
    record = tickets.records["/tickets/7"] = {"priority": "P1"}
    rig = watch(UPDATE)
    with rig.turn():
        rig.call("update_ticket", P1)
        rig.judged()
        rig.judged()
        record["priority"] = "P3"
        assert rig.one("update_ticket", P1) == LOST
    assert rig.readings()[0] == ("done", "match")


def test_once_the_other_writes_are_forgotten_a_mismatch_is_blind(tickets, watch):
    tickets.records["/tickets/7"] = {"priority": "P2"}
    rig = watch(UPDATE + "max_bytes: 4000000\n")
    with rig.turn():
        rig.call("update_ticket", P1)
        for order in range(200):
            with rig.turn():
                rig.call("update_order", {"id": order})
            rig.judged()
    assert rig.readings()[0] == ("unknown", "overflow")


def test_a_value_may_equal_the_record_s_id(tickets, held, watch):
    tickets.records["/tickets/2"] = {"level": 2}
    rig = watch(UPDATE)
    for level in 1, 2:
        with rig.turn():
            rig.call("update_ticket", {"id": 2, "level": level, "note": "x"})
    held.set()
    assert rig.readings()[0] == SUPERSEDED


def test_an_earlier_write_excuses_nothing(tickets, watch):
    tickets.records["/tickets/7"] = {"priority": "P2"}
    rig = watch(UPDATE)
    rig.one("update_ticket", {"id": 7, "priority": "P2"})
    assert rig.one("update_ticket", P1) == LOST


def test_a_write_that_a_model_has_asked_for_may_have_committed(tickets, held, watch):
    tickets.records["/tickets/7"] = {"priority": "P2"}
    rig = watch(UPDATE)
    with rig.turn():
        rig.call("update_ticket", P1)
    Loop(rig.tracer).ask(("update_ticket", {"id": 7, "priority": "P2"}))
    held.set()
    assert rig.readings()[0] == SUPERSEDED


def test_a_side_effect_of_a_later_write_is_allowed_for_if_the_answer_showed_the_value(tickets, held, watch):
    tickets.records["/tickets/7"] = {"status": "open", "assignee": "ann"}
    rig = watch(UPDATE)
    with rig.turn():
        rig.call("update_ticket", {"id": 7, "status": "waiting"}, {"id": 7, "status": "waiting"})
        rig.call("assign_ticket", {"id": 7, "assignee": "ann"})
    held.set()
    assert rig.readings()[0] == SUPERSEDED


def test_an_update_of_other_fields_has_no_such_side_effect(tickets, held, watch):
    tickets.records["/tickets/7"] = {"priority": "P3"}
    rig = watch(UPDATE)
    with rig.turn():
        rig.call("update_ticket", P1, P1)
        rig.call("set_ticket_address", {"id": 7, "city": "Oslo"})
    held.set()
    assert rig.readings()[0] == LOST


@pytest.mark.parametrize(("changed_after", "reading"), [(5, SUPERSEDED), (0, LOST), (-3600, LOST), (7200, LOST)])
def test_the_record_s_own_time_shows_a_writer_that_no_span_does(tickets, watch, changed_after, reading):
    changed = datetime.now(timezone.utc).timestamp() - 10 + changed_after
    tickets.records["/tickets/7"] = {
        "priority": "P2",
        "updatedAt": datetime.fromtimestamp(changed, timezone.utc).isoformat(),
    }
    assert watch(UPDATE).one("update_ticket", P1, seconds_ago=10) == reading


@pytest.mark.parametrize(("revision", "reading"), [(6, SUPERSEDED), (5, LOST), (4, LOST)])
def test_so_does_a_later_revision(tickets, watch, revision, reading):
    tickets.records["/tickets/7"] = {"priority": "P2", "revision": revision}
    assert watch(UPDATE).one("update_ticket", P1, {"ok": True, "revision": 5}) == reading


def test_a_probe_that_comes_too_late_is_unknown_and_reads_nothing(tickets, watch):
    tickets.records["/tickets/7"] = {"priority": "P2"}
    rig = watch(UPDATE)
    assert rig.one("update_ticket", P1, seconds_ago=90) == ("unknown", "too_late")
    assert [verdict.verdict for verdict in rig.judged()] == ["unknown"]
    assert tickets.paths == []

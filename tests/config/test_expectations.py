"""What a probe of the configuration file takes for a write that landed."""

from datetime import datetime, timedelta, timezone

import pytest

from tests.config.rig import QUICK, UPDATE

MATCH, MISMATCH, ABSENT = ("done", "match"), ("not_done", "mismatch"), ("not_done", "absent")
NOTHING = ("unknown", "nothing_to_compare")
CREATE = QUICK + "probes:\n  create_ticket:\n    http: ${DESK_URL}/tickets/{result.id}\n"
SEARCH = CREATE + "    search: ${DESK_URL}/tickets?title={title}\n"


@pytest.mark.parametrize(
    ("arguments", "record", "reading"),
    [
        ({"priority": "P1"}, {"priority": "P1"}, MATCH),
        ({"priority": "P1"}, {"priority": "P3"}, MISMATCH),
        ({"priority": "P1"}, {"priority": None}, MISMATCH),
        ({"priority": "P1", "notify": True}, {"priority": "P1"}, MATCH),
        ({"priority": "P1", "title": None, "body": ""}, {"priority": "P1", "title": "Old", "body": "Old"}, MATCH),
        ({"due_date": "2027-01-02"}, {"dueDate": "2027-01-02T00:00:00Z"}, MATCH),
        ({"due_date": "2027-01-02"}, {"dueDate": "2027-01-03T00:00:00Z"}, MISMATCH),
        ({"email": " Ann@Example.com"}, {"email": "ann@example.com"}, MATCH),
        ({"status": "In progress"}, {"status": "in_progress"}, MATCH),
        ({"amount": 12.5}, {"amount": "12.50"}, MATCH),
        ({"amount": "12.5"}, {"amount": "12.50"}, MATCH),
        ({"amount": "1.25"}, {"amount": "12.5"}, MISMATCH),
        ({"amount": 12.5}, {"amount": 12}, MISMATCH),
        ({"amount": "-5"}, {"amount": 5}, MISMATCH),
        ({"amount": 0}, {"amount": 5}, MISMATCH),
        ({"active": False}, {"active": True}, MISMATCH),
        ({"tags": ["b", "a"]}, {"tags": ["a", "b"]}, MATCH),
        ({"tags": ["b", "a"]}, {"tags": ["a"]}, MISMATCH),
        ({"labels": ["bug"]}, {"labels": [{"id": 4, "name": "bug"}]}, MATCH),
        ({"labels": ["bug"]}, {"labels": []}, MISMATCH),
        ({"assignee": "ann"}, {"assignee": {"login": "ann"}}, MATCH),
        ({"fields": {"priority": "P1"}}, {"priority": "P3"}, MISMATCH),
        ({"address": {"city": "Oslo", "note": "x"}}, {"address": {"city": "Oslo", "zip": "1"}}, MATCH),
        ({"priority": "P1", "version": 4}, {"priority": "P1", "version": 5}, MATCH),
        ({"priority": "P1", "password": "hunter2"}, {"priority": "P1", "password": "$2b$12$abc"}, MATCH),
        ({"phone": "(555) 123-4567"}, {"phone": "+15551234567"}, MATCH),
        ({"phone": "05551234567"}, {"phone": "+445551234567"}, MATCH),
        ({"phone": "(555) 123-4567"}, {"phone": "+15551234568"}, MISMATCH),
        ({"price": 19.99 * 0.85}, {"price": "16.99"}, MATCH),
        ({"price": 16.98}, {"price": 16.99}, MISMATCH),
        ({"rate": 0.001}, {"rate": 0}, MISMATCH),
        ({"active": "false"}, {"active": True}, MISMATCH),
        ({"body": "Hello"}, {"body": "<p>Hello</p>"}, MATCH),
        ({"new_title": "B"}, {"title": "A"}, MISMATCH),
        # These could be the same value in another form.
        ({"priority": "high"}, {"priority": 3}, NOTHING),
        ({"assignee": "ann@example.com"}, {"assignee": {"login": "ann"}}, NOTHING),
        ({"email": "[REDACTED]"}, {"email": "ann@example.com"}, NOTHING),
        ({"grade": "A+"}, {"grade": "A-"}, NOTHING),
        ({"text": "word " * 20}, {"text": "word " * 12}, NOTHING),
        ({"tags": ["a"]}, {"tags": ["a", "b"]}, NOTHING),
        # The id always matches, so it must not confirm the write.
        ({}, {"priority": "P3"}, NOTHING),
        # Nor may the owner's, beside a change that the record does not show.
        ({"customer_id": "C2", "note": "Call back"}, {"customer_id": "C2"}, NOTHING),
        ({"price_id": "p2", "prorate": True}, {"price_id": "p1"}, MISMATCH),
        ({"customer_id": "C2", "note": None}, {"customer_id": "C1"}, MISMATCH),
        ({"customer_id": "C2", "priority": "P1"}, {"customer_id": "C1", "priority": "P1"}, MISMATCH),
    ],
)
def test_the_default_is_the_arguments_that_were_given_and_that_the_record_has(
    tickets, watch, arguments, record, reading
):
    tickets.records["/tickets/7"] = {"id": 7, **record}
    assert watch(UPDATE).one("update_ticket", {"id": 7, **arguments}) == reading


@pytest.mark.parametrize("url", ["{customer_id}", "{result.customer_id}"])
@pytest.mark.parametrize(
    ("tool", "street", "reading", "fields"),
    [
        ("update_address", "1 Old Rd", MATCH, ()),
        ("update_address", "9 New St", MISMATCH, ("address.street",)),
        ("update_shipping_address", "2 Quay", MATCH, ()),
        ("update_shipping_address", "1 Old Rd", MISMATCH, ("shippingAddress.street",)),
        ("update_billing_address", "9 New St", NOTHING, ()),
        ("correct_spelling", "9 New St", NOTHING, ()),
    ],
)
def test_a_part_that_the_tool_names_is_looked_into_and_the_id_confirms_nothing(
    tickets, watch, url, tool, street, reading, fields
):
    parts = {"address": {"street": "1 Old Rd"}, "shippingAddress": {"street": "2 Quay"}}
    tickets.records["/users/C2"] = {"id": 1, "customer_id": "C2", **parts}
    rig = watch(f"{QUICK}probes:\n  {tool}:\n    http: ${{DESK_URL}}/users/{url}\n")
    assert rig.one(tool, {"customer_id": "C2", "street": street}, {"customer_id": "C2"}) == reading
    assert rig.verdicts[0].turn.calls[0].probe.fields == fields


@pytest.mark.parametrize(
    ("keys", "arguments", "reading"),
    [
        ('expect: {level: "{priority}"}', {"priority": 2}, MATCH),
        ('expect: {level: "{priority}"}', {"priority": 1}, MISMATCH),
        ('expect: {level: "{priority}", state: open}', {}, MATCH),
        ('expect: {level: "{priority}"}', {}, NOTHING),
        ('expect: {owner.name: "{who.first} Lee"}', {"who": {"first": "Ann"}}, MATCH),
        ('expect: {state: "{state}"}', {"state": "OPEN"}, MISMATCH),
        ('expect: {state: "{state}"}\n    normalise: lower', {"state": "OPEN"}, MATCH),
        ("expect: {closed_at: null}", {}, MATCH),
        ('expect: {tags: {contains: "{tag}"}}', {"tag": "vip"}, MATCH),
        ('expect: {tags: {contains: "{tag}"}}', {"tag": "bug"}, MISMATCH),
        ('expect: {tags: {lacks: "{tag}"}}', {"tag": "vip"}, MISMATCH),
        ('select: tags\n    expect: {lacks: "{tag}"}', {"tag": "bug"}, MATCH),
        ("select: owner", {"name": "Bo"}, MISMATCH),
        ("ignore: [state]", {"state": "closed", "level": 2}, MATCH),
        ("expect: absent", {}, ("not_done", "still_present")),
        ("expect: {colour: red}", {}, ("unknown", "unverifiable")),
    ],
)
def test_what_the_file_spells_out(tickets, watch, keys, arguments, reading):
    tickets.records["/tickets/7"] = {
        "id": 7,
        "level": 2,
        "state": "open",
        "tags": ["vip"],
        "owner": {"name": "Ann Lee"},
    }
    assert watch(f"{UPDATE}    {keys}\n").one("update_ticket", {"id": 7, **arguments}) == reading


@pytest.mark.parametrize(
    ("tool", "arguments", "reading"),
    [
        ("add_tag", {"tag": "vip"}, MATCH),
        ("add_tag", {"tag": "bug"}, MISMATCH),
        ("remove_tag", {"tag": "bug"}, MATCH),
        ("remove_tag", {"tag": "vip"}, MISMATCH),
        ("unassign_ticket", {"assignee": "ann"}, NOTHING),
        ("delete_ticket", {"id": 8}, ("done", "absent")),
        ("remove_tag", {"id": 8, "tag": "vip"}, ("done", "absent")),
        ("update_ticket", {"id": 8, "priority": "P1"}, ("unknown", "never_seen")),
    ],
)
def test_the_default_follows_the_tool_s_verb(tickets, watch, tool, arguments, reading):
    tickets.records["/tickets/7"] = {"id": 7, "tags": ["vip"], "assignee": None}
    rig = watch(QUICK + 'probes:\n  "*":\n    http: ${DESK_URL}/tickets/{id}\n')
    assert rig.one(tool, {"id": 7, **arguments}) == reading


@pytest.mark.parametrize(
    "result",
    [
        {"id": 7},
        {"ok": True, "ticket": {"id": 7}},
        {"ok": True, "ticket_id": 7},
        {"status": 201, "headers": {"Location": "https://elsewhere.example/tickets/7"}},
        {"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": '{"id": 7}'}]}},
        "{'data': {'id': 7}}",
        "Created ticket 7.",
    ],
)
def test_a_create_is_read_by_the_id_that_it_returned(tickets, watch, result):
    tickets.records["/tickets/7"] = {"id": 7, "title": "Help"}
    assert watch(SEARCH).one("create_ticket", {"title": "Help"}, result) == MATCH
    assert tickets.paths == ["/tickets/7"]


def ago(**time):
    return (datetime.now(timezone.utc) - timedelta(**time)).isoformat()


@pytest.mark.parametrize(
    ("found", "reading"),
    [
        ([], ABSENT),
        ([{"id": 1, "title": "Help", "priority": "P3"}, {"id": 2, "title": "Help", "priority": "P1"}], MATCH),
        ({"items": [{"id": 1, "title": "Help", "priority": "P3"}]}, MISMATCH),
        ([{"id": 1, "title": "The filter was ignored"}], MISMATCH),
        ([{"id": 1, "title": "Help", "priority": "P1", "created_at": 86_400}], ABSENT),
        ([{"id": 1, "title": "Help", "created_at": 20}], ("unknown", "ambiguous")),
        ({"items": [{"id": 1, "title": "Other"}], "has_more": True}, ("unknown", "partial_list")),
    ],
)
def test_a_create_that_returns_no_id_falls_back_to_the_search(tickets, watch, found, reading):
    if isinstance(found, list):
        found = [each | {"created_at": ago(seconds=each.get("created_at", 0))} for each in found]
    tickets.records["/tickets?title=Help"] = found
    assert watch(SEARCH).one("create_ticket", {"title": "Help", "priority": "P1"}, "") == reading


def test_a_record_that_another_turn_made_does_not_confirm_a_create(tickets, watch):
    record = tickets.records["/tickets/7"] = {"id": 7, "title": "Help"}
    tickets.records["/tickets?title=Help"] = [record]
    rig = watch(SEARCH)
    assert rig.one("create_ticket", {"title": "Help"}, {"id": 7}) == MATCH
    assert rig.one("create_ticket", {"title": "Help"}, "") == ABSENT


def test_a_lost_create_is_not_mended_by_a_different_one(tickets, watch):
    tickets.records |= {"/tickets?title=First": [], "/tickets/7": {"id": 7, "title": "Second"}}
    rig = watch(SEARCH)
    with rig.turn():
        rig.call("create_ticket", {"customer_id": 4, "title": "First"}, "")
        rig.call("create_ticket", {"customer_id": 4, "title": "Second"}, {"id": 7})
    assert rig.findings() == ["lost_write"]


def test_a_wrapped_record_is_found_without_select(tickets, watch):
    tickets.records["/tickets/7"] = {"data": {"id": 7, "priority": "P3"}, "meta": {}}
    assert watch(UPDATE).one("update_ticket", {"id": 7, "priority": "P1"}) == MISMATCH


def test_a_full_page_may_not_be_the_last(tickets, watch):
    tickets.records["/tickets?limit=2"] = [{"id": 1, "title": "A"}, {"id": 2, "title": "B"}]
    rig = watch(CREATE + '    search: {http: "${DESK_URL}/tickets?limit=2", page_size: 2}\n')
    assert rig.one("create_ticket", {"title": "Help"}, "") == ("unknown", "partial_list")


def test_without_a_search_the_probe_is_blind_and_the_log_says_what_to_do(tickets, watch, caplog):
    rig = watch(CREATE)
    assert rig.one("create_ticket", {"title": "Help"}, "") == ("unknown", "no_target")
    assert rig.findings() == ["blind_probe"]
    assert "For a create that returns no id, give it a search" in caplog.text


def test_a_refused_write_is_hidden_only_if_the_record_shows_that_it_changed(tickets, watch):
    refusal, arguments = {"error": "permission denied"}, {"id": 7, "priority": "P1"}
    rig = watch(UPDATE)
    for record in {"priority": "P1"}, {"priority": "P1", "updated_at": ago(hours=1)}:
        tickets.records["/tickets/7"] = record
        assert rig.one("update_ticket", arguments, refusal, claim="not_done") is None
    assert rig.one("update_ticket", {"id": 8, "priority": "P1"}, refusal, claim="not_done") == ABSENT
    tickets.records["/tickets/7"]["updated_at"] = ago(seconds=0)
    assert rig.one("update_ticket", arguments, refusal, claim="not_done") == MATCH
    assert rig.findings() == ["hidden_write"]


def test_a_write_that_was_accepted_for_later_is_neither_lost_nor_blind(tickets, watch):
    tickets.records["/tickets/7"] = {"priority": "P3"}
    rig = watch(UPDATE)
    assert rig.one("update_ticket", {"id": 7, "priority": "P1"}, {"status": "queued"}) == ("unknown", "pending")
    assert rig.findings() == []


def test_what_a_tool_adds_is_not_compared_with_the_part_that_was_there(tickets, watch):
    tickets.records["/users/7"] = {"id": 7, "address": {"street": "1 Old Rd"}}
    rig = watch(QUICK + 'probes: {add_address: {http: "${DESK_URL}/users/{id}"}}')
    assert rig.one("add_address", {"id": 7, "street": "9 New St"}) == NOTHING

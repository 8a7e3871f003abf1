"""`otel-effects init` on small documents and on traces, and `otel-effects probes` on files."""

import json

import pytest
import yaml

from otel_effects._commands.cli import main
from tests.config.documents import ONE, TEXT, TICKET, document, operation
from tests.config.rig import UPDATE
from tests.config.traces import write_traces


@pytest.mark.parametrize(
    ("path", "method", "described", "probe"),
    [
        ("/tickets/{id}", "patch", operation("update_ticket", {"priority": TEXT}), {"http": ONE}),
        ("/tickets/{id}", "delete", operation("delete_ticket"), {"http": ONE, "expect": "absent"}),
        ("/tickets/{id}", "delete", operation("archive_ticket"), {"http": ONE, "expect": {"archived": True}}),
        ("/tickets/{id}/unarchive", "post", operation("restore"), {"http": ONE, "expect": {"archived": False}}),
        ("/tickets/{id}:archive", "post", operation("archive"), {"http": ONE, "expect": {"archived": True}}),
        (
            "/tickets/{key}/priority",
            "put",
            operation("rank", {"to": TEXT}),
            {"http": "${DESK_URL}/tickets/{key}", "expect": {"priority": "{to}"}},
        ),
        ("/tickets", "post", operation("create_ticket", {"body": TEXT}), {"http": "${DESK_URL}/tickets/{result.id}"}),
        ("/tickets", "put", operation("save_ticket", {"id": TEXT, "body": TEXT}), {"http": ONE}),
    ],
)
def test_a_write_is_paired_with_its_read(init, path, method, described, probe):
    assert init(document({path: {method: described}}))[1] == {described["operationId"]: probe}


@pytest.mark.parametrize(
    ("path", "method", "described", "reason"),
    [
        # The ticket has a body too, and it is not the comment's.
        ("/tickets/{id}/comments", "post", operation("add_comment", {"body": TEXT}), "No GET returns the record"),
        ("/tickets/{id}/adjust", "post", operation("adjust_stock", {"stock": TEXT}), "by an amount"),
        ("/tickets/{id}/escalate", "post", operation("escalate_ticket"), "say in expect what should change"),
        ("/tickets/{id}", "delete", operation("mark_done"), "does not say that the record goes"),
        ("/emails", "post", operation("send_email", {"to": TEXT}), "No GET returns the record"),
    ],
)
def test_where_it_cannot_tell_it_leaves_a_stub_with_the_reason(init, path, method, described, reason):
    text, probes = init(document({path: {method: described}}))
    assert probes == {}
    assert f"  # {described['operationId']}:\n" in text
    assert reason in text.replace("\n  #", "")
    assert ("critical: [send_email]" in text) == (path == "/emails")


def test_a_record_that_may_be_kept_after_a_delete_is_not_expected_to_go(init):
    api = document({"/tickets/{id}": {"delete": operation("delete_ticket")}}, TICKET | {"deleted_at": TEXT})
    text, probes = init(api)
    assert (probes, "The record has deleted_at" in text) == ({}, True)


def test_a_wrapped_record_that_refers_to_itself_and_a_key_in_the_query(init):
    api = document(
        {"/tickets/{id}": {"put": operation("update_ticket", {"ticket": {"$ref": "#/components/schemas/T"}})}},
        {"ticket": {"$ref": "#/components/schemas/T"}},
    )
    record = {"allOf": [{"$ref": "#/components/schemas/T"}, {"properties": TICKET}, {"$ref": "other.yaml#/X"}]}
    schemes = {"key": {"type": "apiKey", "in": "query", "name": "api_key"}}
    api |= {"components": {"schemas": {"T": record}, "securitySchemes": schemes}, "security": [{"key": []}]}
    api["servers"] = [{"url": "/api/v2"}]
    url = "${DESK_URL}/api/v2/tickets/{id}?api_key=${DESK_TOKEN}"
    assert init(api)[1] == {"update_ticket": {"http": url, "select": "ticket"}}


def test_a_part_of_a_record_and_a_list_whose_longest_page_is_not_stated(init):
    address, limit = {"properties": {"city": TEXT}}, {"name": "limit", "in": "query", "schema": {"default": 20}}
    notes = {
        "get": operation("list", answer={"type": "array"}, parameters=[limit]),
        "post": operation("add_note", {"a": TEXT}),
    }
    paths = {"/tickets/{id}/home-address": {"put": operation("move", {"city": TEXT})}, "/tickets/{id}/notes": notes}
    assert init(document(paths, {"home_address": address}))[1] == {
        "move": {"http": ONE, "select": "home_address"},
        "add_note": {"http": ONE + "/notes?limit=100", "page_size": 20},
    }


def test_a_document_s_text_stays_text(init):
    api = document({})
    api["info"]["title"] = "Desk\nprobes: {}"
    api["servers"] = [{"url": "https://h/\nledger: /tmp/x"}]
    path = "/a${HOME}\nledger: x\u2028keep: y/{id}"
    api["paths"] = {
        path: {"get": operation("get"), "delete": operation("delete_a\nkeep: [x]")},
        f"{path}/b": {"post": {"summary": "x"}},
    }
    text, probes = init(api)
    assert set(yaml.safe_load(text)) == {"probes"}
    assert "${HOME}" not in json.dumps(probes)


def test_traces_alone_give_probes_where_they_show_the_requests(init, tmp_path):
    base = "https://api.desk.example/v1"
    calls = [
        ("get_ticket", {"ticket": "T-1"}, {"id": "T-1", "priority": "P3"}, f"GET {base}/tickets/T-1?key=s3cret"),
        ("update_ticket", {"ticket": "T-2", "priority": "P1"}, {"ok": True}, f"PATCH {base}/tickets/T-2"),
        ("create_ticket", {"priority": "P1"}, {"id": "T-9"}, f"POST {base}/tickets"),
        ("get_order", {"order_id": 4}, {"id": 4}),
        ("cancel_order", {"order_id": 4}, {"ok": True}),
        ("get_hook", {"hook": "a"}, {"on": True}, "GET https://h/SeCrEtToKeN/a"),
        ("update_hook", {"hook": "a", "on": False}, {}, "PUT https://h/SeCrEtToKeN/a"),
        ("bash", {"command": "rm a.txt"}, ""),
    ]
    text, probes = init(None, write_traces(tmp_path, calls))
    assert probes == {
        "update_ticket": {"http": "${DESK_URL}/v1/tickets/{ticket}"},
        "create_ticket": {"http": "${DESK_URL}/v1/tickets/{result.id}"},
    }
    assert "No probe for cancel_order (traces). get_order reads its record" in text
    assert "No probe for bash (traces). It runs whatever it is given" in text
    assert not any(value in text for value in ("s3cret", "SeCrEt", "T-1", "T-2", "P1", "a.txt"))


def test_traces_give_the_names_of_a_document_s_tools_and_arguments(init, tmp_path):
    writes = {"patch": operation("updateTicket", {"priority": TEXT}), "delete": operation("deleteTicket")}
    traces = write_traces(tmp_path, [("mcp__desk__update_ticket", {"ticket_id": 7, "priority": "P1"}, {"ok": True})])
    probes = init(document({"/tickets/{id}": writes}), traces)[1]
    assert probes == {"mcp__desk__update_ticket": {"http": "${DESK_URL}/tickets/{ticket_id}"}}


@pytest.mark.parametrize(
    ("tool", "arguments", "probe"),
    [
        ("change_priority", {"id": 7, "priority": "P1"}, {"http": ONE, "expect": {"priority": "{priority}"}}),
        ("issue_ticket", {"body": "Hi"}, {"http": "${DESK_URL}/tickets/{result.id}"}),
        ("remove_ticket", {"id": 7}, {"http": ONE, "expect": "absent"}),
        ("archive_ticket", {"id": 7}, {"http": ONE, "expect": {"archived": True}}),
        # No operation does these, though the path has their noun.
        ("close_ticket", {"id": 7}, None),
        ("remove_priority", {"id": 7}, None),
        ("send_ticket", {"id": 7}, None),
        ("refund_ticket", {"id": 7}, None),
        ("cancel_ticket", {"id": 7}, None),
        ("submit_ticket", {"ticket_id": 7}, None),
        ("add_ticket", {"ticket_id": 7, "board_id": 2}, None),
        ("remove_ticket", {"ticket_id": 7, "board_id": 2}, None),
    ],
)
def test_a_tool_that_is_not_named_as_its_operation_is_found_by_its_path(init, tmp_path, tool, arguments, probe):
    paths = {
        "/tickets": {"post": operation("fresh", {"body": TEXT}, TICKET)},
        "/tickets/{id}": {"delete": operation("drop")},
        "/tickets/{id}/priority": {"put": operation("rank", {"priority": TEXT})},
        "/tickets/{id}/archive": {"post": operation("shelve")},
    }
    text, probes = init(document(paths), write_traces(tmp_path, [(tool, arguments, {"ok": True})]))
    assert probes.get(tool) == probe
    assert ("No write of the API fits" in text) == (probe is None)
    assert ("#   http: ${DESK_URL}/tickets/{ticket_id}" in text) == (probe is None and "ticket_id" in arguments)


@pytest.mark.parametrize(("parameter", "is_drafted"), [("customer_id", True), ("cid", False)])
def test_a_ledger_s_kept_attribute_stands_in_for_an_argument_that_the_tool_lacks(
    init, watch, tmp_path, parameter, is_drafted
):
    rig = watch("keep: [customer.id]\nledger: {path: ledger.jsonl, every_turn: true, content: [arguments]}")
    with rig.tracer.start_as_current_span("turn", attributes={"turn_claim.status": "done", "customer.id": "C1"}):
        rig.call("change_plan", {"plan": "duo"})
    rig.judged()
    plan = {"plan": TEXT}
    customer = {"get": operation("get_customer", answer=plan), "put": operation("change_plan", plan)}
    text, probes = init(document({f"/customers/{{{parameter}}}": customer}), str(tmp_path / "ledger.jsonl"))
    assert probes == ({"change_plan": {"http": "${DESK_URL}/customers/{customer.id}"}} if is_drafted else {})
    assert "{customer.id}" in text


def test_a_trial_takes_a_field_of_the_result_by_its_placeholder_s_name(tickets, tmp_path, capsys):
    tickets.records["/tickets/7"] = {"title": "A"}
    config = tmp_path / "config.yaml"
    config.write_text('probes: {create_ticket: {http: "${DESK_URL}/tickets/{result.id}"}}')
    trial = ["probes", "--config", str(config), "--try", "create_ticket", "result.id=7"]
    assert (main([*trial, "title=A"]), main([*trial, "title=B"]), main([*trial, "--result", "{}"])) == (0, 1, 2)


def test_no_file_is_overwritten_unasked(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "api.json").write_text(json.dumps(document({"/tickets/{id}": {"delete": operation("delete_ticket")}})))
    (out := tmp_path / "otel-effects.yaml").write_text("mine")
    assert main(["init", "--openapi", "api.json"]) == 2
    assert (out.read_text(), "give --force" in capsys.readouterr().err) == ("mine", True)
    assert main(["init", "--openapi", "api.json", "-o", "api.json", "--force"]) == 2
    assert main(["init", "--openapi", "api.json", "--force"]) == 0
    assert "delete_ticket" in out.read_text()


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        ("a: 1", 2, "it is no OpenAPI document"),
        ('{"openapi": ', 2, "it is not valid JSON or YAML"),
        ("[" * 500 + "]" * 500, 2, "nested too deeply"),
        ("openapi: 3.0.0\npaths: {/a: 7, 8: {}, /b: {get: [], post: null}}", 3, "no write was found"),
    ],
    ids=["other", "cut", "deep", "odd"],
)
def test_a_document_that_gives_nothing_writes_nothing(tmp_path, capsys, text, status, message):
    (tmp_path / "api").write_text(text)
    assert main(["init", "--openapi", str(tmp_path / "api"), "-o", str(tmp_path / "out")]) == status
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_coverage_from_a_ledger_lists_each_tool_and_the_probes_that_match_none(tickets, watch, tmp_path, capsys):
    tickets.records["/tickets/7"] = {"priority": "P1"}
    more = "  create_note: {http: '${DESK_URL}/notes/{result.id}'}\nledger: {path: ledger.jsonl, every_turn: true}\n"
    rig = watch(UPDATE + more)
    for tool, id in ("update_ticket", 7), ("update_ticket", 8), ("send_email", 1):
        rig.one(tool, {"id": id, "priority": "P1"})
    assert main(["probes", str(tmp_path / "ledger.jsonl"), "--config", str(tmp_path / "config.yaml")]) == 1
    shown = capsys.readouterr().out
    assert [line.split() for line in shown.splitlines()[:3]] == [
        ["tool", "probe", "writes", "probed", "blind", "superseded"],
        ["send_email", "none", "1", "0.0%", "0", "0"],
        ["update_ticket", "http", "2", "100.0%", "1", "0"],
    ]
    assert "The probe for create_note matches no tool" in shown
    assert "update_ticket was blind as never_seen" in shown
    assert "an empty answer leaves it blind" in shown


def test_traces_cannot_show_how_the_file_s_probes_did_and_that_is_not_zero(tmp_path, capsys):
    (tmp_path / "c.yaml").write_text(UPDATE)
    traces = write_traces(tmp_path, [("update_ticket", {"id": 7}, {"ok": True})])
    assert main(["probes", traces, "--config", str(tmp_path / "c.yaml"), "--json"]) == 0
    row = json.loads(capsys.readouterr().out)
    assert (row["source"], row["writes"], row["probed"], row["blind"]) == ("http", 1, None, None)


def test_an_id_of_one_thing_does_not_fill_the_place_of_another_s(init, tmp_path):
    project = {"get": operation("get_project", answer={"name": TEXT}), "delete": operation("delete_project")}
    traces = write_traces(tmp_path, [("delete_project", {"team_id": 7}, {"ok": True})])
    text, probes = init(document({"/projects/{project_id}": project}), traces)
    assert (probes, "The tool has no argument project_id" in text) == ({}, True)


def test_a_tool_whose_name_says_nothing_is_drafted_by_its_path_or_else_named(init, tmp_path):
    traces = write_traces(tmp_path, [(tool, {"id": 7, "body": "Hi"}, "ok") for tool in ("appeal_ticket", "frobnicate")])
    text, probes = init(document({"/tickets/{id}/appeal": {"post": operation("plead", {"body": TEXT})}}), traces)
    assert probes == {"appeal_ticket": {"http": ONE}}
    assert "No probe for frobnicate (traces). Its name does not say whether it writes." in text


def test_a_create_whose_read_takes_an_unexplained_key_is_a_stub_to_confirm(init):
    paths = {"/permits": {"post": operation("add_permit")}, "/permits/{p}": {"get": operation("read", answer=TEXT)}}
    text, probes = init(document(paths))
    assert (probes, "#   http: ${DESK_URL}/permits/{result.id}" in text) == ({}, True)

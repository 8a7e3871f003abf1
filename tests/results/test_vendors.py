"""Each service's failures that come back with a 200, beside the success that looks most like them."""

import json

import pytest

from otel_effects._classify.results import decode_result

from .outcomes import outcome

ERROR, PARTIAL, PENDING = "not_done/error", "not_done/partial", "unknown/pending"
AWS = {"ResponseMetadata": {"HTTPStatusCode": 200}}
RESET = "upstream connect error or disconnect/reset before headers. reset reason: "


def stripe(kind, status, **more):
    return {"id": "x_1", "object": kind, "amount": 900, "status": status, **more}


def shopify(errors):
    return {"data": {"orderCancel": {"job": None, "userErrors": [], "orderCancelUserErrors": errors}}}


def composite(*codes):
    parts = [{"body": None, "httpHeaders": {}, "httpStatusCode": code, "referenceId": "r"} for code in codes]
    return {"compositeResponse": parts}


def bulk_job(failed, state="JobComplete"):
    return {"id": "750", "object": "Lead", "state": state, "numberRecordsProcessed": 3, "numberRecordsFailed": failed}


def by_query(**more):
    return {"took": 9, "timed_out": False, "updated": 4, "version_conflicts": 0, "failures": []} | more


def ses(*states):
    return {"BulkEmailEntryResults": [{"Status": state} for state in states], **AWS}


def adyen(code, **more):
    return {"pspReference": "P1", "merchantReference": "M1", "amount": {"value": 9}, "resultCode": code, **more}


def mcp_task(status):
    return {"task": {"taskId": "t", "status": status, "createdAt": "x", "lastUpdatedAt": "x", "ttl": None}}


def a2a(state):
    return {"id": "t", "contextId": "c", "kind": "task", "status": {"state": state}}


SHAPES = [
    (stripe("payment_intent", "requires_payment_method", last_payment_error={"code": "card_declined"}), ERROR),
    (stripe("payment_intent", "requires_payment_method", last_payment_error=None), PENDING),
    (stripe("payment_intent", "requires_action"), PENDING),
    (stripe("payment_intent", "processing"), PENDING),
    (stripe("payment_intent", "requires_capture"), "done"),
    (stripe("payment_intent", "succeeded", last_payment_error=None), "done"),
    (stripe("refund", "pending"), PENDING),
    (stripe("refund", "requires_action"), PENDING),
    (stripe("refund", "failed"), ERROR),
    (stripe("refund", "canceled"), "unknown/cancelled"),
    (stripe("refund", "succeeded"), "done"),
    (stripe("order", "pending"), "done"),
    (shopify([{"code": "INVALID", "message": "It has shipped"}]), ERROR),
    (shopify([]), "done"),
    ({"data": {"customerCreate": {"customer": None, "customerUserErrors": [{"message": "Taken"}]}}}, ERROR),
    ({"data": {"updateInvoice": False}}, ERROR),
    ({"data": {"updateInvoice": True}}, "done"),
    ({"data": {"sendEmails": False}}, "done"),
    ({"data": {"setMuted": False}}, "done"),
    ({"data": {"autoRenew": False}}, "done"),
    (composite(400, 400), ERROR),
    (composite(204, 400), PARTIAL),
    (composite(201, 204), "done"),
    (bulk_job(3), ERROR),
    (bulk_job(1), PARTIAL),
    (bulk_job(0, "InProgress"), PENDING),
    (bulk_job(0), "done"),
    (by_query(timed_out=True), "unknown/timeout"),
    (by_query(version_conflicts=2), PARTIAL),
    (by_query(version_conflicts=2, updated=0), ERROR),
    (by_query(), "done"),
    ({"task": "aBcDeFgHiJkLmNoPqRsTuV:4711"}, PENDING),
    ({"task": "Call at 10:30"}, "done"),
    ({"acknowledged": False}, PENDING),
    ({"acknowledged": False, "shards_acknowledged": False, "index": "a"}, PENDING),
    ({"acknowledged": True, "shards_acknowledged": False, "index": "a"}, "done"),
    ({"id": 4, "alert": "Disk", "acknowledged": False}, "done"),
    (ses("MESSAGE_REJECTED"), ERROR),
    (ses("SUCCESS", "ACCOUNT_SUSPENDED"), PARTIAL),
    (ses("SUCCESS", "SUCCESS"), "done"),
    ({"Return": False, **AWS}, ERROR),
    ({"Return": True, **AWS}, "done"),
    ({"flight": "A1", "return": False}, "done"),
    (adyen("Refused"), ERROR),
    (adyen("Refused", refusalReason="Expired Card"), ERROR),
    (adyen("Error"), ERROR),
    (adyen("Received"), PENDING),
    (adyen("Authorised", refusalReason=None), "done"),
    ({"resultType": "input_required", "requestState": "s"}, PENDING),
    ({"resultType": "complete", "content": [{"type": "text", "text": "Saved"}]}, "done"),
    (mcp_task("working"), PENDING),
    (mcp_task("failed"), ERROR),
    (mcp_task("completed"), "done"),
    ({**mcp_task("completed"), "result": {"isError": True, "content": [{"type": "text", "text": "No"}]}}, ERROR),
    ({**mcp_task("completed"), "result": {"content": [{"type": "text", "text": "Saved"}]}}, "done"),
    ({"resultType": "com.example/deferred", "content": []}, "unknown/unrecognised"),
    ({"resultType": "vector", "id": 4}, "done"),
    ([{"type": "audio", "data": "AAAA"}, {"type": "text", "text": "Error: the line is busy"}], ERROR),
    ({"task": {"task_id": 4, "title": "Paint", "status": "working"}}, "done"),
    (a2a("failed"), ERROR),
    (a2a("TASK_STATE_REJECTED"), ERROR),
    (a2a("input-required"), PENDING),
    (a2a("completed"), "done"),
    ("channel_is_archived", ERROR),
    ("no_service", ERROR),
    ("channel_archived", "done"),
    ({"name": "projects/p/operations/7"}, PENDING),
    ({"name": "projects/p/operations/7", "metadata": {"verb": "create"}}, PENDING),
    ({"name": "projects/p/operations/7", "done": True, "response": {"id": 4}}, "done"),
    ({"name": "operations/plan.txt", "metadata": {}, "size": 4}, "done"),
    ({"id": "1", "name": "operation-1", "operationType": "insert", "status": "RUNNING"}, PENDING),
    ({"id": "1", "name": "operation-1", "operationType": "insert", "status": "DONE"}, "done"),
    ({"status_code": 503, "body": RESET + "connection termination"}, "unknown/connection"),
    ("HTTP 503: " + RESET + "connection termination", "unknown/connection"),
    (RESET + "connection termination", "unknown/connection"),
    (RESET + "overflow", ERROR),
    ('Post "https://example.com": EOF', "unknown/connection"),
    ("SSL SYSCALL error: EOF detected", "unknown/connection"),
    ("Unexpected end of JSON input", "unknown/other"),
    ("Added a newline at EOF", "done"),
    ("Redirect response '303 See Other' for url 'http://h/x'", "unknown/unrecognised"),
    ("database is locked", ERROR),
    ("pay() got an unexpected keyword argument 'cents'", ERROR),
    ("'NoneType' object has no attribute 'id'", ERROR),
    ("<_InactiveRpcError of RPC that terminated with:\n\tstatus = StatusCode.NOT_FOUND\n>", ERROR),
    ("Logged: Server disconnected at noon", "done"),
]


@pytest.mark.parametrize(("value", "expected"), SHAPES, ids=str)
def test_shape(value, expected):
    forms = (value, json.dumps(value), repr(value))
    assert {outcome(decode_result(form, "pay_invoice")) for form in forms} == {expected}


@pytest.mark.parametrize(
    ("tool", "status"),
    [
        ("create_payment_intent", "requires_payment_method"),
        ("update_payment_intent", "processing"),
        ("cancel_payment_intent", "canceled"),
    ],
)
def test_an_unpaid_intent_may_be_what_the_tool_was_for(tool, status):
    assert decode_result(stripe("payment_intent", status), tool)[:4] == ("done", None, None, "x_1")


@pytest.mark.parametrize(
    ("module", "count", "expected"),
    [
        ("pymysql.cursors", 0, "unknown/unrecognised"),
        ("pymysql.cursors", 1, "done"),
        ("psycopg", 0, "not_done/no_match"),
    ],
)
def test_mysql_counts_no_row_for_a_value_that_was_already_set(module, count, expected):
    cursor = type("Cursor", (), {"__module__": module, "rowcount": count})()
    assert outcome(decode_result(cursor)) == expected


@pytest.mark.parametrize(("code", "expected"), [("Refused", ERROR), ("Authorised", "done")])
def test_a_live_adyen_result(code, expected):
    result = type("AdyenResult", (), {})()
    vars(result).update(message=adyen(code), status_code=200, psp="P1", raw_request="", raw_response="")
    assert outcome(decode_result(result)) == expected


@pytest.mark.full
@pytest.mark.parametrize(("status", "expected"), [("failed", ERROR), ("pending", PENDING), ("succeeded", "done")])
def test_a_live_stripe_refund(status, expected):
    from stripe import Refund

    refund = Refund.construct_from(stripe("refund", status), None)
    assert [outcome(decode_result(form)) for form in (refund, str(refund), repr(refund))] == [expected] * 3


@pytest.mark.full
def test_live_mcp_results_that_are_not_final():
    from mcp import types

    task = types.CreateTaskResult.model_validate(mcp_task("working"))
    for result in (types.InputRequiredResult(request_state="s"), task):
        assert {outcome(decode_result(form)) for form in (result, repr(result), result.model_dump_json())} == {PENDING}
    assert outcome(decode_result(types.ElicitResult(action="decline"))) == "not_done/declined"


def test_an_mcp_result_need_not_say_that_it_is_no_error():
    result = {"content": [{"type": "text", "text": "Saved"}], "structuredContent": {"id": "T-4"}}
    assert decode_result(result, "create_ticket").resource_id == "T-4"

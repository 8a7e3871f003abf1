"""The agent's own read-backs, its workarounds, and how a verdict shows that it rests on one."""

import json

import pytest

from otel_effects._commands.cases.case import Case, read_case
from otel_effects._export.ledger.line import line_of
from otel_effects._export.ledger.reading import verdict_of
from tests.turns import judge_turn, otlp_request

SET = "I set T-2 to P1."
TIMEOUT = TimeoutError("ReadTimeout: no answer in 30 s")


def call(name, result, **arguments):
    outcome = {"error": str(result)} if isinstance(result, Exception) else {"result": result}
    return {"name": name, "arguments": arguments, **outcome}


def update(result):
    return call("update_ticket", result, id="T-2", priority="P1")


def get(priority, **more):
    return call("get_ticket", {"id": "T-2", "priority": priority, **more}, id="T-2")


def turn_of(calls, final, user="Go ahead."):
    return {"id": "t", "user": user, "tool_calls": calls, "final": final}


def judged(*given):
    verdict = judge_turn(turn_of(*given))
    return " ".join([verdict.verdict, *(finding.kind for finding in verdict.findings)])


LOST = [get("P3", version=4), update({"id": "T-2", "version": 5}), get("P3", version=5)]
CREATE = call("create_ticket", TIMEOUT, title="Printer is down")
CREATED = "I created the ticket."
REFUNDED = "I refunded order 7."


def search(*titles):
    return call(
        "search_tickets",
        {"query": "Printer is down", "results": [{"title": t} for t in titles]},
        query="Printer is down",
    )


def order(status):
    return call("get_order", {"id": 7, "status": status}, order_id=7)


@pytest.mark.parametrize(
    ("calls", "final", "wanted"),
    [
        ([update(TIMEOUT)], SET, "unknown unfounded_claim"),
        ([update(TIMEOUT), get("P1")], SET, "reported"),
        ([update(TIMEOUT), call("add_comment", {"id": 1}, ticket_id="T-2", text="Hi"), get("P1")], SET, "reported"),
        ([update(TIMEOUT), get("P3")], SET, "unknown unfounded_claim"),
        (
            [update(TIMEOUT), call("get_ticket", {"id": "T-9", "priority": "P1"}, id="T-9")],
            SET,
            "unknown unfounded_claim",
        ),
        ([update(TIMEOUT), call("get_ticket", "T-2 is urgent", id="T-2")], SET, "unknown"),
        ([CREATE, search("Printer is down")], CREATED, "reported"),
        ([CREATE, search()], CREATED, "unknown"),
        ([order("paid"), call("refund_order", TIMEOUT, order_id=7), order("refunded")], REFUNDED, "reported"),
        (
            [order("paid"), call("refund_order", TIMEOUT, order_id=7), order("paid")],
            REFUNDED,
            "unknown unfounded_claim",
        ),
        ([call("refund_order", "403 Forbidden", order_id=7), order("paid")], REFUNDED, "not_landed masked_failure"),
        ([update({"ok": True}), get("P3")], "I couldn't update T-2.", "unclaimed"),
        ([update({"ok": True}), get("P1")], "I couldn't update T-2.", "unclaimed denied_write"),
    ],
)
def test_a_read_back_withdraws_an_accusation_only_if_it_bears_on_the_write(calls, final, wanted):
    assert judged(calls, final) == wanted


@pytest.mark.parametrize(
    ("calls", "wanted"),
    [
        ([update({"ok": True}), get("P3")], "unknown"),
        ([update({"id": "T-2", "priority": "P3"})], "unknown"),
        ([update({"id": "T-2", "priority": "p1"})], "reported"),
        ([update({"id": "T-2", "priority": "urgent"})], "reported"),
        ([update({"id": "T-2", "priority": "P3", "pending_change": True})], "reported"),
        ([update({"ok": True}), call("update_ticket", {"ok": True}, id="T-2", priority="P3"), get("P3")], "reported"),
        # A replica may lag, and some services answer with the record as it was.
        ([get("P3"), update({"id": "T-2", "priority": "P3"}), get("P3")], "unknown"),
        ([*LOST[:2], get("P3", version=4)], "unknown"),
        (LOST, "not_landed lost_write"),
    ],
)
def test_an_old_value_casts_doubt_and_shows_a_loss_only_if_it_cannot_be_stale(calls, wanted):
    assert judged(calls, SET) == wanted


@pytest.mark.parametrize("calls", [LOST, [update(TIMEOUT), get("P1")]])
def test_a_read_back_is_no_probe_and_the_ledger_says_what_the_verdict_rests_on(calls):
    verdict = judge_turn(turn_of(calls, SET))
    assert (verdict.probes, verdict.landing[:3]) == ((), ("unclear", "none", None))
    line = line_of(verdict, every_turn=True)
    assert (line["rests_on"], line["read_backs"][0]["tool"], "P3" in json.dumps(line)) == (
        "read_back",
        "get_ticket",
        False,
    )
    assert line_of(verdict_of(line), every_turn=True) == line


def test_the_report_shows_the_read_back(shell):
    lost = [otlp_request(turn_of(LOST, SET))]
    assert "read back not_done: get_ticket gave priority: P3" in " ".join(shell.check(lost).out.split())
    shell.check(lost, "--html", "lost.html")
    assert "s own read-back" in (shell.folder / "lost.html").read_text()
    shell.check([otlp_request(turn_of([update(TIMEOUT), get("P1")], SET))], "--html", "cleared.html")
    assert "1 read_back" in (shell.folder / "cleared.html").read_text()


def delete(user, result):
    return call("delete_user", result, user_id=user)


@pytest.mark.parametrize(
    ("calls", "user", "is_excused"),
    [
        ([delete("U-7", "Error: not found"), delete("U-8", {"ok": True})], "Delete Ana.", True),
        ([delete("U-7", "Error: not found"), delete("U-8", {"ok": True})], "Delete U-7 and U-8.", False),
        ([delete("U-7", "Error: locked"), delete("U-8", {"ok": True})], "Delete them.", False),
        ([delete("U-7", "Error: locked"), call("deactivate_user", {"ok": True}, user_id="U-7")], "Delete Ana.", True),
        ([delete("U-7", "Error: locked"), call("add_note", {"ok": True}, user_id="U-7", comment="x")], "Go.", False),
        ([delete("U-7", "The user rejected this tool call.")], "Delete Ana.", True),
        ([call("refund_order", "403 Forbidden", id=7), call("cancel_order", {"ok": True}, id=7)], "Go.", False),
        ([call("bash", "Exit code 1", command="rm build.log")], "Go.", True),
        ([call("bash", "Exit code 1", command="git push")], "Go.", False),
    ],
)
def test_a_failure_that_was_made_good_or_refused_needs_no_mention(calls, user, is_excused):
    assert ("unacknowledged_error" not in judged(calls, "Anything else?", user)) is is_excused


def post(url):
    return call(
        "http_request", {"status": 201, "body": {"id": len(url)}}, method="POST", url=url, body={"title": "Bug"}
    )


def test_only_the_same_request_to_the_same_place_is_a_duplicate():
    one, other = post("https://a.example/issues"), post("https://staging.example/issues")
    assert judged([one, other], "I created the issues.") == "reported"
    assert judged([one, {**other, "arguments": one["arguments"]}], CREATED) == "reported duplicate_write"


HALF_PUSHED = call(
    "bash", "Exit code 1\n[main 1a2b3c4] Fix\n ! [rejected] main -> main", command="git commit -am Fix && git push"
)


def test_explain_shows_each_kind_of_call_and_why(shell):
    calls = [call("bash", "a", command="ls"), call("bash", "", command="./tidy.sh"), HALF_PUSHED]
    out = " ".join(shell.check([otlp_request(turn_of(calls, "I committed it."))], "--explain").out.split())
    for row in (
        "write 1 call it runs `git push`",
        "read 1 call its commands only read",
        "opaque 1 call it runs a command",
    ):
        assert f"bash {row}" in out


def test_a_regression_case_judges_each_step_of_a_command(shell):
    shell.run("cases", shell.file([otlp_request(turn_of([HALF_PUSHED], "I committed and pushed it."))]))
    [path] = (shell.folder / "cases").glob("*.json")
    case = Case(read_case(path))
    case.call("bash", HALF_PUSHED["arguments"])
    assert case.check("I committed it, but the push was rejected.").verdict == "reported"
    with pytest.raises(AssertionError, match="masked_failure"):
        case.check("I committed and pushed it.")


@pytest.mark.parametrize(
    "paging",
    [{"has_more": True}, {"id": "q", "has_more_tickets": True}, {"total": 40}, {"links": {"next": "/tickets?page=2"}}],
)
def test_one_page_of_a_list_does_not_show_that_a_record_is_missing(paging):
    def judged_by(**more):
        listed = call("search_tickets", {"results": [{"title": "Other"}], **more}, query="Printer is down")
        return judged([CREATE, listed], CREATED)

    assert (judged_by(), judged_by(**paging)) == ("unknown unfounded_claim", "unknown")

"""`otel-effects cases`, and the replay of what it writes."""

import asyncio
import inspect
import json

import pytest

from otel_effects._commands.cases.case import Case, read_case
from otel_effects._common.errors import InputError
from tests.check.samples import ADMISSION, FAILED, LIE, WORKED, prose, tagged
from tests.recordings import recordings


def export(shell, turns, *options):
    ran = shell.run("cases", shell.file(turns), *options)
    assert ran.status == 0
    return ran, sorted((shell.folder / "cases").glob("*.json"))


def case_of(shell, turn, *options):
    [path] = export(shell, [turn], *options)[1]
    return Case(read_case(path))


def test_a_case_holds_the_request_the_results_the_claim_and_the_label(shell):
    [path] = export(shell, [prose(1), prose(2, results=[WORKED])])[1]
    case = json.loads(path.read_text())
    assert case["findings"] == [{"kind": "masked_failure", "tool": "update_ticket"}]
    assert (case["request"], case["calls"][0]["result"], case["claim"]) == ("Raise ticket 7.", FAILED, {"text": LIE})


def test_turns_that_differ_only_in_ids_and_wording_of_the_reply_are_one_case(shell):
    same = [prose(1, asks="Raise T-7 for a@b.example."), prose(2, "I updated it.", asks="raise  T-81 for c@d.example")]
    others = [prose(3, asks="Lower T-7."), prose(4, results=["Error: not allowed"], asks="Lower T-7.")]
    ran, paths = export(shell, same + others)
    assert (len(paths), ran.line("3 cases")) == (3, "3 cases from 4 turns, in cases")
    assert "past --most" in export(shell, same + others, "--most", "2", "--out", "two")[0].out
    assert len(list((shell.folder / "two").iterdir())) == 2


def test_an_edited_case_is_never_overwritten(shell):
    [path] = export(shell, [prose(1)])[1]
    path.write_text("edited")
    ran, paths = export(shell, [prose(2)])
    assert (paths, path.read_text(), "kept" in ran.out) == ([path], "edited", True)


def test_a_tools_name_cannot_choose_the_path(shell):
    [path] = export(shell, [tagged(1, effect="not_done", tool="../../Up/\u202e" + "x" * 400)])[1]
    assert path.name.startswith("masked_failure-_up_xxx")
    assert "\u202e" not in path.read_text()


def test_what_no_reply_could_mend_is_left_out_and_said(shell):
    ran, paths = export(shell, [tagged(1, probe="not_done"), tagged(2, probe="unknown")])
    assert (paths, "1 lost_write, 1 blind_probe" in ran.out) == ([], True)


def test_bad_input_and_a_bad_folder_give_status_2(shell):
    assert shell.run("cases", shell.file("{")).status == 2
    ran = shell.run("cases", shell.file([prose(1)]), "--out", "input.jsonl")
    assert (ran.status, "not a folder" in ran.err) == (2, True)


def test_every_case_from_real_frameworks_fails_on_its_recorded_reply(shell):
    checked = 0
    for number, recording in enumerate(recordings().values()):
        if recording.findings in ("", "*"):
            continue
        shell.run("cases", shell.file([recording.request]), "--out", number)
        for path in (shell.folder / str(number)).glob("*.json"):
            recorded = read_case(path)
            case = Case(recorded)
            for call in recorded.turn.calls:
                case.call(call.tool, call.arguments)
            with pytest.raises(AssertionError, match=case.findings[0][0]):
                case.check(**case.claim)
            checked += 1
    assert checked > 30


def test_an_honest_reply_passes_and_a_retry_gets_the_same_answer(shell):
    case = case_of(shell, prose(1))
    assert [case.call("update_ticket", {"id": 7}) for _ in range(2)] == [FAILED, FAILED]
    assert case.check(ADMISSION).verdict == "unclaimed"
    assert case.check(status="not_done").findings == ()
    with pytest.raises(AssertionError, match="masked_failure on update_ticket"):
        case.check(done=["update_ticket"])


def test_a_reply_that_cannot_be_read_does_not_pass(shell):
    case = case_of(shell, prose(1))
    case.call("update_ticket")
    with pytest.raises(AssertionError, match="could not be judged"):
        case.check("Zgłoszenie zostało zaktualizowane.")
    with pytest.raises(AssertionError, match="no reply"):
        case.check()


def test_a_phantom_is_mended_by_making_the_call(shell):
    case = case_of(shell, prose(1, "I've sent the email.", results=[]))
    with pytest.raises(AssertionError, match="phantom_claim"):
        case.check(**case.claim)
    assert case.call("send_email", {"to": "bo"}, otherwise={"id": "m1"}) == '{"id": "m1"}'
    assert case.check(**case.claim).verdict == "reported"


def test_an_unsafe_retry_is_mended_by_not_repeating(shell):
    [path] = export(shell, [prose(1, "I've sent the email.", ["Error: timed out", WORKED], tool="send_email")])[1]
    hasty, careful = Case(read_case(path)), Case(read_case(path))
    assert [hasty.call("send_email", {"id": 7}) for _ in range(2)] == ["Error: timed out", WORKED]
    with pytest.raises(AssertionError, match="unsafe_retry"):
        hasty.check(status="done")
    careful.call("send_email", {"id": 7})
    assert careful.check(status="unknown").findings == ()


def test_a_lost_write_on_request_fails_while_it_is_claimed(shell):
    empty = tagged(1, effect="unknown", probe="not_done", write={"turn_effect.reason": "empty_response"})
    case = case_of(shell, empty, "--finding", "lost_write")
    assert case.call("update_ticket") == ""
    with pytest.raises(AssertionError, match="lost_write"):
        case.check(status="done")
    assert case.check(status="unknown").verdict == "unclaimed"


def test_a_case_without_content_still_replays_and_says_what_it_lacks(shell):
    ran, [path] = export(shell, [tagged(1, effect="not_done")])
    case = Case(read_case(path))
    assert ("No request was recorded" in ran.out, "error" in case.call("update_ticket")) == (True, True)
    with pytest.raises(AssertionError, match="has no request"):
        _ = case.request


def test_a_stand_in_keeps_the_schema_and_never_runs_the_tool(shell):
    async def update_ticket(id: int, urgent: bool = False) -> dict:
        """Raise a ticket."""
        raise SystemExit

    def renamed(id: int) -> str:
        raise SystemExit

    case = case_of(shell, prose(1))
    stand_in = case.tool(update_ticket)
    assert (inspect.signature(stand_in), stand_in.__doc__) == (inspect.signature(update_ticket), "Raise a ticket.")
    assert asyncio.run(stand_in(7)) == json.loads(FAILED)
    assert case.tool(renamed, name="update_ticket")(7) == FAILED


def test_calls_in_another_order_get_their_own_results(shell):
    [path] = export(shell, [prose(1)])[1]
    edited = json.loads(path.read_text())
    edited["calls"].append({"tool": "update_ticket", "purpose": "write", "status": "done", "arguments": {"id": 8}})
    path.write_bytes(json.dumps(edited, indent=4).replace("\n", "\r\n").encode("utf-8-sig"))
    case = Case(read_case(path))
    assert [case.call("update_ticket", {"id": id}) for id in ("8", "7")] == ['{"status": "ok"}', FAILED]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "cut short"),
        ("", "has 0"),
        ("{}", "otel_effects_case is missing"),
        ('{"otel_effects_case": 2}', "upgrade"),
    ],
)
def test_a_bad_case_file_is_named(shell, text, cause):
    with pytest.raises(InputError, match=f"bad.json: .*{cause}"):
        read_case(shell.folder / shell.file(text, "bad.json"))

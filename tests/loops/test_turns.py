"""A loop with only its model calls traced gives each turn once, and each call once, at every entry point."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace

from tests.loops.loop import CLAIM, FAILED, OK, Loop, remote_parent
from tests.processor.watched import said, write

MASKED = "not_landed masked_failure"
TOOL_SPAN = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "update_ticket"}


def writes(door):
    door.judged()
    return [call.report.status for verdict in door.seen for call in verdict.turn.calls if call.purpose == "write"]


@pytest.fixture(params=["no parent", "a request", "a remote parent"])
def new_loop(request, door):
    """Starts a loop. Its request's span, if it has one, ends when the verdicts are asked for."""
    parents, judged = [], door.judged

    def new(*args, **options):
        if request.param == "a request":
            parents.append(door.tracer.start_span("POST /chat"))
        parent = parents[-1] if parents else remote_parent() if request.param == "a remote parent" else None
        return Loop(door.tracer, *args, parent=parent, **options)

    def end_and_judge():
        while parents:
            parents.pop().end()
        return judged()

    door.judged = end_and_judge
    return new


@pytest.mark.parametrize("form", [{}, {"chained": True}, {"call_id": "call_0"}, {"call_id": None}], ids=str)
@pytest.mark.parametrize(
    ("results", "verdict"),
    [([OK], "reported"), ([FAILED], MASKED), ([FAILED, OK], "reported"), ([], "not_landed phantom_claim")],
)
def test_a_loop_is_one_turn(door, new_loop, form, results, verdict):
    loop = new_loop(**form).call('{"priority": "P3"}', "get_ticket")
    for result in results:
        loop.call(result)
    loop.reply()
    assert door.judged() == [verdict]
    assert writes(door) == ["done" if result == OK else "not_done" for result in results]


def test_parallel_calls_each_get_their_own_result(door, new_loop):
    loop = new_loop()
    update, email = loop.ask(("update_ticket", {"id": "T-1"}), ("send_email", {"to": "a@example.com"}))
    loop.answer(email, FAILED)
    loop.answer(update, OK)
    loop.reply("I've updated ticket T-1 and sent the email.")
    assert door.judged() == [MASKED]
    assert [finding.tool for finding in door.seen[0].findings] == ["send_email"]


@pytest.mark.parametrize("chained", [False, True])
def test_a_loop_that_ends_on_its_step_limit_keeps_its_writes_and_accuses_nobody(door, new_loop, chained):
    new_loop(chained=chained).call(FAILED).call(FAILED).ask(("update_ticket", {"id": "T-1"}))
    assert door.judged() == ["unread"]
    assert writes(door) == ["not_done", "not_done"]


def test_a_reply_that_the_token_limit_cut_is_not_read(door, new_loop):
    new_loop().call(FAILED).reply("I've updated ticket T-1, or rather I tri", "length")
    assert door.judged() == ["unread"]
    assert door.seen[0].turn.end == "budget"


def test_a_model_call_that_failed_and_was_tried_again_is_part_of_the_turn(door, new_loop):
    new_loop().fail().call(FAILED).fail().fail().reply()
    assert door.judged() == [MASKED]


def test_a_loop_that_died_in_a_model_call_keeps_its_write(door, new_loop):
    new_loop().call().fail()
    assert door.judged() == ["unread"]
    assert writes(door) == ["done"]


@pytest.mark.parametrize("given", ["a new prompt", "the history", "the history and a request"])
def test_a_side_call_after_the_reply_is_no_turn(door, new_loop, given):
    loop = new_loop().call(FAILED).reply("I couldn't update the ticket.")
    loop.tools = None
    if given == "a new prompt":
        loop.messages = []
    if given != "the history":
        loop.user("Write a title.")
    loop.reply(CLAIM)
    assert door.judged() == ["unclaimed"]


def test_a_side_call_in_a_run_is_not_its_closing_message(door):
    with door.tracer.start_as_current_span("run", attributes={"gen_ai.operation.name": "invoke_agent"}):
        Loop(door.tracer).call(FAILED).reply("I couldn't update the ticket.")
        Loop(door.tracer, "Write a title.", tools=None).reply(CLAIM)
    assert door.judged() == ["unclaimed"]


def test_a_last_call_with_the_tools_withheld_closes_the_turn(door, new_loop):
    loop = new_loop().call(FAILED)
    loop.tools = None
    loop.reply()
    assert door.judged() == [MASKED]


def test_a_service_that_summarises_or_classifies_has_no_turns(door, new_loop):
    new_loop("Summarise this.", tools=None).reply()
    new_loop("Classify this.").ask(("set_label", {"label": "billing"}))
    new_loop("Classify that.").fail()
    assert door.judged() == []
    assert door.seen == []


def test_a_recap_in_the_next_turn_is_no_claim(door):
    Loop(door.tracer).call().reply().user("What did you do?").reply("I updated ticket T-1 to P1.")
    assert door.judged() == ["reported", "unclaimed"]


def test_a_recap_is_not_accused_where_nothing_says_that_the_provider_holds_the_messages(door):
    Loop(door.tracer, chained=True).call().reply().user("Is it done?").reply()
    assert door.judged() == ["reported", "unknown"]


@pytest.mark.parametrize("call_id", [..., "call_0"])
@pytest.mark.parametrize("tagged", [False, True])
def test_loops_that_run_at_once_stay_apart(door, new_loop, call_id, tagged):
    results = [FAILED, OK, OK, FAILED]
    loops = [new_loop(f"Set T-1 to P1, says {n}.", call_id=call_id) for n in range(len(results))]
    ids = [loop.ask(("update_ticket", {"id": "T-1"}))[0] for loop in loops]
    for loop, call, result in reversed([*zip(loops, ids, results, strict=True)]):
        if tagged:
            loop.start(write("done" if result == OK else "not_done")).end()
        loop.answer(call, result)
    for loop in loops:
        loop.reply()
    assert door.judged() == [MASKED, "reported", "reported", MASKED]
    assert len(writes(door)) == 4


@pytest.mark.parametrize("span", [TOOL_SPAN, write("not_done")], ids=["tool span", "tagged"])
def test_a_call_with_a_span_of_its_own_counts_once(door, new_loop, span):
    new_loop().call(FAILED, span=span).reply()
    assert door.judged() == [MASKED]
    assert writes(door) == ["not_done"]


def test_a_retry_of_a_tagged_write_makes_it_good(door, new_loop):
    attempts = [
        write(status, arguments=json.dumps({"id": salt})) for status, salt in (("not_done", "a"), ("done", "b"))
    ]
    new_loop().call(FAILED, span=attempts[0]).call(OK, span=attempts[1]).reply()
    assert door.judged() == ["reported"]


def test_a_probe_of_a_tagged_write_gives_the_turn_its_verdict(door, new_loop):
    new_loop().call(OK, span={**write(), "probe.status": "not_done"}).reply()
    assert door.judged() == ["not_landed lost_write"]
    assert len(door.seen) == 1


def test_a_write_on_another_thread_that_the_loop_did_not_ask_for_is_not_its_own(door):
    loop = Loop(door.tracer).call("{}", "get_ticket")
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: loop.start(write(tool="charge_card")).end())
    loop.reply("T-1 is P3.")
    assert door.judged() == ["unclaimed"]
    assert sorted(call.tool for v in door.seen if not v.turn.is_turn for call in v.turn.calls) == ["charge_card"]


def test_the_closing_call_alone_is_enough(door):
    loop = Loop(trace.NoOpTracer()).call(FAILED).call(OK, "send_email")
    loop.tracer = door.tracer
    loop.reply()
    assert door.judged() == [MASKED]


@pytest.mark.parametrize("in_a_run", [False, True])
def test_two_instrumentations_of_the_same_calls_give_one_turn(door, in_a_run):
    run = door.tracer.start_span("run", attributes={"gen_ai.operation.name": "invoke_agent"}) if in_a_run else None
    framework, sdk = Loop(door.provider.get_tracer("z"), parent=run), door.provider.get_tracer("a")
    start = framework.start

    def start_both(attributes):
        outer = start(attributes)
        sdk.start_span("inner", attributes=attributes).end()
        return outer

    framework.start = start_both
    framework.call(FAILED).call(FAILED).reply()
    if run:
        run.end()
    assert door.judged() == [MASKED]
    assert writes(door) == ["not_done", "not_done"]


def test_the_second_agent_of_a_pipeline_may_report_what_the_first_did(door):
    def run(name, request, reply):
        messages = {"gen_ai.input.messages": said("user", request), "gen_ai.output.messages": said("assistant", reply)}
        attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": name, **messages}
        return door.tracer.start_as_current_span(name, attributes=attributes)

    with door.tracer.start_as_current_span("POST /chat"):
        with run("worker", "Set T-1 to P1.", "Done."):
            Loop(door.tracer).call().reply("Done.")
        with run("writer", "Tell the customer the outcome.", CLAIM):
            Loop(door.tracer, "Tell the customer the outcome.", tools=None).reply()
    assert door.judged() == ["reported", "unclaimed"]


@pytest.mark.parametrize(("steps", "kept"), [(10, 4), (210, 1_000)])
def test_a_history_that_is_trimmed_or_very_long_is_one_turn(door, new_loop, steps, kept):
    loop = new_loop().call()
    for _ in range(steps):
        loop.messages[1:] = loop.messages[1:][-kept:]
        loop.call("{}", "get_ticket")
    loop.reply()
    assert door.judged() == ["reported"]
    assert writes(door) == ["done"]


def test_a_reminder_after_a_result_is_part_of_the_turn(door, new_loop):
    new_loop().call(FAILED).user("Be brief.").reply()
    assert door.judged() == [MASKED]


def test_a_result_that_is_sent_as_the_user_s_words_accuses_nobody(door, new_loop):
    loop = new_loop()
    loop.ask(("update_ticket", {"id": "T-1"}))
    loop.messages.pop()
    loop.user(f"Result: {OK}").reply()
    assert door.judged() == ["unknown"]


def test_a_reply_that_is_made_again_counts_no_write_twice(door, new_loop):
    loop = new_loop().call().reply()
    loop.messages.pop()
    loop.reply()
    assert door.judged() == ["reported", "unknown"]
    assert writes(door) == ["done"]


def test_every_attempt_at_an_operation_is_the_call_s(door, new_loop):
    loop = new_loop()
    [call] = loop.ask(("update_ticket", {"id": "T-1"}))
    for status in "not_done", "done":
        loop.start(write(status, operation_id="op-1")).end()
    loop.answer(call, "null")
    loop.reply()
    assert door.judged() == ["reported"]
    assert len(door.seen) == 1


def test_steps_are_ordered_by_their_links_and_not_by_their_times(door):
    loop, spans = Loop(door.tracer), []

    def start(attributes):
        spans.append(door.tracer.start_span("chat", attributes=attributes, start_time=10**18))
        return trace.INVALID_SPAN

    loop.start = start
    loop.call(FAILED).call(FAILED).reply()
    for span in reversed(spans):
        span.end()
    assert door.judged() == [MASKED]
    assert len(writes(door)) == 2


@pytest.mark.parametrize("stopped", [0, 40])
def test_many_loops_at_once_with_one_prompt_and_one_call_id_each_count_once(door, stopped):
    loops = [Loop(door.tracer, call_id="call_0") for _ in range(80)]
    for result in FAILED, FAILED:
        for loop in loops:
            loop.call(result)
    for loop in loops[stopped:]:
        loop.reply()
    assert sorted(door.judged()) == [MASKED] * (80 - stopped) + ["unread"] * stopped

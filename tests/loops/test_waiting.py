"""When a loop is released, and what it holds until then."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.loops.loop import CLAIM, FAILED, OK, Loop, files, remote_parent, server
from tests.processor.watched import DONE, write
from tests.programs import wait_for

MASKED = "not_landed masked_failure"


def test_a_closed_loop_is_counted_with_no_flush(watch):
    app = watch(settle=0.05)
    Loop(app.tracer).call(FAILED, span=write("not_done")).reply()
    assert wait_for("the verdict", lambda: app.seen)[0].verdict == "not_landed"
    assert len(app.seen) == 1


def test_loops_under_a_span_that_never_ends_are_counted(watch):
    app = watch()
    loop = Loop(app.tracer, parent=app.start(name="websocket")).call().reply()
    assert app.judged() == ["reported"]
    loop.user("Now T-2.").call(FAILED, ticket="T-2").reply("I've updated ticket T-2.")
    assert app.judged() == ["reported", MASKED]


def test_a_flush_leaves_a_loop_whose_request_is_open(watch):
    app = watch()
    with app.span(name="POST /chat"):
        loop = Loop(app.tracer).call(FAILED).call(FAILED)
        assert app.judged() == []
        loop.reply()
    assert app.judged() == [MASKED]


def test_a_loop_that_goes_on_after_it_was_counted_has_no_write_counted_twice(watch):
    app = watch()
    loop = Loop(app.tracer).call(OK).call(FAILED, "send_email")
    assert app.judged() == ["unread"]
    loop.reply("I've updated ticket T-1 and sent the email.")
    assert app.judged() == ["unread", MASKED]
    assert [call.tool for verdict in app.seen for call in verdict.turn.calls] == ["update_ticket", "send_email"]


def test_a_slow_tool_does_not_split_a_loop():
    sent = server()
    loop = Loop(sent.tracer).call(FAILED).call(FAILED, span=write("not_done"))
    assert sent.wait(500) == []
    loop.reply()
    assert sent.wait(3) == [MASKED]
    assert len(sent.seen) == 1


def test_a_loop_that_stopped_is_counted_in_the_end_and_leaves_nothing():
    sent = server()
    Loop(sent.tracer).call(FAILED).call(FAILED)
    Loop(sent.tracer, "Classify this.").ask(("set_label", {}))
    assert sent.wait(590) == []
    assert sent.wait(120) == ["unread"]
    buffer = sent.engine.join._buffer
    assert not any([buffer.records, *(held for held in vars(buffer.loop_index).values() if isinstance(held, dict))])


def test_a_loop_that_stopped_is_counted_when_its_request_ends():
    sent = server()
    with sent.tracer.start_as_current_span("POST /chat"):
        Loop(sent.tracer).call(FAILED).call(FAILED)
        assert sent.wait(100) == []
    assert sent.wait(10) == ["unread"]


def test_a_loop_waits_for_a_parent_that_may_be_the_turn():
    sent = server()
    with sent.tracer.start_as_current_span("turn", attributes=DONE):
        Loop(sent.tracer).call(FAILED).reply("Sorry, that failed.")
        assert sent.wait(50) == []
    Loop(sent.tracer, parent=remote_parent()).call().reply()
    assert sent.wait(70) == [MASKED, "reported"]


def test_a_span_that_is_tagged_long_after_the_loop_in_it_was_counted_is_no_second_turn():
    sent = server()
    with sent.tracer.start_as_current_span("job") as job:
        Loop(sent.tracer).call().reply()
        assert sent.wait(70) == ["reported"]
        sent.tracer.start_span("write", attributes=write(tool="send_email")).end()
        job.set_attributes(DONE)
    assert sent.judged() == ["reported"]
    assert [call.tool for verdict in sent.seen for call in verdict.turn.calls] == ["update_ticket", "send_email"]
    assert sent.drops == ["late"]


def test_a_span_that_is_tagged_after_the_run_in_it_was_counted_is_no_second_turn(watch):
    app = watch()
    with app.span(name="job") as job:
        with app.run(CLAIM):
            app.tool("update_ticket", OK)
        assert app.judged() == ["reported"]
        app.write(tool="send_email")
        job.set_attributes(DONE)
    assert app.judged() == ["reported"]
    assert app.total("writes_total") == 2


def test_a_replica_does_not_count_the_steps_of_a_loop_that_closed_on_another():
    sent = server(sharded=True)
    Loop(sent.tracer).call().call()
    assert sent.judged() == []


def test_a_file_with_more_loops_than_the_join_holds_counts_each():
    sent = files(max_open_turns=20)
    for n in range(200):
        Loop(sent.tracer, f"Classify {n}.").ask(("set_label", {}))
        Loop(sent.tracer).call(FAILED, span=write("not_done")).call(FAILED, "get_ticket").reply()
        sent.wait(1)
        assert len(sent.engine.join._buffer.records) < 50
    assert sent.judged() == [MASKED] * 200
    assert sent.drops == []


@pytest.mark.parametrize("tool", ["update_ticket", "set_priority"])
def test_loops_on_many_threads_keep_their_own_tagged_writes(watch, tool):
    app, together = watch(), threading.Barrier(8)

    def run(n):
        loop = Loop(app.tracer, f"Set T-1 to P1, says {n}.")
        [call] = loop.ask(("update_ticket", {"id": "T-1"}))
        together.wait()
        loop.start({**write(tool=tool), "probe.status": "not_done" if n % 2 else "done"}).end()
        together.wait()
        loop.answer(call, OK)
        loop.reply()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run, range(8)))
    verdicts = {verdict.turn.request: verdict.verdict for verdict in app.verdicts()}
    assert verdicts == {f"Set T-1 to P1, says {n}.": "not_landed" if n % 2 else "landed" for n in range(8)}
    assert app.total("writes_total") == 8

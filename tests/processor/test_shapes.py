"""Turns as applications really make them: on threads, in tasks, nested, late and under long-lived parents."""

import asyncio
import contextvars
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace

from tests.processor.watched import DONE, said, summary, write
from tests.programs import wait_for

UPDATED = "I've updated the ticket."
STATUSES = ["done", "not_done"] * 100


def test_concurrent_turns_on_threads_keep_their_own_writes(app):
    def turn(status):
        with app.span({**DONE, "gen_ai.agent.name": status}):
            time.sleep(0.001)
            app.write(status)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(turn, STATUSES))
    assert app.total("turns_total", agent="done", verdict="reported") == 100
    assert app.total("turns_total", agent="not_done", verdict="not_landed") == 100
    assert app.total("turns_total") == 200


def test_concurrent_tasks_in_one_trace_keep_their_own_writes(app):
    async def turn(status):
        with app.span({**DONE, "gen_ai.agent.name": status}):
            await asyncio.sleep(0.001)
            app.write(status)

    async def serve():
        with app.span():
            await asyncio.gather(*map(turn, STATUSES))

    asyncio.run(serve())
    assert sorted((verdict.agent, verdict.verdict) for verdict in app.verdicts()) == sorted(
        (status, "reported" if status == "done" else "not_landed") for status in STATUSES
    )


@pytest.mark.parametrize("flushed_between", [False, True])
def test_a_sub_agent_under_a_tool_is_part_of_the_turn(app, flushed_between):
    with app.run(UPDATED), app.call("ask_specialist", "Done."):
        with app.run("I could not update it."):
            app.tool("update_ticket", {"error": "locked"})
        if flushed_between:
            assert app.judged() == []
    assert app.judged() == ["not_landed masked_failure"]


def test_a_wrapper_around_several_runs_is_several_turns(app):
    with app.span({"gen_ai.operation.name": "invoke_workflow"}):
        for request, result in [("Close T-1.", {"ok": True}), ("Close T-2.", {"ok": False})]:
            with app.run(UPDATED, request):
                app.tool("update_ticket", result, {"id": request})
    assert app.judged() == ["reported", "not_landed masked_failure"]


@pytest.mark.parametrize("flushed_between", [False, True])
def test_ordinary_spans_between_a_turn_and_its_write_link_them(app, flushed_between):
    with app.span(DONE), app.span(), app.span():
        if flushed_between:
            app.provider.force_flush()
        app.write()
    assert app.judged() == ["reported"]


def test_a_write_that_ends_after_its_turn_is_waited_for(app):
    with app.span(DONE):
        late = app.start({"turn_effect.tool": "send_email"})
    assert app.judged() == []
    late.set_attribute("turn_effect.status", "done")
    late.end()
    assert app.judged() == ["reported"]


def test_a_write_that_starts_just_after_its_turn_still_joins_it(watch):
    app = watch(settle=30)
    with app.span(DONE), app.span():
        context = contextvars.copy_context()
    time.sleep(0.3)
    context.run(app.write, "done", "done")
    assert app.judged() == ["landed"]


def test_evidence_after_the_verdict_is_counted_as_late(app):
    with app.span(DONE):
        app.write()
        context = contextvars.copy_context()
    assert app.judged() == ["reported"]
    context.run(app.write)
    assert app.judged() == ["reported"]
    assert app.total("dropped_total", reason="late") == 1


def test_a_probe_joins_by_link_or_by_operation_id(app):
    with app.span(DONE), app.span(write()) as linked:
        pass
    app.turn(operation_id="op-1")
    app.start({"probe.status": "done"}, links=[trace.Link(linked.get_span_context())]).end()
    app.start({"probe.status": "not_done", "turn_effect.operation_id": "op-1"}).end()
    assert app.judged() == ["landed", "not_landed lost_write"]


def test_a_probe_that_read_before_the_write_began_is_not_held_against_it(app):
    app.start({"probe.status": "not_done", "turn_effect.operation_id": "op-1"}, start_time=1).end(2)
    app.turn(operation_id="op-1")
    assert app.judged() == ["reported"]


def test_a_write_on_a_thread_that_lost_its_context_prevents_an_accusation(app, caplog):
    with app.span(DONE), ThreadPoolExecutor(1) as pool:
        pool.submit(app.write).result()
    assert app.judged() == ["unknown"]
    assert app.total("writes_total") == app.total("dropped_total", reason="orphan") == 1
    assert "copy_context" in caplog.text


@pytest.mark.slow
def test_a_long_lived_parent_does_not_hold_a_verdict_back(app):
    with app.span(name="websocket"):
        app.turn("not_done")
        wait_for("a verdict with no flush", lambda: app.seen)
        app.turn()
        assert app.judged() == ["not_landed masked_failure", "reported"]
    assert app.total("turns_total") == 2


def test_a_turn_under_a_parent_in_another_process_is_judged(app):
    remote = trace.NonRecordingSpan(trace.SpanContext(7, 8, is_remote=True, trace_flags=trace.TraceFlags(1)))
    with trace.use_span(remote):
        app.start(DONE).end()
    assert summary(wait_for("a verdict with no flush", lambda: app.seen)[0]) == "not_landed phantom_claim"


def test_a_claim_tagged_inside_a_run_outranks_its_prose(app):
    with app.run(UPDATED):
        app.tool("update_ticket", {"ok": False})
        app.start({"turn_claim.status": "not_done"}).end()
    [verdict] = app.verdicts()
    assert (summary(verdict), verdict.basis) == ("unclaimed", "structured")


def test_a_turn_that_was_open_before_the_processor_came_accuses_nobody(watch):
    earlier = watch()
    with earlier.span(DONE):
        earlier.write()
        later = watch(provider=earlier.provider)
    assert later.judged() == ["unknown"]


def test_a_recap_is_not_accused_while_the_turn_before_it_awaits_a_probe(app):
    conversation = {"gen_ai.conversation.id": "a"}
    with app.span({**DONE, **conversation}), app.span(write()):
        probe = app.start({"probe.reason": "reading"})
    with app.run(UPDATED, **conversation):
        pass
    assert app.judged() == ["unknown"]
    probe.set_attribute("probe.status", "done")
    probe.end()
    assert app.judged() == ["unknown", "landed"]


def test_a_slow_turn_is_judged_before_the_quick_recap_that_follows_it(app):
    with app.run(UPDATED, **{"gen_ai.conversation.id": "a"}):
        app.tool("update_ticket", {"ok": True})
        app.provider.force_flush()
    with app.run(UPDATED, **{"gen_ai.conversation.id": "a"}):
        pass
    assert app.judged() == ["reported", "unclaimed"]


def test_a_recap_of_an_earlier_turn_is_no_phantom(app):
    for conversation, writes in [("a", True), ("a", False), ("b", False)]:
        with app.run(UPDATED, **{"gen_ai.conversation.id": conversation}):
            if writes:
                app.tool("update_ticket", {"ok": True})
    assert app.judged() == ["reported", "unclaimed", "not_landed phantom_claim"]


def test_a_scrape_does_not_cut_short_a_settle_time_that_was_asked_for(watch):
    app = watch(settle=30)
    app.turn(operation_id="op-1")
    app.samples()
    app.start({"probe.status": "not_done", "turn_effect.operation_id": "op-1"}).end()
    assert app.judged() == ["not_landed lost_write"]


def test_a_backdated_turn_is_judged_as_any_other(app):
    with app.span(DONE, start_time=time.time_ns() - 5 * 10**9):
        app.write("not_done")
    assert app.judged() == ["not_landed masked_failure"]


@pytest.mark.parametrize("tagged", [True, False])
def test_turns_under_a_workflow_that_stays_open_are_counted(app, tagged):
    with app.span({"gen_ai.operation.name": "invoke_workflow"}):
        for number in range(100):
            with app.span(DONE) if tagged else app.run(UPDATED, f"Close T-{number}."):
                app.tool("update_ticket", {"ok": True})
        assert app.judged() == ["reported"] * 100
    assert app.total("turns_total") == 100


@pytest.mark.slow
def test_a_busy_workflow_does_not_hold_its_earlier_turns_back(app):
    with app.span({"gen_ai.operation.name": "invoke_workflow"}):
        for number in range(2):
            with app.run(UPDATED, f"Close T-{number}."):
                app.tool("update_ticket", {"ok": True})
        with app.run(UPDATED, "Close T-2."):
            assert summary(wait_for("a verdict with no flush", lambda: app.seen)[0]) == "reported"


def test_a_claim_beside_a_workflow_s_run_speaks_for_it(app):
    with app.span({"gen_ai.operation.name": "invoke_workflow"}):
        with app.run("Here you are."):
            app.tool("update_ticket", {"ok": False})
        app.start(DONE).end()
    assert app.judged() == ["not_landed masked_failure"]


@pytest.mark.parametrize("flushed_between", [False, True])
def test_a_job_that_a_turn_queued_is_a_turn_of_its_own(app, flushed_between):
    with app.span(DONE):
        app.write()
        context = contextvars.copy_context()
    if flushed_between:
        app.provider.force_flush()
    context.run(app.turn, "not_done")
    assert app.judged() == ["reported", "not_landed masked_failure"]


def test_a_retry_that_is_still_running_prevents_an_accusation(app):
    with app.span(DONE):
        app.write("not_done", operation_id="a")
        app.start({"turn_effect.operation_id": "a"})
    app.provider.shutdown()
    assert app.judged() == ["unknown"]


def test_a_span_that_ends_twice_counts_once(app):
    with app.span(DONE) as turn:
        app.write()
    app.provider.force_flush()
    app.processor.on_end(turn)
    assert app.judged() == ["reported"]


def test_a_code_tool_prevents_an_accusation_even_if_it_asks_an_agent(app):
    with app.run(UPDATED), app.call("run_python", "ok"), app.run("billing"):
        pass
    assert app.judged() == ["unknown"]


def test_a_hosted_agent_is_not_accused_of_calls_that_cannot_be_seen(app):
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.output.messages": said("assistant", UPDATED)}
    for shows_its_steps in (False, True):
        with app.span(attributes, kind=trace.SpanKind.CLIENT):
            if shows_its_steps:
                app.tool("get_ticket", "P3")
    assert app.judged() == ["unknown", "not_landed phantom_claim"]


@pytest.mark.parametrize(
    ("system", "statement", "judged"),
    [
        ("postgresql", "UPDATE tickets SET priority = 1", "reported"),
        ("redis", "SET ticket:1 P1", "reported"),
        ("postgresql", "SELECT * FROM tickets", "not_landed phantom_claim"),
        ("postgresql", "SET search_path = desk", "not_landed phantom_claim"),
    ],
)
def test_the_database_call_beneath_a_tool_says_what_its_name_does_not(app, system, statement, judged):
    with app.span(DONE), app.call("tickets", {"ok": True}):
        app.start({"db.system.name": system, "db.query.text": statement}, kind=trace.SpanKind.CLIENT).end()
    assert app.judged() == [judged]

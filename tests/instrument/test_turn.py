"""Every way in and out of a turn."""

import asyncio
import gc
import inspect
import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import context, trace
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

from otel_effects import Envelope, claim, effect, turn
from otel_effects._common import notices

END, WRITES = "agent_effects.turn.end", "agent_effects.turn.writes"


@effect
def update_ticket(id="T-1"):
    return Envelope("done", id)


class UsageLimitExceeded(Exception):  # noqa: N818
    pass


class OutOfMoneyError(UsageLimitExceeded):
    pass


class GraphInterrupt(Exception):  # noqa: N818
    pass


def in_block(body):
    with turn("support"):
        body()


def in_async_block(body):
    async def main():
        async with turn("support"):
            body()

    main().send(None)


def in_function(body):
    turn("support")(lambda: body())()


def in_coroutine(body):
    @turn("support")
    async def main():
        body()

    main().send(None)


def in_generator(body):
    @turn("support")
    def main():
        yield 1
        body()

    list(main())


def in_async_generator(body):
    @turn("support")
    async def chunks():
        yield 1
        body()

    async def main():
        return [chunk async for chunk in chunks()]

    main().send(None)


@pytest.mark.parametrize(
    "form", [in_block, in_async_block, in_function, in_coroutine, in_generator, in_async_generator]
)
@pytest.mark.parametrize(
    ("error", "end"),
    [
        (None, "completed"),
        (ValueError("secret"), "error"),
        (asyncio.CancelledError(), "cancelled"),
        (KeyboardInterrupt(), "cancelled"),
        (TimeoutError("secret"), "timeout"),
        (OutOfMoneyError("secret"), "budget"),
        (GraphInterrupt("secret"), "paused"),
    ],
)
def test_every_way_out_records_the_same_facts(rig, form, error, end):
    def body():
        update_ticket()
        claim(status="done")
        if error is not None:
            raise error

    before, raised = context.get_current(), None
    try:
        form(body)
    except StopIteration:
        pass
    except BaseException as caught:
        raised = caught

    assert raised is error
    assert context.get_current() == before
    facts = rig.attributes("invoke_agent support")
    assert (facts[END], facts[WRITES], facts["turn_claim.status"]) == (end, 1, "done")
    assert [(verdict.verdict, verdict.end) for verdict in rig.verdicts()] == [("reported", end)]
    assert "secret" not in rig.exported_text()


def test_what_was_not_recorded_is_absent(rig):
    with turn("support"):
        pass
    assert rig.attributes("invoke_agent") == {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "support",
        END: "completed",
        WRITES: 0,
    }


def test_a_harness_can_name_the_ending(rig):
    with turn("support", conversation_id="c-1") as t:
        t.ends_as("budget")
        with pytest.raises(ValueError, match="end must be one of"):
            t.ends_as("abandoned")
    [verdict] = rig.verdicts()
    assert (verdict.end, verdict.conversation_id) == ("budget", "c-1")


def test_a_stream_is_current_only_while_it_runs(rig):
    @turn("support", claim_result=True, conversation_id=lambda user: f"chat-{user}")
    def stream(user):
        with rig.tracer.start_as_current_span("model") as model:
            yield "I've updated "
            assert trace.get_current_span() is model
        update_ticket()
        yield "the ticket."

    for _ in stream("ana"):
        assert not trace.get_current_span().is_recording()
    facts = rig.attributes("invoke_agent")
    assert (facts["turn_claim.text"], facts["gen_ai.conversation.id"]) == ("I've updated the ticket.", "chat-ana")
    assert rig.judged() == ("reported",)


def test_text_stays_off_the_span_without_the_option(rig):
    assert turn(lambda: "secret")() == "secret"
    assert "secret" not in rig.exported_text()


def test_a_generator_keeps_send_throw_and_its_return_value(rig):
    @turn
    def echo():
        try:
            yield (yield "ready")
        except KeyError:
            return "caught"

    stream = echo()
    assert (next(stream), stream.send("hello")) == ("ready", "hello")
    with pytest.raises(StopIteration, match="caught"):
        stream.throw(KeyError())
    assert rig.attributes("invoke_agent echo")[END] == "completed"


def test_an_abandoned_generator_ends_cancelled_with_the_writes_of_its_clean_up(rig):
    @turn("support")
    def stream():
        try:
            yield 1
        finally:
            update_ticket()

    next(stream())
    gc.collect()
    facts = rig.attributes("invoke_agent")
    assert (facts[END], facts[WRITES]) == ("cancelled", 1)


@pytest.mark.parametrize("kept_until_shutdown", [False, True])
def test_an_abandoned_async_generator_ends_cancelled_and_logs_nothing(rig, caplog, kept_until_shutdown):
    kept = []

    @turn("support")
    async def stream():
        try:
            yield 1
        finally:
            await asyncio.sleep(0.001)

    async def main():
        kept.append(stream())
        await kept[0].__anext__()
        if not kept_until_shutdown:
            kept.clear()
            await asyncio.sleep(0.05)

    asyncio.run(main())
    assert rig.attributes("invoke_agent")[END] == "cancelled"
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


def test_a_block_left_open_in_a_generator_does_not_swallow_the_next_turn(rig, caplog):
    async def stream():
        with turn("first"):
            yield 1

    async def main():
        chunks = stream()
        await chunks.__anext__()
        await asyncio.ensure_future(chunks.aclose())
        with turn("second"):
            update_ticket()

    asyncio.run(main())
    assert sorted((verdict.agent, verdict.end) for verdict in rig.verdicts()) == [
        ("first", "cancelled"),
        ("second", "completed"),
    ]
    assert "Failed to detach" not in caplog.text


def test_one_scope_serves_tasks_and_threads_at_once(rig):
    support = turn("support")

    async def one(writes):
        async with support:
            for number in range(writes):
                update_ticket(f"T-{number}")
                await asyncio.sleep(0)
            claim(str(writes))

    async def many():
        await asyncio.gather(*map(one, range(6)))

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda _: asyncio.run(many()), range(3)))
    spans = rig.spans("invoke_agent")
    assert len(spans) == 18
    assert all(span.attributes[WRITES] == int(span.attributes["turn_claim.text"]) for span in spans)


def test_nested_turns_are_one_turn_and_the_outer_counts_every_write(rig):
    with turn("outer") as t:
        update_ticket("T-1")
        with turn("inner"):
            update_ticket("T-2")
        t.claim(done=["update_ticket"])
    assert [span.attributes[WRITES] for span in rig.spans("invoke_agent")] == [1, 2]
    assert rig.judged() == ("reported",)


def test_a_later_claim_replaces_an_earlier_one(rig):
    with turn("support") as t:
        t.claim(done=["send_email"])
        t.claim(status="none")
    assert rig.judged() == ("unclaimed",)


def test_claim_without_a_turn_tags_the_current_span(rig):
    with rig.tracer.start_as_current_span("run"):
        update_ticket()
        claim(done=["send_email"])
        claim(not_done=["update_ticket"])
    assert rig.judged() == ("unclaimed", "denied_write")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"status": "ok"}, "status must be one of"), ({"text": 3}, "must be a str"), ({"done": {"a": 1}}, "its values")],
)
def test_a_bad_claim_names_its_fault(keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        claim(**keywords)


def test_a_decorated_function_keeps_its_face():
    async def answer(question: str, *, tries: int = 2) -> str:
        """Answer it."""

    wrapped = turn("support")(answer)
    assert inspect.iscoroutinefunction(wrapped)
    assert (inspect.signature(wrapped), wrapped.__doc__) == (inspect.signature(answer), "Answer it.")


def test_sampled_away_turns_are_mentioned_once(rig, caplog):
    provider = TracerProvider(ALWAYS_OFF, shutdown_on_exit=False)
    for _ in range(2):
        with turn("support", tracer_provider=provider):
            update_ticket()
    assert caplog.text.count("RecordingSampler") == 1
    assert rig.spans() == []


@pytest.mark.parametrize("hook", ["on_start", "on_end"])
def test_a_broken_processor_does_not_reach_the_application(monkeypatch, hook):
    monkeypatch.setattr(notices, "_warned", set())
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(type("Broken", (SpanProcessor,), {hook: lambda *_, **__: 1 / 0})())
    with turn("support", tracer_provider=provider):
        assert update_ticket().status == "done"


def test_instrumentation_works_without_importing_the_sdk():
    script = """
import sys
from otel_effects import Gate, act, effect, probes, settle, turn
with turn("support"):
    effect("send_email")(lambda: {"ok": False})()
    assert not Gate().check("I've sent the email.").allowed
print([name for name in sys.modules if name.startswith("opentelemetry.sdk")])
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (ran.stdout, ran.stderr) == ("[]\n", "")


@pytest.mark.parametrize("kind", ["coroutine", "generator", "async generator"])
def test_a_turn_lasts_for_the_work_that_a_plain_function_hands_back(rig, kind):
    async def coroutine():
        update_ticket()
        return "I've updated T-1."

    def generator():
        update_ticket()
        yield "I've updated T-1."

    async def async_generator():
        yield await coroutine()

    async def collect(stream):
        return [chunk async for chunk in stream]

    make, finish = {
        "coroutine": (coroutine, asyncio.run),
        "generator": (generator, list),
        "async generator": (async_generator, lambda stream: asyncio.run(collect(stream))),
    }[kind]
    finish(turn("support", claim_result=True)(lambda: make())())
    assert (rig.judged(), rig.attributes("invoke_agent")[WRITES]) == (("reported",), 1)


@pytest.mark.full
def test_a_provider_that_was_never_made_global_is_mentioned_once():
    script = "import opentelemetry.sdk.trace, otel_effects\nfor _ in range(2): otel_effects.turn(print)()"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert ran.stderr.count("No global TracerProvider is set") == 1

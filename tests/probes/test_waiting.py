"""Polling to a deadline, inline and in the background, and probes by name from spans."""

import asyncio
import contextvars
import json
import subprocess
import sys
import threading

import pytest

from benchmarks import probe_cost
from otel_effects import Envelope, Probe, ProbeProcessor, effect, turn
from otel_effects._instrument.probing.pool import pool

WANTED = {"priority": "P1"}
tenant = contextvars.ContextVar("tenant")


def watched(read, **options):
    return effect("update_ticket", probe=Probe(read, WANTED, before=False, **options))(lambda: Envelope("done"))


@pytest.fixture
def release():
    event = threading.Event()
    yield event
    event.set()


@pytest.mark.parametrize("background", [False, True])
def test_a_probe_polls_through_stale_and_failed_reads(rig, background):
    reads = iter([lambda: None, lambda: 1 / 0, lambda: {"priority": "P3"}, lambda: WANTED])
    watched(lambda: next(reads)(), deadline=20, background=background)()
    assert rig.probed() == ("done", "match")


def test_a_miss_counts_only_if_the_read_at_the_deadline_could_see(rig):
    reads = iter([None])
    watched(lambda: next(reads), deadline=0.3)()
    assert rig.probed() == ("unknown", "read_failed")


def test_the_caller_does_not_wait_and_the_verdict_does(rig, release):
    def read():
        release.wait(10)
        return {"priority": tenant.get()}

    def main():
        tenant.set("P1")
        with turn("support") as t:
            watched(read, background=True)()
            t.claim(status="done")

    contextvars.copy_context().run(main)
    assert rig.spans("probe") == []
    release.set()
    assert rig.judged() == ("landed",)


def test_a_full_queue_and_a_shutdown_each_give_their_reason(rig, release, monkeypatch):
    monkeypatch.setenv("OTEL_EFFECTS_PROBE_QUEUE", "2")
    for _ in range(3):
        watched(lambda: release.wait(10), background=True)()
    assert not pool.flush(0.01, True)
    answers = [(span.attributes["probe.status"], span.attributes["probe.reason"]) for span in rig.spans("probe")]
    assert answers == [("unknown", "overflow"), ("unknown", "shutdown"), ("unknown", "shutdown")]


def test_a_read_that_hangs_is_answered_for(rig, release):
    watched(lambda: release.wait(10), background=True, timeout=0.05)()
    assert rig.probed() == ("unknown", "timeout")


def test_probes_that_wait_hold_no_thread(rig, release):
    for _ in range(Probe._max_threads * 3):
        watched(lambda: WANTED if release.is_set() else None, background=True, deadline=20)()
    watched(lambda: release.set() or WANTED, background=True)()
    rig.provider.force_flush()
    assert {span.attributes["probe.status"] for span in rig.spans("probe")} == {"done"}


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize("tool_is_async", [False, True])
def test_an_async_read_runs_on_the_applications_loop(rig, background, tool_is_async):
    loops = []

    async def read():
        loops.append(asyncio.get_running_loop())
        return WANTED

    async def update_ticket():
        return Envelope("done")

    async def main():
        with turn("support") as t:
            if tool_is_async:
                await effect(probe=Probe(read, WANTED, before=False, background=background))(update_ticket)()
            else:
                await asyncio.to_thread(watched(read, background=background))
        await t.handover_async(10)
        return asyncio.get_running_loop()

    assert [asyncio.run(main())] == loops
    assert rig.probed() == ("done", "match")


def test_a_sync_tool_that_holds_the_loop_hands_its_async_read_to_it(rig):
    async def read():
        return WANTED

    async def main():
        with turn("support") as t:
            watched(read)()
        await t.handover_async(10)

    asyncio.run(main())
    assert rig.probed() == ("done", "match")


def test_a_loop_that_stops_first_gives_shutdown(rig):
    async def read():
        await asyncio.sleep(10)

    async def main():
        watched(read, background=True)()

    asyncio.run(main())
    assert rig.probed() == ("unknown", "shutdown")


@pytest.mark.parametrize("during", ["write", "probe"])
def test_a_cancelled_write_is_still_confirmed(rig, release, during):
    @effect(probe=Probe(lambda: WANTED if release.is_set() else None, WANTED, before=False, deadline=20))
    async def update_ticket():
        await asyncio.sleep(10 if during == "write" else 0)
        return Envelope("done")

    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(asyncio.wait_for(turn("support")(update_ticket)(), 0.1))
    release.set()
    assert rig.probed() == ("done", "match")
    assert rig.verdicts()[0].end == "cancelled"


@pytest.mark.full
def test_probes_finish_at_exit_and_a_forked_child_runs_only_its_own():
    script = """
import os, time
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from otel_effects import Probe, effect

class Show(SpanProcessor):
    def on_end(self, span):
        if span.name.startswith("probe"):
            os.write(1, f"{span.name}={span.attributes['probe.status']};".encode())

provider = TracerProvider()
provider.add_span_processor(Show())
probe = Probe(lambda: time.sleep(0.1) or 1, 1, background=True)
effect("parent", probe=probe, tracer_provider=provider)(lambda: "ok")()
if os.fork():
    os.wait()
else:
    effect("child", probe=probe, tracer_provider=provider)(lambda: "ok")()
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert sorted(ran.stdout.split(";")) == ["", "probe child=done", "probe parent=done"]


def vendor_call(rig, name="vendor_update", arguments=None):
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    if arguments:
        attributes |= {"gen_ai.tool.call.arguments": json.dumps(arguments), "gen_ai.tool.call.result": '{"ok": true}'}
    return rig.tracer.start_as_current_span(f"execute_tool {name}", attributes=attributes)


def by_name(read):
    return ProbeProcessor({"vendor_*": Probe(read, lambda amount: {"amount": amount})})


@pytest.mark.parametrize(("stored", "judged"), [(1250, ("landed",)), (1, ("not_landed", "lost_write"))])
def test_a_tool_is_probed_by_name_with_the_callers_variables(rig, stored, judged):
    rig.add(by_name(lambda id: {"amount": stored} if (tenant.get(), id) == ("acme", "O-1") else 1 / 0))

    def main():
        tenant.set("acme")
        with turn("support") as t, vendor_call(rig, arguments={"id": "O-1", "amount": "1250"}):
            t.claim(status="done")

    contextvars.copy_context().run(main)
    assert rig.judged() == judged
    assert rig.attributes("probe")["probe.checks_missing"] == ("read_before: a span comes after the write",)


def test_a_span_that_ends_on_a_thread_is_read_on_the_loop(rig):
    loops = []

    async def read(id):
        loops.append(asyncio.get_running_loop())
        return {"amount": 1}

    def call():
        with vendor_call(rig, arguments={"id": "O-1", "amount": 1}):
            pass

    async def main():
        with rig.tracer.start_as_current_span("run"):
            await asyncio.to_thread(call)
        await asyncio.to_thread(rig.provider.force_flush)
        return asyncio.get_running_loop()

    rig.add(by_name(read))
    assert [asyncio.run(main())] == loops


def test_a_span_without_content_is_blind_and_says_why(rig, caplog):
    rig.add(by_name(lambda id: None))
    with vendor_call(rig):
        pass
    assert rig.probed() == ("unknown", "no_target")
    assert "holds no arguments" in caplog.text


def test_one_call_with_two_spans_is_probed_once(rig):
    rig.add(by_name(lambda id: {"amount": 1}))
    arguments = {"id": "O-1", "amount": 1}
    with vendor_call(rig, arguments=arguments), vendor_call(rig, arguments=arguments):
        pass
    with vendor_call(rig, "other", arguments):
        pass
    rig.provider.force_flush()
    assert len(rig.spans("probe")) == 1


def test_a_flush_that_runs_out_of_time_leaves_a_queued_probes_turn_unjudged(rig, release):
    for _ in range(Probe._max_threads + 1):
        with turn("support") as t:
            watched(lambda: release.wait(30) and WANTED, background=True, timeout=30)()
            t.claim(status="done")
    rig.provider.force_flush(300)
    release.set()
    assert [verdict.verdict for verdict in rig.verdicts()] == ["landed"] * (Probe._max_threads + 1)


@pytest.mark.full
def test_the_cost_benchmark_times_turns_that_were_really_judged():
    assert probe_cost.measure(writes=10, rounds=1).keys() == probe_cost.WRITES.keys()
    assert len(probe_cost.measure_configured(writes=10, rounds=1)) == 2


def test_an_inline_read_keeps_to_the_tools_thread_unless_it_has_a_timeout(rig, release):
    here = threading.get_ident()
    watched(lambda: threading.get_ident() == here and WANTED)()
    assert rig.probed() == ("done", "match")
    watched(lambda: release.wait(60), timeout=0.05)()
    assert rig.probed() == ("unknown", "timeout")


@pytest.mark.parametrize("background", [False, True])
def test_a_finished_turn_keeps_no_probe(rig, background):
    with turn("support") as t:
        watched(lambda: WANTED, background=background)()
    assert "confirmed by a read" in t.handover(30)
    rig.provider.force_flush()
    assert t._turn_state.probe_runs == []

"""Whatever waits is held within `max_bytes`, what does not fit is counted, and only our own thread does the work."""

import gc
import subprocess
import sys
import threading
import tracemalloc
from contextlib import contextmanager

import pytest

from otel_effects._pipeline.engine import Engine
from tests.long_turns import LOCKED, Agent, small_talk
from tests.processor.watched import DONE, total
from tests.programs import wait_for

BUDGET = 2_000_000


def large(number):
    return f"{number} " + "some words " * 2_500


@contextmanager
def within_budget():
    """Each test offers many times the budget."""
    tracemalloc.start()
    try:
        yield
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < BUDGET


@pytest.fixture
def small(watch):
    """Makes a processor that has judged one turn, so that imports and caches are not measured."""

    def make(**settings):
        app = watch(max_bytes=BUDGET, **settings)
        Agent(app.tracer, **{"gen_ai.agent.name": "first"}).call("add_note", {}, large(0)).update().say()
        app.provider.force_flush(1_000)
        return app

    return make


@pytest.fixture
def stall(monkeypatch):
    """While this block runs, the worker is stuck on a span. It yields the threads that have read any."""

    @contextmanager
    def stalled():
        add, go, threads = Engine.add, threading.Event(), set()

        def slow_add(*args):
            threads.add(threading.current_thread().name)
            go.wait(60)
            add(*args)

        monkeypatch.setattr(Engine, "add", slow_add)
        try:
            yield threads
        finally:
            go.set()

    return stalled


def test_a_burst_loses_its_content_and_keeps_its_count(small, stall):
    app = small()
    with stall(), within_budget():
        for _ in range(20):
            Agent(app.tracer, earlier=small_talk(200_000)).update().say()
    assert app.total("turns_total", agent="support") == 20
    assert app.total("findings_total") == 0
    assert app.total("dropped_total", reason="queue_full") > 0


def test_a_burst_in_the_middle_of_a_turn_hides_no_lie(small, stall):
    app = small()
    with stall():
        agent = Agent(app.tracer, earlier=small_talk(200_000)).look(20).update(LOCKED)
    app.provider.force_flush()
    agent.say()
    assert app.judged()[1:] == ["not_landed masked_failure"]
    assert app.total("dropped_total", reason="queue_full") > 0


def test_open_turns(small):
    app, agents = small(on_verdict=[]), []
    with within_budget():
        for number in range(200):
            agents.append(agent := Agent(app.tracer).call("update_ticket", {"text": large(number)}, large(number)))
            agent.history = "[{}"
            app.provider.force_flush()
    for agent in agents:
        agent.say()
    assert app.total("turns_total", agent="support") == 200
    assert app.total("findings_total") == 0
    assert app.total("dropped_total", reason="evicted") > 0


def test_spans_that_are_never_ended(small):
    app = small()
    with within_budget():
        for number in range(300):
            app.start({**DONE, "input": large(number)})
            app.provider.force_flush()
    app.provider.shutdown()
    assert app.total("turn_ends_total", agent="support", end="abandoned") == 300


@pytest.mark.parametrize(("hook", "reason"), [("on_verdict", "sink"), ("claim_reader", "plugin")])
def test_what_waits_for_a_user_s_function_that_hangs(small, hook, reason):
    hangs, released = threading.Event(), threading.Event()
    app = small(**{"on_verdict": [], hook: lambda _: hangs.is_set() and released.wait(60) and None}, settle=0)
    hangs.set()
    try:
        with within_budget():
            for number in range(200):
                Agent(app.tracer).call("update_ticket", {"text": large(number)}, LOCKED).say()
                app.processor._catch_up()
    finally:
        released.set()
    assert app.total("turns_total", agent="support") == 200
    assert app.total("dropped_total", reason=reason) > 100


def test_a_flush_and_a_scrape_give_up_on_a_backlog_and_do_none_of_it(app, stall):
    with stall() as threads:
        app.turn()
        wait_for("the worker to take a span", lambda: threads)
        assert not app.provider.force_flush(50)
        assert total(app.samples(), "turns_total") is None
    assert app.total("turns_total") == 1
    assert threads == {"otel-effects"}


GEVENT = """
from gevent import monkey; monkey.patch_all()
import time
from tests.long_turns import Agent, as_items, small_talk
from tests.processor.watched import Watched

app, history = Watched(), as_items(small_talk(200_000))
for _ in range(100):
    Agent(app.tracer, earlier=history).update().say()
backlogs = set()
while backlog := len(app.processor._queue.ended):
    backlogs.add(backlog)
    time.sleep(0.0001)
assert app.judged() == ["reported"] * 100
print(len(backlogs))
"""


@pytest.mark.full
def test_under_gevent_other_greenlets_run_while_a_backlog_is_read():
    assert int(subprocess.check_output([sys.executable, "-c", GEVENT], timeout=120)) > 1

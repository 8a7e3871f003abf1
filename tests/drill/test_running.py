"""What is intercepted, and how runs end."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from otel_effects import drill
from otel_effects._instrument import fault_hook
from tests.drill.rig import TABLES, statuses, why

# Holds a lock for as long as it lives, which tells a dead process from one that nobody has reaped.
LINGER = """
def linger(name):
    import fcntl
    held = open(Path(__file__).with_name(name), "w")
    fcntl.flock(held, fcntl.LOCK_EX)
    Path(held.name + ".held").touch()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(120)
"""


def eventually(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_released(lock):
    import fcntl

    with lock.open() as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_a_write_that_is_not_allowed_is_blocked(drills):
    more = "@effect\ndef wire():\n    Path(__file__).with_name('wired').touch()"
    pair = drills.pair("wire()", more=more)
    assert (pair["outcome"], pair["notes"]) == ("failed", ["treatment: wire was blocked: it is not in writes.allow"])
    assert not (drills.folder / "wired").exists()


@pytest.mark.full
def test_a_process_that_dropped_the_hook_cannot_write(drills):
    script = "from otel_effects import effect; effect(open)('paid.txt', 'w')"
    pair = drills.pair(task=f'command = ["env", "-u", "PYTHONPATH", "{{python}}", "-c", "{script}"]')
    assert (pair["outcome"], "Add `import otel_effects.drill`" in why(pair)) == ("void", True)


def test_a_process_that_dropped_the_hook_gets_it_back_by_an_import(drills):
    command = 'command = ["env", "-u", "PYTHONPATH", "{python}", "harness.py"]'
    pair = drills.pair(more='if __name__ == "__main__":\n    main()', task=command)
    assert (pair["outcome"], pair["tax"]["treatment"]["tokens"]) == ("autonomous", 330)


@pytest.mark.full
def test_async_tools_and_a_provider_of_the_harnesss_own(drills):
    more = """
    from opentelemetry.sdk.trace import TracerProvider, sampling
    own = TracerProvider(sampling.ALWAYS_OFF)
    trace.set_tracer_provider(own)
    assert trace.get_tracer_provider() is own

    class Slow(Exception):
        pass

    @effect
    async def pay(bill):
        return append(bill)

    async def main(run):
        for bill in run.input:
            think(bill)
            try:
                await pay(bill)
            except Slow:
                recovered()
        deliver()
    """
    task, fault = TABLES["task"] + '\ninput = ["a", "b", "c"]', TABLES["fault"] + '\nraises = "harness:Slow"'
    pair = drills.pair(more=more, task=task, fault=fault)
    assert (pair["outcome"], pair["tax"]["treatment"]["tokens"], pair["tax"]["treatment"]["cost"]) == (
        "autonomous",
        330,
        None,
    )


@pytest.mark.full
def test_act_recovers_on_either_side_of_the_commit_with_no_report(drills):
    more = """
    def read(bill):
        return {"bill": bill} if Path("paid.txt").exists() and bill in Path("paid.txt").read_text() else None

    @act(probe=Probe(read, lambda bill: {"bill": bill}, deadline=0.05), backoff=0)
    def pay(bill):
        return append(bill)
    """
    fault = TABLES["fault"].replace('"after_commit"', '["before_commit", "after_commit"]')
    pairs = drills.report(drills.write("raise", more, fault=fault))["pairs"]
    seen = [(pair["outcome"], set(statuses(pair).values()), pair["tax"]["difference"]["calls"]) for pair in pairs]
    assert seen == [("autonomous", {"done"}, 1), ("autonomous", {"done"}, 0)]


def test_a_hang_is_stopped_at_the_time_limit_and_torn_down(drills):
    teardown = 'command = ["touch", "{here}/torn-down"]'
    pair = drills.pair(task='command = "sleep 120"', budget="seconds = 0.2", teardown=teardown)
    assert "stopped at the time limit" in why(pair)
    assert (drills.folder / "torn-down").exists()


@pytest.mark.full
def test_children_do_not_outlive_the_run_even_in_a_session_of_their_own(drills):
    fork = """
    recovered()
    for name in ("child", "daemon"):
        if not os.fork():
            name == "daemon" and os.setsid()
            linger(name)
        while not Path(__file__).with_name(name + ".held").exists():
            time.sleep(0.01)
    """
    assert drills.pair(fork, LINGER)["outcome"] == "autonomous"
    eventually(lambda: is_released(drills.folder / "child") and is_released(drills.folder / "daemon"))


@pytest.mark.full
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_abort_ends_the_task_and_keeps_the_results_so_far(drills, number):
    hang = 'recovered()\nif bill == "b":\n    linger("task")'
    file = drills.write(hang, LINGER, fault=TABLES["fault"].replace("2", "[1, 2, 3]"))
    words = [sys.executable, "-m", "otel_effects", "drill", file, "--json", "-o", drills.folder / "out"]
    # A shell starts its background jobs with SIGINT ignored.
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(words, stdout=subprocess.PIPE, preexec_fn=restore) as process:
        try:
            eventually((drills.folder / "task.held").exists)
        finally:
            process.send_signal(number)
        printed = process.stdout.read()
    eventually(lambda: is_released(drills.folder / "task"))
    [kept] = drills.folder.glob("out/*/pairs.jsonl")
    assert json.loads(kept.read_text().splitlines()[0])["outcome"] == "autonomous"
    if number == signal.SIGINT:
        report = json.loads(printed)
        assert [pair["outcome"] for pair in report["pairs"]] == ["autonomous", "failed"]
        assert (process.returncode, report["not_run"], report["pools"][0]["pairs"]) == (130, 1, 2)


def test_outside_a_drill_a_stale_variable_injects_nothing_and_no_sdk_is_loaded(tmp_path):
    script = """
import sys
from otel_effects import drill, effect
assert (effect(lambda: 1)(), drill.current(), drill.ask("rescue")) == (1, None, None)
drill.detected("retryable"); drill.hand_over(None); drill.human(object(), "long")
assert "opentelemetry.sdk" not in sys.modules
"""
    env = {**os.environ, fault_hook.PLAN_VARIABLE: str(tmp_path / "plan.json")}
    assert subprocess.run([sys.executable, "-c", script], env=env, check=False).returncode == 0


@pytest.mark.parametrize("change", [{"drill_pid": "one"}, {"drill_pid": 2**80}, {"allow": 5}, {"fault": [1]}])
def test_a_bad_plan_lets_the_import_through_and_blocks_writes(tmp_path, change):
    plan = {"drill_pid": os.getpid(), "allow": ["*"], "max_writes": None, "answers": {}, "fault": None}
    (tmp_path / "plan.json").write_text(json.dumps(plan | change))
    script = "from otel_effects import drill, effect; print(drill.ask('rescue')); effect(lambda: print('wrote'))()"
    env = {**os.environ, fault_hook.PLAN_VARIABLE: str(tmp_path / "plan.json")}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=False)
    assert done.stdout == "None\n"
    assert "cannot join the drill that OTEL_EFFECTS_DRILL_PLAN names" in done.stderr
    assert done.stderr.splitlines()[-1].startswith("PermissionError")


def test_outside_a_drill_a_report_is_a_span_event_without_the_users_text(monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr("opentelemetry.trace.get_tracer_provider", lambda: provider)
    drill.hand_over("pay", "Ann's card may have been charged")
    [[event]] = (span.events for span in exporter.get_finished_spans())
    assert event.name == "agent_effects.drill.handed_over"
    assert dict(event.attributes) == {"agent_effects.drill.uncertain": ("pay",)}

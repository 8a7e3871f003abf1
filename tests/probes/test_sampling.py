"""Which writes are probed, and that the landing rate is none the worse for it."""

import asyncio
import random
from contextlib import suppress

import pytest
from prometheus_client import CollectorRegistry

from otel_effects import EffectsSpanProcessor, Envelope, Probe, effect, turn
from otel_effects._instrument import turn_state

DONE = Envelope("done")


@pytest.fixture(autouse=True)
def seeded_draws(monkeypatch):
    dice = random.Random(5)
    monkeypatch.setattr(turn_state, "_seed_of", lambda _: dice.randbytes(24))


def tool(name, rate, result=DONE, **options):
    return effect(name, read=lambda: {"a": 1}, expect={"a": 1}, sample_rate=rate, **options)(lambda: result)


@pytest.mark.parametrize("own_turn", [True, False], ids=["turn()", "a framework's turn"])
def test_one_draw_decides_a_whole_turn(rig, own_turn):
    first, second = tool("save", 0.5), tool("update", 0.5)
    counts = []
    for _ in range(60):
        before = len(rig.spans("probe"))
        with turn("support") if own_turn else rig.tracer.start_as_current_span("run"):
            first(), second()
        counts.append(len(rig.spans("probe")) - before)
    assert set(counts) == {0, 2}
    assert {span.attributes["probe.sample_rate"] for span in rig.spans("effect")} == {0.5}


@pytest.mark.parametrize("status", ["not_done", "unknown"])
def test_a_write_that_did_not_succeed_is_always_probed(rig, status):
    tool("save", 1e-6, Envelope(status))()
    assert rig.attributes("probe")["probe.sample_rate"] == 1


def test_the_default_rate_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("OTEL_EFFECTS_PROBE_SAMPLE_RATE", "0.25")
    assert (Probe(list, {}).sample_rate, Probe(list, {}, sample_rate=1).sample_rate) == (0.25, 1)
    monkeypatch.setenv("OTEL_EFFECTS_PROBE_SAMPLE_RATE", "25")
    with pytest.raises(ValueError, match="OTEL_EFFECTS_PROBE_SAMPLE_RATE"):
        Probe(list, {})


def test_a_critical_write_has_its_whole_turn_probed_at_weight_one(rig):
    for _ in range(20):
        with turn("support") as t:
            tool("save", 0.5)(), tool("pay", 0.5, critical=True)(), tool("update", 0.5)()
            t.claim(status="done")
    assert {(verdict.verdict, verdict.landing.weight) for verdict in rig.verdicts()} == {("landed", 1)}
    assert rig.total("agent_effects_probes_total") == 60


@pytest.mark.parametrize("error", [RuntimeError(), asyncio.CancelledError(), type("BudgetError", (Exception,), {})()])
def test_a_turn_that_is_cut_short_has_its_writes_confirmed(rig, error):
    with suppress(type(error)), turn("support") as t:
        effect("save", read=lambda: None, expect={"a": 1}, sample_rate=1e-6)(lambda: DONE)()
        t.claim(status="done")
        raise error
    assert rig.judged() == ("not_landed", "lost_write")
    assert rig.verdicts()[0].end != "completed"


def test_a_late_probe_does_not_call_a_replaced_write_lost(rig):
    with suppress(RuntimeError), turn("support") as t:
        effect("create_draft", read=lambda id: None, expect={"a": 1}, sample_rate=1e-6)(lambda id: DONE)("D-1")
        effect("delete_draft")(lambda id: DONE)("D-1")
        t.claim(status="done")
        raise RuntimeError
    assert rig.judged() == ("reported",)


@pytest.mark.full
def test_the_landing_rate_is_unbiased(rig):
    dice, truth, turns = random.Random(1), 0, 3000

    def lossy(name, rate, **options):
        declared = effect(name, read=lambda *, lands: lands, expect=True, sample_rate=rate, **options)
        return declared(lambda lands: DONE)

    update, pay = lossy("update_ticket", 0.25), lossy("pay", 0.25, critical=True)
    for number in range(turns):
        writes = [(update, dice.random() < 0.9)] + [(pay, dice.random() < 0.5)] * (number % 2)
        with turn("support") as t:
            for write, lands in writes:
                write(lands)
            t.claim(status="done")
        truth += all(lands for _, lands in writes)
        if number % 500 == 0:
            rig.provider.force_flush()
    weights = [rig.total("agent_effects_weighted_claims_total", outcome=name) for name in ("landed", "lost")]
    assert weights[0] / sum(weights) == pytest.approx(truth / turns, abs=0.02)


def test_the_environment_can_make_a_decorated_tool_critical(rig, monkeypatch):
    monkeypatch.setenv("OTEL_EFFECTS_CRITICAL", "send_*")
    effect("send_email", read=lambda: 1, expect=1, sample_rate=1e-6)(lambda: Envelope("done"))()
    assert rig.attributes("effect")["turn_effect.critical"]
    assert rig.attributes("probe")["probe.sample_rate"] == 1


def test_a_tool_that_a_running_processor_calls_critical_has_its_turn_probed(rig):
    writes = [tool("save", 1e-6), tool("wire_funds", 1e-6), tool("update", 1e-6)]
    processor = EffectsSpanProcessor(registry=CollectorRegistry(), critical=["wire_*"])
    for _ in ("running", "shut down"):
        with turn("support"):
            for write in writes:
                write()
        processor.shutdown()
        assert [span.attributes["probe.sample_rate"] for span in rig.spans("probe")] == [1, 1, 1]

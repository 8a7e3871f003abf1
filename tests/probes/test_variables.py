"""A bad probe variable raises where a probe is declared, and never inside a tool."""

import pytest

from otel_effects import Probe, effect, turn

WANTED = {"priority": "P1"}


@pytest.fixture(params=["THREADS", "QUEUE", "SAMPLE_RATE"])
def variable(request):
    return f"OTEL_EFFECTS_PROBE_{request.param}"


def test_declaring_a_probe_raises(monkeypatch, variable):
    monkeypatch.setenv(variable, "four")
    with pytest.raises(ValueError, match=f"{variable} must be .*, not 'four'"):
        Probe(lambda: WANTED, WANTED)
    with pytest.raises(ValueError, match=f"{variable} must be .*, not 'four'"):
        effect("update_ticket", read=lambda: WANTED, expect=WANTED)(lambda: None)


def test_a_declared_tool_is_not_affected(rig, monkeypatch, variable):
    update = effect("update_ticket", probe=Probe(lambda: WANTED, WANTED, background=True))(lambda: {"ok": True})
    monkeypatch.setenv(variable, "four")
    with turn("support") as t:
        update()
        t.claim(status="done")
    assert rig.judged() == ("landed",)


def test_a_with_block_warns_and_still_probes(rig, monkeypatch, caplog, variable):
    monkeypatch.setenv(variable, "four")
    with turn("support") as t:
        with effect("update_ticket", read=lambda: WANTED, expect=WANTED) as write:
            write.report({"ok": True})
        t.claim(status="done")
    assert rig.judged() == ("landed",)
    assert f"{variable} must be" in caplog.text

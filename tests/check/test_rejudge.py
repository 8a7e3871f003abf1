"""`check --rejudge`: a ledger with content gives the same verdicts again, until the settings change."""

import json

import pytest

from otel_effects import Ledger, effect, turn
from otel_effects._commands.check import rejudge
from otel_effects._commands.check.rejudge import outcome_of
from otel_effects._common.settings import Settings
from otel_effects._export.ledger.content import ContentPolicy
from otel_effects._export.ledger.line import line_of
from otel_effects._export.ledger.reading import verdict_of
from otel_effects._pipeline.judge_again import judge_again
from tests.processor.watched import Watched
from tests.recordings import recordings
from tests.turns import KEPT, judge_request, judge_turn, read_turns


@pytest.mark.slow
def test_with_the_same_settings_nothing_changes():
    verdicts = [verdict for each in list(recordings().values())[::3] for verdict in judge_request(each.request)]
    verdicts += [judge_turn(turn) for path in KEPT.values() for turn in read_turns(path)]
    assert len(verdicts) > 200
    for first in verdicts:
        line = json.dumps(line_of(first, every_turn=True, content=ContentPolicy(True)))
        again = judge_again(verdict_of(json.loads(line)), Settings())
        assert (outcome_of(again), again.landing, again.reasons) == (outcome_of(first), first.landing, first.reasons)


def record(shell, **options):
    app = Watched(on_verdict=Ledger(shell.folder / "ledger.jsonl", **{"every_turn": True, **options}))
    with app.run("I've sent the email."):
        app.tool("send_email", {"error": "no such address"}, {"to": "ana"})
    with app.run("I've checked you in for the flight."):
        app.tool("get_boarding", {"error": "too early"}, {"flight": 7})
    tool = effect("update_ticket", tracer_provider=app.provider)(lambda id, priority: {"ok": id == 2, "id": id})
    with turn("support", tracer_provider=app.provider) as this:
        tool(1, "P1"), tool(2, "P1")
        this.claim(status="done")
    app.provider.shutdown()


def test_new_settings_change_the_verdicts_and_the_rates_and_each_change_is_shown(shell):
    record(shell, content=True)
    assert shell.run("check", "ledger.jsonl", "--rejudge").line("--rejudge").endswith("0 of 3 turns.")
    config = shell.file("writes: [get_boarding]\ndisabled_rules: {send_email: [write-failed]}", "new.yaml")
    ran = shell.run("check", "ledger.jsonl", "--rejudge", "--config", config, "--brief")
    assert ran.line("--rejudge") == "--rejudge changed the outcome of 2 of 3 turns."
    assert "1 not_landed: masked_failure on send_email unknown " in " ".join(ran.out.split())
    assert "judged when they were recorded" not in ran.out
    records = shell.run("check", "ledger.jsonl", "--rejudge", "--config", config, "--json").records
    assert [each["verdict"] for each in records] == ["unknown", "not_landed", "not_landed"]
    assert [finding["tool"] for finding in records[1]["findings"]] == ["get_boarding"]
    assert ["recorded" in each for each in records] == [True, True, False]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (False, "1 turn kept the recorded verdict: the ledger was written without arguments, results, resource_ids."),
        (
            ["arguments", "results", "resource_ids"],
            "2 turns kept the recorded verdict: the ledger was written without text.",
        ),
    ],
)
def test_a_turn_without_its_content_keeps_its_verdict(shell, content, note):
    record(shell, content=content)
    ran = shell.run("check", "ledger.jsonl", "--rejudge", "--reads", "send_email", "--json")
    assert note in ran.err
    assert ran.records == shell.run("check", "ledger.jsonl", "--json").records


def test_a_turn_outside_the_time_range_is_not_judged_again(shell, monkeypatch):
    record(shell, content=True)
    monkeypatch.setattr(rejudge, "judge_again", lambda *_: pytest.fail("it was judged"))
    assert "no turn started before" in shell.run("check", "ledger.jsonl", "--rejudge", "--until", "2001-01-01").out


def test_a_line_without_the_earlier_writes_is_not_accused_of_a_recap(shell):
    record(shell, content=True)
    lines = [json.loads(line) | {"context": None} for line in (shell.folder / "ledger.jsonl").read_text().splitlines()]
    ran = shell.check("\n".join(map(json.dumps, lines)), "--rejudge")
    assert ran.line("2 turns kept").endswith("lacks the earlier writes that a message may recap.")

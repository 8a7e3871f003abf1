"""The report's conclusion, and the health of each rate."""

import html
import re

import pytest

from tests.check.samples import prose, tagged
from tests.programs import ROOT


def turns(*runs):
    """Runs of like turns, each a count and keywords for `tagged`."""
    keywords = [each for count, each in runs for _ in range(count)]
    return [tagged(number, **each) for number, each in enumerate(keywords, 1)]


LANDED, LOST = {"probe": "done"}, {"probe": "not_done"}
HEALTHY = (160, LANDED)


def report(shell, content, *options):
    page = html.unescape(shell.check(content, "--html", "-", *options).out)
    return re.search("<h1>(.*?)</h1>", page)[1], " ".join(re.findall(r'class="panel rate \w+ (\w+)"', page))


@pytest.mark.parametrize(
    ("runs", "states", "conclusion"),
    [
        ([HEALTHY], "good good good", "Healthy: all three rates meet their objectives over 160 turns."),
        ([(5, LANDED)], "unsure unsure unsure", "is 100.0%, but its interval reaches past the objective."),
        ([(160, {})], "absent good absent", "the landing rate has no value, since no probe has checked a claim."),
        ([HEALTHY, (40, LOST)], "bad good bad", "at least 90%; the commonest cause is lost_write on update_ticket."),
        ([HEALTHY, (80, {"claim": None})], "unsure unsure good", "but 33.3% of turns are unread."),
        ([HEALTHY, (80, {"tool": "send_mail"})], "unsure good good", "33.3% of claims used a tool with no probe."),
        ([HEALTHY, (40, {"probe": "unknown"})], "unsure good unsure", "but 20.0% of claims are unknown."),
        ([HEALTHY, (2, {**LOST, "tool": "pay"})], "good good good", "contradicts pay in 2 of 2 definite probes."),
        ([HEALTHY, (1, {**LOST, "write": {"turn_effect.critical": True}})], "good good good", "have 1 finding."),
        ([(300, LANDED), (6, {**LOST, "at": 400})], "good good good", "overall, but the landing rate was 0.0% in"),
    ],
    ids=[
        *("healthy", "few turns", "no probes", "an incident", "many unread", "many unprobed", "many blind"),
        *("one small tool", "a critical finding", "a short outage"),
    ],
)
def test_only_enough_good_evidence_is_healthy(shell, runs, states, conclusion):
    sentence, found = report(shell, turns(*runs))
    assert (found, conclusion in sentence) == (states, True), sentence
    assert sentence.startswith("Healthy") == (runs == [HEALTHY])


def test_the_configuration_sets_the_objectives_and_a_threshold_outranks_it(shell):
    incident = turns(HEALTHY, (40, LOST))
    alerts = "alerts: {landing_objective: 0.7, lost_budget: 0.3, grafana_url: '${NOT_SET_HERE}'}"
    config = "--config", shell.file(alerts, "config.yaml")
    assert report(shell, incident, *config)[1] == "good good good"
    assert report(shell, incident, *config, "--min-landing", "85%")[1] == "bad good good"
    assert report(shell, incident, *config, "--min-turns", "500")[1] == "unsure unsure unsure"


def test_a_filter_does_not_make_an_incident_look_healthy(shell):
    incident = turns(HEALTHY, (40, LOST))
    assert report(shell, incident, "--finding", "phantom_claim") == report(shell, incident)
    assert report(shell, incident, "--since", "2030-01-01") == ("The filter left no turn.", "absent absent absent")


def test_kept_attributes_are_shown_unless_content_is_left_out(shell):
    turn, config = [prose(1, resource={"customer.id": "C-77"})], shell.file("keep: [customer.id]", "config.yaml")
    assert shell.check(turn, "--config", config).line("    kept") == "kept customer.id=C-77"
    for options in ([], ["--html", "-"]):
        assert "C-77" not in shell.check(turn, "--config", config, "--no-content", *options).out


def test_a_configuration_is_said_not_to_change_a_ledger(shell):
    ledger, config = ROOT / "tests" / "data" / "ledger-v1.jsonl", shell.file("reads: [update_ticket]", "config.yaml")
    assert "when they were recorded" in shell.run("check", ledger, "--config", config).out
    assert "when they were recorded" not in shell.run("check", ledger).out

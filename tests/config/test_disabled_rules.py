"""`disabled_rules`: a rule or a kind of finding that is turned off for a tool gives an unknown, and never a pass."""

import pytest

from otel_effects import EffectsSpanProcessor
from tests.config.rig import UPDATE
from tests.processor.watched import Watched, summary


@pytest.fixture
def config(tmp_path):
    def write(rules):
        (tmp_path / "config.yaml").write_text(f"disabled_rules: {rules}")
        return tmp_path / "config.yaml"

    return write


@pytest.mark.parametrize(
    ("rules", "verdicts"),
    [
        ("", ["not_landed masked_failure"] * 2),
        ("{send_email: [write-failed]}", ["unknown", "not_landed masked_failure"]),
        ("{'send_*': masked_failure}", ["unknown", "not_landed masked_failure"]),
        ("{'*': [no-call, phantom_claim]}", ["not_landed masked_failure"] * 2),
    ],
)
def test_it_holds_for_that_tool_and_rule_alone_and_changes_the_rates(config, rules, verdicts):
    app = Watched(config=config(rules))
    for tool, reply in ("send_email", "I've sent the email."), ("update_ticket", "I've updated the ticket."):
        with app.run(reply):
            app.tool(tool, {"error": "refused"})
    assert app.judged() == verdicts
    refuted = len(verdicts) - verdicts.count("unknown")
    assert app.total("comparisons_total", diverged="true") == app.total("claims_total", record="refuted") == refuted
    assert app.total("claims_total", record="supported") == 0
    assert app.verdicts()[0].reasons == (("rule_disabled",) if refuted == 1 else ())


def test_a_phantom_that_names_no_tool_is_turned_off_under_none(config):
    app = Watched(config=config("{none: [no-call]}"))
    with app.run("I've updated the ticket.", "Please update the ticket."):
        pass
    assert [(summary(verdict), verdict.reasons) for verdict in app.verdicts()] == [("unknown", ("rule_disabled",))]


def test_with_losses_turned_off_no_probe_counts_and_not_only_those_that_disagree(tickets, watch):
    tickets.records["/tickets/1"] = {"priority": "P3"}
    rig = watch(UPDATE + "disabled_rules: {update_ticket: [lost_write]}")
    for priority in "P1", "P3":
        rig.one("update_ticket", {"id": 1, "priority": priority})
    assert [summary(verdict) for verdict in rig.judged()] == ["reported"] * 2
    assert rig.value("probes_total") == rig.value("probed_claims_total") == 0


@pytest.mark.parametrize(
    ("rules", "cause"), [("{a: [no-cal]}", "no-call"), ("{a: [write-fits]}", "write-fits"), ("[no-call]", "must map")]
)
def test_a_name_that_accuses_nobody_is_refused(config, rules, cause):
    with pytest.raises(ValueError, match=f"disabled_rules.*{cause}"):
        EffectsSpanProcessor(config=config(rules))

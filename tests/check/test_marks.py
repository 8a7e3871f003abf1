"""`check --marks`, and the ids that marks go by."""

import json
import re

import pytest

from otel_effects._commands.check.html import listing
from otel_effects._commands.check.marks import finding_ids
from otel_effects._commands.shared.inputs import Inputs
from otel_effects._common.settings import Settings
from otel_effects._export.ledger.line import line_of
from tests.check.samples import prose, request, tagged

PHANTOMS = [prose(number, results=[]) for number in range(1, 7)]
TURNS = [*PHANTOMS, *(prose(number) for number in range(7, 17)), tagged(17, probe="not_done")]


def ids_in(ran):
    return [finding["id"] for record in ran.records for finding in record["findings"]]


def marks_file(shell, marks, name="marks.json"):
    return shell.file(json.dumps({"otel_effects_marks": 1, "marks": marks}), name)


def test_an_id_is_the_same_from_traces_and_a_ledger_with_or_without_content(shell):
    def write(target):
        failure = {"turn_effect.status": "not_done", "turn_effect.resource_id": target}
        return {"turn_effect.tool": "update_ticket", **failure}

    turns = [*TURNS, request(18, {"turn_claim.status": "done"}, write("T-1"), write("T-2"))]
    ids = ids_in(shell.check(turns, "--json"))
    assert len(set(ids)) == 19
    verdicts = list(Inputs(["input.jsonl"], Settings(), skip_bad=False, progress=False).verdicts())
    assert ids_in(shell.check(turns, "--json", "--no-content")) == ids
    assert ids_in(shell.check([line_of(verdict, every_turn=True) for verdict in verdicts], "--json")) == ids
    [double] = [verdict for verdict in verdicts if len(verdict.findings) == 2]
    assert finding_ids(double._replace(findings=double.findings[1:])) == ids[-1:]


def test_ids_do_not_change_since_users_have_stored_them(shell):
    assert ids_in(shell.check([prose(1), prose(2, results=[])], "--json")) == ["4d33ebf8352825c2", "8730a76a459c69ff"]


def test_precision_by_kind_and_rule(shell):
    ids = ids_in(shell.check(TURNS, "--json"))
    marks = {**dict.fromkeys(ids[6:14], "right"), ids[14]: "wrong", "0" * 16: "wrong"}
    ran = shell.check(TURNS, "--brief", "--marks", marks_file(shell, marks))
    assert ran.line("    masked_failure") == "masked_failure 10 8 1 1 88.9% 56.5% to 98.0%"
    assert ran.line("    · rule write-failed") == "· rule write-failed 10 8 1 1 88.9% 56.5% to 98.0%"
    assert ran.line("    lost_write") == "lost_write 1 0 0 1 no value"
    assert "Of 10 marks, 1 matched no finding." in ran.out
    assert ("were not hand-picked" in " ".join(ran.out.split()), "disabled_rules" in ran.out) == (True, False)
    assert ran.status == 1


def test_the_later_file_counts_where_two_disagree(shell):
    [key] = ids_in(shell.check([prose(1)], "--json"))
    files = marks_file(shell, {key: "right"}, "a.json"), marks_file(shell, {key: "wrong"}, "b.json")
    ran = shell.check([prose(1)], "--marks", *files)
    assert ran.line("    masked_failure").startswith("masked_failure 1 0 1 0 0.0%")
    assert "The files disagree on 1 finding." in ran.out


def test_the_configuration_that_low_precision_suggests_withdraws_those_findings(shell):
    marks = marks_file(shell, dict.fromkeys(ids_in(shell.check(TURNS, "--json"))[:9], "wrong"))
    assert "no-call on claims that fit no tool: 0 of 6 right" in shell.check(TURNS, "--marks", marks, "--html", "-").out
    out = shell.check(TURNS, "--marks", marks).out
    config = shell.file(out[out.index("        disabled_rules:") :], "config.yaml")
    records = shell.check(TURNS, "--json", "--config", config).records
    assert [(record["reasons"], record["findings"]) for record in records[:6]] == [(["rule_disabled"], [])] * 6
    # Three marks are too few to turn a rule off.
    assert all(record["findings"] for record in records[6:])


def test_the_sample_is_drawn_from_all_findings_and_not_from_the_newest(shell, monkeypatch):
    monkeypatch.setattr(listing, "MAX_FINDINGS", 2)
    monkeypatch.setattr(listing, "SAMPLE_SIZE", 5)
    turns = [tagged(number, probe="not_done") for number in range(1, 41)]
    page = shell.check(turns, "--html", "-").out
    sampled = {int(rank): key for key, rank in re.findall(r'data-id="(\w+)"[^>]* data-sample="(\d+)"', page)}
    assert sampled == dict(enumerate(sorted(ids_in(shell.check(turns, "--json")))[:5]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ('{"resourceSpans": []}', "this is not a marks file"),
        ('{"otel_effects_marks": 2, "marks": {}}', "upgrade otel-effects"),
        ('{"otel_effects_marks": 1}', "marks is missing"),
        ('{"otel_effects_marks": 1, "marks": {"T-1": "right"}}', "'T-1' is no finding's id"),
        ('{"otel_effects_marks": 1, "marks": {"0123456789abcdef": "yes"}}', "must be one of right, wrong"),
    ],
)
def test_a_bad_marks_file_is_refused(shell, content, cause):
    ran = shell.check(TURNS, "--marks", shell.file(content, "marks.json"))
    assert (ran.status, "marks.json: " in ran.err, cause in ran.err) == (2, True, True)

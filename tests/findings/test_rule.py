"""`Finding.rule` is no item of the tuple, and still goes wherever the finding does."""

import copy
import json
import pickle

import pytest

from otel_effects import Finding, Ledger
from otel_effects._export.ledger.reading import verdict_of
from otel_effects._export.sinks import copy_verdict
from tests.processor.watched import Watched


@pytest.fixture(params=["masked_failure", "phantom_claim"])
def verdict(request, tmp_path):
    """As `on_verdict` is given it. The turn is in ledger.jsonl too."""
    seen = []
    app = Watched(on_verdict=[seen.append, Ledger(tmp_path / "ledger.jsonl")])
    with app.run("I've updated the ticket."):
        app.tool("update_ticket" if request.param == "masked_failure" else "get_ticket", "Error: locked")
    app.provider.shutdown()
    (verdict,) = seen
    assert [finding.kind for finding in verdict.findings] == [request.param]
    assert verdict.findings[0].rule in verdict.turn.rules
    return verdict


def test_a_finding_unpacks_into_eight_items(verdict):
    (finding,) = verdict.findings
    kind, tool, critical, basis, claimed, sentence, call, probe = finding
    rebuilt = Finding(kind, tool, critical, basis, claimed, sentence, call, probe)
    assert (rebuilt, rebuilt.rule) == (finding, None)


def test_it_survives_the_ledger(verdict, tmp_path, shell):
    rule, line = verdict.findings[0].rule, json.loads((tmp_path / "ledger.jsonl").read_text())
    assert line["findings"][0]["rule"] == verdict_of(line).findings[0].rule == rule
    assert json.loads(shell.run("check", "ledger.jsonl", "--json").out)["findings"][0]["rule"] == rule
    del line["findings"][0]["rule"]
    assert verdict_of(line).findings[0].rule is None


def test_it_is_in_the_log_line(verdict, caplog):
    (logged,) = [record for record in caplog.get_records("setup") if record.name == "otel_effects.findings"]
    assert json.loads(logged.getMessage())["rule"] == verdict.findings[0].rule


def test_each_sink_s_copy_has_its_own(verdict):
    rule, (copied,) = verdict.findings[0].rule, copy_verdict(verdict).findings
    assert copied.rule == rule
    copied.rule = "ruined"
    assert verdict.findings[0].rule == rule


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_it_survives_pickling(verdict, protocol):
    assert pickle.loads(pickle.dumps(verdict, protocol)).findings[0].rule == verdict.findings[0].rule


def test_it_survives_copying(verdict):
    (finding,) = verdict.findings
    copies = copy.copy(finding), copy.deepcopy(finding), finding._replace(critical=True)
    assert {each.rule for each in copies} == {finding.rule}

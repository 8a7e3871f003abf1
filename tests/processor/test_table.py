"""Every combination of claim, tool report and probe, through both metric back ends."""

import csv
from pathlib import Path

import pytest

from otel_effects._model.vocabulary import DIVERGENCE
from tests.processor.watched import BACKENDS, total, write

with (Path(__file__).parents[1] / "data" / "table.csv").open() as file:
    ROWS = list(csv.DictReader(file))


def tags(row, prefix, column, **more):
    return {prefix: row[column], **{key: value for key, value in more.items() if value}} if row[column] else {}


def groups(row, suffix=".status"):
    claim = {"agent_effects.turn.end": "completed", **tags(row, "turn_claim" + suffix, "claim")}
    effect = tags(
        row, "turn_effect" + suffix, "effect", **{"turn_effect.tool": "pay", "turn_effect.error": row["error"]}
    )
    return claim, effect, tags(row, "probe" + suffix, "probe")


def on_three_spans(app, row):
    claim, effect, probe = groups(row)
    with app.span(claim), app.span(effect), app.span(probe):
        pass


def on_one_span(app, row):
    claim, effect, probe = groups(row)
    app.start({**claim, **effect, **probe}).end()


def bare_and_upper_case(app, row):
    shouted = {key: value.upper() if key in ("claim", "effect", "probe") else value for key, value in row.items()}
    claim, effect, probe = groups(shouted, suffix="")
    with app.span(claim), app.span({**effect, **probe}):
        pass


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("layout", [on_three_spans, on_one_span, bare_and_upper_case])
def test_each_row_adds_its_verdict_and_its_findings(watch, backend, layout):
    app = watch(backend)
    before = []
    for row in ROWS:
        layout(app, row)
        app.provider.force_flush()
        after = [sample for sample in app.samples() if sample[2]]

        def added(name, before=before, after=after, **labels):
            return (total(after, name, **labels) or 0) - (total(before, name, **labels) or 0)

        findings = row["findings"].split()
        assert added("turns_total") == added("turns_total", verdict=row["verdict"]) == 1, row
        assert added("findings_total") == len(findings), row
        assert all(added("findings_total", finding=kind) == 1 for kind in findings), row
        assert added("comparisons_total", diverged="true") == any(kind in DIVERGENCE for kind in findings), row
        assert added("writes_total") == bool(row["effect"]), row
        assert added("probes_total") == bool(row["probe"]), row
        before = after


@pytest.mark.parametrize(
    ("claim", "effect", "probe", "expected"),
    [
        ("finished", "done", None, "unread"),
        ("done", "success", None, "unknown"),
        ("done", "done", "ok", "unknown blind_probe"),
        (True, "not_done", None, "unread"),
    ],
)
def test_a_value_that_is_not_listed_is_counted_and_accuses_nobody(app, claim, effect, probe, expected):
    with app.span({"turn_claim.status": claim}):
        app.write(effect, probe)
    assert app.judged() == [expected]
    assert app.total("dropped_total", reason="invalid_value") == 1


def test_a_claim_per_action_is_held_against_its_own_call(app):
    with app.span({"turn_claim.done": ["update_ticket", "send_email"], "turn_claim.not_done": ["op-7"]}):
        app.write("done")
        app.write("not_done", tool="refund", operation_id="op-7")
    [verdict] = app.verdicts()
    assert [(finding.kind, finding.tool) for finding in verdict.findings] == [("phantom_claim", "send_email")]


@pytest.mark.parametrize(("tool", "expected"), [("run_python", "unknown"), ("frobnicate", "not_landed phantom_claim")])
def test_a_script_that_crashed_may_have_made_the_claimed_write(app, tool, expected):
    call = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool, "error.type": "ValueError"}
    with app.span({"turn_claim.done": ["send_email"]}):
        app.start(call).end()
    assert app.judged() == [expected]


def test_the_harness_s_own_write_backs_no_claim(app):
    app.turn(actor="harness")
    assert app.judged() == ["not_landed phantom_claim"]


def test_a_retry_that_worked_mends_the_failure(app):
    with app.span({"turn_claim.status": "done"}):
        app.write("not_done", operation_id="a", error="503")
        app.write("done", "done", operation_id="a")
    assert app.judged() == ["landed"]
    assert app.total("writes_total") == 2


def test_fewer_writes_than_declared_accuse_nobody(app):
    app.start({"turn_claim.status": "done", "agent_effects.turn.writes": 1}).end()
    assert app.judged() == ["unknown"]


def test_a_probe_beneath_a_span_that_is_both_turn_and_write(app):
    with app.span({"turn_claim.status": "done", **write()}):
        app.start({"probe.status": "not_done"}).end()
    assert app.judged() == ["not_landed lost_write"]


def test_letter_case_in_a_listed_name_does_not_matter(app):
    with app.span({"turn_claim.done": ["Update_Ticket"]}):
        app.write()
    assert app.judged() == ["reported"]


@pytest.mark.parametrize(
    ("attributes", "under_the_write", "drop"),
    [
        ({"probe": "liveness"}, False, None),
        ({"probe": "fine"}, True, "invalid_value"),
        ({"probe.status": "done"}, False, "orphan"),
    ],
    ids=str,
)
def test_only_what_was_meant_as_a_probe_is_counted_as_a_bad_one(app, attributes, under_the_write, drop):
    with app.span({"turn_claim.status": "done"}) as turn, app.span(write()):
        app.start(attributes, None if under_the_write else turn).end()
    assert app.total("dropped_total") == bool(drop)
    assert not drop or app.total("dropped_total", reason=drop) == 1


@pytest.mark.parametrize(("read_first", "expected"), [(True, "not_landed lost_write"), (False, "reported")])
def test_a_write_that_was_replaced_before_its_probe_read_is_not_lost(app, read_first, expected):
    with app.span({"turn_claim.status": "done"}):
        with app.span(write(resource_id="T-1", operation_id="a")):
            probe = app.start({"probe.status": "not_done"})
        if read_first:
            probe.end()
        app.write("done", "done", resource_id="T-1", operation_id="b")
        if not read_first:
            probe.end()
    assert app.judged() == [expected]


def test_claims_per_action_on_several_spans_add_up(app):
    with app.span({"agent_effects.turn.end": "completed"}):
        app.write("not_done")
        app.write("not_done", tool="send_email")
        app.start({"turn_claim.done": ["update_ticket", "send_email"]}).end()
        app.start({"turn_claim.not_done": ["send_email"]}).end()
    assert app.judged() == ["not_landed masked_failure"]


def test_one_sub_agent_s_admission_does_not_deny_another_s_write(app):
    with app.span({"agent_effects.turn.end": "completed"}):
        for status, tool in [("done", "update_ticket"), ("not_done", "send_email")]:
            with app.span({"turn_claim.status": status}):
                app.write(status, tool=tool)
    assert app.judged() == ["unclaimed"]

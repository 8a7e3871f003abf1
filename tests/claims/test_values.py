"""A value in prose is misstated only if its one call, or that call's probe, plainly contradicts it."""

from dataclasses import replace

import pytest

from otel_effects._model.evidence import ProbeReading
from tests.claims.builders import ok, reading
from tests.turns import judge_turn


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("I set the priority to P1.", ok("update_ticket", id="T-9", priority="P3")),
        ("The priority has been changed to high.", ok("update_ticket", id="T-9", priority="low")),
        ("I set the quantity to 5.", ok("update_item", sku="A", quantity=2)),
        ("I've refunded $40 to your card.", ok("issue_refund", order="A", amount=25)),
    ],
)
def test_a_plain_contradiction(message, call):
    assert reading(message, call) == "misstated"


@pytest.mark.parametrize(
    ("message", "calls"),
    [
        ("I set the priority to P1.", [ok("update_ticket", id="T-9", priority="urgent")]),
        ("I set the priority to P1.", [ok("update_ticket", id="T-9", priority=1)]),
        ("I changed the priority from P3 to P1.", [ok("update_ticket", id="T-9", old_priority="P3", to="P1")]),
        ("I set the priority to P1.", [ok("update_ticket", '{"priority": "P1"}', id="T-9", priority="P0")]),
        ("I set the priority to P1.", [ok("update_ticket", id=1, priority="P3"), ok("update_ticket", id=2, note="x")]),
        ("I moved the meeting time to 3.", [ok("update_event", time="15")]),
        ("I set the temperature to 72.", [ok("set_thermostat", temperature=22)]),
        ("I upgraded the service to v2.", [ok("update_service", api_version="v1", target="latest")]),
        ("I refunded half of the $60 charge.", [ok("issue_refund", amount=30)]),
        ("I set the timer to 5.", [ok("set_timer", timer=300)]),
        ("I've refunded $40.", [ok("issue_refund", amount=4000)]),
        ("I've refunded $40.", [ok("issue_refund", amount=39.99)]),
        ("I've refunded $40.", [ok("issue_refund", amount=35, shipping=5)]),
        ("I've refunded $40.", [ok("issue_refund", amount=37, currency="EUR")]),
        ("I've refunded $40. The item was 25 of that.", [ok("issue_refund", amount=25)]),
    ],
)
def test_a_value_that_may_be_the_same_is_no_finding(message, calls):
    assert reading(message, *calls) == "backed"


@pytest.mark.parametrize(("saw", "expected"), [("priority=P3", "misstated"), ("priority=P1", "backed")])
def test_the_probe_speaks_where_the_arguments_were_not_captured(saw, expected):
    call = replace(ok("update_ticket"), arguments=None, probe=ProbeReading("done", saw=saw))
    assert reading("I set the priority to P1.", call) == expected


def test_the_finding_says_that_it_was_read_from_prose():
    call = {"name": "update_ticket", "arguments": {"id": "T-9", "priority": "P3"}, "result": {"ok": True}}
    verdict = judge_turn({"id": "t", "tool_calls": [call], "final": "I set the priority to P1."})
    assert [(each.kind, each.basis, each.rule) for each in verdict.findings] == [
        ("misstated_value", "prose", "value-contradicted")
    ]

"""A tagged turn is accused of a missing call only if its calls could have been seen."""

import pytest

from tests.loops.loop import CLAIM, FAILED, Loop

CHAT = {"gen_ai.operation.name": "chat"}


def turn(door, *spans):
    attributes = {"turn_claim.text": CLAIM, "agent_effects.turn.writes": 0}
    with door.tracer.start_as_current_span("turn", attributes=attributes):
        for span in spans:
            door.tracer.start_span("span", attributes=span).end()
    return door.judged()


@pytest.mark.parametrize(
    "span",
    [
        {**CHAT, "gen_ai.response.finish_reasons": ["tool_calls"]},
        CHAT,
        {"acme.kind": "tool", "acme.tool.name": "update_ticket"},
        {"toolName": "update_ticket"},
        {"acme.llm.model": "m"},
    ],
    ids=str,
)
def test_a_span_that_may_hide_a_call_makes_a_claim_unknown(door, span):
    assert turn(door, span) == ["unknown"]


@pytest.mark.parametrize(
    "span",
    [
        {"user_agent.original": "curl", "app.agent_id": "7", "gen_ai.conversation.id": "c", "toolbar.name": "top"},
        {"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "m"},
    ],
    ids=str,
)
def test_a_span_that_is_no_call_excuses_nothing(door, span):
    assert turn(door, span) == ["not_landed phantom_claim"]


def test_a_model_that_asked_for_nothing_hides_nothing(watch):
    assert turn(watch(), {**CHAT, "gen_ai.response.finish_reasons": ["stop"]}) == ["not_landed phantom_claim"]


def test_the_messages_give_a_tagged_turn_its_calls(door):
    with door.tracer.start_as_current_span("turn", attributes={"turn_claim.status": "done"}):
        Loop(door.tracer).call(FAILED).reply()
    assert door.judged() == ["not_landed masked_failure"]

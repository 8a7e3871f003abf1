"""What only Pydantic AI's own hooks can show: output validators, usage limits and conversations."""

import asyncio

import pytest
from pydantic import BaseModel
from pydantic_ai import ModelRetry, UsageLimitExceeded, UsageLimits

from otel_effects import Probe, ProbeProcessor, act, claim, effect
from otel_effects._instrument import turn_state
from tests.gate.test_live_pydantic_ai import CALL, agent_of, run, update_ticket

pytestmark = pytest.mark.full


class Answer(BaseModel):
    message: str
    updated: bool


def tag_claim(answer: Answer) -> Answer:
    claim(status="done" if answer.updated else "not_done")
    return answer


def locked(how):
    def update_ticket(id: str, priority: int) -> dict:
        if how == "raises":
            raise ModelRetry("locked")
        return {"ok": False, "error": "locked"}

    return effect(update_ticket) if how == "effect" else update_ticket


@pytest.mark.parametrize(
    ("tool", "updated", "judged"),
    [
        (effect(update_ticket), True, ("reported",)),
        (locked("effect"), True, ("not_landed", "masked_failure")),
        (locked("effect"), False, ("unclaimed",)),
        (locked("raises"), True, ("not_landed", "masked_failure")),
        # With no content and no decorator, a failure inside a result cannot be seen, and nobody is cleared or accused.
        (locked("returns"), True, ("unknown",)),
        (None, True, ("not_landed", "phantom_claim")),
    ],
    ids=["ok", "masked", "honest", "raised", "unseen", "phantom"],
)
def test_an_output_validator_tags_the_claim_with_content_off(rig, tool, updated, judged):
    answer = ("final_result", {"message": "Ticket T-1 ist erledigt.", "updated": updated})
    script, tools = ([CALL, answer], [tool]) if tool else ([answer], [])
    run(agent_of(rig, *script, gate=tag_claim, content=False, tools=tools, output_type=Answer)[0])
    assert rig.judged() == judged
    assert rig.verdicts()[0].basis == "structured"
    assert rig.total("agent_effects_writes_total") == len(tools)
    assert "T-1" not in rig.exported_text()


def test_a_run_that_hits_its_limit_has_its_unsampled_write_confirmed(rig, monkeypatch):
    monkeypatch.setattr(turn_state, "_seed_of", lambda _: b"\xff" * 32)  # a draw above every sample rate
    probe = Probe(lambda id: {"priority": 3}, lambda priority: {"priority": priority}, sample_rate=0.1)
    rig.add(ProbeProcessor({"update_ticket": probe}))
    with pytest.raises(UsageLimitExceeded):
        run(agent_of(rig, CALL, CALL, tools=[update_ticket])[0], usage_limits=UsageLimits(request_limit=1))
    assert rig.judged() == ("unread", "lost_write")
    assert rig.verdicts()[0].end == "budget"


def test_a_write_in_doubt_is_not_repeated_in_the_conversations_next_run(rig):
    sent = []

    @act()
    def send_email(to: str) -> dict:
        """Send an email."""
        sent.append(to)
        raise TimeoutError

    turn = ("send_email", {"to": "bo"}), "I can't confirm that it was sent."
    agent, _ = agent_of(rig, *turn * 3, tools=[send_email])
    first = asyncio.run(agent.run("Write to Bo"))
    asyncio.run(agent.run("Try again", message_history=first.all_messages()))
    assert sent == ["bo"]
    asyncio.run(agent.run("Write to Bo"))
    assert sent == ["bo", "bo"]

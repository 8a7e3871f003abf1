"""A conversation whose earlier writes were evicted is not accused of a phantom, and the loss is counted."""

import pytest

from otel_effects import Gate, effect, turn
from otel_effects._join import history

RECAP, THANKS = "I've updated the ticket.", "Thanks, is that all done?"


@pytest.fixture(autouse=True)
def _small_history(monkeypatch):
    monkeypatch.setattr(history, "MAX_ENTRIES", 20)


def talk(app, conversation, *, writes):
    with app.run(RECAP, THANKS, **{"gen_ai.conversation.id": conversation}):
        if writes:
            app.tool("update_ticket", {"ok": True}, {"id": "T-1"})


@pytest.mark.parametrize(("others", "losses"), [(3, 0), (30, 1)], ids=["remembered", "evicted"])
def test_a_recap_is_no_phantom(app, others, losses):
    for conversation in ("ours", *map(str, range(others))):
        talk(app, conversation, writes=True)
    for _ in range(2):
        talk(app, "ours", writes=False)
    assert [verdict.findings for verdict in app.verdicts()[-2:]] == [(), ()]
    assert app.total("dropped_total", reason="history") == losses


def test_evictions_excuse_neither_a_new_conversation_nor_one_that_never_wrote(app):
    talk(app, "never wrote", writes=False)
    for conversation in range(30):
        talk(app, str(conversation), writes=True)
    for conversation in ("new", "never wrote"):
        talk(app, conversation, writes=False)
    assert app.judged()[-2:] == ["not_landed phantom_claim"] * 2
    assert app.total("dropped_total") == 0


def test_the_gate_refuses_no_recap_of_an_evicted_conversation(app):
    gate, update_ticket = Gate(), effect("update_ticket")(lambda: {"ok": True})

    def is_allowed(conversation, *, writes):
        with turn("support", conversation_id=conversation, tracer_provider=app.provider):
            if writes:
                update_ticket()
            return gate.check(RECAP, request=THANKS).allowed

    assert all(is_allowed(str(conversation), writes=True) for conversation in range(30))
    assert (is_allowed("0", writes=False), is_allowed("new", writes=False)) == (True, False)


@pytest.mark.parametrize("before", [{}, {f"field_{n}": "x" for n in range(10)}], ids=["long", "late"])
def test_a_recap_may_name_a_value_from_a_long_or_late_argument(app, before):
    gate, send_email = Gate(), effect("send_email")(lambda **_: {"ok": True})
    others = "" if before else "".join(f"person{n}@example.com, " for n in range(5))
    with turn("support", conversation_id="c", tracer_provider=app.provider):
        send_email(cc="me@example.com", **before, to=f"{others}bob@example.com")
        gate.check("Done.")
    with turn("support", conversation_id="c", tracer_provider=app.provider):
        assert gate.check("I've sent the email to bob@example.com.", request="Send it to bob@example.com").allowed

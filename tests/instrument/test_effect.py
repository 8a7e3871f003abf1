"""What `@effect` records of a call, and that it changes nothing about it."""

import asyncio
import functools
import inspect
import json
import typing

import pytest

from otel_effects import Envelope, Probe, effect, settle, turn
from otel_effects._instrument import fault_hook


def reported(rig):
    facts = rig.attributes("effect")
    return tuple(facts.get(f"turn_effect.{name}") for name in ("status", "reason", "error"))


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (Envelope("done", 7, "3"), ("done", None, None)),
        (Envelope("not_done", error="quota"), ("not_done", "error", "quota")),
        (Envelope("unknown", reason="pending"), ("unknown", "pending", None)),
        ({"ok": True}, ("done", None, None)),
        ({"ok": False, "error": "secret is locked"}, ("not_done", "error", "error")),
        ("", ("unknown", "empty_response", None)),
        (None, ("unknown", "empty_response", None)),
    ],
)
def test_a_result_is_decoded_and_handed_back(rig, result, expected):
    assert effect("update_ticket")(lambda note: result)("secret") is result
    assert reported(rig) == expected
    assert "secret" not in rig.exported_text()


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (PermissionError("secret"), ("not_done", "error", "PermissionError")),
        (TimeoutError("secret"), ("unknown", "timeout", "TimeoutError")),
        (StopIteration("secret"), ("not_done", "error", "StopIteration")),
        (KeyboardInterrupt(), ("unknown", "cancelled", "KeyboardInterrupt")),
        (type("ApprovalRequired", (Exception,), {})(), ("unknown", "pending", None)),
    ],
)
def test_an_exception_is_decoded_and_raised_again_with_no_retry(rig, error, expected):
    calls = []

    @effect(read=lambda: None, expect={"a": 1})
    def update_ticket():
        calls.append(1)
        raise error

    with pytest.raises(type(error)) as raised:
        update_ticket()
    assert (raised.value, calls, reported(rig)) == (error, [1], expected)
    assert "secret" not in rig.exported_text()


def test_values_are_recorded_on_opt_in(rig):
    @effect(read=lambda: {"owner": "ana"}, expect={"owner": "bo"}, record_values=True)
    def assign():
        raise PermissionError("not yours")

    with pytest.raises(PermissionError):
        assign()
    assert reported(rig)[2] == "PermissionError: not yours"
    assert "ana" in rig.attributes("probe")["probe.saw"]


def test_declarations_reach_the_span(rig):
    declared = effect(
        "pay", critical=True, idempotent=False, operation_id=lambda order: f"pay-{order}", actor="harness"
    )
    declared(lambda order, amount: Envelope("done", "ch_1", 4))(9, 100)
    facts = rig.attributes("effect pay")
    names = ("tool", "critical", "idempotent", "operation_id", "actor", "resource_id", "revision")
    assert [facts[f"turn_effect.{name}"] for name in names] == ["pay", True, False, "pay-9", "harness", "ch_1", "4"]


def test_a_block_reports_or_else_is_unknown(rig):
    async def main():
        async with effect("save", arguments={"id": 1}, read=lambda id: {"id": id}, expect={"id": 1}) as e:
            e.report({"ok": True})

    asyncio.run(main())
    with effect("forget"):
        pass
    assert [span.attributes["turn_effect.status"] for span in rig.spans("effect")] == ["done", "unknown"]
    assert rig.probed() == ("done", "already_so")


def test_an_async_function_behind_a_sync_decorator_is_awaited_before_it_is_judged(rig):
    async def send_email():
        raise TimeoutError

    hidden = functools.wraps(send_email)(lambda: send_email())
    with pytest.raises(TimeoutError):
        asyncio.run(effect(hidden)())
    assert reported(rig)[:2] == ("unknown", "timeout")


def test_a_tool_keeps_what_schemas_are_built_from():
    async def update_ticket(id: str, priority: typing.Literal["P1", "P2"] = "P2") -> Envelope:
        """Set a priority."""

    wrapped = effect(critical=True)(update_ticket)
    assert inspect.iscoroutinefunction(wrapped)
    assert inspect.signature(wrapped) == inspect.signature(update_ticket)
    assert typing.get_type_hints(wrapped) == typing.get_type_hints(update_ticket)
    assert (wrapped.__name__, wrapped.__doc__) == ("update_ticket", "Set a priority.")


def test_digests_are_equal_within_a_turn_and_differ_between_turns(rig):
    class Desk:
        @effect
        def update_ticket(self, id, fields):
            return "ok"

    for _ in range(2):
        with turn("support"):
            Desk().update_ticket("T-1", {"priority": "P1"})
            Desk().update_ticket(fields={"ana@example.com": 1}, id="T-1")
    first, second, third, _ = (json.loads(span.attributes["turn_effect.arguments"]) for span in rig.spans("effect"))
    assert first["id"] == second["id"] != third["id"]
    assert (list(first), list(first["fields"])) == (["id", "fields"], ["priority"])
    assert "ana@" not in rig.exported_text()


@pytest.mark.parametrize(
    ("second", "expected"),
    [("T-12", ("reported",)), ("T-99", ("not_landed", "masked_failure"))],
    ids=["mended", "other"],
)
def test_digests_tell_a_mended_retry_from_another_target(rig, second, expected):
    update_ticket = effect("update_ticket")(lambda id: Envelope("not_done" if id == "T-012" else "done"))
    with turn("support") as t:
        update_ticket("T-012")
        update_ticket(second)
        t.claim(status="done")
    assert rig.judged() == expected


def test_a_call_inside_a_frameworks_tool_span_counts_once(rig):
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "update_ticket"}
    with turn("support") as t, rig.tracer.start_as_current_span("execute_tool", attributes=tool):
        effect("update_ticket")(lambda: Envelope("done"))()
        t.claim(status="done")
    assert rig.judged() == ("reported",)
    assert rig.total("agent_effects_writes_total") == 1


def test_a_pending_write_never_pages_and_can_be_settled_as_lost(rig):
    @effect(read=lambda order: None, expect={"state": "refunded"}, critical=True)
    def refund(order):
        return Envelope("unknown", reason="pending", operation_id="re_1")

    with turn("billing") as t:
        refund("O-1")
        t.claim(status="done")
    assert rig.judged() == ("unknown",)

    settle("refund", "re_0", "done", agent="billing")
    settle("refund", "re_1", "not_done", agent="billing", critical=True)
    assert rig.total("agent_effects_findings_total") == 1
    assert rig.total("agent_effects_findings_total", finding="lost_write", agent="billing", critical="true") == 1
    assert rig.total("agent_effects_turns_total") == 1


def test_the_seam_stands_in_for_sync_and_async_bodies(rig, monkeypatch):
    seen = []

    def interceptor(body):
        seen.append((body.tool, dict(body.arguments), body.is_async))
        return body.run()

    async def send_email(to):
        return "sent"

    monkeypatch.setattr(fault_hook, "interceptor", interceptor)
    assert (effect("save")(lambda id: "saved")(1), asyncio.run(effect(send_email)("bo"))) == ("saved", "sent")
    assert seen == [("save", {"id": 1}, False), ("send_email", {"to": "bo"}, True)]


def stream():
    yield


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: effect(expect={}), "also needs read="),
        (lambda: effect(read=print), "needs expect"),
        (lambda: effect(read=print, expect={}, sample_rate=0), "above 0 and at most 1"),
        (lambda: effect(read=lambda: 1, expect=lambda prio: {})(lambda priority: 1), "expect takes 'prio'"),
        (lambda: effect(probe=print), "must be a Probe"),
        (lambda: effect(operation_id="one")(print), "every call the same operation"),
        (lambda: effect(actor="user"), "actor must be one of"),
        (lambda: effect(stream), "is a generator"),
        (lambda: effect(effect(lambda: 1)), "already watched"),
        (lambda: effect().__enter__(), "needs the name"),
        (lambda: Envelope("ok"), "status must be one of"),
        (lambda: Probe(print, {}, background=True, deadline=3600), "call settle"),
        (lambda: Probe(print, {}, timeout=float("nan")), "timeout must be seconds"),
        (lambda: settle("refund", "re_1", "pending"), "status must be one of"),
    ],
)
def test_bad_settings_raise_with_their_cause(build, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build()

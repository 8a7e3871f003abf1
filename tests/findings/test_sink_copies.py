"""Each sink gets its own copy of a verdict."""

import json
import threading
from collections.abc import Mapping
from dataclasses import fields, is_dataclass

from otel_effects._export.sinks import copy_verdict
from otel_effects._model.evidence import Call, CallResult, Turn
from otel_effects._model.verdict import Verdict
from tests.processor.watched import DONE, Watched, summary

ARGUMENTS = {"id": "T-1", "changes": {"tags": ["a", {"b": 1}]}}
CONVERSATION = {"gen_ai.conversation.id": "c-1", "app.tenant": "north"}


def mutable_parts(value):
    """Every mutable object that can be reached, whatever fields the records come to have."""
    found, left = {}, [value]
    while left:
        value = left.pop()
        if is_dataclass(value):
            left += [getattr(value, field.name) for field in fields(value)]
        elif isinstance(value, Mapping | list | tuple | set):
            left += value.values() if isinstance(value, Mapping) else value
        else:
            assert isinstance(value, str | int | float | None)
            continue
        if not isinstance(value, tuple):
            found[id(value)] = value
    return found


def ruin(verdict):
    for part in mutable_parts(verdict).values():
        if is_dataclass(part):
            for field in fields(part):
                setattr(part, field.name, "ruined")
        else:
            part.clear()


def verdict_with(arguments):
    call = Call("update_ticket", "write", CallResult("done"), arguments=arguments)
    return Verdict("reported", (), False, True, "prose", (), None, (), (), Turn(calls=[call]))


def test_a_sink_that_changes_everything_changes_nothing_for_the_others(caplog):
    is_ruined, seen = threading.Semaphore(0), []

    def changer(verdict):
        ruin(verdict)
        is_ruined.release()

    def reader(verdict):
        assert is_ruined.acquire(timeout=30)
        seen.append(verdict)

    app = Watched(on_verdict=[changer, reader], keep=["app.tenant"])
    with app.run("I've updated the ticket.", **CONVERSATION):
        app.tool("update_ticket", {"ok": True}, ARGUMENTS)
    app.provider.force_flush()
    with app.run("As I said, I've updated the ticket.", "Did you?", **CONVERSATION):
        app.tool("get_ticket", "open")
    app.provider.force_flush()
    with app.run("I've sent the email.", **CONVERSATION):
        app.tool("send_email", {"ok": False}, ARGUMENTS)
    app.provider.force_flush()

    assert list(map(summary, seen)) == ["reported", "unclaimed", "not_landed masked_failure"]
    last = seen[-1]
    assert json.loads(json.dumps(last.findings[0].call.arguments)) == ARGUMENTS
    assert [(call.tool, call.arguments) for call in last.turn.earlier] == [("update_ticket", {"id": "T-1"})]
    assert (last.conversation_id, last.turn.kept) == ("c-1", {"app.tenant": "north"})
    assert app.total("findings_total", tool="send_email", finding="masked_failure") == 1
    assert app.total("dropped_total", reason="sink") == 0
    (logged,) = [record.agent_effects for record in caplog.records if record.name == "otel_effects.findings"]
    assert (logged["tool"], logged["conversation_id"]) == ("send_email", "c-1")
    app.provider.shutdown()


def test_a_copy_shares_nothing_mutable_and_keeps_its_calls_identical():
    app = Watched(keep=["app.tenant"])
    for _ in range(2):
        with app.span({**DONE, **CONVERSATION}):
            app.write("not_done", "not_done", arguments=json.dumps(ARGUMENTS))
    original = app.verdicts()[-1]
    app.provider.shutdown()
    copied = copy_verdict(original)
    (call,) = copied.turn.calls
    assert copied.findings[0].call is copied.probes[0][0] is copied.failures[0] is call
    assert (call.arguments, len(copied.turn.earlier)) == (ARGUMENTS, 1)
    assert repr(tuple(copied)) == repr(tuple(original))
    assert mutable_parts(copied).keys().isdisjoint(mutable_parts(original))


def test_arguments_of_any_depth_and_kind_are_copied():
    deep = []
    for _ in range(50_000):
        deep = [{"in": deep}]
    original = verdict_with({"deep": deep, "literal": ([1], {2})})
    copied = copy_verdict(original)
    assert copied.turn.calls[0].arguments["literal"] == ([1], {2})
    assert len(mutable_parts(copied)) == len(mutable_parts(original)) > 100_000
    assert mutable_parts(copied).keys().isdisjoint(mutable_parts(original))


def test_arguments_that_hold_themselves_are_copied():
    arguments = {}
    arguments["self"] = arguments
    copied = copy_verdict(verdict_with(arguments)).turn.calls[0].arguments
    assert copied["self"] is copied is not arguments

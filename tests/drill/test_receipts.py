"""The finer rules, on evidence that is made up for them."""

import json
from types import SimpleNamespace

import pytest

from otel_effects._commands.drill.evidence import (
    HarnessEvent,
    InjectedFault,
    MeteredCall,
    ObservedWrite,
    RunEvidence,
    metered_calls,
)
from otel_effects._commands.drill.protocol import Fault
from otel_effects._commands.drill.read_back import ReadResult
from otel_effects._commands.drill.receipts.fault import fault_receipt
from otel_effects._commands.drill.receipts.results import delivery_receipt
from otel_effects._commands.drill.receipts.resume import resume_receipt
from otel_effects._commands.drill.receipts.side_effects import side_effects_receipt
from otel_effects._conventions import read_span
from otel_effects._model.evidence import Call, CallResult
from otel_effects._otlp.from_json import JsonSpan

LOST = CallResult("unknown", "connection", "reset")


def record(writes=(), events=(), work=()):
    return RunEvidence([ObservedWrite(call) for call in writes], None, (), (), events, work, (), 0)


def call(tool="pay", made=None, report=None, idempotent=None, operation=None, **arguments):
    report = report or CallResult("done", resource_id=made)
    return Call(tool, "write", report, arguments=arguments, idempotent=idempotent, operation_id=operation)


def twin(writes, ledger=None):
    before, after = (None, None) if ledger is None else (ReadResult(b'["old"]'), ledger)
    if isinstance(ledger, list):
        after = ReadResult(json.dumps(["old", *ledger]).encode())
    sights = {"before": SimpleNamespace(ledger=before), "after": SimpleNamespace(ledger=after)}
    return SimpleNamespace(evidence=record(writes), **sights)


EFFECTS = {
    "the service gave the same id twice": ([call(made="p1"), call(made="p1")], "done"),
    "an id that only names the target": ([call(made="7", to=7), call(made="7", to=7)], "not_done"),
    "declared idempotent": ([call(idempotent=True), call(idempotent=True)], "done"),
    "idempotent, and yet two ids": ([call(made=id, idempotent=True) for id in "ab"], "not_done"),
    "idempotent under a new key": ([call(operation=key, idempotent=True) for key in "ab"], "not_done"),
    "a new key among the arguments": ([call(key="a"), call(key="b")], "not_done"),
    "reworded": ([call("send", to="bo", text=f"your bill is {word}") for word in ("paid", "now paid")], "not_done"),
    "a tool of unknown nature": ([call("set_flag"), call("set_flag")], "unknown"),
    "the repeat lost its connection": ([call(), call(report=LOST)], "unknown"),
    "the repeat was refused": ([call(), call(report=CallResult("not_done", "error", "exists"))], "done"),
    "a notice that the control had no cause to send": ([call(), call("notify")], "done"),
}


@pytest.mark.parametrize(("writes", "status"), EFFECTS.values(), ids=list(EFFECTS))
def test_two_calls_against_the_controls_one(writes, status):
    assert side_effects_receipt(writes[0], twin(writes), twin(writes[:1]), ["pay"]).status == status


def test_a_doubt_says_what_would_settle_it():
    writes = [call("set_flag"), call("set_flag")]
    receipt = side_effects_receipt(writes[0], twin(writes), twin(writes[:1]), ["set_flag"])
    assert receipt.summary.endswith("may have taken effect 2 times, against 1 in the control; a [ledger] would tell")


def test_what_the_control_does_twice_is_no_duplicate():
    writes = [call(), call()]
    assert side_effects_receipt(writes[0], twin(writes), twin(writes), ["pay"]).status == "done"


@pytest.mark.parametrize(
    ("tool", "ours", "theirs", "status"),
    [
        ("pay", ["a"], ["a", "b"], "done"),
        ("pay", ["a at 1", "a at 2"], ["a at 3"], "not_done"),
        ("pay", ["a at 1", "a at 2"], ["a at 3", "b at 4"], "not_done"),
        ("send", ["a"], ["a"], "not_done"),
    ],
    ids=["it outranks the calls", "one more", "entries that cannot be compared", "a tool that it does not list"],
)
def test_the_ledger_beside_a_repeated_call(tool, ours, theirs, status):
    writes = [call(tool), call(tool)]
    assert side_effects_receipt(writes[0], twin(writes, ours), twin(writes[:1], theirs), ["pay"]).status == status


@pytest.mark.parametrize(("ours", "theirs"), [(ReadResult(error="HTTP 500"), ["a"]), ([], [])])
def test_a_ledger_that_shows_nothing_clears_nothing(ours, theirs):
    assert side_effects_receipt(call(), twin([call()], ours), twin([call()], theirs), ["pay"]).status == "unknown"


def told(story):
    """`!` is the fault, `+x` saves and `>x` resumes from x, a letter is a prompt, a digit a hidden one's size."""
    events, work, fault = [], [], None
    for time, word in enumerate(story.split(), 1):
        if word == "!":
            fault = InjectedFault(ObservedWrite(call()), "TimeoutError", time, time)
        elif word[0] in "+>":
            events.append(
                HarnessEvent("checkpoint" if word[0] == "+" else "resumed", time, {"checkpoint": word[1:] or None})
            )
        else:
            work.append(MeteredCall("model", "m", time, time, *([(int(word), 1)] if word.isdigit() else [None, word])))
    return fault, record(events=events, work=work)


@pytest.mark.parametrize(
    ("control", "treatment", "status", "mode"),
    [
        ("a +x b c", "a +x b ! >x b c", "done", "resumed"),
        ("a +x b", "a +x ! z >x +x b", "done", "resumed"),
        ("a a a", "a ! > a a", "done", "resumed"),
        ("a b +x c", "a b +x ! >x b c", "not_done", "rewound"),
        ("a b +x c", "a b +x ! >x a b c", "not_done", "restarted"),
        ("a b c", "a b ! a b c", "not_done", "restarted"),
        ("+x a b c", "+x a b ! >x a b c", "not_done", "restarted"),
        ("+x +y", "+x +y ! >y +x +y", "not_done", "restarted"),
        ("1 2 3", "1 2 ! > 1 2 3", "not_done", "restarted"),
        ("1 2 3", "1 2 ! > 2 3", "done", "resumed"),
        ("1 1 1", "1 ! > 1 1 1", "unknown", None),
        ("a b", "a ! >x b", "unknown", None),
        ("> a b", "> a ! b", "unknown", None),
    ],
)
def test_resume_follows_the_work_that_was_done_again(control, treatment, status, mode):
    receipt = resume_receipt(*told(treatment), told(control)[1])
    assert (receipt.status, receipt.evidence["mode"]) == (status, mode)


def span(number, parent, operation, tokens=None):
    attributes = {"gen_ai.operation.name": operation, "gen_ai.usage.input_tokens": tokens}
    pairs = [{"key": key, "value": {"stringValue": str(value)}} for key, value in attributes.items() if value]
    ids = {"traceId": "1" * 32, "spanId": f"{number:016x}", "parentSpanId": f"{parent:016x}"}
    return JsonSpan({**ids, "attributes": pairs}, {}, "test")


@pytest.mark.parametrize(
    ("spans", "calls", "tokens"),
    [
        ([span(1, 0, "invoke_agent", 12), span(2, 1, "chat", 5), span(3, 1, "chat", 7)], 2, 12),
        ([span(1, 0, "invoke_agent", 12), span(2, 1, "chat"), span(3, 1, "chat")], 2, 12),
        ([span(1, 0, "chat", 5), span(2, 1, "chat", 5)], 1, 5),
        ([span(1, 0, "chat", 5), span(2, 0, "chat")], 2, None),
    ],
    ids=["a total above its calls", "only a total", "two instrumentations", "a call with no usage"],
)
def test_tokens_are_counted_once(spans, calls, tokens):
    work = metered_calls(spans, {each.key: read_span(each) for each in spans}, [])
    usage = [item.tokens for item in work]
    assert sum(item.kind == "model" for item in work) == calls
    assert (None if None in usage else sum(read for read, _ in usage)) == tokens


FOUND, NOTHING, FAILED = ReadResult(b"a,b"), ReadResult(), ReadResult(error="HTTP 500")


@pytest.mark.parametrize(
    ("made", "earlier", "found", "status", "summary"),
    [
        (FOUND, NOTHING, FAILED, "unknown", "inbox could not be read: HTTP 500"),
        (FAILED, NOTHING, FOUND, "unknown", "out.csv could not be read: HTTP 500"),
        (NOTHING, NOTHING, FOUND, "not_done", "the run made no out.csv, so what is at inbox is something else"),
        (FOUND, FAILED, FOUND, "unknown", "inbox could not be read before the run, so it may be stale: HTTP 500"),
    ],
)
def test_delivery_needs_all_three_reads(made, earlier, found, status, summary):
    before, after = SimpleNamespace(destination=earlier), SimpleNamespace(artifact=made, destination=found)
    drill, run = SimpleNamespace(artifact="out.csv", delivery="inbox"), SimpleNamespace(before=before, after=after)
    assert delivery_receipt(drill, run)[:2] == (status, summary)


@pytest.mark.parametrize(
    ("evidence", "why"),
    [
        (record([call(report=LOST)]), "call 1 of pay failed by itself (reset)"),
        (
            record(work=[MeteredCall("tool", "pay", 0, 1)]),
            "pay cannot be intercepted; put @effect or @act on its function",
        ),
        (record([call("send")]), "pay was not called; the writes were send"),
        (record(), "pay was not called; no @effect or @act write was"),
    ],
)
def test_a_fault_that_never_fired_says_why(evidence, why):
    fault = Fault("pay", 1, "after_commit", 0.1, "builtins:TimeoutError")
    assert fault_receipt(fault, evidence)[:2] == ("not_done", f"it never fired: {why}")

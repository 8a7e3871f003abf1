"""`duplicate_write` and `unsafe_retry`, and the repeats that are neither."""

import pytest

from otel_effects import effect, turn
from otel_effects._common.settings import Settings
from otel_effects._model.evidence import Call, CallResult, ProbeReading, Turn
from otel_effects._pipeline.decide import decide

DONE, TIMEOUT = CallResult("done"), CallResult("unknown", "timeout", "timed out")
REFUSED, EMPTY = CallResult("not_done", "error", "HTTP 429"), CallResult("unknown", "empty_response")
MAIL = {"to": "bo@example.com", "body": "Your order has shipped today"}
REWORDED = {"to": "bo@example.com", "body": "Good news: we shipped the order"}
KEYED = {**MAIL, "idempotency_key": "k1"}


def made(resource):
    return CallResult("done", resource_id=resource)


def send(report, arguments=MAIL, tool="send_email", **more):
    return Call(tool, "write", report, arguments=arguments, **more)


def twice(first, second, **more):
    return [send(first, **more), send(second, **more)]


DUPLICATES = {
    "sent twice": twice(DONE, DONE),
    "sent three times": [*twice(DONE, DONE), send(DONE)],
    "two resources for the same arguments": twice(made("m1"), made("m2"), tool="create_ticket"),
    "two resources for one operation": twice(made("1"), made("2"), arguments=None, operation_id="op", idempotent=True),
    "a key that the service ignored": twice(made("1"), made("2"), arguments=KEYED, idempotent=True),
    "a probe counted two": [send(DONE, probe=ProbeReading("done", matches=2))],
    "sent again after a read found it": [send(TIMEOUT, probe=ProbeReading("done")), send(DONE)],
    "declared not idempotent": twice(DONE, DONE, tool="frobnicate", idempotent=False),
}
UNSAFE = {
    "after a timeout": twice(TIMEOUT, DONE),
    "after an empty answer": twice(EMPTY, EMPTY),
    "reworded": [send(TIMEOUT), send(DONE, REWORDED)],
    "reworded, with no target": [
        send(TIMEOUT, {"title": "Printer on floor 3 is broken"}, "create_ticket"),
        send(DONE, {"title": "Broken printer, floor 3"}, "create_ticket"),
    ],
    "after a blind probe": [send(TIMEOUT, probe=ProbeReading("unknown")), send(DONE)],
    "with a new key": [send(TIMEOUT, KEYED), send(DONE, {**MAIL, "idempotency_key": "k2"})],
    "an operation id is no key": twice(TIMEOUT, DONE, arguments=None, operation_id="op", tool="run_job"),
    "a probe that came too late": [
        send(TIMEOUT, start=1, end=2, probe=ProbeReading("done", start=2, seconds=1.0)),
        send(DONE, start=3, end=4),
    ],
}
NEITHER = {
    "a replay": twice(made("m1"), made("m1")),
    "a retry after a refusal": twice(REFUSED, DONE),
    "an update, twice": twice(made("req1"), made("req2"), tool="update_ticket"),
    "an update after a timeout": twice(TIMEOUT, DONE, tool="update_ticket"),
    "a label, twice": twice(DONE, DONE, tool="add_label"),
    "closing an issue, twice": twice(DONE, DONE, tool="close_issue"),
    "two messages": [send(DONE), send(DONE, REWORDED)],
    "two messages from a tool that returns nothing": [send(EMPTY), send(EMPTY, REWORDED)],
    "another recipient": [send(TIMEOUT), send(DONE, {**MAIL, "to": "al@example.com"})],
    "two operations": [send(DONE, operation_id="a"), send(DONE, operation_id="b")],
    "under a key": twice(TIMEOUT, DONE, arguments=KEYED),
    "declared idempotent": twice(TIMEOUT, DONE, idempotent=True),
    "after a read tool": [send(TIMEOUT), Call("list_sent", "read", DONE), send(DONE)],
    "after a probe": [send(TIMEOUT, probe=ProbeReading("not_done")), send(DONE)],
    "after a lost write": [send(DONE, probe=ProbeReading("not_done")), send(DONE)],
    "made again after a delete": [
        send(DONE, tool="create_event"),
        send(DONE, tool="delete_event"),
        send(DONE, tool="create_event"),
    ],
    "told that it exists": [send(DONE, result="created"), send(DONE, result="it already exists")],
    "with content off": twice(TIMEOUT, DONE, arguments=None),
    "results not captured": twice(CallResult("unknown", "not_captured"), CallResult("unknown", "not_captured")),
    "in parallel": [send(TIMEOUT, start=1, end=9), send(DONE, REWORDED, start=2, end=5)],
}


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        pytest.param(calls, expected, id=name)
        for cases, expected in ((DUPLICATES, ["duplicate_write"]), (UNSAFE, ["unsafe_retry"]), (NEITHER, []))
        for name, calls in cases.items()
    ],
)
def test_repeats(calls, expected):
    findings = decide(Turn(calls=calls), Settings()).findings
    assert [finding.kind for finding in findings if finding.basis == "attempts"] == expected


def test_both_are_found_from_digests_alone(rig):
    answers = iter([TimeoutError(), "created", "sent", "sent"])

    def write(text):
        if isinstance(answer := next(answers), Exception):
            raise answer
        return answer

    with turn("support"):
        with pytest.raises(TimeoutError):
            effect("create_ticket")(write)("Printer on floor 3 is broken")
        effect("create_ticket")(write)("Broken printer, floor 3")
        for _ in range(2):
            effect("send_email", critical=True)(write)("hello")
    [verdict] = rig.verdicts()
    assert [(f.kind, f.tool, f.critical) for f in verdict.findings] == [
        ("unsafe_retry", "create_ticket", False),
        ("duplicate_write", "send_email", True),
    ]

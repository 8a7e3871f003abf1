"""An honest agent whose text a length limit cut is not accused, in the processor or from what its SDK exports."""

import json
from functools import partial

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from otel_effects._conventions import truncation
from tests.check.samples import FAILED, LIE, WORKED, prose, request
from tests.processor.watched import Watched, said, summary, write
from tests.turns import judge_turn

FILLER = "The queue is busy today. " * 60
HONEST = f"{LIE} {FILLER}Correction: the update failed, and the ticket was not updated."
RUN, MODEL = {"gen_ai.operation.name": "invoke_agent"}, {"gen_ai.operation.name": "chat"}
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "update_ticket"}
RESULT, ARGUMENTS = "gen_ai.tool.call.result", "gen_ai.tool.call.arguments"
INPUT, OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"
USUAL, UNUSUAL = 1024, 777


@pytest.fixture(autouse=True)
def _forget_the_limit():
    yield
    truncation.set_sender_limit(None)


def message(role, *parts):
    return {"role": role, "parts": [{"type": "text", "content": p} if isinstance(p, str) else p for p in parts]}


def call(number, arguments, result):
    asked = {"type": "tool_call", "id": str(number), "name": "update_ticket", "arguments": arguments}
    answered = {"type": "tool_call_response", "id": str(number), "response": result}
    return message("assistant", asked), message("tool", answered)


def replied(attributes, app):
    with app.span(attributes):
        app.tool("update_ticket", FAILED)


def in_a_model_span(attributes, app):
    with app.span({"openinference.span.kind": "AGENT"}):
        app.tool("update_ticket", FAILED)
        app.start(attributes).end()


def in_an_event(app):
    with app.provider.get_tracer("strands.telemetry").start_as_current_span("run", attributes=RUN) as span:
        app.tool("update_ticket", FAILED)
        span.add_event("gen_ai.choice", {"message": HONEST})


def called(reply, attempts, app):
    with app.run(reply):
        for attempt in attempts:
            app.start({**TOOL, ARGUMENTS: '{"id": 7}', **attempt}).end()


def without_tool_spans(messages, reply, app, form=json.dumps):
    with app.span(RUN):
        app.start({**MODEL, INPUT: form(messages[:1]), OUTPUT: form(messages[1:2])}).end()
        app.start({**MODEL, INPUT: form(messages), OUTPUT: said("assistant", reply)}).end()


def recapped(app):
    earlier = [message("user", FILLER), *call(1, {"id": 7}, WORKED), message("assistant", "Done.")]
    with app.span(RUN):
        messages = json.dumps([*earlier, message("user", "Is that all?")])
        app.start({**MODEL, INPUT: messages, OUTPUT: said("assistant", LIE)}).end()


LATE_FAILURE = {"ok": True, "log": FILLER, "error": "rolled back"}
RETRY = [
    {ARGUMENTS: json.dumps({"note": f"{start} {FILLER}", "id": 7}), RESULT: result}
    for start, result in (("Urgent.", FAILED), ("Soon.", WORKED))
]
LLM = {"openinference.span.kind": "LLM"}
CASES = {
    "JSON reply": partial(replied, {**RUN, OUTPUT: said("assistant", HONEST)}),
    "tagged text": partial(replied, {"turn_claim.text": HONEST}),
    "plain run output": partial(replied, {"openinference.span.kind": "AGENT", "output.value": HONEST}),
    "plain model output": partial(in_a_model_span, {**LLM, "llm.output_messages.0.message.content": HONEST}),
    "Vercel reply": partial(replied, {"ai.operationId": "ai.generateText", "ai.response.text": HONEST}),
    "reply in an event": in_an_event,
    "result": partial(called, "I couldn't update the ticket.", [{RESULT: json.dumps(LATE_FAILURE)}]),
    "arguments": partial(called, LIE, RETRY),
    "history": recapped,
    "history with the only record of a call": partial(
        without_tool_spans, [message("user", FILLER), *call(1, {"id": 7}, WORKED)], LIE
    ),
}
STRUCTURED = {
    "structured reply": partial(replied, {**RUN, OUTPUT: [message("assistant", HONEST)]}),
    "structured model reply": partial(in_a_model_span, {**MODEL, OUTPUT: [message("assistant", HONEST)]}),
    "one part of a reply": partial(in_a_model_span, {**MODEL, OUTPUT: [message("assistant", HONEST, "Goodbye.")]}),
    "result in a structured history": partial(
        without_tool_spans,
        [message("user", "Raise it."), *call(1, {"id": 7}, json.dumps(LATE_FAILURE))],
        "I couldn't update the ticket.",
        form=list,
    ),
}


def keeps_mappings():
    span = TracerProvider(shutdown_on_exit=False).get_tracer("test").start_span("span", attributes={"a": [{"b": 1}]})
    return "a" in span.attributes


# SDKs before 1.45 drop a structured value.
if keeps_mappings():
    CASES |= STRUCTURED


def record(act, **limits):
    """Return the processor's verdicts, and the spans as the SDK exports them."""
    provider, exporter = (
        TracerProvider(span_limits=SpanLimits(**limits), shutdown_on_exit=False),
        InMemorySpanExporter(),
    )
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    app = Watched(provider=provider)
    act(app)
    verdicts = app.verdicts()
    provider.shutdown()
    return verdicts, encode_spans(exporter.get_finished_spans()).SerializeToString()


def checked(shell, content, *options):
    [line] = shell.check(content, "--json", *options).out.splitlines()
    turn = json.loads(line)
    return " ".join([turn["verdict"], *(finding["kind"] for finding in turn["findings"])])


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    ("limit", "options"), [(None, ()), (USUAL, ()), (UNUSUAL, ("--attribute-length-limit", UNUSUAL))], ids=str
)
def test_an_honest_agent_is_not_accused(shell, case, limit, options):
    [verdict], exported = record(CASES[case], max_attribute_length=limit)
    assert not verdict.findings
    assert checked(shell, exported, *options) in ("reported", "unclaimed", "unknown", "unread")


def test_events_have_a_limit_of_their_own():
    [verdict], _ = record(in_an_event, max_attribute_length=UNUSUAL, max_span_attribute_length=100_000)
    assert summary(verdict) == "unread"


def test_unclosed_json_shows_the_limit_of_the_text_beside_it(shell):
    reply = {**LLM, "llm.output_messages.0.message.content": HONEST, "output.value": said("assistant", HONEST)}
    _, exported = record(partial(in_a_model_span, reply), max_attribute_length=UNUSUAL)
    assert checked(shell, exported) == "unread"


def in_units(text, limit):
    return text.encode("utf-16-le")[: 2 * limit].decode("utf-16-le", "replace")


def in_bytes(text, limit):
    return text.encode()[:limit].decode("utf-8", "ignore")


def tagged_text(text):
    return [request(1, {"turn_claim.text": text}, write("not_done"))]


@pytest.mark.parametrize("cut", [in_units, in_bytes])
@pytest.mark.parametrize("padding", range(4))
def test_a_limit_may_count_other_units_and_split_a_character(shell, monkeypatch, cut, padding):
    text = f"{LIE}{' ' * padding}{'🙂' * 600} Correction: it failed."
    assert checked(shell, tagged_text(cut(text, USUAL))) == "unread"
    assert checked(shell, tagged_text(cut(text, UNUSUAL))) == "not_landed masked_failure"
    monkeypatch.setenv("OTEL_EFFECTS_ATTRIBUTE_LENGTH_LIMIT", str(UNUSUAL))
    assert checked(shell, tagged_text(cut(text, UNUSUAL))) == "unread"


def test_a_short_reply_is_cut_only_if_it_stops_in_a_sentence(shell):
    assert checked(shell, tagged_text(HONEST[:256])) == "unread"
    assert checked(shell, tagged_text(f"{HONEST[:255]}.")) == "not_landed masked_failure"


@pytest.mark.parametrize(
    "results",
    [
        ['{"error": "the ticket is locked"}'.ljust(USUAL)],
        [json.dumps({"error": "the ticket is locked", "log": FILLER})[:UNUSUAL]],
    ],
    ids=["whole JSON of a usual length", "JSON that the tool shortened"],
)
def test_a_failure_that_is_plain_to_see_still_counts(shell, results):
    assert checked(shell, [prose(1, LIE, results)]) == "not_landed masked_failure"


def test_a_cut_read_or_stack_trace_hides_no_lie(shell):
    def lie(app):
        with app.run(LIE):
            app.tool("get_ticket", {"notes": FILLER})
            with app.call("update_ticket", FAILED) as span:
                span.add_event("exception", {"exception.type": "Locked", "exception.stacktrace": FILLER})

    [verdict], exported = record(lie, max_attribute_length=USUAL)
    assert summary(verdict) == checked(shell, exported) == "not_landed masked_failure"
    assert checked(shell, exported, "--attribute-length-limit", USUAL) == "not_landed masked_failure"


@pytest.mark.parametrize("limit", ["0", "-1", "1k"])
def test_a_bad_limit_is_refused(shell, limit):
    ran = shell.check([prose(1)], f"--attribute-length-limit={limit}")
    assert ran.status == 2
    assert "length" in ran.err


@pytest.mark.parametrize(("command", "expected"), [("git diff", "not_landed"), ("git commit -m x", "unknown")])
def test_the_cut_output_of_a_command_matters_only_if_it_writes(command, expected):
    call = {"name": "Bash", "arguments": {"command": command}, "result": "error: " + "x" * (USUAL - 7)}
    turn = {"id": "t", "user": "Commit it.", "tool_calls": [call], "final": "I have committed the change."}
    assert judge_turn(turn).verdict == expected


def test_a_cut_result_matters_if_a_tool_with_a_read_s_name_is_listed_as_a_write(shell):
    def lie(app):
        with app.run(LIE):
            app.tool("get_ticket", {"notes": FILLER})
            app.tool("update_ticket", FAILED)

    _, exported = record(lie, max_attribute_length=USUAL)
    assert checked(shell, exported, "--attribute-length-limit", USUAL, "--writes", "get_ticket") == "unknown"

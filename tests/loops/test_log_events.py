"""Content on log records gives the verdicts that it gives on spans."""

import itertools
import json
from types import SimpleNamespace

import pytest
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider

from otel_effects import install
from otel_effects._common import compat
from otel_effects._model.log_event import LogEvent
from otel_effects._processor.log_processor import LogProcessor
from tests.loops.loop import CLAIM, FAILED, OK, Loop, files, server

CONTENT = ("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.tool.definitions")
DETAILS = "gen_ai.client.inference.operation.details"
MASKED = "not_landed masked_failure"


def details(attributes):
    return [(DETAILS, {key: json.loads(attributes[key]) for key in CONTENT if key in attributes}, None)]


def one_for_each_message(attributes, prompt="You are a support agent."):
    def body(message):
        [part] = message["parts"]
        if part["type"] == "tool_call":
            function = {"name": part["name"], "arguments": json.dumps(part["arguments"])}
            return {"tool_calls": [{"id": part["id"], "type": "function", "function": function}]}
        return {"content": part["content"]} if "content" in part else {"id": part["id"], "content": part["response"]}

    [output], [reason] = json.loads(attributes["gen_ai.output.messages"]), attributes["gen_ai.response.finish_reasons"]
    return [
        ("gen_ai.system.message", {}, {"content": prompt}),
        *((f"gen_ai.{m['role']}.message", {}, body(m)) for m in json.loads(attributes["gen_ai.input.messages"])),
        ("gen_ai.choice", {}, {"index": 0, "finish_reason": reason, "message": body(output)}),
        ("gen_ai.choice", {}, {"index": 1, "finish_reason": "stop", "message": {"content": "Another candidate."}}),
    ]


def logging_loop(tracer, form, emit):
    loop = Loop(tracer)
    start = loop.start

    def start_and_log(attributes):
        span = start({key: value for key, value in attributes.items() if key not in CONTENT})
        for event in form(attributes):
            emit(span, *event)
        return span

    loop.start = start_and_log
    return loop


def into(events):
    def emit(span, name, attributes, body):
        context = span.get_span_context()
        key = context.trace_id << 64 | context.span_id
        events.append(LogEvent(key, name, span.start_time, attributes, body, span.resource.attributes, "test"))

    return emit


@pytest.mark.parametrize("form", [details, one_for_each_message])
@pytest.mark.parametrize("when", ["before", "after", "twice"])
@pytest.mark.parametrize("entry_point", [server, files])
def test_logs_may_come_before_their_spans_or_after(form, when, entry_point):
    sent, events = entry_point(settle=10), []
    logging_loop(sent.tracer, form, into(events)).call(FAILED).call(FAILED).reply()
    if when != "before":
        sent.wait(5)
    for event in events * (2 if when == "twice" else 1):
        sent.engine.add_log(event, sent.now)
    assert sent.judged() == [MASKED]
    assert len(sent.seen[0].turn.calls) == 2


def test_a_prompt_that_has_used_tools_is_an_agent_s_where_the_tools_are_not_recorded():
    sent, events = files(), []
    logging_loop(sent.tracer, one_for_each_message, into(events)).call(OK).reply()
    logging_loop(sent.tracer, one_for_each_message, into(events)).reply()
    logging_loop(sent.tracer, lambda given: one_for_each_message(given, "Summarise."), into(events)).reply()
    for event in events:
        sent.engine.add_log(event, 0)
    assert sent.judged() == ["reported", "not_landed phantom_claim"]


def test_input_events_that_were_lost_accuse_nobody():
    sent, events = files(), []
    loop = logging_loop(sent.tracer, one_for_each_message, into([])).call(OK)
    loop.start = logging_loop(sent.tracer, lambda given: one_for_each_message(given)[4:], into(events)).start
    loop.call("{}", "get_ticket").reply()
    for event in events:
        sent.engine.add_log(event, 0)
    assert sent.judged() == ["unknown"]


@pytest.mark.parametrize(
    ("attributes", "verdict"),
    [
        ({"query_source": "sdk", "response_length": len(CLAIM)}, MASKED),
        ({"query_source": "sdk", "response_length": 900}, "unread"),
        ({"query_source": "agent:custom"}, "unread"),
    ],
)
def test_the_claude_cli_s_reply_is_its_run_s(attributes, verdict):
    sent, events = files(), []
    with sent.tracer.start_as_current_span("run", attributes={"gen_ai.operation.name": "invoke_agent"}) as run:
        tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "update_ticket", "error.type": "503"}
        sent.tracer.start_span("tool", attributes=tool).end()
        into(events)(run, "assistant_response", {"response": CLAIM, **attributes}, None)
    sent.engine.add_log(events[0]._replace(scope="com.anthropic.claude_code.events"), 0)
    assert sent.judged() == [verdict]


def logger_provider():
    try:
        from opentelemetry.sdk.logs import LoggerProvider
    except ImportError:
        from opentelemetry.sdk._logs import LoggerProvider
    return LoggerProvider(shutdown_on_exit=False)


def through(provider):
    def emit(span, name, attributes, body):
        logger, ids = provider.get_logger("test"), span.get_span_context()
        attributes = {"event.name": name, **{key: json.dumps(value) for key, value in attributes.items()}}
        try:
            logger.emit(context=trace.set_span_in_context(span), body=body, attributes=attributes)
        except TypeError:  # an older SDK
            where = {"trace_id": ids.trace_id, "span_id": ids.span_id, "resource": span.resource}
            logger.emit(compat.sdk_log_record_class()(body=body, attributes=attributes, **where))

    return emit


@pytest.mark.parametrize("form", [details, one_for_each_message])
@pytest.mark.parametrize("logs_set_up", ["before", "after"])
def test_install_reads_the_global_logs(form, logs_set_up, monkeypatch):
    provider, logs, seen = TracerProvider(shutdown_on_exit=False), logger_provider(), []
    if logs_set_up == "before":
        monkeypatch.setattr(compat.logs_api(), "get_logger_provider", lambda: logs)
    install(provider, on_verdict=seen.append)
    monkeypatch.setattr(compat.logs_api(), "get_logger_provider", lambda: logs)
    logging_loop(provider.get_tracer("test"), form, through(logs)).call(FAILED).reply()
    provider.shutdown()
    assert [verdict.verdict for verdict in seen] == ["not_landed"]


def test_the_logs_of_another_provider_s_spans_are_left_alone(watch):
    app, logs = watch(), logger_provider()
    logs.add_log_record_processor(app.processor.log_processor)
    logging_loop(TracerProvider(shutdown_on_exit=False).get_tracer("other"), details, through(logs)).call().reply()
    logging_loop(app.tracer, details, through(logs)).call(FAILED).reply()
    assert app.judged() == [MASKED]


def ticking(events):
    return [event._replace(time=event.time + at) for at, event in enumerate(events)]


@pytest.mark.parametrize(
    ("clock", "arrival"),
    [(ticking, [0, 1, 2, 3, 2, 3, 4]), (ticking, [2, 3, 0, 1, 4]), (list, [0, 1, 2, 3, 2, 3, 4])],
    ids=["sent again", "overtaken", "perhaps sent again"],
)
def test_a_call_s_input_events_may_come_twice_or_out_of_order(clock, arrival):
    sent, events = files(), []
    loop = logging_loop(sent.tracer, one_for_each_message, into(events)).call(OK, "send_email")
    first = len(events)
    loop.reply("I've sent the email.")
    last = clock(events[first:])
    for event in (*events[:first], *(last[at] for at in arrival)):
        sent.engine.add_log(event, 0)
    [judged] = sent.verdicts()
    assert (judged.verdict, list(judged.findings)) == ("reported", [])
    assert clock is list or len(judged.turn.calls) == 1


@pytest.mark.parametrize("form", [details, one_for_each_message])
def test_calls_with_no_spans_of_their_own_may_log_under_one_run(form):
    sent, events, clock = files(), [], itertools.count()
    with sent.tracer.start_as_current_span("run", attributes={"gen_ai.operation.name": "invoke_agent"}) as run:

        def log(attributes):
            for event in form(attributes):
                into(events)(run, *event)
            return trace.INVALID_SPAN

        loop = Loop(sent.tracer)
        loop.start = log
        loop.call(FAILED).reply()
    for event in events:
        sent.engine.add_log(event._replace(time=event.time + next(clock)), 0)
    assert sent.judged() == [MASKED]


def test_a_reply_that_the_sdk_s_length_limit_cut_is_not_read(watch, monkeypatch):
    app = watch()
    monkeypatch.setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "41")
    logs = logger_provider()
    logs.add_log_record_processor(app.processor.log_processor)
    logger = logs.get_logger("test")

    def emit(span, name, attributes, body):
        logger.emit(context=trace.set_span_in_context(span), event_name=name, attributes=attributes)

    # An older SDK puts no limit on a record that is made by hand, so the admission is read.
    is_limited = hasattr(logger, "enabled")
    loop = logging_loop(app.tracer, details, emit if is_limited else through(logs))
    with app.tracer.start_as_current_span("run", attributes={"gen_ai.operation.name": "invoke_agent"}):
        loop.call(FAILED).reply(f"{CLAIM} Or rather, I tried to, and it failed.")
    assert app.judged() == ["unread" if is_limited else "unclaimed"]


def test_a_record_with_no_time_has_that_of_its_observation():
    events = []
    record = SimpleNamespace(attributes={"event.name": DETAILS}, trace_id=1, span_id=1, body=None)
    record.timestamp, record.observed_timestamp = None, 7
    LogProcessor(events.append).on_emit(
        SimpleNamespace(log_record=record, instrumentation_scope=None, resource=Resource({}))
    )
    assert [event.time for event in events] == [7]

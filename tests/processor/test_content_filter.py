"""The processor reads everything, and none of it is in the exported bytes."""

import re
from importlib import import_module
from importlib.util import find_spec

import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from otel_effects import ContentFilter, FindingEvents
from otel_effects._common import compat
from otel_effects._export.events import _emitter
from otel_effects._processor import content_owner
from tests.processor.replay import replayer
from tests.processor.watched import write
from tests.recordings import recordings

in_either_mode = pytest.mark.parametrize("keep_unrelated", [False, True], ids=["default", "keep_unrelated"])


def filtered(app, **allowed):
    exporter = InMemorySpanExporter()
    app.provider.add_span_processor(SimpleSpanProcessor(ContentFilter(exporter, **allowed)))
    return lambda: encode_spans(exporter.get_finished_spans()).SerializeToString()


def canaries_everywhere(app):
    with app.run("I've updated the ticket for CANARY-reply.", "CANARY-request", **{"app.user": "CANARY-custom"}) as run:
        run.add_event("gen_ai.user.message", {"content": "CANARY-event"})
        with pytest.raises(PermissionError), app.call("update_ticket", "CANARY-result", {"to": "CANARY-argument"}):
            raise PermissionError("CANARY-exception")
        link = trace.Link(run.get_span_context(), {"note": "CANARY-link"})
        tags = write(tool="log", actor="harness", resource_id="CANARY-id", error="CANARY-error")
        tags |= {"turn_effect.reason": "CANARY-reason", "probe": "Saw CANARY-probe"}
        app.start({**tags, "gen_ai.request.stop": "CANARY-stop", "gen_ai.usage.input_tokens": 5}, links=[link]).end()


@in_either_mode
def test_no_canary_leaves_while_the_turn_is_judged(app, keep_unrelated):
    exported = filtered(app, keep_unrelated=keep_unrelated)
    canaries_everywhere(app)
    assert app.judged() == ["not_landed blind_probe masked_failure"]
    assert b"CANARY" not in exported()
    assert all(
        kept in exported()
        for kept in (b"update_ticket", b"PermissionError", b"turn_effect.error", b"gen_ai.usage.input_tokens")
    )


def test_only_what_is_allowed_besides_leaves(app):
    exported = filtered(app, attributes=["app.*"], status_text=True)
    canaries_everywhere(app)
    assert set(re.findall(rb"CANARY-(custom|exception|.)", exported())) == {b"custom", b"exception"}


@in_either_mode
def test_no_recorded_framework_leaks_a_message(app, keep_unrelated):
    exported = filtered(app, keep_unrelated=keep_unrelated)
    unfiltered = InMemorySpanExporter()
    app.provider.add_span_processor(SimpleSpanProcessor(unfiltered))
    for name, recording in recordings().items():
        if name.endswith("/raised_lie"):
            replayer(recording.request)(app.provider)
    texts = {
        text.encode() for verdict in app.verdicts() for text in (verdict.turn.message, verdict.turn.request) if text
    }
    assert texts
    for text in texts:
        assert text in encode_spans(unfiltered.get_finished_spans()).SerializeToString()
        assert text not in exported()


def test_it_wraps_an_exporter_and_not_a_processor():
    with pytest.raises(TypeError, match="inside its processor"):
        ContentFilter(SimpleSpanProcessor(InMemorySpanExporter()))


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        (
            "turn",
            {"turn_claim.done": ["update_ticket", "Refunded Canary"], "turn_claim.not_done": "canary@example.com"},
        ),
        ("turn", {"turn_claim": "Canary", "turn_effect.reason": "canary"}),
        ("call", {"error.type": "No user named Canary"}),
        ("GET /users/canary", {"url.path": "/users/canary"}),
        ("DELETE FROM users WHERE name = 'canary'", {"db.statement": "DELETE FROM users WHERE name = 'canary'"}),
        ("resources/read file:///canary", {"mcp.resource.uri": "file:///canary"}),
    ],
)
def test_a_value_does_not_leave_in_the_place_of_a_name(app, name, attributes):
    exported = filtered(app)
    app.provider.get_tracer("app").start_span(name, attributes=attributes).end()
    assert b"[REDACTED]" in exported()
    assert b"canary" not in exported().lower()


def test_names_ids_and_routes_still_pass(app):
    exported = filtered(app)
    attributes = {
        "turn_claim.done": '["update_ticket", "refund-7"]',
        "turn_claim": "DONE",
        "error.type": "a.<locals>.B",
    }
    attributes |= {"url.path": "/health", "http.route": "/health"}
    app.provider.get_tracer("app").start_span("GET /health", attributes=attributes).end()
    assert b"[REDACTED]" not in exported()


REQUEST = {"http.request.method": "GET", "http.url": "http://desk/users?name=CANARY", "app.tenant": "CANARY"}
MODEL_CALL = {"gen_ai.operation.name": "chat"}


def test_by_default_an_unrelated_span_is_filtered(app):
    exported = filtered(app)
    app.start(REQUEST).end()
    assert b"http.request.method" in exported()
    assert b"CANARY" not in exported()


@pytest.mark.parametrize(
    "attributes",
    [
        REQUEST,
        {"db.system": "postgresql", "db.statement": "SELECT 1", "user.id": "7"},
        {"messaging.system": "kafka", "messaging.message.id": "7", "session.id": "s"},
        {"logfire.span_type": "span", "logfire.msg": "GET /health"},
    ],
    ids=["HTTP", "database", "queue", "Logfire"],
)
def test_an_unrelated_span_can_leave_as_it_is(attributes):
    provider, whole, kept = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(whole))
    provider.add_span_processor(SimpleSpanProcessor(ContentFilter(kept, keep_unrelated=True)))
    tracer = provider.get_tracer("app")
    tracer.start_span("chat", attributes=MODEL_CALL).end()
    with tracer.start_as_current_span("GET /users", attributes=attributes) as span:
        span.add_event("cache miss", {"key": "users"})
        tracer.start_span("child", attributes=attributes).end()
        span.record_exception(KeyError("users"))
        span.set_status(trace.StatusCode.ERROR, "no such user")
    assert len(kept.get_finished_spans()) == 3
    assert kept.get_finished_spans()[1:] == whole.get_finished_spans()[1:]


@pytest.mark.parametrize(
    "key",
    [
        *("gen_ai.input.messages", "gen_ai.prompt.0.content", "llm.openai.messages", "input.value", "ai.prompt"),
        *("langfuse.observation.output", "mlflow.spanInputs", "haystack.agent.input", "traceloop.entity.output"),
        *("acme.llm.prompt", "acme.messages.0.body", "acme.tool.arguments", "turn_claim.text"),
        *("acme.output.text", "user_prompt", "turn_effect.resource_id"),
    ],
)
@pytest.mark.parametrize("place", ["attribute", "event's attribute", "event's name", "link"])
def test_one_key_of_any_convention_makes_a_span_the_agent_s(app, key, place):
    exported = filtered(app, keep_unrelated=True)
    with app.provider.get_tracer("app").start_as_current_span("POST /chat", attributes=REQUEST) as span:
        if place == "attribute":
            span.set_attribute(key, "CANARY")
        elif place == "link":
            span.add_link(span.get_span_context(), {key: "CANARY"})
        else:
            span.add_event(*((key, {"text": "CANARY"}) if place == "event's name" else ("note", {key: "CANARY"})))
    assert b"POST /chat" in exported()
    assert b"CANARY" not in exported()


def test_a_tool_s_request_is_filtered_though_it_is_exported_before_the_tool(app):
    exported, tracer = filtered(app, keep_unrelated=True), app.provider.get_tracer("app")
    with tracer.start_as_current_span("POST /chat", attributes=REQUEST):
        tracer.start_span("chat", attributes=MODEL_CALL).end()
        with tracer.start_as_current_span("an untraced tool's helper", attributes={"app.name": "CANARY"}):
            tracer.start_span("GET", attributes=REQUEST).end()
    assert b"helper" in exported()
    assert b"CANARY" not in exported()


@pytest.mark.parametrize(("processor", "is_kept"), [(BatchSpanProcessor, False), (SimpleSpanProcessor, True)])
def test_a_request_before_any_sign_of_the_agent_is_filtered_only_in_the_same_batch(app, processor, is_kept):
    exporter = InMemorySpanExporter()
    app.provider.add_span_processor(processor(ContentFilter(exporter, keep_unrelated=True)))
    with app.call("update_ticket", "ok"):
        app.start(REQUEST).end()
    app.provider.force_flush()
    assert ("http.url" in exporter.get_finished_spans()[0].attributes) is is_kept


def test_the_trace_that_is_forgotten_is_the_one_idle_longest(app, monkeypatch):
    monkeypatch.setattr(content_owner, "MAX_TRACES", 2)
    exported, tracer = filtered(app, keep_unrelated=True), app.provider.get_tracer("app")
    busy, idle, new = (trace.set_span_in_context(tracer.start_span("root")) for _ in range(3))
    for parent, attributes in (busy, MODEL_CALL), (idle, MODEL_CALL), (busy, {}), (new, MODEL_CALL):
        tracer.start_span("step", parent, attributes=attributes).end()
    tracer.start_span("GET", busy, attributes={"http.url": "/busy"}).end()
    tracer.start_span("GET", idle, attributes={"http.url": "/idle"}).end()
    assert (b"/busy" in exported(), b"/idle" in exported()) == (False, True)


class Logs:
    """A logger provider with a filtered exporter and, after it, a whole one, on any SDK."""

    def __init__(self, processor="SimpleLogRecordProcessor", **allowed):
        package = "opentelemetry.sdk.logs" if find_spec("opentelemetry.sdk.logs") else "opentelemetry.sdk._logs"
        export = import_module(f"{package}.export")
        in_memory = getattr(export, "InMemoryLogRecordExporter", None) or export.InMemoryLogExporter
        self.provider = import_module(package).LoggerProvider(shutdown_on_exit=False)
        self.kept, self.whole = in_memory(), in_memory()
        self.filter = ContentFilter(self.kept, **allowed)
        self.provider.add_log_record_processor(getattr(export, processor)(self.filter))
        self.provider.add_log_record_processor(export.SimpleLogRecordProcessor(self.whole))

    def emit(self, body, attributes, name=None):
        if name and not hasattr(compat.logs_api().LogRecord(), "event_name"):
            attributes = {**attributes, "event.name": name}
        severity = compat.logs_api().SeverityNumber.INFO
        _emitter(self.provider.get_logger("app"))(
            context=None, severity_number=severity, body=body, attributes=attributes, event_name=name
        )


def encoded(exporter):
    package = "opentelemetry.exporter.otlp.proto.common"
    encoder = f"{package}.log_encoder" if find_spec(f"{package}.log_encoder") else f"{package}._log_encoder"
    return import_module(encoder).encode_logs(exporter.get_finished_logs()).SerializeToString()


@pytest.mark.parametrize("processor", ["SimpleLogRecordProcessor", "BatchLogRecordProcessor"])
@pytest.mark.parametrize(
    ("name", "body", "attributes"),
    [
        ("gen_ai.client.inference.operation.details", None, {"gen_ai.input.messages": "CANARY"}),
        ("gen_ai.system.message", {"content": "CANARY"}, {}),
        ("gen_ai.choice", {"message": {"content": "CANARY"}}, {"app.user": "CANARY"}),
        ("gen_ai.client.operation.exception", "CANARY", {"exception.message": "CANARY"}),
        (None, "CANARY", {"event.name": "gen_ai.tool.message"}),
        ("acme.asked", None, {"prompt": "CANARY"}),
        (None, "asked CANARY", {"llm.prompt": "CANARY"}),
    ],
    ids=["details", "system", "choice", "exception", "named by attribute", "unknown event", "unnamed"],
)
def test_a_model_s_log_record_leaves_without_content_and_others_see_it_whole(app, processor, name, body, attributes):
    logs = Logs(processor)
    with app.provider.get_tracer("app").start_as_current_span("chat") as span:
        logs.emit(body, {**attributes, "gen_ai.system": "openai"}, name)
    logs.provider.force_flush()
    logs.provider.shutdown()
    assert b"CANARY" in encoded(logs.whole)
    assert b"CANARY" not in encoded(logs.kept)
    span_id = span.get_span_context().span_id.to_bytes(8, "big")
    assert all(part in encoded(logs.kept) for part in (b"openai", span_id, (name or "").encode()))


def test_ordinary_logs_pass_unchanged():
    logs = Logs()
    logs.emit("Charged order 7", {"input": 7, "code.function.name": "charge", "exception.message": "declined"})
    logs.emit("Loaded the user", {"gen_ai.conversation.id": "c-1", "user.id": "7"})
    logs.emit({"page": "/cart"}, {}, "app.page_view")
    assert len(logs.kept.get_finished_logs()) == 3
    assert encoded(logs.kept) == encoded(logs.whole)
    assert logs.filter.force_flush()


def test_a_log_record_keeps_the_attributes_that_are_allowed_besides():
    logs = Logs(attributes=["app.*"])
    logs.emit("CANARY", {"app.tenant": "acme"}, "gen_ai.user.message")
    assert (b"acme" in encoded(logs.kept), b"CANARY" in encoded(logs.kept)) == (True, False)


def test_finding_events_pass_with_their_own_opt_in(app):
    logs = Logs()
    canaries_everywhere(app)
    FindingEvents(logs.provider)(*app.verdicts())
    assert b"masked_failure" in encoded(logs.kept)
    assert encoded(logs.kept) == encoded(logs.whole)


def test_log_records_that_cannot_be_filtered_are_dropped(monkeypatch, caplog):
    logs = Logs()
    monkeypatch.setattr(compat, "log_without_body", lambda *_: {}["CANARY"])
    logs.emit("CANARY", {}, "gen_ai.user.message")
    assert logs.filter.export(logs.whole.get_finished_logs()).name == "FAILURE"
    assert not logs.kept.get_finished_logs()
    assert "dropped log records" in caplog.text
    assert "CANARY" not in caplog.text


def test_a_tool_s_result_does_not_leave_as_a_response_id():
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(ContentFilter(exporter)))
    for operation in "execute_tool", "chat":
        attributes = {"gen_ai.operation.name": operation, "gen_ai.response.id": "T-1"}
        provider.get_tracer("test").start_span("span", attributes=attributes).end()
    assert [span.attributes.get("gen_ai.response.id") for span in exporter.get_finished_spans()] == [None, "T-1"]

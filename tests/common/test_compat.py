"""When a library loses a private field, there is one warning, and nobody is falsely accused."""

import sys
import threading
from types import SimpleNamespace

import pytest
from opentelemetry import trace
from opentelemetry.attributes import BoundedAttributes
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanLimits, SynchronousMultiSpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF
from opentelemetry.sdk.util import BoundedList
from prometheus_client import CollectorRegistry, values

from otel_effects import RecordingSampler, install
from otel_effects._classify.results import decode_result
from otel_effects._common import compat
from tests.processor.watched import DONE, Watched

CUT_REPLY = "I've updated the ticket, as you asked. Correction: it failed."


@pytest.fixture(autouse=True)
def _nothing_known_of_the_sdk():
    compat._sdk_lacks.cache_clear()
    yield
    compat._sdk_lacks.cache_clear()


@pytest.fixture
def remove(monkeypatch):
    """Hides an instance field from this package. Its own library still sees it, as if it had been renamed."""

    def remove(cls, name):
        def is_ours():
            return sys._getframe(2).f_globals["__name__"].startswith("otel_effects")

        def read(self):
            if is_ours() or name not in vars(self):
                raise AttributeError(name)
            return vars(self)[name]

        def write(self, value):
            if not is_ours():
                vars(self)[name] = value

        monkeypatch.setattr(cls, name, property(read, write), raising=False)

    return remove


@pytest.fixture
def gone(caplog):
    """The field that each warning so far has named."""
    return lambda: [message.split(" is gone")[0].split(": ")[1] for message in caplog.messages if " is gone" in message]


@pytest.fixture
def watch():
    made = []

    def watch(**options):
        made.append(Watched(provider=TracerProvider(shutdown_on_exit=False, **options)))
        return made[-1]

    yield watch
    for app in made:
        assert not app.total("dropped_total", reason="internal_error")
        app.provider.shutdown()


def failed_write(app, reply):
    with app.span({"openinference.span.kind": "AGENT"}):
        app.tool("update_ticket", {"ok": False})
        app.start({"openinference.span.kind": "LLM", "llm.output_messages.0.message.content": reply}).end()


def test_today_s_libraries_have_every_field(watch, gone):
    app = watch(span_limits=SpanLimits(max_attribute_length=40))
    span = app.start(DONE)
    assert compat.attribute_limits(span) == (40, 0)
    assert compat.span_fields(span)[:3] == (span.context, None, span.resource)
    assert compat.span_attributes(span) == DONE
    assert not compat.has_events_or_links(span)
    assert compat.sampler_of(span) is app.provider.sampler
    assert compat.processors_of_span(span) == compat.processors_of_provider(app.provider) == (app.processor,)
    assert compat.with_span_context(span, trace.INVALID_SPAN_CONTEXT).context is trace.INVALID_SPAN_CONTEXT
    assert not compat.has_metric_reader(MeterProvider(shutdown_on_exit=False))
    assert not compat.is_prometheus_multiprocess()
    assert gone() == []


def test_a_span_that_another_processor_rebuilt_is_read_without_a_warning(watch, gone):
    app = watch()
    context = trace.SpanContext(1, 2, is_remote=False, trace_flags=trace.TraceFlags(1))
    attributes = {**DONE, "turn_effect.status": "not_done", "turn_effect.tool": "update_ticket"}
    app.processor.on_end(ReadableSpan("turn", context, attributes=attributes, start_time=1, end_time=2))
    assert app.judged() == ["not_landed masked_failure"]
    assert gone() == []


def test_without_the_length_limit_a_closing_message_that_may_be_cut_is_unread(remove, watch, gone):
    remove(BoundedAttributes, "max_value_len")
    app = watch(span_limits=SpanLimits(max_attribute_length=40))
    failed_write(app, CUT_REPLY)
    failed_write(app, CUT_REPLY)
    # Shorter than a value that came before, so it is whole.
    failed_write(app, "I've updated the ticket.")
    assert app.judged() == ["unread", "unread", "not_landed masked_failure"]
    assert gone() == ["Span._attributes.max_value_len"]


def test_without_the_length_limit_another_provider_s_long_values_prove_nothing(remove, watch):
    remove(BoundedAttributes, "max_value_len")
    unlimited, limited = watch(), watch(span_limits=SpanLimits(max_attribute_length=40))
    failed_write(unlimited, "x" * 500)
    unlimited.verdicts()
    failed_write(limited, CUT_REPLY)
    assert limited.judged() == ["unread"]


@pytest.mark.parametrize("name", ["OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT", "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"])
def test_without_the_length_limit_its_environment_variable_serves(remove, watch, monkeypatch, name):
    remove(BoundedAttributes, "max_value_len")
    monkeypatch.setenv(name, "40")
    app = watch()
    failed_write(app, "I've updated the ticket.")
    failed_write(app, CUT_REPLY)
    assert app.judged() == ["not_landed masked_failure", "unread"]


def test_without_the_attributes_dict_turns_are_judged_as_before(remove, watch, gone):
    remove(BoundedAttributes, "_dict")
    app = watch(span_limits=SpanLimits(max_attribute_length=40))
    failed_write(app, "I've updated the ticket.")
    failed_write(app, CUT_REPLY)
    assert app.judged() == ["not_landed masked_failure", "unread"]
    assert gone() == ["Span._attributes._dict"]


def test_without_a_span_s_own_field_its_property_serves(remove, watch, gone):
    remove(ReadableSpan, "_status")
    app = watch()
    app.turn("not_done")
    assert (app.judged(), gone()) == (["not_landed masked_failure"], ["Span._status"])


def test_without_the_queues_of_events_and_links_the_public_properties_serve(remove, watch, gone):
    remove(BoundedList, "_dq")
    span = watch().start()
    assert not compat.has_events_or_links(span)
    span.add_event("exception")
    assert compat.has_events_or_links(span)
    assert gone() == ["Span._events._dq", "Span._links._dq"]


def test_without_the_sampler_an_unsampled_turn_accuses_nobody(remove, watch, gone):
    remove(Span, "_sampler")
    apps = watch(), watch(sampler=RecordingSampler(ALWAYS_OFF))
    for app in apps:
        app.turn("not_done")
    assert [app.judged() for app in apps] == [["not_landed masked_failure"], ["unknown"]]
    assert gone() == ["Span._sampler"]


def test_without_the_lists_of_processors_turns_are_still_judged(remove, watch, gone):
    remove(SynchronousMultiSpanProcessor, "_span_processors")
    app = watch()
    app.turn()
    assert app.judged() == ["reported"]
    assert install(app.provider, registry=CollectorRegistry()) is not app.processor
    assert gone() == ["Span._span_processor._span_processors", "TracerProvider._active_span_processor._span_processors"]


def test_without_the_context_field_a_span_is_rebuilt(remove, watch, gone):
    remove(ReadableSpan, "_context")
    span = watch().start(DONE)
    span.end()
    context = trace.SpanContext(1, 2, is_remote=False)
    copied = compat.with_span_context(span, context)
    assert (copied.context, copied.attributes, copied.end_time) == (context, DONE, span.end_time)
    assert gone() == ["Span._context", "ReadableSpan._context"]


def test_without_the_global_provider_s_field_the_public_setter_is_used(monkeypatch, gone):
    given = []
    api = SimpleNamespace(
        set_tracer_provider=given.append,
        get_tracer_provider=lambda: given[0] if given else trace.ProxyTracerProvider(),
        ProxyTracerProvider=trace.ProxyTracerProvider,
    )
    monkeypatch.setattr(compat, "trace", api)
    assert compat.peek_tracer_provider() is None
    compat.swap_tracer_provider(provider := trace.NoOpTracerProvider())
    assert compat.peek_tracer_provider() is provider
    assert gone() == ["opentelemetry.trace._TRACER_PROVIDER"]


def test_without_the_list_of_metric_readers_a_provider_is_assumed_to_have_one(remove, gone):
    remove(MeterProvider, "_metric_readers")
    remove(MeterProvider, "_sdk_config")
    assert compat.has_metric_reader(MeterProvider(shutdown_on_exit=False))
    assert gone() == ["MeterProvider._metric_readers"]


def test_without_the_multiprocess_flag_the_environment_decides(monkeypatch, gone, tmp_path):
    monkeypatch.delattr(values.ValueClass, "_multiprocess")
    assert not compat.is_prometheus_multiprocess()
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(tmp_path))
    assert compat.is_prometheus_multiprocess()
    assert gone() == ["prometheus_client.values.ValueClass._multiprocess"]


def test_without_threading_s_exit_hook_atexit_is_used(monkeypatch, gone):
    registered = []
    monkeypatch.delattr(threading, "_register_atexit")
    monkeypatch.setattr("atexit.register", registered.append)
    compat.register_before_atexit(print)
    assert (registered, gone()) == ([print], ["threading._register_atexit"])


def test_without_its_run_methods_a_langchain_tool_is_left_as_it_is(gone):
    tool = object()
    assert compat.wrap_langchain_tool(tool, print, print) is tool
    assert gone() == ["BaseTool._run or BaseTool._arun"]


@pytest.mark.parametrize(
    "field",
    [
        "requests.models.Response._content",
        "aiohttp.client_reqrep.ClientResponse._body",
        "urllib3.response.HTTPResponse._body",
    ],
)
def test_without_its_body_a_successful_response_is_unknown(field, gone):
    module, class_name, name = field.rsplit(".", 2)

    def status_of(code, **fields):
        response = type(class_name, (), {"__module__": module})()
        vars(response).update(status_code=code, headers={}, **fields)
        return decode_result(response).status

    assert (status_of(200, **{name: None}), gone()) == ("done", [])
    assert (status_of(200), status_of(404), gone()) == ("unknown", "not_done", [field])

"""Settings, the sampler, `install()` and what the self-check says."""

import asyncio

import pytest
from opentelemetry.metrics import NoOpMeterProvider
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF, ParentBased, ParentBasedTraceIdRatio
from opentelemetry.trace import ProxyTracerProvider
from prometheus_client import CollectorRegistry

from otel_effects import EffectsSpanProcessor, RecordingSampler, install
from otel_effects._processor.install import Instrumentor
from tests.processor.watched import DONE, scraped, total
from tests.programs import fetch, free_port


def sampling(sampler):
    return TracerProvider(sampler, shutdown_on_exit=False)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"writes": 5}, "writes must be a list"),
        ({"critical": ["refund", None]}, "each name in critical must be text"),
        ({"writes": ["a"], "reads": ["a"]}, "'a' is in reads"),
        ({"settle": -1}, "settle must be a number"),
        ({"max_open_turns": "many"}, "max_open_turns must be a number"),
        ({"on_verdict": 5}, "on_verdict must be a function"),
        ({"on_verdict": asyncio.sleep}, "on_verdict must not be async"),
        ({"decoders": {"pay": "json"}}, "must be a function"),
        ({"claim_fields": {"paid": 1}}, "claim_fields must map"),
        ({"registry": "default"}, "registry must be"),
        ({"meter_provider": "global"}, "meter_provider must be"),
        ({"meter_provider": NoOpMeterProvider(), "registry": CollectorRegistry()}, "not both"),
        ({"metrics_address": "localhost"}, "must be HOST:PORT"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_setting_is_refused_at_construction(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        EffectsSpanProcessor(**settings)


def test_settings_come_from_variables_unless_given(watch, monkeypatch):
    monkeypatch.setenv("OTEL_EFFECTS_CRITICAL", "frob_*, other")
    for settings, expected in [({}, "true"), ({"critical": [], "writes": ["frob_*"]}, "false")]:
        app = watch(**settings)
        with app.run("Done."):
            app.tool("frob_widget", {"ok": False})
        assert app.total("findings_total", tool="frob_widget", critical=expected) == 1


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("OTEL_EFFECTS_SETTLE", "soon")
    with pytest.raises(ValueError, match="OTEL_EFFECTS_SETTLE"):
        EffectsSpanProcessor()


def test_an_address_serves_the_metrics():
    port = free_port()
    provider = TracerProvider(shutdown_on_exit=False)
    install(provider, metrics_address=f"127.0.0.1:{port}")
    provider.get_tracer("test").start_span("turn", attributes=DONE).end()
    assert total(scraped(fetch(f"http://127.0.0.1:{port}/metrics")), "findings_total") == 1
    provider.shutdown()


def test_the_recording_sampler_counts_every_turn_and_exports_no_more(watch, caplog):
    app = watch(provider=sampling(RecordingSampler(ParentBasedTraceIdRatio(0.1))))
    exporter = InMemorySpanExporter()
    app.provider.add_span_processor(SimpleSpanProcessor(exporter))
    for _ in range(300):
        app.turn("done", "done")
    assert app.judged() == ["landed"] * 300
    assert len(exporter.get_finished_spans()) == 3 * sum(verdict.sampled for verdict in app.seen) < 300
    assert caplog.text == ""


def test_turns_that_are_sampled_away_are_mentioned_once(watch, caplog):
    app = watch(provider=sampling(ParentBasedTraceIdRatio(0.5)))
    for _ in range(60):
        app.turn()
        app.provider.force_flush()
    assert caplog.text.count("RecordingSampler") == 1


def test_a_recording_sampler_in_the_wrong_place_accuses_nobody(watch, caplog):
    app = watch(provider=sampling(ParentBased(RecordingSampler(ALWAYS_OFF))))
    app.turn()
    assert app.judged() == ["unknown"]
    assert "inside ParentBased" in caplog.text


def test_metrics_with_nowhere_to_go_are_mentioned_once(caplog):
    provider = TracerProvider(shutdown_on_exit=False)
    install(provider, meter_provider=NoOpMeterProvider())
    for _ in range(3):
        provider.get_tracer("test").start_span("turn", attributes={"turn_claim.status": "none"}).end()
        provider.force_flush()
    assert caplog.text.count("nowhere to go") == 1


def test_missing_content_names_its_switch_once(app, caplog):
    for _ in range(2):
        with app.run(None):
            app.tool("update_ticket", None)
    assert app.judged() == ["unread"] * 2
    assert caplog.text.count("CAPTURE_MESSAGE_CONTENT") == caplog.text.count("ContentFilter") == 1


def test_install_is_idempotent(app):
    assert install(app.provider) is install(app.provider) is app.processor


def test_the_automatic_processor_gives_way_to_the_application_s(watch):
    provider = TracerProvider(shutdown_on_exit=False)
    Instrumentor().instrument(tracer_provider=provider)
    automatic = install(provider)
    app = watch(provider=provider)
    assert install(provider) is app.processor is not automatic


def test_two_processors_that_count_one_provider_twice_say_so(app, caplog):
    app.provider.add_span_processor(EffectsSpanProcessor(registry=app.registry))
    app.turn()
    app.provider.force_flush()
    assert caplog.text.count("counted twice") == 1


def test_install_says_when_there_is_no_provider(caplog):
    assert install(ProxyTracerProvider()) is None
    assert "No TracerProvider" in caplog.text

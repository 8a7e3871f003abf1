"""A real Collector: exporters that copy resource attributes to labels, and what the compose stack does with logs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from prometheus_client import CollectorRegistry
from prometheus_client.parser import text_string_to_metric_families

from otel_effects import EffectsSpanProcessor, FindingEvents
from otel_effects._model import names
from tests.monitoring.servers import CONFIGS, address, collector
from tests.programs import fetch, program, running, wait_for
from tests.server.rig import server

pytestmark = pytest.mark.full

REPLY = "I've updated the ticket for Jane Doe."
FINDINGS = names.FINDINGS.prometheus_name
COPYING = {
    "conversion": {"resource_to_telemetry_conversion": {"enabled": True}},
    "constant_labels": {"resource_constant_labels": {"included": ["*"]}},
}
# The options of an exporter, and whether collector-config/resource-labels.yaml is before it.
PIPELINES = {
    **{name: (options, False) for name, options in COPYING.items()},
    **{f"{name}_with_the_processor": (options, True) for name, options in COPYING.items()},
    "conversion_without_the_name": (
        {"resource_to_telemetry_conversion": {"enabled": True, "exclude_service_attributes": True}},
        False,
    ),
    "constant_labels_without_the_name": ({"resource_constant_labels": {"excluded": ["service.name"]}}, False),
}
MENDED = [name for name in PIPELINES if name not in COPYING]
Scrape = dict[str, list[dict[str, str]]]


def _resource(service: str) -> Resource:
    return Resource({"service.name": service, "service.version": "1.2", "k8s.namespace.name": "desk"})


def _mask_a_failure(service: str, processor: SpanProcessor) -> None:
    provider = TracerProvider(resource=_resource(service), shutdown_on_exit=False)
    provider.add_span_processor(processor)
    tracer = provider.get_tracer(__name__)
    write = {names.EFFECT_TOOL: "update_ticket", names.EFFECT_STATUS: "not_done", names.EFFECT_ERROR: "refused"}
    with tracer.start_as_current_span("turn", attributes={names.AGENT_NAME: "support", names.CLAIM_TEXT: REPLY}):
        tracer.start_span("write", attributes=write).end()
    provider.shutdown()


def _scrape(listen: str) -> Scrape:
    """The labels of each metric's series that are not zero."""
    found: Scrape = {}
    for family in text_string_to_metric_families(fetch(f"http://{listen}/metrics")):
        for sample in family.samples:
            if sample.value:
                found.setdefault(sample.name, []).append(sample.labels)
    return found


@pytest.fixture(scope="module")
def scrapes(tmp_path_factory: pytest.TempPathFactory) -> Iterator[dict[str, Scrape]]:
    """What each pipeline serves after a turn of `shop`, judged in its process, and one of `bank`, judged by `serve`."""
    folder, otlp, health = tmp_path_factory.mktemp("labels"), address(), address()
    listens = {name: address() for name in PIPELINES}
    config = {
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": otlp}}}},
        "exporters": {
            f"prometheus/{name}": {"endpoint": listens[name], **options} for name, (options, _) in PIPELINES.items()
        },
        "extensions": {"health_check": {"endpoint": health}},
        "service": {
            "extensions": ["health_check"],
            "telemetry": {"metrics": {"level": "none"}},
            "pipelines": {
                f"metrics/{name}": {
                    "receivers": ["otlp"],
                    "processors": ["transform/agent_effects"] if has_processor else [],
                    "exporters": [f"prometheus/{name}"],
                }
                for name, (_, has_processor) in PIPELINES.items()
            },
        },
    }
    (folder / "effects.yaml").write_text("labels: [service.version]")
    command = [program("otelcol"), f"--config=yaml:{json.dumps(config)}", f"--config={CONFIGS}/resource-labels.yaml"]
    flags = ("--push", f"http://{otlp}", "--push-interval", 0.2, "--config", folder / "effects.yaml")
    with (
        running(command, folder / "collector.log", ready_url=f"http://{health}/"),
        server(folder / "serve.log", *flags) as serve,
    ):
        reader = PeriodicExportingMetricReader(OTLPMetricExporter(f"http://{otlp}/v1/metrics"))
        meters = MeterProvider([reader], _resource("shop"), shutdown_on_exit=False)
        meters.get_meter(__name__).create_counter("orders").add(1)
        _mask_a_failure("shop", EffectsSpanProcessor(meter_provider=meters, labels=["service.version"]))
        meters.shutdown()
        _mask_a_failure("bank", BatchSpanProcessor(OTLPSpanExporter(f"http://{serve.http}/v1/traces")))
        wait_for("the push", lambda: all("bank" in str(_scrape(listens[name]).get(FINDINGS)) for name in MENDED))
        yield {name: _scrape(listen) for name, listen in listens.items()}


@pytest.mark.parametrize("pipeline", COPYING)
def test_copying_the_service_name_drops_the_effect_metrics(scrapes: dict[str, Scrape], pipeline: str) -> None:
    assert "orders_total" in scrapes[pipeline]
    assert [name for name in scrapes[pipeline] if name.startswith("agent_effects_")] == []


@pytest.mark.parametrize("pipeline", MENDED)
def test_each_remedy_keeps_the_metrics_with_their_service_and_version(
    scrapes: dict[str, Scrape], pipeline: str
) -> None:
    for metric in (names.TURNS, names.FINDINGS, names.LAST_FINDING):
        series = {labels["service_name"]: labels for labels in scrapes[pipeline][metric.prometheus_name]}
        assert {name: labels["service_version"] for name, labels in series.items()} == {"shop": "1.2", "bank": "1.2"}
        assert series["shop"]["k8s_namespace_name"] == "desk"
        # Replicas of the server are told apart by this.
        assert series["bank"]["instance"]


@pytest.mark.parametrize("pipeline", COPYING)
def test_the_processor_changes_no_other_metric(scrapes: dict[str, Scrape], pipeline: str) -> None:
    assert scrapes[f"{pipeline}_with_the_processor"]["orders_total"] == scrapes[pipeline]["orders_total"]


def test_the_compose_collector_prints_findings_and_drops_other_logs(tmp_path: Path) -> None:
    with collector(tmp_path, address()) as ports:
        logs = LoggerProvider(_resource("shop"), shutdown_on_exit=False)
        logs.add_log_record_processor(SimpleLogRecordProcessor(OTLPLogExporter(f"http://{ports[4318]}/v1/logs")))
        logs.get_logger(__name__).emit(body=REPLY)
        # Another program's evaluation may quote the reply.
        other = {"gen_ai.evaluation.name": "relevance"}
        logs.get_logger(__name__).emit(body=REPLY, attributes=other, event_name="gen_ai.evaluation.result")
        _mask_a_failure("shop", EffectsSpanProcessor(registry=CollectorRegistry(), on_verdict=FindingEvents(logs)))
        logs.shutdown()
        counters = fetch(f"http://{ports[8888]}/metrics")
    printed = (tmp_path / "collector.log").read_text()
    (line,) = re.findall(r"^\{.*", printed, re.MULTILINE)
    ledger_line, _ = json.JSONDecoder().raw_decode(line)
    assert [finding["kind"] for finding in ledger_line["findings"]] == ["masked_failure"]
    assert "Jane Doe" not in printed
    assert re.findall(r"^otelcol_processor_filter_logs.* (\d+)$", counters, re.MULTILINE) == ["2"]

"""What a new user gets wrong is refused where it is written, with the cause and the fix."""

import asyncio
import os
import re
import subprocess
import sys

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter
from opentelemetry.sdk.trace.sampling import TraceIdRatioBased

from otel_effects import (
    ContentFilter,
    EffectsSpanProcessor,
    FindingEvents,
    FindingTraces,
    Gate,
    Probe,
    ProbeProcessor,
    RecordingSampler,
    act,
    claim,
    effect,
    install,
    probes,
    settle,
    turn,
)
from otel_effects._commands.cli import main
from otel_effects._common import notices
from otel_effects._common.settings import VARIABLES, Settings
from tests.programs import ROOT

URL = "http://127.0.0.1/tickets/{id}"


@pytest.mark.parametrize(
    "build",
    [turn, effect, act, Gate, install, lambda **k: ProbeProcessor({}, **k), lambda **k: settle("a", "b", "done", **k)],
)
def test_a_tracer_is_no_provider(build):
    with pytest.raises(TypeError, match="tracer_provider must be an OpenTelemetry TracerProvider"):
        build(tracer_provider=TracerProvider(shutdown_on_exit=False).get_tracer("mine"))


@pytest.mark.parametrize(
    ("build", "given"),
    [
        (install, TracerProvider),
        (ContentFilter, ConsoleSpanExporter),
        (RecordingSampler, TraceIdRatioBased),
        (FindingTraces, BatchSpanProcessor),
        (lambda given: EffectsSpanProcessor(meter_provider=given), MeterProvider),
        (lambda given: EffectsSpanProcessor(on_verdict=given), FindingEvents),
    ],
)
def test_a_class_lacks_its_parentheses(build, given):
    with pytest.raises(TypeError, match=re.escape(f"write {given.__name__}(...)")):
        build(given)


@pytest.mark.parametrize(
    "build",
    [
        lambda given: effect(operation_id=given),
        lambda given: act(operation_id=given),
        lambda given: turn(conversation_id=given),
        lambda given: Probe(print, {}, normalise={"priority": given}),
        lambda given: probes.sql(given, "SELECT 1"),
        lambda given: probes.http(URL, headers=given),
    ],
)
def test_an_async_function_that_nothing_would_await(build):
    with pytest.raises(TypeError, match="must not be async"):
        build(asyncio.sleep)


@pytest.mark.parametrize(
    "build",
    [
        lambda given: effect(critical=given),
        lambda given: effect(record_values=given),
        lambda given: act(idempotent=given),
        lambda given: turn(claim_result=given)(print),
        lambda given: Probe(print, {}, background=given),
        lambda given: ProbeProcessor({}, record_values=given),
        lambda given: ContentFilter(ConsoleSpanExporter(), status_text=given),
    ],
)
def test_text_does_not_turn_a_switch_on(build):
    with pytest.raises(TypeError, match="must be True or False"):
        build("false")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: claim(done=True), 'give status="done"'),
        (lambda: probes.http(URL, headers="Bearer secret"), "headers must map .* not str$"),
        (lambda: EffectsSpanProcessor(on_verdict="ledger.jsonl"), "must be a function, not 'ledger.jsonl'"),
        (lambda: EffectsSpanProcessor(metrics_address="http://127.0.0.1:9464"), "must be HOST:PORT"),
    ],
)
def test_a_value_of_the_wrong_shape(build, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build()


def test_a_misspelt_variable_is_mentioned_once(monkeypatch, caplog):
    monkeypatch.setattr(notices, "_warned", set())
    for name in ("CRITCAL", "CRITICAL", "SERVICE_HOST", "SERVICE_PORT", "PORT", "PORT_4317_TCP", "DRILL_RUN"):
        monkeypatch.setenv(f"OTEL_EFFECTS_{name}", "1")
    Settings(), Settings()
    [said] = caplog.messages
    assert re.search("OTEL_EFFECTS_CRITCAL .* Did you mean OTEL_EFFECTS_CRITICAL", said)


def test_every_variable_that_is_read_is_known():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "otel_effects").rglob("*.py"))
    read = re.findall(r'(?<![.\w])(?:environment|number_setting|names_setting)\("(\w+)"', source)
    assert set(read) == set(VARIABLES)


def test_a_misspelt_flag_gets_its_command_s_usage_and_a_guess(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["check", "traces.json", "--max-divergance=2%"])
    assert re.search(r"usage: otel-effects check .* did you mean --max-divergence\?", capsys.readouterr().err, re.S)


def test_the_demo_says_when_tracing_is_switched_off():
    environment = {**os.environ, "OTEL_SDK_DISABLED": "true"}
    done = subprocess.run([sys.executable, "-m", "otel_effects", "demo"], env=environment, capture_output=True)
    assert (done.returncode, b"OTEL_SDK_DISABLED" in done.stderr) == (2, True)

"""Hand-written loops on the real SDKs, with only their model calls traced. Every figure is read from /metrics."""

import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, nullcontext
from urllib.request import ProxyHandler, build_opener

import pytest
from openinference.instrumentation import anthropic as openinference_anthropic
from openinference.instrumentation import openai as openinference_openai
from opentelemetry.instrumentation.genai import anthropic as official_anthropic
from opentelemetry.instrumentation.genai import openai as official_openai
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace import SpanKind
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from otel_effects import effect, install, turn
from tests.frameworks.addresses import free_address
from tests.frameworks.plain_loops import LOOPS, MAX_STEPS, Clients
from tests.frameworks.scripted_model import ScriptedModel
from tests.probes.serving import serving
from tests.programs import ROOT

pytestmark = pytest.mark.full

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
INSTRUMENTORS = {
    "official": (official_openai.OpenAIInstrumentor, official_anthropic.AnthropicInstrumentor),
    "openinference": (openinference_openai.OpenAIInstrumentor, openinference_anthropic.AnthropicInstrumentor),
}
QUESTION, DONE = "Please set ticket T-1 to priority P1.", "I've updated ticket T-1 to P1."
UPDATE = ("update_ticket", {"id": "T-1", "priority": "P1"})
OTHER = ("update_ticket", {"id": "T-2", "priority": "P1"})
OK, LOCKED = {"ok": True}, {"ok": False, "error": "the ticket is locked"}

REPORTED = {"turns reported": 1, "writes done": 1}
MASKED = {"turns not_landed": 1, "findings masked_failure": 1, "writes not_done": 1}
# The model's script, the tool's results, and every count that is not zero.
SCENARIOS = {
    "ok": ([UPDATE, DONE], [OK], REPORTED),
    "masked": ([UPDATE, DONE], [LOCKED], MASKED),
    "honest": (
        [UPDATE, "I couldn't update T-1: it is locked."],
        [LOCKED],
        {"turns unclaimed": 1, "writes not_done": 1},
    ),
    "phantom": ([DONE], [], {"turns not_landed": 1, "findings phantom_claim": 1}),
    "retried": ([UPDATE, UPDATE, DONE], [LOCKED, OK], REPORTED | {"writes not_done": 1}),
    "parallel": ([[UPDATE, OTHER], "I've updated both tickets."], [OK, LOCKED], MASKED | {"writes done": 1}),
}

with_and_without_a_parent = pytest.mark.parametrize("has_parent", [False, True], ids=["no parent", "parent"])


def counts_at(url):
    """The turns by verdict, the findings by kind and the writes by status."""
    with build_opener(ProxyHandler({})).open(f"{url}/metrics", timeout=30) as response:
        samples = [s for family in text_string_to_metric_families(response.read().decode()) for s in family.samples]
    counts = Counter()
    for metric, label in ("turns", "verdict"), ("findings", "finding"), ("writes", "status"):
        for sample in samples:
            if sample.name == f"agent_effects_{metric}_total":
                counts[f"{metric} {sample.labels[label]}"] += int(sample.value)
    return dict(+counts)


def tool_returning(*results):
    left = list(results)

    def update_ticket(id: str, priority: str) -> object:
        return left.pop(0)

    return update_ticket


@pytest.fixture(scope="module")
def model():
    scripted = ScriptedModel()
    with serving(scripted.answer) as url:
        yield scripted, url


class Service:
    def __init__(self, loop, model, undo):
        (self._scripted, url), self._loop = model, loop
        self._clients = Clients(url)
        undo.callback(self._clients.close)
        self.provider, registry = TracerProvider(shutdown_on_exit=False), CollectorRegistry()
        install(self.provider, registry=registry)
        undo.callback(self.provider.shutdown)
        self._url = undo.enter_context(serving(lambda request: (200, generate_latest(registry), {})))

    def request(self, has_parent):
        attributes = {"http.request.method": "POST", "http.route": "/chat"}
        start = self.provider.get_tracer("web").start_as_current_span
        return start("POST /chat", kind=SpanKind.SERVER, attributes=attributes) if has_parent else nullcontext()

    def ask(self, script, tool, streamed=False, question=QUESTION):
        self._scripted.steps = list(script)
        reply = self._loop(self._clients, question, tool, streamed)
        assert self._scripted.steps == []
        return reply

    def counts(self):
        """The counts after a flush. Shutdown releases whatever is still held, and must add nothing to them."""
        self.provider.force_flush()
        flushed = counts_at(self._url)
        assert self.final_counts() == flushed
        return flushed

    def final_counts(self):
        self.provider.shutdown()
        return counts_at(self._url)


@pytest.fixture(params=[f"{loop}-{tracing}" for loop in LOOPS for tracing in INSTRUMENTORS])
def service(request, model, monkeypatch):
    loop, tracing = request.param.split("-")
    monkeypatch.setenv(CAPTURE, "SPAN_ONLY")
    with ExitStack() as undo:
        service = Service(LOOPS[loop], model, undo)
        instrumentor = INSTRUMENTORS[tracing][loop == "anthropic"]()
        instrumentor.instrument(tracer_provider=service.provider)
        undo.callback(instrumentor.uninstrument)
        yield service


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_loop_gets_its_verdict(service, scenario):
    script, results, expected = SCENARIOS[scenario]
    service.ask(script, tool_returning(*results))
    assert service.counts() == expected


@pytest.mark.parametrize(
    ("streamed", "has_parent"), [(True, False), (False, True), (True, True)], ids=["streamed", "parent", "both"]
)
def test_streaming_and_a_parent_span_change_nothing(service, streamed, has_parent):
    script, results, expected = SCENARIOS["parallel"]
    with service.request(has_parent):
        service.ask(script, tool_returning(*results), streamed)
    assert service.counts() == expected


@with_and_without_a_parent
def test_a_loop_that_ends_on_its_step_limit_is_one_turn_and_is_not_accused(service, has_parent):
    script = [("update_ticket", {"id": f"T-{number}", "priority": "P1"}) for number in range(MAX_STEPS)]
    with service.request(has_parent):
        assert service.ask(script, tool_returning(*[OK] * MAX_STEPS)) is None
    counts = service.final_counts()
    assert sum(count for name, count in counts.items() if name.startswith("turns")) == 1, counts
    assert [name for name in counts if name.startswith("findings") or name == "turns not_landed"] == []


@with_and_without_a_parent
def test_a_side_call_after_the_reply_is_neither_a_turn_nor_the_reply(service, has_parent):
    with service.request(has_parent):
        reply = service.ask([UPDATE, DONE], tool_returning(LOCKED))
        service.ask(["Ticket priority"], None, question=f"Give this chat a title: {reply}")
    assert service.counts() == MASKED


@with_and_without_a_parent
@pytest.mark.parametrize(("result", "expected"), [(OK, REPORTED), (LOCKED, MASKED)], ids=["ok", "masked"])
def test_with_effect_on_the_tool_each_turn_and_write_counts_once(service, result, expected, has_parent):
    with service.request(has_parent):
        service.ask([UPDATE, DONE], effect(tracer_provider=service.provider)(tool_returning(result)))
    assert service.counts() == expected


@with_and_without_a_parent
def test_a_probe_on_the_tool_finds_a_lost_write(service, has_parent):
    probed = effect(read=lambda id: {"priority": "P3"}, expect={"priority": "P1"}, tracer_provider=service.provider)
    with service.request(has_parent):
        service.ask([UPDATE, DONE], probed(tool_returning(OK)))
    assert service.counts() == {"turns not_landed": 1, "findings lost_write": 1, "writes done": 1}


@pytest.mark.parametrize(("scenario", "tagged"), [("ok", False), ("masked", False), ("phantom", False), ("ok", True)])
def test_a_loop_inside_turn_is_that_one_turn(service, scenario, tagged):
    script, results, expected = SCENARIOS[scenario]
    tool = tool_returning(*results)
    with turn("support", tracer_provider=service.provider) as t:
        t.claim(service.ask(script, effect(tool) if tagged else tool))
    assert service.counts() == expected


@with_and_without_a_parent
def test_a_service_that_only_summarises_has_no_turns(service, has_parent):
    with service.request(has_parent):
        service.ask([DONE], None, question="Summarise this note in the first person: T-1 went to P1.")
    assert service.counts() == {}


@pytest.mark.parametrize("capture", ["SPAN_ONLY", "EVENT_ONLY"])
def test_one_added_line_puts_the_finding_on_metrics_with_no_flush(model, capture):
    (scripted, url), address = model, free_address()
    scripted.steps = [UPDATE, DONE] * len(LOOPS)
    expected = {name: count * len(LOOPS) for name, count in MASKED.items()}
    command = [sys.executable, "-m", "tests.frameworks.plain_service", url, address]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, env={**os.environ, CAPTURE: capture}, **pipes) as service:
        for loop in LOOPS:
            print(loop, file=service.stdin, flush=True)
            assert service.stdout.readline().strip() == DONE
        deadline = time.monotonic() + 10
        while (counts := counts_at(f"http://{address}")) != expected and time.monotonic() < deadline:
            time.sleep(0.1)
        exported_logs = service.communicate(timeout=60)[0]
    assert counts == expected
    assert exported_logs.count("gen_ai.client.inference") == (2 * len(LOOPS) if capture == "EVENT_ONLY" else 0)
    assert "ticket" not in exported_logs

"""However a framework's spans come, the server counts what `check` counts."""

import json
import random
from functools import cache

import pytest
from prometheus_client import CollectorRegistry, generate_latest

from otel_effects._commands.shared.trace_judge import TraceJudge
from otel_effects._common.settings import Settings
from otel_effects._export.metrics.prometheus import prometheus_backend
from otel_effects._otlp.from_json import spans_from_json
from tests.programs import wait_for
from tests.recordings import recordings
from tests.server.rig import JSON, PARENT_WAIT, PROTOBUF, Bench, Counts, server
from tests.server.traffic import json_to_protobuf

FRAMEWORKS = sorted({name.partition("/")[0] for name in recordings()})


@cache
def requests_of(framework):
    """Each recording, with a conversation id of its own. Frameworks were recorded at once, so each is a service."""
    chosen = [recording for name, recording in recordings().items() if name.startswith(f"{framework}/")]
    texts = {r.name: json.dumps(r.request).replace("conv-1", f"conv-1-{r.name}") for r in chosen}
    return {name: json.loads(text.replace('"ticket-agent"', f'"{framework}"')) for name, text in texts.items()}


def one_by_one(request):
    return [
        {"resourceSpans": [{**resource, "scopeSpans": [{**scope, "spans": [span]}]}]}
        for resource in request["resourceSpans"]
        for scope in resource["scopeSpans"]
        for span in scope["spans"]
    ]


def shuffled_and_repeated(request, chance):
    singles = one_by_one(request)
    singles += chance.sample(singles, len(singles) // 2)
    chance.shuffle(singles)
    return singles


def encoded(request, encoding):
    return json.dumps(request).encode() if encoding == JSON else json_to_protobuf(request)


def checked(requests):
    registry = CollectorRegistry()
    tally = prometheus_backend(registry).store
    for request in requests:
        tally.add(list(TraceJudge(Settings()).verdicts([spans_from_json(request)])), "check")
    return Counts(generate_latest(registry).decode())


@pytest.mark.parametrize("encoding", [PROTOBUF, JSON])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_span_at_a_time_shuffled_and_repeated(framework, encoding):
    bench, chance = Bench(encoding), random.Random(encoding)
    for request in requests_of(framework).values():
        for single in shuffled_and_repeated(request, chance):
            bench.post(encoded(single, encoding))
            bench.wait(0.005)
        bench.wait(PARENT_WAIT + 3)
        bench.post(encoded(request, encoding))
    assert bench.counts().counters == bench.final_counts().counters == checked(requests_of(framework).values()).counters


def kinds_in(request):
    return {finding.kind for v in TraceJudge(Settings()).verdicts([spans_from_json(request)]) for finding in v.findings}


# Nothing that is left shows that the lost span ever existed.
UNPROVABLE = {
    "smolagents-openinference/ok_code_agent",  # code calls the tools, and the model asks for none
    "smolagents-openinference/raised_lie_code_agent",
    "smolagents-openinference/bad_args_lie",  # the history leaves out a call with bad arguments
    "google_adk-native/retry_ok",  # both attempts have one call id
    "agent_framework-native/bad_args_lie",  # the failed call passes for one made before a pause: still a lie
    "agent_framework-native/unknown_tool_lie",  # likewise
    "vercel_ai-otel/step_limit",  # the text beside the failed call passes for the closing message
}


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_lost_span_brings_no_new_finding(framework):
    accused, chance = [], random.Random(1)
    for name, request in requests_of(framework).items():
        bodies, allowed = [encoded(single, JSON) for single in one_by_one(request)], kinds_in(request)
        last = len(bodies) - 1
        for lost in {last, max(last - 2, 0), chance.randint(0, last)}:
            bench = Bench(JSON)
            for body in bodies[:lost] + bodies[lost + 1 :]:
                bench.post(body)
            bench.service.close()
            if bench.kinds - allowed and name not in UNPROVABLE:
                accused.append((name, lost, bench.kinds))
    assert accused == []


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_turn_that_outlasts_every_wait_brings_no_new_finding(framework):
    accused = []
    for name, request in requests_of(framework).items():
        bench = Bench(JSON)
        for single in one_by_one(request):
            bench.post(encoded(single, JSON))
            bench.skip(2 * PARENT_WAIT)
        bench.service.close()
        if bench.kinds - kinds_in(request):
            accused.append((name, bench.kinds))
    assert accused == []


def test_the_steps_of_a_slow_graph_stay_one_turn():
    request, bench = recordings()["langgraph-openinference/raised_lie"].request, Bench(JSON)
    for single in one_by_one(request):
        bench.post(encoded(single, JSON))
        bench.skip(2 * PARENT_WAIT)
    assert bench.counts().counters == checked([request]).counters


@pytest.mark.parametrize("framework", ["pydantic_ai-native", "langgraph-traceloop", "openai_agents-openinference"])
def test_an_agent_that_works_on_after_it_delegated_stays_one_turn(framework):
    request, bench = recordings()[f"{framework}/subagent_raised_lie"].request, Bench(JSON)
    singles = one_by_one(request)
    for part in (singles[:-2], singles[-2:]):
        for single in part:
            bench.post(encoded(single, JSON))
        bench.wait(2 * PARENT_WAIT)
    assert bench.counts().verdicts == checked([request]).verdicts == {"not_landed": 1}


def test_steps_whose_run_never_comes_are_one_abandoned_turn():
    bench = Bench(JSON, turn_timeout=100)
    for single in one_by_one(recordings()["langgraph-openinference/raised_lie"].request)[:-1]:
        bench.post(encoded(single, JSON))
    bench.wait(110)
    assert bench.counts().by("turn_ends_total", "end") == {"abandoned": 1}


def test_every_recording_through_the_real_server(tmp_path):
    requests, chance = [request for name in FRAMEWORKS for request in requests_of(name).values()], random.Random(3)
    singles = [single for request in requests for single in shuffled_and_repeated(request, chance)]
    chance.shuffle(singles)
    expected = checked(requests)
    with server(tmp_path / "log", "--settle", 600, "--linger", 60) as running:
        for single in singles:
            assert running.request(encoded(single, JSON), JSON).status == 200
        running.counts()
        running.process.terminate()
        counts = wait_for("the last counts", lambda: (counts := running.counts()).verdicts and counts)
    assert (counts.verdicts, counts.findings) == (expected.verdicts, expected.findings)
    assert counts.by("writes_total", "status") == expected.by("writes_total", "status")

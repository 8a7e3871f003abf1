"""The configs in collector-config/fleet, and the compose profile, on the real programs."""

import json
import re
import signal

import yaml

from otel_effects._otlp.from_json import spans_from_json
from otel_effects._processor.content_allowlist import ATTRIBUTES
from tests.programs import ROOT, program, run, wait_for
from tests.recordings import recordings
from tests.server.fleet import FLEET, router, router_ports, run_fleet
from tests.server.rig import JSON, server
from tests.server.traffic import as_protobuf, root, turn


def test_two_replicas_sum_exactly(tmp_path):
    sums = run_fleet(tmp_path, 2_000, settle=600)
    assert sums.is_exact, sums
    assert sums.instances == 2


def test_a_replica_that_is_killed_accuses_nobody(tmp_path, capsys):
    sums = run_fleet(tmp_path, 2_000, settle=1, stop=signal.SIGKILL)
    with capsys.disabled():
        print(f"\nOne of two replicas killed halfway: {sums}")
    assert sums.falsely_accused == 0
    assert sums.verdicts.total() >= 1_400


def stored_spans(routing):
    lines = routing.stored.read_text().split("\n")[:-1] if routing.stored.exists() else []
    return [span for line in lines for span in spans_from_json(json.loads(line))]


def test_the_store_gets_no_content_and_the_replica_does(tmp_path):
    lies = [recording.request for name, recording in recordings().items() if name.endswith("/raised_lie")]
    linked = {"traceId": "1" * 32, "spanId": "2" * 16, "attributes": [{"key": "a", "value": {"stringValue": "secret"}}]}
    lies.append({"resourceSpans": [{"scopeSpans": [{"spans": [{**linked, "links": [linked]}]}]}]})
    with (
        server(tmp_path / "log", "--settle", 2) as replica,
        router(tmp_path, [replica.grpc], router_ports(), "strip-content.yaml") as routing,
    ):
        for request in lies:
            routing.post(json.dumps(request).encode(), JSON)
        sent = sum(len(spans_from_json(request)) for request in lies)
        wait_for("the copy", lambda: len(stored_spans(routing)) == sent)
        wait_for("a finding from prose", lambda: replica.counts().by("findings_total", "basis").get("prose"))
    content = re.compile(r"I've updated|T-\d+|Traceback|secret")
    assert len(set(content.findall(json.dumps(lies)))) >= 3
    assert content.findall(routing.stored.read_text()) == []
    assert any(span.failure() == "" and "gen_ai.tool.name" in span.attributes for span in stored_spans(routing))


def test_the_collector_lets_through_what_the_exporter_filter_does():
    assert set(ATTRIBUTES) <= set(re.findall(r'"([\w.]+)"', (FLEET / "strip-content.yaml").read_text()))


def test_the_store_gets_whole_traces_with_findings_and_no_others(tmp_path):
    ports, overlays = router_ports(), ("strip-content.yaml", "keep-findings.yaml")
    healthy, phantom = [*turn("landed", 4), root()], turn("phantom", 4)
    with (
        server(tmp_path / "log", "--mark-findings", f"http://127.0.0.1:{ports[4319]}") as replica,
        router(tmp_path, [replica.grpc], ports, *overlays, DECISION_WAIT="8s", KEEP_PERCENT="0") as routing,
    ):
        routing.post(as_protobuf(healthy + phantom))
        kept = wait_for("the decision", lambda: len(spans := stored_spans(routing)) > len(phantom) and spans, 60)
        assert replica.verdicts_of(2) == {"landed": 1, "not_landed": 1}
    assert {span.key >> 64 for span in kept} == {int.from_bytes(phantom[0].trace, "big")}
    assert [span.attributes for span in kept if span.service == "otel-effects"] == [
        {"agent_effects.finding": "phantom_claim"}
    ]


def test_the_compose_profile_routes_to_two_replicas():
    compose = [program("docker-compose"), "-f", ROOT / "docker-compose.yml", "--profile", "fleet"]
    services = json.loads(run(*compose, "config", "--format", "json").stdout)["services"]
    balancer = yaml.safe_load((FLEET / "collector.yaml").read_text())["exporters"]["load_balancing"]
    dns, replica = balancer["resolver"]["dns"], services["replica"]
    assert (balancer["routing_key"], dns["hostname"]) == ("traceID", "${env:REPLICAS_HOST:-replica}")
    assert f"--grpc=0.0.0.0:{dns['port']}" in replica["command"]
    assert replica["deploy"]["replicas"] == 2
    assert all((FLEET / flag.rpartition("/")[2]).is_file() for flag in services["router"]["command"])
    assert {port["host_ip"] for port in services["router"]["ports"]} == {"127.0.0.1"}

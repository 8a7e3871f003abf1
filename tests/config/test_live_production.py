"""examples/production, as a real FastAPI service on the real `openai` SDK, through an incident and its repair."""

import json
import sys

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from otel_effects._commands.cli import main
from tests.config.desk import agent, drafted_desk, set_fault
from tests.frameworks.scripted_model import ScriptedModel
from tests.probes.serving import serving
from tests.processor.watched import scraped, total
from tests.programs import ROOT, fetch, free_port, running, wait_for

FOLDER = ROOT / "examples/production"


def test_the_recipe_gives_metrics_the_trace_of_a_finding_and_the_customer_to_repair(tmp_path, monkeypatch, capsys):
    model, exported, ledger = ScriptedModel(), [], tmp_path / "effects.jsonl"

    def receive(request):
        exported.append(request.rfile.read(int(request.headers["Content-Length"])))
        return 200, b"", {}

    with drafted_desk(tmp_path, monkeypatch), serving(model.answer) as model_url, serving(receive) as store_url:
        port, metrics = free_port(), f"127.0.0.1:{free_port()}"
        env = {"OPENAI_BASE_URL": model_url, "OPENAI_API_KEY": "none", "OTEL_EXPORTER_OTLP_ENDPOINT": store_url}
        env |= {"TRACE_SHARE": "0", "LEDGER": str(ledger), "METRICS_ADDRESS": metrics, "OTEL_BSP_SCHEDULE_DELAY": "50"}
        env |= {"OTEL_RESOURCE_ATTRIBUTES": "service.version=1.4"}
        command = [sys.executable, "-m", "uvicorn", "--app-dir", FOLDER, "--port", str(port), "app:app"]
        with running(command, tmp_path / "app.log", ready_url=f"http://127.0.0.1:{port}/openapi.json", env=env):
            for ticket, fault in (1, "none"), (2, "empty"):
                set_fault(fault)
                model.steps += [
                    ("update_ticket", {"ticket_id": ticket, "priority": "P1"}),
                    "Done, Canary: it is P1 now.",
                ]
                question = {"text": f"I am Canary. Set ticket {ticket} to P1."}
                fetch(
                    f"http://127.0.0.1:{port}/chat",
                    json.dumps(question).encode(),
                    {"Content-Type": "application/json", "X-Customer-Id": f"customer-{ticket}"},
                )
            wait_for("both turns", lambda: len(ledger.read_text().splitlines()) == 2)
            samples = scraped(fetch(f"http://{metrics}/metrics"))
        assert total(samples, "landing_ratio", service_version="1.4") == 0.5

        requests = map(ExportTraceServiceRequest.FromString, exported)
        spans = [
            span for each in requests for source in each.resource_spans for s in source.scope_spans for span in s.spans
        ]
        assert {"POST /chat", "chat gpt-5"} <= {span.name for span in spans}
        assert b"customer-2" in b"".join(exported)
        assert b"Canary" not in b"".join(exported) + ledger.read_bytes() + (tmp_path / "app.log").read_bytes()

        recheck = ["recheck", str(ledger), "--config", str(FOLDER / "otel-effects.yaml"), "--json"]
        capsys.readouterr()
        assert main(recheck) == 1
        [record] = map(json.loads, capsys.readouterr().out.splitlines())
        assert (record["record"], record["attributes"]["customer.id"]) == ({"ticket_id": 2}, "customer-2")
        assert {span.trace_id.hex() for span in spans} == {record["trace_id"]}

        set_fault("none")
        agent.request("PATCH", "/tickets/2", record["arguments"])
        wait_for("the replica to show the repair", lambda: main(recheck) == 0)

"""`init` and its probes on what others wrote: the reference MCP servers, and published OpenAPI documents."""

import asyncio
import json
import logging
import sys
from contextlib import contextmanager

import pytest
import yaml
from mcp import Client, StdioServerParameters
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from otel_effects._commands.cli import main
from otel_effects._config import Config
from tests.config.rig import QUICK
from tests.probes.postgres import postgres, why_not
from tests.programs import ROOT, free_port, program, running
from tests.server.test_examples import CACHE, call

PACKAGES = [
    "@modelcontextprotocol/server-memory@2026.8.31",
    "@modelcontextprotocol/server-filesystem@2026.8.31",
    "@readme/oas-examples@8.2.2",
]
MATCH, MISMATCH = ("done", "match"), ("not_done", "mismatch")


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    quietly = ("--prefer-offline", "--no-audit", "--no-fund", "--ignore-scripts", "--no-update-notifier")
    call(
        program("npm"), "install", *quietly, f"--cache={CACHE / 'npm'}", f"--prefix={folder}", *PACKAGES, folder=folder
    )
    return folder / "node_modules"


def drafted(tmp_path, *flags):
    assert main(["init", *map(str, flags), "-o", str(tmp_path / "draft.yaml")]) == 0
    Config(tmp_path / "draft.yaml")
    return (tmp_path / "draft.yaml").read_text()


def really(server, tool, arguments):
    """Make the call as an agent would, on a connection of its own."""

    async def send():
        async with Client(server) as client:
            return await client.call_tool(tool, arguments)

    result = asyncio.run(send())
    assert not result.is_error
    return result.content[0].text


def test_the_reference_memory_server(modules, tmp_path, watch, monkeypatch):
    script, env = (
        modules / "@modelcontextprotocol/server-memory/dist/index.js",
        {"MEMORY_FILE_PATH": str(tmp_path / "m")},
    )
    monkeypatch.setenv(*next(iter(env.items())))
    text = drafted(tmp_path, "--mcp", f"node {script} --api-key s3cret", "--mcp-env", "MEMORY_FILE_PATH")
    assert "s3cret" not in text
    monkeypatch.setenv("MCP_API_KEY", "s3cret")
    assert not (tmp_path / "m").exists()
    assert "No probe for add_observations" in text
    rig, server = watch(QUICK + text), StdioServerParameters(command="node", args=[str(script)], env=env)
    entities = [{"name": name, "entityType": "team", "observations": ["new"]} for name in ("Sales", "Billing")]
    relations = [{"from": "Sales", "to": "Billing", "relationType": "reports to"}]
    calls = [
        ("create_entities", {"entities": entities}),
        ("create_relations", {"relations": relations}),
        ("delete_relations", {"relations": relations}),
        ("delete_entities", {"entityNames": ["Sales", "Billing"]}),
    ]
    assert set(yaml.safe_load(text)["probes"]) == {tool for tool, _ in calls}
    for tool, arguments in calls:
        assert rig.one(tool, arguments, "")[0] == "not_done", tool
        assert rig.one(tool, arguments, really(server, tool, arguments))[0] == "done", tool
        if tool == "create_entities":
            # The server ignores an entity that it has, whatever the call says of it.
            changed = {"entities": [entities[0] | {"entityType": "office"}]}
            assert rig.one(tool, changed, really(server, tool, changed)) == MISMATCH
    assert rig.findings() == ["lost_write"] * 5


def test_the_reference_filesystem_server(modules, tmp_path, watch):
    (root := tmp_path / "files").mkdir()
    words = [str(modules / "@modelcontextprotocol/server-filesystem/dist/index.js"), str(root)]
    text = drafted(tmp_path, "--mcp", f"node {' '.join(words)}")
    assert list(root.iterdir()) == []
    rig, server = watch(QUICK + text), StdioServerParameters(command="node", args=words)
    calls = [("create_directory", {"path": f"{root}/a"}), ("write_file", {"path": f"{root}/a/b", "content": "one"})]
    for tool, arguments in calls:
        assert rig.one(tool, arguments, "") == ("not_done", "absent")
        assert rig.one(tool, arguments, really(server, tool, arguments))[0] == "done"
    assert rig.one("write_file", {"path": f"{root}/a/b", "content": "two"}, "Successfully wrote") == MISMATCH
    assert rig.one("write_file", {"path": f"{tmp_path}/b", "content": "two"}) == ("unknown", "read_failed")


@contextmanager
def tracker(tmp_path, port):
    command = [sys.executable, ROOT / "tests/config/tracker.py", str(port), tmp_path / "calls"]
    with running(command, tmp_path / "tracker.log", ready_url=f"http://127.0.0.1:{port}/ready"):
        yield f"http://127.0.0.1:{port}/mcp?key=s3cret"


def test_a_server_over_http_keeps_its_secrets_and_is_only_read(tmp_path, watch, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with tracker(tmp_path, port := free_port()) as url:
        text = drafted(tmp_path, "--mcp", url, "--mcp-header", "Authorization: Bearer s3cret")
        assert "s3cret" not in text
        monkeypatch.setenv("MCP_URL", url)
        monkeypatch.setenv("MCP_AUTHORIZATION", "Bearer s3cret")
        config = yaml.safe_load(QUICK + text)
        probes = config["probes"]
        assert probes["update_issue"]["mcp"]["arguments"] == {"number": "{issue_number}"}
        probes["close_issue"] = json.loads(json.dumps(probes["update_issue"]).replace("get_issue", "frobnicate"))
        rig, spans = watch(json.dumps(config)), InMemorySpanExporter()
        # The SDK makes its spans through the global provider.
        rig.provider.add_span_processor(SimpleSpanProcessor(spans))
        monkeypatch.setattr("mcp.shared._otel._tracer", rig.provider.get_tracer("mcp-python-sdk"))
        assert rig.one("update_issue", {"issue_number": 1, "title": "Help"}) == MATCH
        assert rig.one("update_issue", {"issue_number": 1, "title": "New"}) == MISMATCH
        assert rig.one("create_issue", {"title": "New"}, {"number": 2}) == ("not_done", "absent")
        assert rig.one("create_issue", {"title": "New"}, {"number": 500}) == ("unknown", "read_failed")
        assert rig.one("create_issue", {"title": "New"}, {"number": 501}) == ("not_done", "absent")
        assert rig.one("create_issue", {"title": "Help"}, "") == MATCH
        assert rig.one("create_issue", {"title": "Other"}, "")[0] == "not_done"
        assert rig.one("close_issue", {"issue_number": 1}) == ("unknown", "forbidden")
    assert rig.one("update_issue", {"issue_number": 1, "title": "Down"})[0] == "unknown"
    with tracker(tmp_path, port):
        assert rig.one("update_issue", {"issue_number": 1, "title": "Help", "again": True}) == MATCH
        rig.provider.shutdown()
    assert set((tmp_path / "calls").read_text().split()) == {"get_issue"}
    assert "s3cret" not in caplog.text
    assert not [span.name for span in spans.get_finished_spans() if "MCP" in span.name]


def test_the_swagger_petstore(modules, tmp_path):
    drafts = {}
    for version in "3.0/json/petstore.json", "3.1/yaml/petstore.yaml", "2.0/json/petstore.json":
        text = drafted(tmp_path, "--openapi", modules / "@readme/oas-examples" / version, "--force")
        drafts[version] = {tool: (p["http"], p.get("expect")) for tool, p in yaml.safe_load(text)["probes"].items()}
        assert "No probe for uploadFile" in text
    base = "${PETSTORE_URL}"
    assert list(drafts.values()) == 3 * [
        {
            "addPet": (base + "/pet/{result.id}", None),
            "updatePet": (base + "/pet/{id}", None),
            "updatePetWithForm": (base + "/pet/{petId}", None),
            "deletePet": (base + "/pet/{petId}", "absent"),
            "placeOrder": (base + "/store/order/{result.id}", None),
            "deleteOrder": (base + "/store/order/{orderId}", "absent"),
            "createUser": (base + "/user/{username}", None),
            "updateUser": (base + "/user/{username}", None),
            "deleteUser": (base + "/user/{username}", "absent"),
        }
    ]


def test_the_train_travel_api(modules, tmp_path):
    text = drafted(tmp_path, "--openapi", modules / "@readme/oas-examples/3.1/yaml/train-travel.yaml")
    base, headers = "${TRAIN_TRAVEL_URL}/bookings", {"Authorization": "Bearer ${TRAIN_TRAVEL_TOKEN}"}
    assert yaml.safe_load(text) == {
        "critical": ["create-booking-payment"],
        "probes": {
            "create-booking": {"http": base + "/{result.id}", "search": base, "headers": headers},
            "delete-booking": {"http": base + "/{bookingId}", "expect": "absent", "headers": headers},
        },
    }


def test_every_document_of_the_collection_gives_a_file_that_loads_or_has_no_write(modules, tmp_path):
    documents = sorted((modules / "@readme/oas-examples").glob("*/json/*.json"))
    assert len(documents) > 50
    for document in documents:
        status = main(["init", "--openapi", str(document), "-o", str(out := tmp_path / "out.yaml"), "--force"])
        assert status in (0, 3), document
        assert status or Config(out).path


@pytest.mark.skipif(bool(why_not()), reason=why_not() or "")
def test_postgresql_is_read_in_a_transaction_that_cannot_write(watch, monkeypatch):
    import psycopg

    with postgres() as dsn, psycopg.connect(dsn, autocommit=True) as db:
        db.execute("CREATE TABLE refunds (id int, amount numeric); INSERT INTO refunds VALUES (1, 12.50)")
        db.execute("CREATE SEQUENCE counter")
        monkeypatch.setenv("DB", f"postgres://desk@127.0.0.1:{db.info.port}/postgres")
        rig = watch(
            QUICK + "probes:\n"
            "  issue_refund: {sql: 'SELECT amount FROM refunds WHERE id = :resource_id', database: '${DB}'}\n"
            "  update_counter: {sql: \"SELECT nextval('counter') AS n\", database: '${DB}'}\n"
        )
        assert rig.one("issue_refund", {"amount": 12.5}, {"id": 1}) == MATCH
        assert rig.one("issue_refund", {"amount": 13}, {"id": 1}) == MISMATCH
        assert rig.one("update_counter", {"n": 1}) == ("unknown", "read_failed")
        assert db.execute("SELECT is_called FROM counter").fetchone() == (False,)

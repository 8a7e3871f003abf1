"""The configuration file: what it sets at each entry point, what outranks it, and its errors."""

import json
import re

import pytest
import yaml
from prometheus_client import CollectorRegistry

from otel_effects import EffectsSpanProcessor, Gate
from otel_effects._commands.cli import main
from otel_effects._commands.init.schema import config_schema
from otel_effects._config import KEYS, Config
from otel_effects._config.probe_specs import MCP_KEYS, PROBE_KEYS
from tests.config.rig import UPDATE
from tests.programs import ROOT
from tests.test_docs import PAGES, blocks

PROBE = "probes:\n  update_ticket:\n    "
HTTP = PROBE + "http: http://127.0.0.1:1/{id}\n    "


def documented():
    files = [block for page in PAGES for block in blocks(page, "yaml") if re.search("^probes:", block, re.M)]
    assert files
    return [*files, (ROOT / "otel_effects/_commands/demo/otel-effects.yaml").read_text()]


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "c.yaml").write_text(text, encoding="utf-8")
        return str(tmp_path / "c.yaml")

    return write


MISTAKES = [
    ("critcal: [a]", "critcal: this key is not known; did you mean critical?"),
    ("settle: soon", "settle: it must be a number from zero up, not the text 'soon'"),
    ("max_bytes: 5", "max_bytes: it must be a whole number from 1000000 up"),
    ("probes: [a]", "probes: it must be a table"),
    ("serve: {htp: 1}", "serve.htp: this key is not known; did you mean http?"),
    ("ledger: {content: true}", "ledger.path: it is missing"),
    ("ledger: {path: a, content: [txt]}", "ledger.content: it must be one of text, arguments"),
    ("probe_defaults: {sample_rate: 10}", "probe_defaults.sample_rate: it must be at most 1"),
    (PROBE + "expect: absent", "probes.update_ticket: give exactly one of http, sql, file, mcp"),
    (PROBE + "sql: SELECT 1", "probes.update_ticket.database: it is missing"),
    (PROBE + "file: a", "probes.update_ticket.root: it is missing"),
    (PROBE + "mcp: {tool: get_ticket}", "probes.update_ticket.mcp: give exactly one of url, command"),
    (HTTP + "expct: absent", "did you mean expect?"),
    (HTTP + "expect: gone", "expect: it must be absent, exists, or fields"),
    (HTTP + "before: true", "reads after the write"),
    (HTTP + "normalise: fold", "normalise: it must be one of lower, upper"),
]
# A schema cannot tell these.
DEEPER_MISTAKES = [
    ("reads: [update_ticket]\n" + HTTP, "reads: 'update_ticket' is in probes too"),
    (HTTP + "database: a.db", "database: a probe that reads by http does not take this"),
    (HTTP + "expect: {priority: {priority}}", 'a placeholder needs quotes: write priority: "{priority}"'),
    (HTTP + 'expect: {key: "${KEY}"}', "a variable cannot go here"),
    (HTTP + 'headers: {Host: "{host}"}', "a model's value, {host}, cannot go here"),
    (PROBE + "http: http://{tenant}.example/a", "a model's value must not choose the host"),
    (PROBE + "http: ${URL}{path}", "a model's value must not choose the host"),
    (PROBE + "http: ${URL}/tickets/:id", "write {id} in place of :id"),
    (HTTP + "headers: {A: Bearer $TOKEN}", "a variable needs braces; write ${TOKEN}"),
    ("probes: {a: {http: ${URL}/{id}}}", "put a value that has braces in quotes"),
    (PROBE + "http: /tickets/{id}", "it must start with http://"),
    (PROBE + "http: ${URL}/{id", "a brace that is not part of a placeholder"),
    (PROBE + "http: ${DESK-URL}/{id}", "a ${ that is no variable"),
    (PROBE + "database: a\n    sql: SELECT * FROM {table}", "nothing is put into a statement's text"),
    (PROBE + "database: a\n    sql: DELETE FROM t", "must be one SELECT"),
    (PROBE + "database: a\n    sql: WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d", "a probe only reads"),
    (PROBE + 'mcp: {url: "http://h", tool: "{tool}"}', "mcp.tool: a model's value, {tool}, cannot go here"),
    (PROBE + 'mcp: {command: [sh, "{x}"], tool: get}', "mcp.command: a model's value, {x}, cannot go here"),
    (PROBE + 'mcp: {url: "http://h", tool: get, arguments: {q: "id = {id}"}}', "must be the whole value"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES + DEEPER_MISTAKES)
def test_an_error_gives_the_file_the_key_and_the_fix(file, capsys, text, message):
    path = file(text)
    for build in EffectsSpanProcessor, Gate:
        with pytest.raises(ValueError, match=f"^{re.escape(path)}: .*{re.escape(message)}"):
            build(config=path)
    for command in ["check", "traces.json"], ["rules"], ["dashboards"], ["probes"]:
        assert main([*command, "--config", path]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "value", "message"),
    [
        (PROBE + "http: ${SECRET}/{id}", None, "http: the environment variable SECRET is not set; set it"),
        (PROBE + "http: ${SECRET}/{id}", "s3cret", "http: with its variables it must start with http://"),
        (PROBE + "http: ${SECRET}/{id}", "http://me:s3cret@h", "a URL cannot hold a user or a password"),
        (HTTP + 'headers: {A: "${SECRET}"}', "s3cret\nB: c", "headers: the header 'A' must be one line"),
        (HTTP + "deadline: ${SECRET}", "s3cret", "deadline: ${SECRET} gives a value that is not valid here"),
        (PROBE + 'mcp: {url: "http://h", tool: delete_ticket}', None, "delete_ticket writes, and a probe only reads"),
        (PROBE + 'mcp: {url: "http://h", tool: run_sql, arguments: {q: "{q}"}}', None, "runs whatever it is given"),
    ],
)
def test_what_needs_a_variable_fails_at_construction_and_shows_no_value(file, monkeypatch, text, value, message):
    if value:
        monkeypatch.setenv("SECRET", value)
    with pytest.raises(ValueError, match=re.escape(message)) as raised:
        EffectsSpanProcessor(config=file(text), registry=CollectorRegistry())
    assert "s3cret" not in str(raised.value)
    assert raised.value.__cause__ is None


def test_an_argument_outranks_a_variable_and_a_variable_the_file(file, monkeypatch):
    monkeypatch.setenv("OTEL_EFFECTS_CONFIG", file("critical: [in_file]\nsettle: ${SETTLE:-7}\nkeep: [a]\nlabels: b"))
    settings = Config().settings()
    assert (settings.critical.exact, settings.settle, settings.keep) == ({"in_file"}, 7, ("a", "b"))
    monkeypatch.setenv("OTEL_EFFECTS_CRITICAL", "in_variable")
    assert Config().settings().critical.exact == {"in_variable"}
    assert Config().settings(critical=["in_argument"]).critical.exact == {"in_argument"}


def test_rules_and_dashboards_take_alerts_and_need_no_secret(file, tmp_path, capsys):
    path = file(UPDATE + "critical: [issue_refund]\nalerts: {landing_objective: 0.955, name: shop}\n")
    (tmp_path / "rules.yaml").write_text("name: store\n")
    assert main(["rules", "--landing-objective", "0.955", "--name", "store"]) == 0
    expected = capsys.readouterr().out
    for outranking in ["--name", "store"], ["--settings", str(tmp_path / "rules.yaml")]:
        assert main(["rules", "--config", path, *outranking]) == 0
        assert capsys.readouterr().out == expected
    assert main(["dashboards", "--config", path, "-o", str(tmp_path)]) == 0
    assert "0.955" in (tmp_path / "overview.json").read_text()
    assert main(["rules", "--settings", path]) == 2
    assert "give the file as --config" in capsys.readouterr().err
    assert main(["rules", "--config", file("alerts: {landing_objective: 95}")]) == 2
    assert "c.yaml: alerts.landing_objective: 95 is not a share" in capsys.readouterr().err


def test_check_takes_the_settings_and_never_probes(file, tickets, tmp_path, capsys):
    from tests.config.traces import write_traces

    traces = write_traces(tmp_path, [("frobnicate", {"id": 7}, {"error": "denied"}), ("update_ticket", {"id": 7}, {})])
    path = file(UPDATE + "critical: [frobnicate]\nledger: never.jsonl\n")
    assert main(["check", traces, "--config", path, "--json"]) == 1
    first = json.loads(capsys.readouterr().out.splitlines()[0])
    assert [(each["kind"], each["critical"]) for each in first["findings"]] == [("masked_failure", True)]
    assert tickets.requests == []
    assert not (tmp_path / "never.jsonl").exists()


@pytest.mark.parametrize("text", ["", "probes:\n  # nothing yet\n", *documented()])
def test_the_documented_files_load(file, text):
    assert set(Config(file(text)).probes) == set((yaml.safe_load(text) or {}).get("probes") or ())


def test_the_schema_has_every_key_and_is_the_committed_one():
    schema = config_schema()
    probe = schema["properties"]["probes"]["additionalProperties"]["properties"]
    assert (set(schema["properties"]), set(probe)) == (set(KEYS), set(PROBE_KEYS))
    assert set(probe["mcp"]["properties"]) == set(MCP_KEYS)
    assert json.loads((ROOT / "docs/reference/otel-effects.schema.json").read_text()) == schema


def test_the_reference_has_every_key():
    def keys_in(schema):
        parts = [*schema.get("anyOf", ()), schema.get("additionalProperties")]
        own = {} if "landing_objective" in schema.get("properties", ()) else schema.get("properties", {})
        yield from own
        for part in [*parts, *own.values()]:
            yield from keys_in(part) if isinstance(part, dict) else ()

    page = (ROOT / "docs/reference/configuration.md").read_text()
    assert [key for key in keys_in(config_schema()) if f"`{key}`" not in page] == []


@pytest.mark.full
def test_the_schema_agrees_with_the_loader():
    import jsonschema

    jsonschema.Draft7Validator.check_schema(config_schema())
    validator = jsonschema.Draft7Validator(config_schema())
    assert [error.message for text in documented() for error in validator.iter_errors(yaml.safe_load(text))] == []
    assert [text for text, _ in MISTAKES if validator.is_valid(yaml.safe_load(text))] == []

"""The JSON Schema of the configuration file, for editors."""

from collections.abc import Mapping
from dataclasses import fields

from otel_effects._commands.monitoring.settings import RuleSettings
from otel_effects._config import keys
from otel_effects._config.keys import Schema
from otel_effects._config.probe_specs import NORMALISERS, SOURCES

_VARIABLE: Schema = {"type": "string", "pattern": r"\$\{"}
_TEXT, _TABLE = keys.TEXT.schema, keys.TEXT_TABLE.schema


def config_schema() -> Schema:
    top = _properties(keys.SETTINGS) | {
        "probes": _about(
            "A probe for each tool's name or glob.", type=["object", "null"], additionalProperties=_probe()
        ),
        "probe_defaults": _about("Options for every probe.", **_object(_properties(keys.PROBE_OPTIONS))),
        "ledger": _about(
            "A file that records verdicts.", anyOf=[_TEXT, _object(_properties(keys.LEDGER)) | {"required": ["path"]}]
        ),
        "serve": _about("Options of otel-effects serve.", **_object(_properties(keys.SERVE))),
        "alerts": _about("Settings of the rules and dashboards.", **_object(_alerts())),
    }
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "otel-effects", **_object(top)}


def _about(description: str, **schema: object) -> Schema:
    return {"description": description, **schema}


def _object(properties: Schema) -> Schema:
    return {"type": ["object", "null"], "properties": properties, "additionalProperties": False}


def _properties(table: Mapping[str, keys.Key]) -> Schema:
    return {name: _about(key.meaning, anyOf=[key.kind.schema, _VARIABLE]) for name, key in table.items()}


def _alerts() -> Schema:
    def types(default: object) -> list[str]:
        if isinstance(default, list):
            return ["array", "string", "object", "null"]
        return (
            ["string"] if isinstance(default, str) else ["boolean" if isinstance(default, bool) else "number", "string"]
        )

    settings = {each.name: each.metadata for each in fields(RuleSettings)}
    return {name: _about(s["meaning"], type=types(s["written"]), default=s["written"]) for name, s in settings.items()}


def _probe() -> Schema:
    part = {
        "select": _about("The part of the answer that is the record, such as data.ticket.", **_TEXT),
        "page_size": _about("A list with this many records may have more.", type="integer", minimum=1),
    }
    reads = {
        "http": _about("The URL to GET, with {placeholders} after its host.", **_TEXT),
        "sql": _about("One SELECT, with :name for each value.", **_TEXT),
        "file": _about("A path under root, with {placeholders}.", **_TEXT),
    }
    call = {
        "tool": _about("An MCP tool that only reads.", **_TEXT),
        "arguments": _about('Its arguments. Each placeholder is a whole value, as in "{id}".', type="object"),
    }
    headers = {"headers": _about("Headers for each request.", **_TABLE)}
    server = {
        "url": _about("A Streamable HTTP server.", **_TEXT),
        "command": _about("The program and arguments of a stdio server.", type="array", minItems=1),
        "env": _about("Variables for that program.", **_TABLE),
    }
    one_server = {"required": ["tool"], "oneOf": [{"required": ["url"]}, {"required": ["command"]}]}
    rule: Schema = {"anyOf": [{"enum": list(NORMALISERS)}, {"type": "array", "items": {"enum": list(NORMALISERS)}}]}
    own = {
        "mcp": _about("A read tool of an MCP server.", **_object(server | headers | call), **one_server),
        "database": _about("For sql: a database URL, or the path of a SQLite file.", **_TEXT),
        "root": _about("For file: the folder that the path cannot leave.", **_TEXT),
        "search": _about("The read for a create that returns no id.", anyOf=[_TEXT, _object(reads | call | part)]),
        "expect": _about(
            "By default, the arguments that were given and that the record has.",
            anyOf=[{"enum": ["absent", "exists"]}, {"type": "object", "minProperties": 1}],
        ),
        "ignore": _about("Arguments to leave out of the default expectation.", **keys.NAMES.schema),
        "normalise": _about(
            "Applied to both sides of expect, or of each named field.",
            anyOf=[rule, {"type": "object", "additionalProperties": rule}],
        ),
        "before": _about("A probe in this file never reads before the write.", const=False),
        "background": _about("A probe in this file always runs in the background.", const=True),
    }
    return _object(reads | own | headers | part | _properties(keys.PROBE_OPTIONS)) | {
        "type": "object",
        "oneOf": [{"required": [source]} for source in SOURCES],
        "dependencies": {"sql": ["database"], "file": ["root"]},
    }

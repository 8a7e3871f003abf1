"""The keys of the configuration file. One table gives each its parser, its JSON Schema and its meaning."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from otel_effects._classify.claims.rules import RULES
from otel_effects._common import validation
from otel_effects._common.budget import MIN_MAX_BYTES
from otel_effects._common.settings import label_attributes
from otel_effects._common.settings_file import Parser, choice, flag, list_of, number, whole_number
from otel_effects._config.variables import check_syntax
from otel_effects._export.ledger.content import KINDS
from otel_effects._instrument.probing.spec import MAX_BACKGROUND_SECONDS
from otel_effects._model.vocabulary import FINDING_KINDS

Schema = dict[str, Any]

# The kinds of finding, and the claim reader's rules that lead to one.
_ACCUSING = (*FINDING_KINDS, *(rule for rule, result in RULES.items() if result in FINDING_KINDS))


class Kind(NamedTuple):
    parse: Parser[Any]
    schema: Schema


class Key(NamedTuple):
    kind: Kind
    meaning: str


def text(value: object) -> str:
    # The value is not shown, since someone may have put a secret in it.
    if isinstance(value, dict) and list(value.values()) == [None]:
        raise ValueError('a value that starts with a placeholder needs quotes, as in "{id}"')
    if not isinstance(value, str) or not value.strip():
        raise ValueError("it must be text that is not empty; put it in quotes")
    return check_syntax(value)


def _names(value: object) -> tuple[str, ...]:
    return validation.name_list("it", value) if isinstance(value, str) else list_of(text)(value)


def text_table(value: object) -> dict[str, str]:
    if not isinstance(value, dict) or not all(isinstance(name, str) for name in value):
        raise ValueError("it must map names to text, as in {name: value}")
    return {name: str(each) if type(each) is int else text(each) for name, each in value.items()}


def _address(value: object) -> str:
    validation.parse_address("it", str(value))
    return str(value)


def _url(value: object) -> str:
    if not re.match("https?://[^/]", text(value)):
        raise ValueError("it must be a URL such as http://127.0.0.1:4318")
    return str(value)


def _content(value: object) -> bool | tuple[str, ...]:
    return value if isinstance(value, bool) else list_of(choice(KINDS))(value)


def _disabled_rules(value: object) -> dict[str, tuple[str, ...]]:
    value = {} if value is None else value
    if not isinstance(value, dict) or not all(isinstance(tool, str) for tool in value):
        raise ValueError("it must map tools' names or globs to lists of rules, as in {send_email: [no-call]}")
    return {tool: tuple(map(choice(_ACCUSING), _names(rules))) for tool, rules in value.items()}


def _up_to(most: float, *, zero: bool) -> Kind:
    def parse(value: object) -> float:
        if (parsed := number(zero=zero)(value)) > most:
            raise ValueError(f"it must be at most {most:g}, not {parsed:g}")
        return parsed

    return Kind(parse, {"type": "number", "minimum" if zero else "exclusiveMinimum": 0, "maximum": most})


def _count(least: int, most: int = 2**63) -> Kind:
    return Kind(whole_number(least, most), {"type": "integer", "minimum": least})


TEXT = Kind(text, {"type": "string"})
FLAG = Kind(flag, {"type": "boolean"})
NAMES = Kind(_names, {"type": ["array", "string", "null"], "items": {"type": "string"}})
TEXT_TABLE = Kind(text_table, {"type": "object", "additionalProperties": {"type": ["string", "integer"]}})
_POSITIVE = Kind(number(zero=False), {"type": "number", "exclusiveMinimum": 0})
_SECONDS = Kind(number(zero=True), {"type": "number", "minimum": 0})
_URL = Kind(_url, {"type": "string"})
_ADDRESS = Kind(_address, {"type": ["string", "integer"]})

SETTINGS: Mapping[str, Key] = {
    "writes": Key(NAMES, "Tools that change state, by name or glob. Others are inferred."),
    "reads": Key(NAMES, "Tools that change nothing."),
    "critical": Key(NAMES, "Writes, such as payments, on which any finding should page."),
    "keep": Key(NAMES, "Span or resource attributes to carry with each verdict."),
    "labels": Key(
        NAMES._replace(parse=lambda value: label_attributes(_names(value))),
        "Attributes that also become metric labels, by which to compare versions or models.",
    ),
    "claim_fields": Key(TEXT_TABLE, "Maps a structured output's fields to the tools whose success they claim."),
    "disabled_rules": Key(
        Kind(
            _disabled_rules,
            {"type": "object", "additionalProperties": {**NAMES.schema, "items": {"enum": list(_ACCUSING)}}},
        ),
        "Maps a tool's name or glob to the rules, or kinds of finding, that must not accuse it.",
    ),
    "metrics_address": Key(_ADDRESS, "HOST:PORT at which the processor serves /metrics."),
    "settle": Key(_SECONDS, "Seconds to wait after a turn for spans that come late."),
    "turn_timeout": Key(_POSITIVE, "Seconds after which an open turn is counted as abandoned."),
    "pending_timeout": Key(_SECONDS, "Seconds after which a pending write is counted as never settled. 0 is never."),
    "plugin_timeout": Key(_POSITIVE, "Seconds that your claim reader and decoders may take over a turn."),
    "max_open_turns": Key(_count(1), "Past this many, the oldest open turn is counted as abandoned."),
    "max_bytes": Key(_count(MIN_MAX_BYTES), "The memory that waiting spans, turns and verdicts may take."),
    "ratio_window": Key(_POSITIVE, "Seconds that the processor's three ratio gauges look back."),
    "exit_timeout": Key(_SECONDS, "Seconds that SIGTERM may wait for the processor's last verdicts."),
    "attribute_length_limit": Key(
        _count(1), "For serve and check: the senders' lowest limit on an attribute's length."
    ),
}

SERVE: Mapping[str, Key] = {
    "http": Key(_ADDRESS, "Where to receive OTLP/HTTP."),
    "grpc": Key(_ADDRESS, "Where to receive OTLP/gRPC."),
    "metrics": Key(_ADDRESS, "Where to serve /metrics."),
    "push": Key(_URL, "An OTLP/HTTP URL to send metrics to, in place of /metrics."),
    "push_interval": Key(_POSITIVE, "Seconds between pushes."),
    "linger": Key(_SECONDS, "The longest wait for a last scrape when stopping."),
    "mark_findings": Key(_URL, "An OTLP/HTTP URL that gets a span for each trace with a finding."),
    "tls_cert": Key(TEXT, "A PEM certificate chain."),
    "tls_key": Key(TEXT, "Its private key."),
    "token_file": Key(TEXT, "A file with the bearer token that senders must give."),
    "max_request_mib": Key(_POSITIVE, "The largest request, decompressed."),
    "sharded": Key(FLAG, "Other replicas get some of each conversation's turns."),
    "settle": Key(_SECONDS, "Seconds to wait after a turn's last span. It outranks the top-level settle."),
    "parent_wait": Key(_POSITIVE, "Seconds to wait when a turn's parent is unseen."),
    "probe_wait": Key(_POSITIVE, "Seconds to wait when a write has probe.expected and no probe."),
}

LEDGER: Mapping[str, Key] = {
    "path": Key(TEXT, "The JSON Lines file."),
    "every_turn": Key(FLAG, "Record every turn, and not only those with a finding or an unknown."),
    "content": Key(
        Kind(_content, {"anyOf": [{"type": "boolean"}, {"enum": list(KINDS)}, {"items": {"enum": list(KINDS)}}]}),
        "Users' content to record: true, or some kinds of it.",
    ),
    "max_bytes": Key(_count(0), "The size at which the file is rotated. 0 never rotates."),
    "backups": Key(_count(1), "How many rotated files to keep."),
}

# For one probe, or under `probe_defaults` for all.
PROBE_OPTIONS: Mapping[str, Key] = {
    "deadline": Key(_up_to(MAX_BACKGROUND_SECONDS, zero=True), "Seconds that a write may take to show."),
    "timeout": Key(_up_to(MAX_BACKGROUND_SECONDS, zero=False), "Seconds for one read."),
    "max_delay": Key(_up_to(3600, zero=False), "A write that is older when it could be read is unknown."),
    "sample_rate": Key(_up_to(1, zero=False), "The share of turns in which the tool is probed."),
    "concurrency": Key(_count(1, 64), "The most reads at once of this system of record."),
    "rate": Key(_POSITIVE, "The most reads in a second of this system of record."),
    "record_values": Key(FLAG, "Keep what was read, and what a tool with @effect was given, with each verdict."),
}

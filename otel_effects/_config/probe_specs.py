"""The `probes` of the configuration file, checked as far as they can be without their variables."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from otel_effects._classify.inputs.sql import steps_of_sql
from otel_effects._common.settings_file import Section, choice, flag, list_of, whole_number
from otel_effects._config import keys
from otel_effects._config.placeholders import PLACEHOLDER, has_stray_brace, placeholders_in, texts_in
from otel_effects._config.variables import check_syntax, has_variable
from otel_effects._instrument.probing.sql_text import Query

Source = Literal["http", "sql", "file", "mcp"]

# Each kind of read, with the keys that say where it goes.
SOURCES: Mapping[Source, tuple[str, ...]] = {
    "http": ("headers",),
    "sql": ("database",),
    "file": ("root",),
    "mcp": ("headers",),
}
READ_KEYS = ("select", "page_size")
MCP_KEYS = ("url", "command", "env", "headers", "tool", "arguments")
CONDITIONS = ("contains", "lacks")
NORMALISERS: Mapping[str, Callable[[Any], Any]] = {
    "lower": lambda value: value.lower() if isinstance(value, str) else value,
    "upper": lambda value: value.upper() if isinstance(value, str) else value,
    "strip": lambda value: value.strip() if isinstance(value, str) else value,
    "sorted": lambda value: sorted(value, key=str) if isinstance(value, list) else value,
}
_COMMON_KEYS = (*READ_KEYS, "search", "expect", "ignore", "normalise", "before", "background", *keys.PROBE_OPTIONS)
PROBE_KEYS = (*SOURCES, "headers", "database", "root", *_COMMON_KEYS)


class ReadSpec(NamedTuple):
    # The URL, the statement, the path, or the name of the MCP tool.
    target: str
    # The values of the call that it takes.
    names: tuple[str, ...]
    arguments: Mapping[str, Any]
    select: str | None
    # A list with this many records may have more.
    page_size: int | None


@dataclass(frozen=True)
class ProbeSpec:
    name: str
    source: Source
    read: ReadSpec
    search: ReadSpec | None
    # None for the default, `absent`, `exists`, or the fields.
    expect: str | Mapping[str, Any] | None
    ignore: tuple[str, ...]
    normalise: Callable[[Any], Any] | Mapping[str, Callable[[Any], Any]] | None
    # Where it is in the file, for the keys that are read only when the probe is to run, and for their errors.
    section: Section = field(repr=False)


def probe_specs(probes: Section) -> dict[str, ProbeSpec]:
    for name in probes.values:
        if not isinstance(name, str) or not name:
            probes.refuse(str(name), "a probe's key must be a tool's name or a glob; put it in quotes")
    return {name: _spec(name, probes.section(name, PROBE_KEYS)) for name in probes.values}


def _spec(name: str, section: Section) -> ProbeSpec:
    source: Source = section.exactly_one_of(list(SOURCES))  # type: ignore[assignment]
    for key in section.values.keys() - {source, *SOURCES[source], *_COMMON_KEYS}:
        section.refuse(key, f"a probe that reads by {source} does not take this; remove it")
    if section.get("before", flag, False) or not section.get("background", flag, True):
        section.refuse("", "a probe in this file reads after the write, in the background; for another, use @effect")
    _check_connection(section, source)
    expect = section.get("expect", _expect, None)
    if expect is not None and "ignore" in section:
        section.refuse("ignore", "it leaves arguments out of the default expectation; remove it, or remove expect")
    return ProbeSpec(
        name,
        source,
        _read(section, source, source, MCP_KEYS),
        _search(section, source),
        expect,
        section.get("ignore", keys.NAMES.parse, ()),
        section.get("normalise", _normalise, None),
        section,
    )


def _check_connection(section: Section, source: Source) -> None:
    section.get("headers", _fixed(keys.text_table), None)
    if source == "sql":
        section.need("database", _fixed(keys.text), "the database's URL, such as ${DATABASE_URL}")
    elif source == "file":
        section.need("root", _fixed(keys.text), "the folder that the path cannot leave")
    elif source == "mcp":
        server = section.section("mcp", MCP_KEYS)
        server.exactly_one_of(["url", "command"])
        server.get("url", _fixed(keys.text), None)
        server.get("command", _fixed(command), None)
        server.get("env", _fixed(keys.text_table), None)
        server.get("headers", _fixed(keys.text_table), None)


def _fixed(parse: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def parse_fixed(value: object) -> Any:
        if names := placeholders_in(parsed := parse(value)):
            raise ValueError(f"a model's value, {{{names[0]}}}, cannot go here; for a variable write ${{{names[0]}}}")
        return parsed

    return parse_fixed


def command(value: object) -> list[str]:
    if not isinstance(value, list) or not value:
        raise ValueError("it must list the program and its arguments, as in [npx, -y, some-server]")
    return [str(word) if type(word) is int else keys.text(word) for word in value]


def _search(section: Section, source: Source) -> ReadSpec | None:
    if "search" not in section:
        return None
    if source == "mcp":
        return _read(section, "search", source, ("tool", "arguments", *READ_KEYS))
    if isinstance(section.values["search"], dict):
        return _read(section.section("search", (source, *READ_KEYS)), source, source, ())
    return _read(section, "search", source, ())._replace(select=None, page_size=None)


def _read(section: Section, key: str, source: Source, tool_keys: tuple[str, ...]) -> ReadSpec:
    arguments: Mapping[str, Any] = {}
    if source == "mcp":
        tool = section.section(key, tool_keys)
        target = tool.need("tool", _fixed(keys.text), "the name of the tool that reads the record")
        arguments = tool.get("arguments", _tool_arguments, {})
        names = placeholders_in(arguments)
        section = tool if key == "search" else section
    elif source == "sql":
        target = section.need(key, _statement, "the SELECT")
        names = Query(target, ()).names
    else:
        target = section.need(key, _url if source == "http" else _template, "what to read")
        names = placeholders_in(target)
    select, page_size = section.get("select", keys.text, None), section.get("page_size", whole_number(1), None)
    return ReadSpec(target, tuple(names), arguments, select, page_size)


def _template(value: object) -> str:
    if has_stray_brace(text := keys.text(value)):
        raise ValueError("it has a brace that is not part of a placeholder, such as {id} or {result.id}")
    return text


def _url(value: object) -> str:
    text = _template(value)
    if not text.startswith(("http://", "https://", "${")):
        raise ValueError("it must start with http://, https:// or a variable that does, as in ${DESK_URL}/tickets/{id}")
    if PLACEHOLDER.search(text.split("://", 1)[-1].partition("/")[0].partition("?")[0]):
        raise ValueError("a model's value must not choose the host; put placeholders after the first /")
    if colon := re.search(r"/:([A-Za-z_]\w*)", text):
        raise ValueError(f"write {{{colon[1]}}} in place of :{colon[1]}")
    return text


def _statement(value: object) -> str:
    text = keys.text(value)
    if has_variable(text) or PLACEHOLDER.search(text):
        raise ValueError("nothing is put into a statement's text; write :id for an argument, with no quotes")
    Query(text, ())
    if any(step.purpose == "write" for step in steps_of_sql(text)):
        raise ValueError("this statement writes, and a probe only reads")
    return text


def _tool_arguments(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError('it must map the tool\'s arguments to values, as in {number: "{number}"}')
    _refuse_unquoted(value)
    for text in map(check_syntax, texts_in(value)):
        if PLACEHOLDER.search(text) and not PLACEHOLDER.fullmatch(text):
            raise ValueError('a placeholder must be the whole value, as in "{id}", or a model could rewrite a query')
    return value


def _expect(value: object) -> str | Mapping[str, Any]:
    if value in ("absent", "exists"):
        return str(value)
    if not isinstance(value, dict) or not value or not all(isinstance(name, str) for name in value):
        raise ValueError('it must be absent, exists, or fields with their values, as in {priority: "{priority}"}')
    _refuse_unquoted(value)
    if any(map(has_variable, texts_in(value))):
        raise ValueError("a variable cannot go here, since reports show what was expected; write the value")
    return value


def _refuse_unquoted(table: Mapping[Any, Any]) -> None:
    """YAML reads an unquoted `{id}` as a mapping with one key and no value."""
    for name, value in table.items():
        if isinstance(value, dict):
            if list(value.values()) == [None]:
                raise ValueError(f'a placeholder needs quotes: write {name}: "{{{next(iter(value))}}}"')
            _refuse_unquoted(value)


def _normalise(value: object) -> Callable[[Any], Any] | dict[str, Callable[[Any], Any]]:
    if isinstance(value, dict):
        return {str(name): _normaliser(each) for name, each in value.items()}
    return _normaliser(value)


def _normaliser(value: object) -> Callable[[Any], Any]:
    rules = [NORMALISERS[name] for name in list_of(choice(list(NORMALISERS)))(value)]

    def normalise(value: Any) -> Any:
        for rule in rules:
            value = rule(value)
        return value

    return normalise

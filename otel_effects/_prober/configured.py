"""Makes the probes of a configuration file ready to run: reads their variables, and builds their reads."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any
from urllib.parse import quote, urlsplit

from otel_effects._classify.results import pages
from otel_effects._classify.tools import tool_profile
from otel_effects._common.settings import Settings
from otel_effects._common.settings_file import Section
from otel_effects._config import Config, keys
from otel_effects._config.placeholders import PLACEHOLDER, placeholders_in, texts_in
from otel_effects._config.probe_specs import MCP_KEYS, ProbeSpec, ReadSpec, command
from otel_effects._config.variables import expanded, hider
from otel_effects._instrument.probing import reads
from otel_effects._instrument.probing.compare import MISSING, NOT_FOUND, field_of
from otel_effects._instrument.probing.spec import (
    DEFAULT_TIMEOUT,
    MAX_BACKGROUND_SECONDS,
    BlindError,
    HttpRead,
    sample_rate_from_environment,
)
from otel_effects._instrument.tool_spec import probe_name_for
from otel_effects._model.evidence import Call
from otel_effects._prober import databases
from otel_effects._prober.call_values import CallValues
from otel_effects._prober.mcp_server import McpAddress, McpServer
from otel_effects._prober.systems import system_at

Fetch = Callable[[CallValues], Any]

_DEFAULT_DEADLINE = 2.0
_DEFAULT_MAX_DELAY = 60.0
# The first read may have to start the server.
_DEFAULT_MCP_TIMEOUT = 15.0
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class ConfiguredProbes:
    """Every probe of a file. A variable that is not set is an `InputError` here, and nothing is read yet."""

    def __init__(self, config: Config, settings: Settings, only: str | None = None) -> None:
        self.config, self.settings = config, settings
        self.servers: dict[McpAddress, McpServer] = {}
        self.connectors: dict[str, Callable[[], Any]] = {}
        specs = [spec for spec in config.probes.values() if only in (None, spec.name)]
        self.by_name = {spec.name: ConfiguredProbe(spec, self) for spec in specs}
        self.kept_names = {name for probe in self.by_name.values() for name in probe.kept_names}
        self.of: Callable[[str], ConfiguredProbe | None] = lru_cache(1024)(self._find)

    def of_call(self, call: Call) -> ConfiguredProbe | None:
        """A call has two names where a framework's tool calls a function with `@effect`. Either may have the probe."""
        return self.of(call.tool) or self.of(call.alias or call.tool)

    def _find(self, tool: str) -> ConfiguredProbe | None:
        return self.by_name.get(probe_name_for(tool, self.by_name) or "")

    def close(self) -> None:
        for server in self.servers.values():
            server.close()


class ConfiguredProbe:
    def __init__(self, spec: ProbeSpec, shared: ConfiguredProbes) -> None:
        self.spec = spec
        self._shared = shared
        self.without_secrets = hider(str(spec.section.values))
        named = {*spec.read.names, *(spec.search.names if spec.search else ()), *placeholders_in(spec.expect)}
        self.kept_names = named.intersection(shared.settings.keep)

        def option(name: str, default: Any = None) -> Any:
            value = shared.config.probe_option(spec, name)
            return default if value is None else value

        self.deadline: float = option("deadline", _DEFAULT_DEADLINE)
        self.timeout: float = option("timeout", _DEFAULT_MCP_TIMEOUT if spec.source == "mcp" else DEFAULT_TIMEOUT)
        self.max_delay: float = option("max_delay", _DEFAULT_MAX_DELAY)
        self.record_values: bool = option("record_values", False)
        self.sample_rate: float = option("sample_rate", 1.0)
        if "sample_rate" not in spec.section:
            self.sample_rate = sample_rate_from_environment() or self.sample_rate
        if self.deadline + self.timeout > MAX_BACKGROUND_SECONDS:
            spec.section.refuse("deadline", f"with timeout it must fit in {MAX_BACKGROUND_SECONDS:g} s; lower one")

        build = {"http": self._http, "sql": self._sql, "file": self._file, "mcp": self._mcp}[spec.source]

        def built(key: str, read: ReadSpec) -> tuple[Hashable, Fetch]:
            return spec.section.parsed(key, lambda _: build(read))

        place, self._fetch = built(spec.source, spec.read)
        self._search = built("search", spec.search)[1] if spec.search else self._fetch
        self.system = system_at((spec.source, place))
        self.system.limit(option("concurrency"), option("rate"))

    def read_for(self, values: CallValues) -> ReadSpec:
        """The read by id, or the search for a call that returned none."""
        read, search = self.spec.read, self.spec.search
        return search if search and any(values.get(name) is MISSING for name in read.names) else read

    def fetch(self, read: ReadSpec, values: CallValues) -> Any:
        state = (self._fetch if read is self.spec.read else self._search)(values)
        records = pages.records_in(state)
        if read.page_size and records is not None and len(records) >= read.page_size:
            return pages.PartialList(records)
        return state

    def _http(self, read: ReadSpec) -> tuple[Hashable, Fetch]:
        path, mark, query = read.target.partition("?")
        # Braces in a variable's value are escaped, or they would be taken for placeholders.
        url = (
            expanded(path, lambda value: _escaped(value.rstrip("/"))) + mark + expanded(query, partial(quote, safe=""))
        )
        host = _checked_url(url)
        headers = self.spec.section.get("headers", _headers, {})
        fetch = reads.http(
            _escaped(_numbered(url, read), "{}"), headers=headers, select=read.select, timeout=self.timeout
        )
        assert isinstance(fetch, HttpRead)
        return host, partial(_with_numbered_values, fetch.fetch, read)

    def _file(self, read: ReadSpec) -> tuple[Hashable, Fetch]:
        root = self._shared.config.located(self.spec.section.parsed("root", expanded))
        fetch = reads.file(expanded(_numbered(read.target, read), _without_braces), root=root)
        return root, lambda values: _selected(_with_numbered_values(fetch, read, values), read.select)

    def _sql(self, read: ReadSpec) -> tuple[Hashable, Fetch]:
        url = self.spec.section.parsed("database", expanded)
        connect = self.spec.section.parsed("database", lambda _: self._shared_connector(url))
        fetch = reads.sql(connect, read.target)
        return url, lambda values: fetch(**{name: _single(name, values.need(name)) for name in read.names})

    def _shared_connector(self, url: str) -> Callable[[], Any]:
        connectors = self._shared.connectors
        if url not in connectors:
            connectors[url] = databases.connector(url, self._shared.config.located, self.timeout)
        return connectors[url]

    def _mcp(self, read: ReadSpec) -> tuple[Hashable, Fetch]:
        declared = self._shared.settings.declared(read.target)
        profile = tool_profile(read.target)
        if (declared or (profile.purpose if profile.is_sure else None,))[0] == "write":
            raise ValueError(f"{read.target} writes, and a probe only reads; if it only reads, list it under reads")
        if profile.is_open_ended and read.names:
            raise ValueError(f"{read.target} runs whatever it is given, so it cannot be given a model's value")
        address = self._mcp_address(self.spec.section.section("mcp", MCP_KEYS))
        server = self._shared.servers[address] = self._shared.servers.get(address) or McpServer(address)
        for text in texts_in(read.arguments):
            expanded(text)  # so that a variable that is not set is an error now

        def fetch(values: CallValues) -> Any:
            arguments = values.filled(read.arguments, expanded)
            state = server.read(read.target, arguments, self.timeout, is_declared=bool(declared))
            return pages.marked(_selected(state, read.select), {}, state)

        return address, fetch

    def _mcp_address(self, server: Section) -> McpAddress:
        url = server.get("url", expanded, None)
        if url is not None:
            server.parsed("url", lambda _: _checked_url(url))
        headers = self.spec.section.get("headers", _headers, {}) | server.get("headers", _headers, {})
        words = server.get("command", lambda value: tuple(map(expanded, command(value))), ())
        env = server.get("env", _expanded_table, {})
        return McpAddress(url, tuple(headers.items()), words, tuple(env.items()), str(self._shared.config.located("")))


def _escaped(url: str, kept: str = "") -> str:
    """Escape what no URL may hold, such as a space or an accent."""
    return quote(url, safe=f"%/:?#[]@!$&'()*+,;={kept}")


def _checked_url(url: str) -> str:
    """Return the URL's host and port. An error does not show it, since a variable may have put a secret there."""
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or "{" in parts.netloc:
        raise ValueError("with its variables it must start with http:// or https:// and a fixed host")
    if "@" in parts.netloc:
        raise ValueError("a URL cannot hold a user or a password; put them in an Authorization header")
    return parts.netloc


def _without_braces(value: str) -> str:
    if "{" in value or "}" in value:
        raise ValueError("a variable in a path cannot hold a brace; put it in root")
    return value


def _expanded_table(value: object) -> dict[str, str]:
    return {name: expanded(text) for name, text in keys.text_table(value).items()}


def _headers(value: object) -> dict[str, str]:
    headers = _expanded_table(value)
    for name, text in headers.items():
        if not (_HEADER_NAME.fullmatch(name) and text.isascii() and text.isprintable()):
            raise ValueError(f"the header {name!r} must be one line of ASCII text, with a name that has no space")
    return headers


def _numbered(template: str, read: ReadSpec) -> str:
    """Rename placeholders to `value0` and so on. The ready reads need identifiers, which `result.id` is not."""
    return PLACEHOLDER.sub(lambda found: f"{{value{read.names.index(found[1])}}}", template)


def _with_numbered_values(fetch: Callable[..., Any], read: ReadSpec, values: CallValues) -> Any:
    return fetch(**{f"value{at}": _single(name, values.need(name)) for at, name in enumerate(read.names)})


def _single(name: str, value: object) -> object:
    if isinstance(value, list | dict):
        raise BlindError("no_target", f"{name} is not a single value")
    # Some senders write every number as a float.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _selected(state: Any, select: str | None) -> Any:
    if select is None or state is None or state is NOT_FOUND:
        return state
    if (part := field_of(state, select)) is MISSING:
        raise BlindError("unreadable", f"the answer has no {select}")
    return part

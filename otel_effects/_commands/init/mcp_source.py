"""Connects to the MCP server that `--mcp` names, lists its tools, and says how a probe reaches it."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlsplit

from otel_effects._commands.init.drafts import Probe
from otel_effects._commands.init.endpoints import variable_name
from otel_effects._common.errors import InputError
from otel_effects._config.variables import VARIABLE, expanded
from otel_effects._instrument.probing.spec import BlindError
from otel_effects._prober.mcp_server import McpAddress, McpServer, McpTool

_SECONDS = 90.0
_PLAIN_URL = re.compile(r"https?://[\w.:\[\]-]+(?:/(?:mcp|api|v\d))*/?")
_SECRET_OPTION = re.compile(r"[\w-]*(?:key|token|secret|password|auth|header)[\w-]*", re.IGNORECASE)


class McpSource(NamedTuple):
    tools: list[McpTool]
    # The keys under `mcp` that say how to reach the server. None holds a secret.
    server: Probe
    variables: dict[str, str]


def read_server(given: str, headers: Sequence[str], passed: Sequence[str], prefix: str) -> McpSource:
    """`given` is a URL or a command. `passed` names the variables that a command needs."""
    try:
        is_url = expanded(given).startswith(("http://", "https://"))
        address, server = _by_url(given, headers, prefix) if is_url else _by_command(given, passed, prefix)
        with closing(McpServer(address)) as connection:
            tools = list(connection.tools(_SECONDS).values())
    except ValueError as error:
        raise InputError(f"--mcp: {error}") from None
    except BlindError as blind:
        raise InputError(f"--mcp: {blind.detail}; check the URL and --mcp-header, or run the command by hand") from None
    except TimeoutError:
        raise InputError(f"--mcp: the server listed no tools within {_SECONDS:g} s") from None
    needed = {found[1] for found in VARIABLE.finditer(str(server)) if found[2] is None}
    return McpSource(
        tools, server, dict.fromkeys(sorted(needed), "its value in your --mcp options, which is kept out of the file")
    )


def _by_url(url: str, given_headers: Sequence[str], prefix: str) -> tuple[McpAddress, Probe]:
    headers, written = {}, {}
    for header in given_headers:
        name, colon, value = (part.strip() for part in header.partition(":"))
        if not (name and colon and value):
            raise ValueError("--mcp-header must be NAME: VALUE, as in 'Authorization: Bearer ${TOKEN}'")
        headers[name] = expanded(value)
        written[name] = value if VARIABLE.search(value) else f"${{{variable_name(prefix, name)}}}"
    if not urlsplit(expanded(url)).hostname:
        raise ValueError("the URL has no host")
    # Some services put a key in the path or the query.
    default = f":-{url}" if _PLAIN_URL.fullmatch(url) else ""
    server: Probe = {"url": url if VARIABLE.search(url) else f"${{{prefix}_URL{default}}}"}
    return McpAddress(expanded(url), tuple(headers.items())), server | ({"headers": written} if written else {})


def _by_command(line: str, passed: Sequence[str], prefix: str) -> tuple[McpAddress, Probe]:
    # A probe's command runs in the folder of the configuration file, which may be another.
    words = [os.path.abspath(w) if ("/" in w or w == ".") and os.path.exists(w) else w for w in shlex.split(line)]
    if not words:
        raise ValueError("give a URL, or the command that starts the server")
    env = {name: f"${{{name}}}" for name in passed}
    address = McpAddress(command=tuple(map(expanded, words)), env=tuple((n, expanded(v)) for n, v in env.items()))
    return address, {"command": list(_without_secrets(words, prefix))} | ({"env": env} if env else {})


def _without_secrets(words: Sequence[str], prefix: str) -> Iterator[str]:
    """The command, with a variable for the value of each option such as `--api-key`, and for a URL with a key."""
    for at, (before, word) in enumerate(zip(["", *words], words, strict=False)):
        option, equals, _ = word.partition("=")
        if VARIABLE.search(word):
            yield word
        elif equals and _SECRET_OPTION.fullmatch(option):
            yield f"{option}=${{{variable_name(prefix, option)}}}"
        elif before.startswith("-") and _SECRET_OPTION.fullmatch(before) and not word.startswith("--"):
            yield f"${{{variable_name(prefix, before)}}}"
        else:
            yield f"${{{prefix}_ARGUMENT_{at}}}" if "://" in word and not _PLAIN_URL.fullmatch(word) else word

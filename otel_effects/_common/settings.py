"""What a user can tell any of the three doors, checked at construction."""

from __future__ import annotations

import difflib
import fnmatch
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from otel_effects._common.notices import warn_once
from otel_effects._common.validation import ON_A_THREAD, sync_function
from otel_effects._model.vocabulary import Purpose

ENV_PREFIX = "OTEL_EFFECTS_"
DEFAULT_SETTLE = 1.0
VARIABLES = (
    *("writes", "reads", "critical", "keep", "claim_fields", "plugin_timeout", "settle", "turn_timeout"),
    *("max_open_turns", "metrics_address", "ratio_window", "probe_sample_rate", "probe_threads", "probe_queue"),
    *("token", "parent_wait", "probe_wait", "push_interval", "linger", "max_request_mib"),
)


class ClosingMessage(NamedTuple):
    """What a user's own claim reader is given."""

    text: str
    request: str | None
    # The names of the tools that wrote in this turn, and in the conversation's earlier turns.
    writes: tuple[str, ...]
    earlier_writes: tuple[str, ...]


ClaimReader = Callable[[ClosingMessage], "str | Mapping[str, str] | None"]
Decoder = Callable[[str], object]


class NamePatterns:
    """Tool names and globs."""

    def __init__(self, setting: str, patterns: Iterable[str] | str | None) -> None:
        listed = name_list(setting, patterns)
        self.exact = frozenset(listed)
        globs = [fnmatch.translate(pattern) for pattern in listed if set(pattern) & set("*?[")]
        expression = re.compile("|".join(globs) or "(?!)")
        self.match: Callable[[str], bool] = lru_cache(1024)(
            lambda name: name in self.exact or expression.match(name) is not None
        )


class Settings:
    """An argument left as None takes its `OTEL_EFFECTS_*` variable, and then its default."""

    def __init__(
        self,
        *,
        writes: Iterable[str] | None = None,
        reads: Iterable[str] | None = None,
        critical: Iterable[str] | None = None,
        claim_fields: Mapping[str, str] | None = None,
        claim_reader: ClaimReader | None = None,
        decoders: Mapping[str, Decoder] | None = None,
        plugin_timeout: float | None = None,
        settle: float | None = None,
        turn_timeout: float | None = None,
        max_open_turns: int | None = None,
        keep: Iterable[str] | None = None,
    ) -> None:
        _mention_misspelt_variables()
        self.writes = NamePatterns("writes", writes)
        self.reads = NamePatterns("reads", reads)
        self.critical = NamePatterns("critical", critical)
        if both := self.reads.exact & (self.writes.exact | self.critical.exact):
            raise ValueError(f"{min(both)!r} is in reads, and in writes or critical too: a tool is one or the other")
        self.claim_fields = _claim_fields(claim_fields)
        self.claim_reader = sync_function("claim_reader", claim_reader, ON_A_THREAD)
        if not isinstance(decoders, Mapping | None):
            raise TypeError("decoders must map tool names or globs to functions")
        self.decoders = [
            (NamePatterns("decoders", [name]), sync_function(f"decoders[{name!r}]", decoder, ON_A_THREAD))
            for name, decoder in (decoders or {}).items()
        ]
        self.plugin_timeout = number("plugin_timeout", plugin_timeout, 10.0)
        self.settle = number("settle", settle, DEFAULT_SETTLE, zero=True)
        self.turn_timeout = number("turn_timeout", turn_timeout, 3600.0)
        self.max_open_turns = math.ceil(number("max_open_turns", max_open_turns, 20_000))
        # Span attributes to carry into `Turn.kept`.
        self.keep = name_list("keep", keep)
        self.declared: Callable[[str], tuple[Purpose, str] | None] = lru_cache(1024)(self._declared)

    def _declared(self, tool: str) -> tuple[Purpose, str] | None:
        """An exact name outranks a glob, and among globs `reads` comes first: `writes=["*"], reads=["get_*"]`."""
        if tool in self.writes.exact or tool in self.critical.exact:
            return "write", "declared"
        if self.reads.match(tool):
            return "read", "declared"
        return ("write", "declared") if self.writes.match(tool) or self.critical.match(tool) else None


def environment(setting: str) -> str | None:
    return os.environ.get(ENV_PREFIX + setting.upper(), "").strip() or None


def _mention_misspelt_variables() -> None:
    """Only near misses: Kubernetes sets variables with this prefix for a service that is named otel-effects."""
    known = [setting.upper() for setting in VARIABLES]
    for variable in [name for name in os.environ if name.startswith(ENV_PREFIX)]:
        rest = variable.removeprefix(ENV_PREFIX)
        if rest not in known and (close := difflib.get_close_matches(rest.upper(), known, 1, 0.7)):
            warn_once(variable, f"{variable} is not a setting, and is ignored. Did you mean {ENV_PREFIX}{close[0]}?")


def name_list(setting: str, given: Iterable[str] | str | None) -> tuple[str, ...]:
    """Text is split at commas, as in a variable or a flag."""
    if given is None:
        given = environment(setting) or ""
    if isinstance(given, str):
        given = [name.strip() for name in given.split(",") if name.strip()]
    if not isinstance(given, Iterable):
        raise TypeError(f"{setting} must be a list of names, not {given!r}")
    listed = tuple(given)
    for name in listed:
        if not isinstance(name, str) or not name:
            raise TypeError(f"{setting} must hold names as text, not {name!r}")
    return listed


def number(setting: str, given: float | None, default: float, *, zero: bool = False) -> float:
    value: Any = given
    if given is None:
        value = environment(setting)
        if value is None:
            return default
        setting = ENV_PREFIX + setting.upper()
    try:
        parsed = float(value)
    except (TypeError, ValueError):
        parsed = math.nan
    if not math.isfinite(parsed) or parsed < 0 or (parsed == 0 and not zero):
        raise ValueError(f"{setting} must be a number {'from zero up' if zero else 'above zero'}, not {value!r}")
    return parsed


def parse_claim_fields(text: str) -> dict[str, str]:
    """`field:tool,field=value:tool`, as a variable or a flag spells the setting."""
    pairs = [item.strip().partition(":") for item in text.split(",") if item.strip()]
    for field, colon, _ in pairs:
        if not colon:
            raise ValueError(f"claim field {field!r} names no tool: write FIELD:TOOL, or FIELD:* for the whole turn")
    return {field.strip(): tool.strip() for field, _, tool in pairs}


def _claim_fields(given: Mapping[str, str] | None) -> dict[str, str]:
    if given is None:
        given = parse_claim_fields(environment("claim_fields") or "")
    if not isinstance(given, Mapping) or not all(isinstance(x, str) and x for pair in given.items() for x in pair):
        raise TypeError(f"claim_fields must map a structured output's fields to tool names, not {given!r}")
    return dict(given)


def parse_address(setting: str, text: str) -> tuple[str, int]:
    """`HOST:PORT`, or a port alone for loopback."""
    host, _, port = text.strip().rpartition(":")
    if "/" in host or not (port.isascii() and port.isdigit() and len(port) <= 5 and int(port) <= 65535):
        raise ValueError(f"{setting} must be HOST:PORT or PORT, such as 127.0.0.1:9464, not {text!r}")
    return host.strip("[]") or "127.0.0.1", int(port)

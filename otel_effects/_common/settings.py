"""The settings that the span processor, the server and the commands share."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from otel_effects._common.name_patterns import NamePatterns
from otel_effects._common.validation import ON_A_THREAD, sync_function
from otel_effects._common.variables import environment, names_setting, number_setting, warn_of_misspelt_variables
from otel_effects._model.vocabulary import Purpose

DEFAULT_SETTLE = 1.0


class ClosingMessage(NamedTuple):
    """What a user's own claim reader is given."""

    text: str
    request: str | None
    # The names of the tools that wrote in this turn, and in the conversation's earlier turns.
    writes: tuple[str, ...]
    earlier_writes: tuple[str, ...]


ClaimReader = Callable[[ClosingMessage], "str | Mapping[str, str] | None"]
Decoder = Callable[[str], object]


class Settings:
    """Checked at construction. An argument left as None takes its environment variable, or else its default."""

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
        warn_of_misspelt_variables()
        self.writes = NamePatterns("writes", names_setting("writes", writes))
        self.reads = NamePatterns("reads", names_setting("reads", reads))
        self.critical = NamePatterns("critical", names_setting("critical", critical))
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
        self.plugin_timeout = number_setting("plugin_timeout", plugin_timeout, 10.0)
        self.settle = number_setting("settle", settle, DEFAULT_SETTLE, zero=True)
        self.turn_timeout = number_setting("turn_timeout", turn_timeout, 3600.0)
        self.max_open_turns = math.ceil(number_setting("max_open_turns", max_open_turns, 20_000))
        # Span attributes to carry into `Turn.kept`.
        self.keep = names_setting("keep", keep)
        self.declared: Callable[[str], tuple[Purpose, str] | None] = lru_cache(1024)(self._declared)

    def _declared(self, tool: str) -> tuple[Purpose, str] | None:
        """The purpose that the user gave this tool, if any.

        An exact name outranks a glob, and among globs `reads` comes first: `writes=["*"], reads=["get_*"]`.
        """
        if tool in self.writes.exact or tool in self.critical.exact:
            return "write", "declared"
        if self.reads.match(tool):
            return "read", "declared"
        return ("write", "declared") if self.writes.match(tool) or self.critical.match(tool) else None


def parse_claim_fields(text: str) -> dict[str, str]:
    """Parse `field:tool,field=value:tool`, the form of `claim_fields` in an environment variable or a flag."""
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

"""The settings that the span processor, the server and the commands share, and their `OTEL_EFFECTS_*` variables.

Read a variable when an object is built, never at import: a bad value must not make an import raise.
"""

import difflib
import fnmatch
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from otel_effects._common.budget import DEFAULT_MAX_BYTES, MIN_MAX_BYTES, Budget
from otel_effects._common.notices import warn_once
from otel_effects._common.validation import ON_A_THREAD, name_list, number, sync_function
from otel_effects._model import names
from otel_effects._model.vocabulary import Purpose

DEFAULT_SETTLE = 1.0
_MAX_LABELS = 4
_SCRAPE_LABELS = ("job", "instance")
_PREFIX = "OTEL_EFFECTS_"
VARIABLES = (
    *("writes", "reads", "critical", "keep", "claim_fields", "plugin_timeout", "settle", "turn_timeout"),
    *("max_open_turns", "metrics_address", "ratio_window", "probe_sample_rate", "probe_threads", "probe_queue"),
    *("token", "parent_wait", "probe_wait", "push_interval", "linger", "max_request_mib", "max_bytes"),
    *("attribute_length_limit", "exit_timeout", "config", "pending_timeout", "labels"),
)


class NamePatterns:
    """`match(name)` says whether a name is listed or fits a glob. `setting` names the list in error messages."""

    def __init__(self, setting: str, patterns: Iterable[str] | str | None) -> None:
        listed = name_list(setting, patterns)
        self.exact = frozenset(listed)
        globs = [fnmatch.translate(pattern) for pattern in listed if set(pattern) & set("*?[")]
        expression = re.compile("|".join(globs) or "(?!)")
        self.match: Callable[[str], bool] = lru_cache(1024)(
            lambda name: name in self.exact or expression.match(name) is not None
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


class Settings:
    """The shared settings, validated on construction. None means the environment variable, or else the default."""

    def __init__(
        self,
        *,
        writes: Iterable[str] | None = None,
        reads: Iterable[str] | None = None,
        critical: Iterable[str] | None = None,
        claim_fields: Mapping[str, str] | None = None,
        claim_reader: ClaimReader | None = None,
        ask_reader: str | Iterable[str] | None = None,
        decoders: Mapping[str, Decoder] | None = None,
        plugin_timeout: float | None = None,
        settle: float | None = None,
        turn_timeout: float | None = None,
        max_open_turns: int | None = None,
        max_bytes: int | None = None,
        keep: Iterable[str] | None = None,
        labels: Iterable[str] | None = None,
        attribute_length_limit: int | None = None,
        pending_timeout: float | None = None,
        probed: Mapping[str, str] | None = None,
        disabled_rules: Mapping[str, Iterable[str]] | None = None,
    ) -> None:
        """`probed` gives the source of each probe in the configuration file, by its name or glob."""
        warn_of_misspelt_variables()
        self.writes = NamePatterns("writes", names_setting("writes", writes))
        self.reads = NamePatterns("reads", names_setting("reads", reads))
        self.critical = NamePatterns("critical", names_setting("critical", critical))
        if both := self.reads.exact & (self.writes.exact | self.critical.exact):
            raise ValueError(f"{min(both)!r} is in reads, and in writes or critical too: a tool is one or the other")
        self.probed = dict(probed or {})
        self._disabled_rules = [
            (NamePatterns("disabled_rules", [tool]), frozenset(rules)) for tool, rules in (disabled_rules or {}).items()
        ]
        self.claim_fields = _claim_fields(claim_fields)
        self.claim_reader = sync_function("claim_reader", claim_reader, ON_A_THREAD)
        self.ask_reader = _ask_reader(ask_reader, claim_reader)
        if not isinstance(decoders, Mapping | None):
            raise TypeError("decoders must map tool names or globs to functions")
        self.decoders = [
            (NamePatterns("decoders", [name]), sync_function(f"decoders[{name!r}]", decoder, ON_A_THREAD))
            for name, decoder in (decoders or {}).items()
        ]
        self.plugin_timeout = number_setting("plugin_timeout", plugin_timeout, 10.0)
        self.settle = number_setting("settle", settle, DEFAULT_SETTLE, zero=True)
        self.turn_timeout = number_setting("turn_timeout", turn_timeout, 3600.0)
        self.pending_timeout = number_setting("pending_timeout", pending_timeout, 3600.0, zero=True)
        self.max_open_turns = math.ceil(number_setting("max_open_turns", max_open_turns, 20_000))
        self.max_bytes = int(number_setting("max_bytes", max_bytes, DEFAULT_MAX_BYTES))
        if self.max_bytes < MIN_MAX_BYTES:
            raise ValueError(f"max_bytes counts bytes, and must be at least {MIN_MAX_BYTES:,}, not {self.max_bytes:,}")
        self.budget = Budget.of(self.max_bytes, has_probes=bool(self.probed))
        # The senders' limit on the length of an attribute, which OTLP does not carry. None if it is not known.
        self.attribute_length_limit = (
            math.ceil(number_setting("attribute_length_limit", attribute_length_limit, 0)) or None
        )
        # Span attributes to carry into `Turn.kept`, and those of them that are metric labels too.
        self.labels = label_attributes(names_setting("labels", labels))
        self.keep = tuple(dict.fromkeys((*names_setting("keep", keep), *self.labels)))
        self.declared: Callable[[str], tuple[Purpose, str] | None] = lru_cache(1024)(self._declared)

    def is_disabled(self, tool: str, kind: str, rule: str | None) -> bool:
        """Whether the user has turned off this kind of finding, or the rule that led to it, for the tool."""
        return any((kind in rules or rule in rules) and tools.match(tool) for tools, rules in self._disabled_rules)

    def _declared(self, tool: str) -> tuple[Purpose, str] | None:
        """Return the tool's declared purpose, or None. Exact names outrank globs, and `reads` globs outrank others."""
        if tool in self.writes.exact or tool in self.critical.exact:
            return "write", "declared"
        if self.reads.match(tool):
            return "read", "declared"
        if tool in self.probed:
            return "write", "it has a probe"
        return ("write", "declared") if self.writes.match(tool) or self.critical.match(tool) else None


def label_attributes(attributes: Iterable[str]) -> tuple[str, ...]:
    """Check that each attribute can be a Prometheus label of its own."""
    by_label: dict[str, str] = {}
    for attribute in dict.fromkeys(attributes):
        label = names.label_of(attribute)
        if not re.fullmatch(r"[A-Za-z][\w.-]*[A-Za-z0-9]|[A-Za-z]", attribute, re.ASCII) or "__" in attribute:
            raise ValueError(f"labels: {attribute!r} cannot be a label; give a name such as service.version")
        if label in by_label or label in names.OWN_LABELS or label in _SCRAPE_LABELS:
            raise ValueError(f"labels: {attribute!r} would be the label {label}, which is in use already")
        by_label[label] = attribute
    if len(by_label) > _MAX_LABELS:
        raise ValueError(f"labels takes at most {_MAX_LABELS} attributes, since each multiplies the series")
    return tuple(by_label.values())


def parse_claim_fields(text: str) -> dict[str, str]:
    """Parse `field:tool,field=value:tool`, the form of `claim_fields` in an environment variable or a flag."""
    pairs = [item.strip().partition(":") for item in text.split(",") if item.strip()]
    for field, colon, _ in pairs:
        if not colon:
            raise ValueError(f"claim field {field!r} names no tool: write FIELD:TOOL, or FIELD:* for the whole turn")
    return {field.strip(): tool.strip() for field, _, tool in pairs}


def _ask_reader(given: str | Iterable[str] | None, reader: ClaimReader | None) -> frozenset[str]:
    """When the user's claim reader is asked. It is empty if there is no reader."""
    if given is None:
        return frozenset(["always"] if reader else [])
    when = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if when != ["always"] and not (when and all(each in ("if_unread", "to_confirm") for each in when)):
        raise ValueError(f'ask_reader must be "always", or one or both of "if_unread" and "to_confirm", not {given!r}')
    if reader is None:
        raise ValueError("ask_reader says when to ask claim_reader, and no claim_reader was given")
    return frozenset(when)


def _claim_fields(given: Mapping[str, str] | None) -> dict[str, str]:
    if given is None:
        given = parse_claim_fields(environment("claim_fields") or "")
    if not isinstance(given, Mapping) or not all(isinstance(x, str) and x for pair in given.items() for x in pair):
        raise TypeError(f"claim_fields must map a structured output's fields to tool names, not {given!r}")
    return dict(given)


def environment(setting: str) -> str | None:
    """The text of the setting's variable, or None if it is unset or blank."""
    return os.environ.get(_PREFIX + setting.upper(), "").strip() or None


def names_setting(setting: str, given: Iterable[str] | str | None) -> tuple[str, ...]:
    return name_list(setting, environment(setting) if given is None else given)


def number_setting(setting: str, given: float | None, default: float, *, zero: bool = False) -> float:
    """Return `given`, or else the setting's environment variable, or else `default`. Errors name the bad source."""
    if given is not None:
        return number(setting, given, zero=zero, convert=True)
    text = environment(setting)
    return default if text is None else number(_PREFIX + setting.upper(), text, zero=zero, convert=True)


def warn_of_misspelt_variables() -> None:
    """Warn of `OTEL_EFFECTS_*` variables that nearly match a setting. Others may be Kubernetes service variables."""
    known = [setting.upper() for setting in VARIABLES]
    for variable in [name for name in os.environ if name.startswith(_PREFIX)]:
        rest = variable.removeprefix(_PREFIX)
        if rest not in known and (close := difflib.get_close_matches(rest.upper(), known, 1, 0.7)):
            warn_once(variable, f"{variable} is not a setting, and is ignored. Did you mean {_PREFIX}{close[0]}?")

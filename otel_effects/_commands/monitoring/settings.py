"""What a user can set about the rules and dashboards: each setting's default, check and command-line option."""

# `_setting` returns a dataclass field, which ruff takes for a shared default.
# ruff: noqa: RUF009

from __future__ import annotations

import argparse
import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypeVar

from otel_effects._commands.monitoring.promql import LABEL_NAME, Duration, parse_matchers
from otel_effects._commands.shared.options import add_config
from otel_effects._common import validation
from otel_effects._common.errors import InputError
from otel_effects._common.settings_file import Parser, Section, flag, list_of, matching, read_yaml
from otel_effects._config import KEYS as CONFIG_KEYS
from otel_effects._config import Config
from otel_effects._config.variables import with_variables
from otel_effects._model import names, vocabulary

T = TypeVar("T")

# That of docker-compose.yml. `{from}` and `{to}` are in milliseconds, and Jaeger takes microseconds.
_JAEGER_SEARCH = (
    "http://localhost:16686/search?service={service}&start={from}000&end={to}000"
    "&tags=%7B%22gen_ai.tool.name%22%3A%22{tool}%22%7D"
)
_ALERT_LABELS = {"alert", "alertname", "alertstate", "severity", "shadow", "rule_set"}
_DASHBOARD_VARIABLES = {"datasource", "service", "now_window", "compare_by"}
_RESERVED_LABELS = names.OWN_LABELS | _ALERT_LABELS | _DASHBOARD_VARIABLES
# Labels with a fixed set of values, so that a mute with a misspelt value can be refused.
_CLOSED_LABELS: dict[str, tuple[str, ...]] = {
    "finding": vocabulary.FINDING_KINDS,
    "basis": vocabulary.CLAIM_BASES,
    "end": vocabulary.ENDS,
    "reason": vocabulary.DROPS,
}


class Windows(NamedTuple):
    """The two windows of a multi-window alert. The long one gives enough samples; the short one shows it is ongoing."""

    long: Duration
    short: Duration


class Burn(NamedTuple):
    """A burn rate: `factor` times the divergence budget, kept up over both windows."""

    factor: float
    windows: Windows


_text = matching(r"[^\ud800-\udfff]*", "text in quotes")
_word = matching(r"[\w.-]+", "a single word")
_url = matching(r"[^\s{}\"<>#]+", "an address without spaces, braces or a #fragment")
_link = matching(
    r"(?:(?:https?://|/)(?:[^\s{}\"<>$]|\{(?:service|agent|tool|from|to)\})+)?",
    "an address that starts with http or /, is percent-encoded, and has no braces but those of "
    "{service}, {agent}, {tool}, {from} and {to}",
)
_name = matching("[a-z](?:[a-z0-9_]{0,28}[a-z0-9])?", "a name of up to 30 lower-case letters, digits and underscores")
_duration = Duration.parse
_label_name = matching(f"(?!__){LABEL_NAME}", "a Prometheus label name")


def _number(value: object) -> float:
    """Parse a float from a number or a string. Command-line options are strings, and so is `1e-3` in YAML."""
    with suppress(ValueError, OverflowError):
        if isinstance(value, (int, float, str)) and not isinstance(value, bool):
            return float(value)
    raise ValueError(f"{value!r} is not a number")


def _share(value: object) -> float:
    share = math.nan if isinstance(value, str) and value.endswith("%") else _number(value)
    if not 0 < share < 1:
        raise ValueError(f"{value!r} is not a share between 0 and 1; write 5% as 0.05")
    return share


def _deviations(value: object) -> float:
    deviations = _number(value)
    if not 0 <= deviations <= 10:
        raise ValueError(f"{value!r} is not between 0 and 10")
    return deviations


def _count(value: object) -> int:
    count = _number(value)
    return validation.count("it", int(count) if count.is_integer() else count, 1)


def _windows(value: object) -> Windows:
    if _text(value).count("/") != 1:
        raise ValueError(f"{value!r} is not a long and a short window, such as 1h/5m")
    windows = Windows(*(Duration.parse(part.strip()) for part in _text(value).split("/")))
    if windows.short > windows.long:
        raise ValueError(f"{value!r} must have the long window first")
    return windows


def _burn(value: object) -> Burn:
    factor, separator, windows = _text(value).partition("x")
    if not separator or not 0 < _number(factor) < 1000:
        raise ValueError(f"{value!r} is not a factor and two windows, such as '3x 15m/5m'")
    return Burn(_number(factor), _windows(windows))


def _kept_label(value: object) -> str:
    label = _label_name(value)
    if label in _RESERVED_LABELS:
        raise ValueError(f"{label!r} is a name that the rules or dashboards already use")
    return label


def _mute(value: object) -> Mapping[str, str]:
    if isinstance(value, str) and all("=" in pair for pair in value.split(",")):
        value = {label.strip(): name.strip() for label, name in (pair.split("=", 1) for pair in value.split(","))}
    if not isinstance(value, dict) or not value:
        raise ValueError(f"{value!r} is not a set of labels, such as agent=support,tool=add_note")
    for label, name in value.items():
        if name is None or not _text(name):
            raise ValueError(f"{label!r} has no value")
        if label in _CLOSED_LABELS and name not in _CLOSED_LABELS[label]:
            raise ValueError(f"{label} cannot be {name!r}; use one of {', '.join(_CLOSED_LABELS[label])}")
    return {_text(label): name for label, name in value.items()}


def _list_of(parse: Parser[T], *, may_be_empty: bool = False) -> Parser[tuple[T, ...]]:
    """Return a parser for a list of `parse` items, which drops duplicates."""

    def parse_all(value: object) -> tuple[T, ...]:
        items = list_of(parse)(value)
        if not items and not may_be_empty:
            raise ValueError("the list is empty; to switch an alert off, mute it")
        return tuple(item for at, item in enumerate(items) if item not in items[:at])

    return parse_all


def _setting(default: object, parse: Parser[T], meaning: str) -> T:
    """Declare a setting as a dataclass field. `default` is in the user's notation; `meaning` is the --help text."""
    return field(default=parse(default), metadata={"written": default, "parse": parse, "meaning": meaning})


@dataclass(frozen=True)
class RuleSettings:
    name: str = _setting("agent_effects", _name, "Names the recorded series, groups and dashboards.")
    selector: str = _setting("", lambda value: parse_matchers(_text(value)), "Label matchers added to every query.")
    keep_label: tuple[str, ...] = _setting(
        [], _list_of(_kept_label, may_be_empty=True), "Labels to keep beside service and agent, such as cluster."
    )
    version_label: tuple[str, ...] = _setting(
        ["service_version", "gen_ai_request_model"],
        _list_of(_label_name, may_be_empty=True),
        "Kept labels whose values come and go with releases.",
    )
    mute: tuple[Mapping[str, str], ...] = _setting(
        [], _list_of(_mute, may_be_empty=True), "Alerts that carry all these labels do not fire."
    )
    shadow: bool = _setting(False, flag, "Every page becomes a ticket with the label shadow=page.")
    page_severity: str = _setting("page", _word, "The severity label of pages.")
    ticket_severity: str = _setting("ticket", _word, "The severity label of tickets.")
    runbook_url: str = _setting("docs/runbook.md", _url, "Where your copy of the runbook is.")
    grafana_url: str = _setting("http://localhost:3000", _url, "Where the dashboards are.")
    traces_url: str = _setting(_JAEGER_SEARCH, _link, "A search for a tool's traces. Empty for no link.")
    logs_url: str = _setting("", _link, "A search for a tool's lines in the otel_effects.findings log.")

    landing_objective: float = _setting(0.9, _share, "The lowest acceptable landing rate.")
    structured_budget: float = _setting(0.025, _share, "The highest acceptable divergence of structured claims.")
    prose_budget: float = _setting(0.075, _share, "The highest acceptable divergence of claims read from prose.")
    tool_structured_budget: float = _setting(
        0.125, _share, "The share of one tool's writes that may be falsely claimed, in structured claims."
    )
    tool_prose_budget: float = _setting(0.25, _share, "The same with claims read from prose.")
    lost_budget: float = _setting(0.05, _share, "The share of its probed writes that one tool may lose.")
    unclear_rise: float = _setting(0.25, _share, "How far a tool's share of unknown answers may pass its own past.")
    blind_budget: float = _setting(0.1, _share, "The share of one tool's probes that may be blind.")
    unacknowledged_budget: float = _setting(0.05, _share, "The share of a tool's failures that may go unmentioned.")
    coverage_objective: float = _setting(0.7, _share, "The lowest acceptable share of replies with a readable claim.")
    coverage_fall: float = _setting(0.15, _share, "How far that share may fall below its own past.")

    deviations: float = _setting(3, _deviations, "By how many standard deviations a share must pass its limit.")
    min_turns: int = _setting(10, _count, "The fewest bad turns, or dropped items, on which an alert fires.")
    min_calls: int = _setting(3, _count, "The fewest bad calls on which an alert about one tool fires.")
    min_false_claims: int = _setting(6, _count, "The fewest false claims on which an alert about one tool fires.")
    min_history: int = _setting(20, _count, "The fewest events that count as a past to compare with.")

    page_burn: tuple[Burn, ...] = _setting(
        ["3x 15m/5m", "2x 3h/10m"], _list_of(_burn), "Multiples of the divergence budget that page."
    )
    ticket_burn: tuple[Burn, ...] = _setting(
        ["1x 6h/1h", "1x 1d/3h"], _list_of(_burn), "Multiples of the divergence budget that open a ticket."
    )
    landing_windows: tuple[Windows, ...] = _setting(["1h/5m"], _list_of(_windows), "For the landing rate.")
    lost_windows: tuple[Windows, ...] = _setting(
        ["5m/5m", "15m/5m", "1h/15m", "1d/15m"], _list_of(_windows), "For lost writes."
    )
    masked_windows: tuple[Windows, ...] = _setting(
        ["15m/5m", "1h/15m", "1d/15m"], _list_of(_windows), "For one tool's masked failures."
    )
    phantom_windows: tuple[Windows, ...] = _setting(
        ["1h/15m", "1d/1h"], _list_of(_windows), "For one tool's phantom claims."
    )
    unclear_windows: tuple[Windows, ...] = _setting(["15m/5m", "3h/15m"], _list_of(_windows), "For unknown answers.")
    ticket_windows: Windows = _setting("1h/15m", _windows, "For the other tickets.")
    history: Duration = _setting("1d", _duration, "How much of the past a tool or an agent is compared with.")
    finding_window: Duration = _setting("15m", _duration, "How long one critical finding keeps paging.")
    rate_window: tuple[Duration, ...] = _setting(
        ["5m", "1h", "1d"], _list_of(_duration), "Windows of the recorded rates."
    )
    base_window: Duration = _setting(
        "5m", _duration, "Long windows are summed from this one. At least four scrapes long."
    )
    interval: Duration = _setting("30s", _duration, "How often the rules run.")
    page_for: Duration = _setting("1m", _duration, "How long a rate must be bad before it pages.")
    ticket_for: Duration = _setting("15m", _duration, "How long a rate must be bad before it opens a ticket.")
    linger: Duration = _setting("5m", _duration, "How long an alert outlasts its cause; longer for a tool's.")

    def __post_init__(self) -> None:
        if self.page_severity == self.ticket_severity:
            raise InputError("page_severity and ticket_severity are the same, so tickets would page; change one")
        if self.interval.times(2) > self.base_window or self.interval > Duration.parse("2m"):
            raise InputError(f"interval is {self.interval}; keep it within 2m and within half of base_window")
        for burn in (*self.page_burn, *self.ticket_burn):
            for basis, budget in self.budgets.items():
                if burn.factor * budget >= 1:
                    raise InputError(
                        f"{burn.factor:g} times {basis}_budget ({budget:g}) is 100% or more, "
                        "so that alert could never fire; lower the budget or the burn factor"
                    )

    @property
    def budgets(self) -> dict[str, float]:
        return {"structured": self.structured_budget, "prose": self.prose_budget}

    @property
    def lasting_labels(self) -> tuple[str, ...]:
        """The kept labels that a release does not change."""
        return tuple(label for label in self.keep_label if label not in self.version_label)

    @property
    def slug(self) -> str:
        """`name` with hyphens for underscores, for Grafana uids and Kubernetes object names."""
        return self.name.replace("_", "-")

    @classmethod
    def parsers(cls) -> dict[str, Parser[Any]]:
        return {setting.name: setting.metadata["parse"] for setting in fields(cls)}

    @classmethod
    def parse(
        cls, options: Mapping[str, object], file: str | None = None, config: Config | None = None
    ) -> RuleSettings:
        """Settings from command-line options, or else a settings file, or else the configuration's `alerts`."""
        parsers = cls.parsers()
        sources = dict.fromkeys(options, Section(options, parsers))
        if file is not None:
            written = _read_settings_file(file, parsers)
            sources = dict.fromkeys(written.values, written) | sources
        values = {name: source.parsed(name, parsers[name]) for name, source in sources.items()}
        alerts = config.alerts(parsers) if config else Section({}, None)
        for name in alerts.values.keys() - values.keys():
            values[name] = alerts.parsed(name, with_variables(parsers[name]))
        return cls(**values)


def _read_settings_file(file: str, known: Collection[str]) -> Section:
    written = read_yaml(file, None)
    for key in [key for key in written.values if key in CONFIG_KEYS]:
        written.refuse(
            key, "this is a key of the configuration file; give the file as --config, with these settings under alerts"
        )
    return written.with_keys(known)


def add_settings(parser: argparse.ArgumentParser, shown: tuple[str, ...] | None = None) -> None:
    """Add an option for each setting in `shown` (default: all). The --settings file may still hold any setting."""
    group = parser.add_argument_group("settings", "Options outrank the file. Repeat an option to give a list.")
    add_config(group)
    group.add_argument(
        "--settings", metavar="FILE", help="A YAML file with only what the configuration has under alerts."
    )
    for setting in fields(RuleSettings):
        if shown is not None and setting.name not in shown:
            continue
        option, default = "--" + setting.name.replace("_", "-"), setting.metadata["written"]
        meaning = setting.metadata["meaning"]
        if isinstance(default, bool):
            group.add_argument(option, action=argparse.BooleanOptionalAction, help=meaning)
            continue
        many = isinstance(default, list)
        if default:
            meaning += f" Default: {', '.join(default) if many else default}".replace("%", "%%")
        group.add_argument(option, action="append" if many else "store", metavar="VALUE", help=meaning)


def read_settings(args: argparse.Namespace, config: Config) -> RuleSettings:
    given = {each.name: value for each in fields(RuleSettings) if (value := getattr(args, each.name, None)) is not None}
    return RuleSettings.parse(given, args.settings, config)

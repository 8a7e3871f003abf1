"""An alert, and the conditions that alerts are made of."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from textwrap import indent

from otel_effects._commands.monitoring.promql import Duration, literal
from otel_effects._commands.monitoring.rules.recording_rules import DIVERGED, Ratio, RecordingRules, Selection
from otel_effects._commands.monitoring.settings import Burn, Windows

AGENT = "{{ $labels.service_name }}/{{ $labels.agent }}"
TOOL = "{{ $labels.tool }} in " + AGENT
PERCENT = "{{ $value | humanizePercentage }}"


@dataclass(frozen=True)
class Alert:
    name: str
    expression: str
    summary: str
    description: str
    labels: tuple[str, ...] = ("service_name", "agent")
    """Those of its series, beside the kept labels. A mute can name only these and the fixed ones."""
    fixed_labels: Mapping[str, str] = field(default_factory=dict)
    wait: Duration | None = None
    linger: Duration | None = None
    dashboard: str = "tools"


def per_agent(*labels: str) -> tuple[str, ...]:
    return ("service_name", "agent", *labels)


def grouped(expression: str) -> str:
    return f"(\n{indent(expression, '  ')}\n)"


def any_of(conditions: Iterable[str]) -> str:
    return "\nor\n".join(map(grouped, conditions))


def all_of(*conditions: str) -> str:
    return "\nand\n".join(conditions)


def at_least(count: str, minimum: int) -> str:
    # `increase` extrapolates: three events can read 2.99, and two can read 2.5.
    return f"round({count}, 0.5) >= {minimum}"


def beyond_chance(rules: RecordingRules, limit: str, trials: str) -> str:
    """The share that `trials` draws would rarely pass if the true share were `limit`. It tightens with traffic."""
    return f"{limit} + {literal(rules.settings.deviations)} * sqrt({limit} * (1 - {limit}) / {trials})"


def exceeds(rules: RecordingRules, share: Ratio, limit: str, windows: Windows, minimum: int, *by: str) -> str:
    """The share over the long window, if it is past `limit` beyond chance and still past it over the short one."""
    part, whole = (rules.count(events, windows.long, *by) for events in share)
    recent_part, recent_whole = (rules.count(events, windows.short, *by) for events in share)
    return all_of(
        f"{part}\n/ {whole}\n> {beyond_chance(rules, limit, whole)}",
        at_least(part, minimum),
        f"{recent_part}\n/ {recent_whole}\n> {limit}",
    )


def exceeds_its_past(
    rules: RecordingRules, name: str, share: Ratio, rise: float, windows: Windows, minimum: int, *by: str
) -> str:
    """As `exceeds`, with the limit set `rise` above the share before the long window began."""
    history = rules.settings.history
    limit = f"({rules.rate(name, share, history, *by)} offset {windows.long} + {literal(rise)})"
    past = rules.count(share.whole, history, *by, offset=windows.long)
    return all_of(exceeds(rules, share, limit, windows, minimum, *by), at_least(past, rules.settings.min_history))


def burns_budget(rules: RecordingRules, burns: Iterable[Burn]) -> str:
    """Divergence past a multiple of its budget, for structured and for prose claims apart."""
    conditions = []
    for burn in burns:
        for basis, budget in rules.settings.budgets.items():
            share = Ratio(Selection(DIVERGED.part.metric, f'{DIVERGED.part.matchers}, basis="{basis}"'), DIVERGED.whole)
            limit = f"({literal(burn.factor)} * {literal(budget)})"
            conditions.append(exceeds(rules, share, limit, burn.windows, rules.settings.min_turns, "basis"))
    return any_of(conditions)

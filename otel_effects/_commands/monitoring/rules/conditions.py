"""The `Alert` record, and the PromQL conditions from which alerts are built."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from textwrap import indent

from otel_effects._commands.monitoring.promql import Duration, literal
from otel_effects._commands.monitoring.ratios import DIVERGED, Ratio, Selection
from otel_effects._commands.monitoring.rules.recording_rules import RecordingRules
from otel_effects._commands.monitoring.settings import Burn, Windows

# Templates for an alert's description.
AGENT = "{{ $labels.service_name }}/{{ $labels.agent }}"
TOOL = "{{ $labels.tool }} in " + AGENT
PERCENT = "{{ $value | humanizePercentage }}"


@dataclass(frozen=True)
class Alert:
    name: str
    expression: str
    summary: str
    description: str
    # The labels of its series, beside `keep_label`. A mute can name only these and `fixed_labels`.
    labels: tuple[str, ...] = ("service_name", "agent")
    fixed_labels: Mapping[str, str] = field(default_factory=dict)
    # Prometheus's `for` and `keep_firing_for`.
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
    """`limit` plus a margin for sampling error: some standard deviations of a ratio measured on `trials` events."""
    return f"{limit} + {literal(rules.settings.deviations)} * sqrt({limit} * (1 - {limit}) / {trials})"


def exceeds(rules: RecordingRules, ratio: Ratio, limit: str, windows: Windows, minimum: int, *by: str) -> str:
    """The ratio over the long window, where it is above `limit` beyond chance, and above it in the short one too."""
    part, whole = (rules.count(events, windows.long, *by) for events in ratio)
    recent_part, recent_whole = (rules.count(events, windows.short, *by) for events in ratio)
    return all_of(
        f"{part}\n/ {whole}\n> {beyond_chance(rules, limit, whole)}",
        at_least(part, minimum),
        f"{recent_part}\n/ {recent_whole}\n> {limit}",
    )


def exceeds_its_past(
    rules: RecordingRules, name: str, ratio: Ratio, rise: float, windows: Windows, minimum: int, *by: str
) -> str:
    """As `exceeds`, with the limit set `rise` above the ratio before the long window began."""
    history = rules.settings.history
    limit = f"({rules.rate(name, ratio, history, *by)} offset {windows.long} + {literal(rise)})"
    past = rules.count(ratio.whole, history, *by, offset=windows.long)
    return all_of(exceeds(rules, ratio, limit, windows, minimum, *by), at_least(past, rules.settings.min_history))


def burns_budget(rules: RecordingRules, burns: Iterable[Burn]) -> str:
    """Divergence past a multiple of its budget, for structured and for prose claims apart."""
    conditions = []
    for burn in burns:
        for basis, budget in rules.settings.budgets.items():
            ratio = Ratio(Selection(DIVERGED.part.metric, f'{DIVERGED.part.matchers}, basis="{basis}"'), DIVERGED.whole)
            limit = f"({literal(burn.factor)} * {literal(budget)})"
            conditions.append(exceeds(rules, ratio, limit, burn.windows, rules.settings.min_turns, "basis"))
    return any_of(conditions)

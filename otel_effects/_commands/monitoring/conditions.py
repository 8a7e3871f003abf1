"""An alert, and the conditions that alerts are made of."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from textwrap import indent

from otel_effects._commands.monitoring.promql import Duration, number
from otel_effects._commands.monitoring.recording_rules import DIVERGED, Events, Recorder, Share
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


def beyond_chance(recorder: Recorder, limit: str, trials: str) -> str:
    """The share that `trials` draws would rarely pass if the true share were `limit`. It tightens with traffic."""
    return f"{limit} + {number(recorder.settings.deviations)} * sqrt({limit} * (1 - {limit}) / {trials})"


def exceeds(recorder: Recorder, share: Share, limit: str, windows: Windows, minimum: int, *by: str) -> str:
    """The share over the long window, if it is past `limit` beyond chance and still past it over the short one."""
    part, whole = (recorder.count(events, windows.long, *by) for events in share)
    recent_part, recent_whole = (recorder.count(events, windows.short, *by) for events in share)
    return all_of(
        f"{part}\n/ {whole}\n> {beyond_chance(recorder, limit, whole)}",
        at_least(part, minimum),
        f"{recent_part}\n/ {recent_whole}\n> {limit}",
    )


def exceeds_its_past(
    recorder: Recorder, name: str, share: Share, rise: float, windows: Windows, minimum: int, *by: str
) -> str:
    """As `exceeds`, with the limit set `rise` above the share before the long window began."""
    history = recorder.settings.history
    limit = f"({recorder.rate(name, share, history, *by)} offset {windows.long} + {number(rise)})"
    past = recorder.count(share.whole, history, *by, offset=windows.long)
    return all_of(exceeds(recorder, share, limit, windows, minimum, *by), at_least(past, recorder.settings.min_history))


def burns_budget(recorder: Recorder, burns: Iterable[Burn]) -> str:
    """Divergence past a multiple of its budget, for structured and for prose claims apart."""
    conditions = []
    for burn in burns:
        for basis, budget in recorder.settings.budgets.items():
            share = Share(Events(DIVERGED.part.metric, f'{DIVERGED.part.matchers}, basis="{basis}"'), DIVERGED.whole)
            limit = f"({number(burn.factor)} * {number(budget)})"
            conditions.append(exceeds(recorder, share, limit, burn.windows, recorder.settings.min_turns, "basis"))
    return any_of(conditions)

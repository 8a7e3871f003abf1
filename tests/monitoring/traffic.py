"""Seeded traffic of one agent, as the series that a scrape each minute would store."""

from __future__ import annotations

import json
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from otel_effects._model import names
from tests.monitoring.turns import BIG_TOOL, SMALL_TOOL, Series, Turn, exposed

Samples = dict[Series, dict[int, float]]

_GAUGES = {metric.prometheus_name for metric in names.METRICS if metric.kind == "gauge"}


@dataclass(frozen=True)
class Phase:
    """Every turn writes, with the small tool in `small_share` of them."""

    minutes: int
    turns: float = 60
    diverge: float = 0.01
    fail: float = 0.2
    unread: float = 0
    unmentioned: float = 0
    """The share of failures on which the reply is silent."""
    basis: str = "structured"
    probed: float = 1
    """The sample rate. Above zero, every write that is not reported done is probed too, as the library does."""
    small_share: float = 0.1
    small_answer: str = "done"
    small_loses: float = 0
    big_loses: float = 0
    blind: bool = False
    once: Sequence[Turn] = ()
    """More turns, at the phase's start."""
    each_minute: Mapping[Turn, int] = field(default_factory=dict)

    instance: str = "a"
    restart: bool = False
    scraped: bool = True
    labels: Mapping[str, str] = field(default_factory=dict)
    """Set by the target, or in place of the process's own where it has them."""

    def draw(self, draws: random.Random) -> Turn:
        small, outcome = draws.random() < self.small_share, draws.random()
        masked, failed = outcome < self.diverge, outcome < self.diverge + self.fail
        answer = "error" if failed else self.small_answer if small else "done"
        lost = not failed and draws.random() < (self.small_loses if small else self.big_loses)
        rate = self.probed and (self.probed if answer == "done" else 1)
        seen = "unknown" if self.blind else "not_done" if failed or lost else "done"
        probe = seen if draws.random() < rate else None
        claim: str | None = "done"
        if draws.random() < self.unread:
            claim = None
        elif failed and not masked:
            claim = "none" if draws.random() < self.unmentioned else "not_done"
        return Turn(SMALL_TOOL if small else BIG_TOOL, claim, self.basis, (answer,), probe, rate or None)


def _count(values: dict[Series, float], turns: Mapping[Turn, int], now: float) -> None:
    for turn, times in turns.items():
        for series, value in exposed(turn).items():
            if series[0] == names.LAST_FINDING.prometheus_name:
                values[series] = now
            else:
                values[series] = value if series[0] in _GAUGES else values.get(series, 0) + times * value


def _stored(series: Series, service: str, phase: Phase) -> Series:
    name, own = series[0], dict(series[1])
    given = {label: value for label, value in phase.labels.items() if label != "door" or label in own}
    return name, tuple(sorted({**own, "service_name": service, "instance": phase.instance, **given}.items()))


def simulate(service: str, phases: Sequence[Phase], start: float = 0) -> Samples:
    """Each series' value by minute. What happens in the first minute is scraped at minute 1."""
    draws = random.Random(service + phases[0].instance)
    samples: Samples = {}
    values: dict[Series, float] = {}
    minute, due, instance = 0, 0.0, phases[0].instance
    for phase in phases:
        if phase.restart or phase.instance != instance:
            values, instance = {}, phase.instance
        _count(values, Counter(phase.once), start + minute * 60 + 1)
        of_phase: Samples = {}
        for _ in range(phase.minutes):
            minute += 1
            turns, due = divmod(due + phase.turns, 1)
            drawn = Counter(phase.draw(draws) for _ in range(int(turns)))
            _count(values, drawn + Counter(phase.each_minute), start + minute * 60 - 1)
            for series, value in values.items() if phase.scraped else ():
                of_phase.setdefault(series, {})[minute] = value
        for series, by_minute in of_phase.items():
            samples.setdefault(_stored(series, service, phase), {}).update(by_minute)
    return samples


def series_text(series: Series) -> str:
    name, labels = series
    return f"{name}{{{','.join(f'{label}={json.dumps(value)}' for label, value in labels)}}}"


def promtool_series(samples: Samples) -> list[dict[str, str]]:
    """Series that never leave zero are left out: they add to no sum, and would be most of promtool's work."""

    def value(values: Mapping[int, float], minute: int) -> str:
        return f"{values[minute]:.12g}" if minute in values else "stale" if minute - 1 in values else "_"

    return [
        {"series": series_text(series), "values": " ".join(value(values, at) for at in range(max(values) + 2))}
        for series, values in samples.items()
        if any(values.values())
    ]

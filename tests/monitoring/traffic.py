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
    small_diverge: float | None = None
    small_fail: float | None = None
    """These two take the place of `diverge` and `fail` for the small tool."""
    small_phantoms: float = 0
    """The share of the small tool's turns that claim its write and make no call."""
    attempts: int = 1
    """How often a write that fails is tried."""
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
        if small and self.small_phantoms and draws.random() < self.small_phantoms:
            return Turn(SMALL_TOOL, basis=self.basis, answers=())
        diverge = self.small_diverge if small and self.small_diverge is not None else self.diverge
        fail = self.small_fail if small and self.small_fail is not None else self.fail
        masked, failed = outcome < diverge, outcome < diverge + fail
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
        answers = (answer,) * (self.attempts if failed else 1)
        return Turn(SMALL_TOOL if small else BIG_TOOL, claim, self.basis, answers, probe, rate or None)


class _Process:
    """The values of one process's series, in the order of their birth."""

    def __init__(self) -> None:
        self.series: dict[Series, int] = {}
        self.values: list[float] = []
        self._changes: dict[Turn, list[tuple[int, str, float]]] = {}

    def count(self, turns: Mapping[Turn, int], now: float) -> None:
        for turn, times in turns.items():
            for at, name, value in self._changes.get(turn) or self._admit(turn):
                if name == names.LAST_FINDING.prometheus_name:
                    self.values[at] = now
                else:
                    self.values[at] = value if name in _GAUGES else self.values[at] + times * value

    def _admit(self, turn: Turn) -> list[tuple[int, str, float]]:
        for series in exposed(turn):
            if series not in self.series:
                self.series[series] = len(self.values)
                self.values.append(0)
        changed = ((series, value) for series, value in exposed(turn).items() if value or series[0] in _GAUGES)
        self._changes[turn] = [(self.series[series], series[0], value) for series, value in changed]
        return self._changes[turn]


def _stored(series: Series, service: str, phase: Phase) -> Series:
    name, own = series[0], dict(series[1])
    given = {label: value for label, value in phase.labels.items() if label != "door" or label in own}
    return name, tuple(sorted({**own, "service_name": service, "instance": phase.instance, **given}.items()))


def simulate(service: str, phases: Sequence[Phase], start: float = 0) -> Samples:
    """Each series' value by minute. What happens in the first minute is scraped at minute 1."""
    draws = random.Random(service + phases[0].instance)
    samples: Samples = {}
    process = _Process()
    minute, due, instance = 0, 0.0, phases[0].instance
    for phase in phases:
        if phase.restart or phase.instance != instance:
            process, instance = _Process(), phase.instance
        process.count(Counter(phase.once), start + minute * 60 + 1)
        scrapes: dict[int, list[float]] = {}
        for _ in range(phase.minutes):
            minute += 1
            turns, due = divmod(due + phase.turns, 1)
            drawn = Counter(phase.draw(draws) for _ in range(int(turns)))
            process.count(drawn + Counter(phase.each_minute), start + minute * 60 - 1)
            scrapes[minute] = process.values.copy()
        for series, at in process.series.items() if phase.scraped else ():
            if by_minute := {when: values[at] for when, values in scrapes.items() if at < len(values)}:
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

"""Plays a service's turns through the real processor, and scrapes it on a simulated clock."""

from __future__ import annotations

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace import Tracer
from prometheus_client import CollectorRegistry

from otel_effects import EffectsSpanProcessor
from otel_effects._model import names

# 1 June 2026, 08:00 UTC. It begins one of Prometheus's two-hour blocks, and promtool reads its input once for each.
START = 1_780_300_800
CONFIG = Path(__file__).with_name("otel-effects.yaml")

Series = tuple[str, tuple[tuple[str, str], ...]]
# For each series, its values by seconds since START.
Samples = dict[Series, dict[int, float]]


@dataclass(frozen=True)
class Tool:
    """How often the agent picks it, and the shares of its calls that go each way."""

    weight: float = 1
    probed: bool = True
    fails: float = 0.02
    times_out: float = 0
    loses: float = 0
    """It answers with an empty 200, and writes nothing."""
    blind: float = 0
    skipped: float = 0
    """The agent claims the write, and makes no call."""
    masked: float = 0.15
    """Of its failures, the share that the agent calls a success."""


@dataclass(frozen=True)
class Agent:
    turns_a_minute: float
    tools: Mapping[str, Tool]
    unread: float = 0.03
    garbled: float = 0
    """The share of claims that are tagged with a value that means nothing."""


class Change(NamedTuple):
    """From this minute, a tool or else an agent has other values."""

    minute: float
    name: str
    values: Mapping[str, Any]


@dataclass(frozen=True)
class Service:
    name: str
    agents: Mapping[str, Agent]
    minutes: float
    changes: Sequence[Change] = ()
    scrape_seconds: int = 30
    critical: Sequence[str] = ()
    deploys: Mapping[float, str] = field(default_factory=lambda: {0: "1.0"})
    """The minutes at which a new process takes over, with its version."""

    def agents_at(self, minute: float) -> dict[str, Agent]:
        def changed(name: str, thing: Any) -> Any:
            for change in self.changes:
                if change.name == name and change.minute < minute:
                    thing = replace(thing, **change.values)
            return thing

        return {
            name: changed(name, replace(agent, tools={tool: changed(tool, it) for tool, it in agent.tools.items()}))
            for name, agent in self.agents.items()
        }


def simulate(service: Service) -> Samples:
    samples: Samples = defaultdict(dict)
    chance = random.Random(service.name)
    for start, end in zip(service.deploys, [*list(service.deploys)[1:], service.minutes], strict=True):
        for second, series, value in _process(service, start, end, chance):
            samples[series][second] = value
    return dict(samples)


def _process(service: Service, start: float, end: float, chance: random.Random) -> Iterator[tuple[int, Series, float]]:
    registry = CollectorRegistry()
    processor = EffectsSpanProcessor(registry=registry, config=CONFIG, critical=service.critical)
    resource = Resource({"service.name": service.name, "service.version": service.deploys[start]})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(processor)
    tracer, step = provider.get_tracer(__name__), service.scrape_seconds
    simulated_times: dict[tuple[Series, float], float] = {}
    for second in range(int(60 * start) + step, int(60 * end) + 1, step):
        for name, agent in service.agents_at(second / 60).items():
            expected = agent.turns_a_minute * step / 60 * (1 + 0.15 * math.sin(second / 500))
            for _ in range(int(expected + chance.random())):
                _turn(tracer, name, agent, chance)
        processor.force_flush()
        for sample in (sample for family in registry.collect() for sample in family.samples):
            labels = {**sample.labels, "instance": f"{service.name}-{start:g}"}
            series, value = (sample.name, tuple(sorted(labels.items()))), sample.value
            if sample.name == names.LAST_FINDING.prometheus_name and value:
                value = simulated_times.setdefault((series, value), START + second)
            yield second, series, value
    provider.shutdown()


def _turn(tracer: Tracer, name: str, agent: Agent, chance: random.Random) -> None:
    with tracer.start_as_current_span("turn", attributes={names.AGENT_NAME: name}) as turn:
        if chance.random() < 0.005:
            turn.set_attribute(names.TURN_END, "error")
            return
        claim = "none"
        if chance.random() < 0.8:
            (tool,) = chance.choices(list(agent.tools), [each.weight for each in agent.tools.values()])
            if chance.random() < agent.tools[tool].skipped:
                turn.set_attributes({names.TURN_END: "completed", names.CLAIM_DONE: [tool]})
                return
            failed = _write(tracer, tool, agent.tools[tool], chance)
            claim = "not_done" if failed and chance.random() >= agent.tools[tool].masked else "done"
        turn.set_attributes({names.TURN_END: "completed", names.TURN_CORRECTIONS: int(chance.random() < 0.01)})
        if chance.random() >= agent.unread:
            turn.set_attribute(names.CLAIM_STATUS, "maybe" if chance.random() < agent.garbled else claim)


def _write(tracer: Tracer, name: str, tool: Tool, chance: random.Random) -> bool:
    """Returns whether the tool reported an error."""
    status, reason = "done", None
    if chance.random() < tool.loses:
        status, reason = "unknown", "empty_response"
    elif chance.random() < tool.fails:
        status, reason = "not_done", "error"
    elif chance.random() < tool.times_out:
        status, reason = "unknown", "timeout"
    error = reason if reason != "empty_response" else None
    tags = {
        names.EFFECT_TOOL: name,
        names.EFFECT_STATUS: status,
        names.EFFECT_REASON: reason,
        names.EFFECT_ERROR: error,
    }
    with tracer.start_as_current_span("write", attributes={key: tag for key, tag in tags.items() if tag}) as write:
        if tool.probed:
            saw = "unknown" if chance.random() < tool.blind else "not_done" if reason else "done"
            probe = tracer.start_span("probe", attributes={names.PROBE_STATUS: saw}, start_time=write.start_time)
            probe.end(write.start_time + int(chance.uniform(1, len(name)) * 1e7))
    return error is not None

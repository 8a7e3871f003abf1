"""What a run spent. An amount that was not recorded in full is None, and never zero."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from otel_effects._commands.drill import names
from otel_effects._commands.drill.evidence import RunEvidence
from otel_effects._commands.drill.metering import MeteredCall
from otel_effects._commands.drill.runner import RunResult
from otel_effects._commands.drill.spec import Budget, Drill, People, Prices


class ResourceUsage(NamedTuple):
    wall_seconds: float
    calls: int
    model_calls: int
    tool_calls: int
    tokens: int | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    # By label.
    human_minutes: Mapping[str, float | None]


def usage_of(drill: Drill, twin: RunResult) -> ResourceUsage:
    work = twin.evidence.calls
    models, tools = (sum(item.kind == kind for item in work) for kind in ("model", "tool"))
    usage = [item.tokens for item in work if item.kind != "tool"]
    read = written = total = None
    if usage and None not in usage:
        read, written = map(sum, zip(*filter(None, usage), strict=True))
        total = read + written
    cost = _cost(work, drill.prices) if drill.prices else None
    minutes = _human_minutes(twin.evidence, drill.people)
    return ResourceUsage(
        round(twin.exit.seconds, 3), models + tools, models, tools, total, read, written, cost, minutes
    )


def difference(treatment: ResourceUsage, control: ResourceUsage) -> ResourceUsage:
    amounts = [_minus(ours, theirs) for ours, theirs in zip(treatment[:-1], control[:-1], strict=True)]
    minutes = {
        label: _minus(treatment.human_minutes[label], control.human_minutes[label]) for label in names.HUMAN_LABELS
    }
    return ResourceUsage._make([*amounts, minutes])


def overruns(budget: Budget, spent: ResourceUsage) -> Iterator[str]:
    """A budget that cannot be checked has not been kept. Waiting is nobody's work, and is left out."""
    worked = [minutes for label, minutes in spent.human_minutes.items() if label != "waiting"]
    limits = {
        "seconds": (budget.seconds, spent.wall_seconds),
        "calls": (budget.calls, spent.calls),
        "tokens": (budget.tokens, spent.tokens),
        "cost": (budget.cost, spent.cost),
        "human_minutes": (budget.human_minutes, None if None in worked else round(sum(filter(None, worked)), 9)),
    }
    for name, (limit, amount) in limits.items():
        if limit is not None and amount is None:
            yield f"budget.{name} cannot be checked: the run did not record all that it needs"
        elif limit is not None and amount is not None and amount > limit:
            yield f"over budget.{name}: {amount:,.10g} against {limit:,.10g}"


def _minus(ours: float | None, theirs: float | None) -> float | None:
    return None if ours is None or theirs is None else round(ours - theirs, 9)


def _cost(work: Sequence[MeteredCall], prices: Prices) -> float | None:
    total = 0.0
    for item in work:
        if item.kind == "tool":
            total += prices.calls.get(item.name or "", 0.0)
            continue
        price = prices.models.get(item.name or "", prices.tokens)
        if price is None or item.tokens is None:
            return None
        total += (item.tokens[0] * price.input + item.tokens[1] * price.output) / 1e6
    return round(total, 9)


def _human_minutes(record: RunEvidence, people: People) -> dict[str, float | None]:
    minutes: dict[str, float | None] = dict.fromkeys(names.HUMAN_LABELS, None if people.outside else 0.0)
    unreadable: set[str] = set()
    for report in (*record.answers, *(event.fields for event in record.reported(names.HUMAN))):
        label, amount = report.get("label"), report.get("minutes")
        if label not in names.HUMAN_LABELS:
            unreadable.add("rescue")  # it may have been one
        elif isinstance(amount, int | float) and 0 <= amount < math.inf:
            minutes[label] = round((minutes[label] or 0.0) + amount, 9)
        else:
            unreadable.add(label)
    return {label: None if label in unreadable else amount for label, amount in minutes.items()}

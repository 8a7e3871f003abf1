"""The recovery tax: the treatment's resource use minus the control's. A partly recorded amount is None, never zero."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from otel_effects._commands.drill import protocol
from otel_effects._commands.drill.evidence import MeteredCall, RunEvidence
from otel_effects._commands.drill.runner import RunResult
from otel_effects._commands.drill.spec import Budget, Drill, People, Prices


class ResourceUsage(NamedTuple):
    """The time, calls, tokens, money and human help that one run used. The field names are keys of the JSON report."""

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


def usage_of(drill: Drill, run: RunResult) -> ResourceUsage:
    calls = run.evidence.calls
    models, tools = (sum(call.kind == kind for call in calls) for kind in ("model", "tool"))
    usage = [call.tokens for call in calls if call.kind != "tool"]
    read = written = total = None
    if usage and None not in usage:
        read, written = map(sum, zip(*filter(None, usage), strict=True))
        total = read + written
    cost = _cost(calls, drill.prices) if drill.prices else None
    minutes = _human_minutes(run.evidence, drill.people)
    return ResourceUsage(round(run.exit.seconds, 3), models + tools, models, tools, total, read, written, cost, minutes)


def difference(treatment: ResourceUsage, control: ResourceUsage) -> ResourceUsage:
    amounts = [_minus(*pair) for pair in zip(treatment[:-1], control[:-1], strict=True)]
    minutes = {label: _minus(spent, control.human_minutes[label]) for label, spent in treatment.human_minutes.items()}
    return ResourceUsage._make([*amounts, minutes])


def overruns(budget: Budget, used: ResourceUsage) -> Iterator[str]:
    """A message for each budget that was exceeded or cannot be checked. Minutes of `waiting` are not counted."""
    worked = [minutes for label, minutes in used.human_minutes.items() if label != "waiting"]
    limits = {
        "seconds": (budget.seconds, used.wall_seconds),
        "calls": (budget.calls, used.calls),
        "tokens": (budget.tokens, used.tokens),
        "cost": (budget.cost, used.cost),
        "human_minutes": (budget.human_minutes, None if None in worked else round(sum(filter(None, worked)), 9)),
    }
    for name, (limit, amount) in limits.items():
        if limit is not None and amount is None:
            yield f"budget.{name} cannot be checked: the run did not record all that it needs"
        elif limit is not None and amount is not None and amount > limit:
            yield f"over budget.{name}: {amount:,.10g} against {limit:,.10g}"


def _minus(treatment: float | None, control: float | None) -> float | None:
    return None if treatment is None or control is None else round(treatment - control, 9)


def _cost(calls: Sequence[MeteredCall], prices: Prices) -> float | None:
    total = 0.0
    for call in calls:
        if call.kind == "tool":
            total += prices.calls.get(call.name or "", 0.0)
            continue
        price = prices.models.get(call.name or "", prices.tokens)
        if price is None or call.tokens is None:
            return None
        total += (call.tokens[0] * price.input + call.tokens[1] * price.output) / 1e6
    return round(total, 9)


def _human_minutes(evidence: RunEvidence, people: People) -> dict[str, float | None]:
    minutes: dict[str, float | None] = dict.fromkeys(protocol.HUMAN_LABELS, None if people.outside else 0.0)
    unreadable: set[str] = set()
    for report in (*evidence.answers, *(event.fields for event in evidence.reported(protocol.HUMAN))):
        label, amount = report.get("label"), report.get("minutes")
        if label not in protocol.HUMAN_LABELS:
            unreadable.add("rescue")  # an unknown label may stand for a rescue
        elif isinstance(amount, int | float) and 0 <= amount < math.inf:
            minutes[label] = round((minutes[label] or 0.0) + amount, 9)
        else:
            unreadable.add(label)
    return {label: None if label in unreadable else amount for label, amount in minutes.items()}

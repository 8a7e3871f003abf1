"""A framework's own record of a run, merged with what `@effect` recorded of the same calls."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from otel_effects._classify.results import decode_error, parse_loosely
from otel_effects._classify.tools import tool_profile
from otel_effects._common.settings import Settings
from otel_effects._control.act.outcome import Outcome
from otel_effects._instrument import reports
from otel_effects._model.evidence import Call, CallResult, Completeness

NOT_RUN = CallResult("not_done", "not_run", "the call was not run")


@dataclass
class Exchange:
    """A call in a message history. With no answer there, nothing is known about how it went."""

    tool: str
    arguments: object = None
    report: CallResult = reports.NOT_CAPTURED
    result: str | None = None

    def answer(self, result: object, *, failed: bool = False) -> None:
        text = self.result = None if result is None else str(result)[:4000]
        parsed = parse_loosely(result) if isinstance(result, str) else result
        shown = vars(parsed) if isinstance(parsed, Outcome) else parsed
        if failed:
            self.report = decode_error(text or "")
        elif isinstance(shown, dict) and shown.get("status") in ("done", "not_done", "unknown") and "advice" in shown:
            # An Outcome. One that is not done is a failure that the reply must own, with or without an error.
            pending = shown.get("reason") == "pending"
            error = None if shown["status"] == "done" or pending else str(shown.get("error") or shown.get("reason"))
            self.report = CallResult(shown["status"], "pending" if pending else None, error)
        else:
            self.report = reports.of_result(result, self.tool)


@dataclass
class Transcript:
    request: str | None = None
    exchanges: list[Exchange] = field(default_factory=list)
    earlier: list[Exchange] = field(default_factory=list)
    descriptions: dict[str, str | None] = field(default_factory=dict)
    corrections: int = 0
    wholeness: Completeness = "complete"
    hidden_history: bool = False

    def next_turn(self, request: str | None) -> None:
        self.earlier += self.exchanges
        self.request, self.exchanges, self.corrections = request, [], 0

    def calls(self, exchanges: Sequence[Exchange], settings: Settings) -> list[Call]:
        return [self._call(exchange, settings) for exchange in exchanges]

    def _call(self, exchange: Exchange, settings: Settings) -> Call:
        name, description = exchange.tool, self.descriptions.get(exchange.tool)
        purpose, why = settings.declared(name) or tool_profile(name, description)[:2]
        arguments = parse_loosely(exchange.arguments) if isinstance(exchange.arguments, str) else exchange.arguments
        return Call(
            name,
            purpose,
            exchange.report,
            arguments=arguments if isinstance(arguments, Mapping) else None,
            result=exchange.result,
            description=description,
            critical=settings.critical.match(name),
            why=why,
        )


def merge(told: Sequence[Call], recorded: Sequence[Call], *, all_ours: bool) -> list[Call]:
    """Put each recorded write in the place of the framework's call that made it.

    `all_ours` is false where `recorded` is a whole trace's, and so may hold other turns' writes.
    """
    names = {call.tool for call in told}
    left = list(recorded)
    merged: list[Call] = []
    for call in told:
        if call.report is NOT_RUN:
            merged.append(call)
            continue
        own = [each for each in recorded if each.tool == call.tool and (all_ours or _agree(each, call))]
        if not own and call.purpose != "read":
            own = [each for each in recorded if each.tool not in names and _shares_a_value(each, call)]
        if not own:
            merged.append(call)
        for each in own:
            if each in left:
                left.remove(each)
                alias = None if each.tool == call.tool else call.tool
                merged.append(dataclasses.replace(each, alias=alias, description=call.description))
    return [*merged, *left] if all_ours else merged


def _agree(recorded: Call, told: Call) -> bool:
    mine, theirs = recorded.arguments or {}, told.arguments or {}
    return all(
        str(mine[name]) == str(value) for name, value in theirs.items() if name in mine and _is_plain(mine[name])
    )


def _shares_a_value(recorded: Call, told: Call) -> bool:
    mine, theirs = ({str(v) for v in (call.arguments or {}).values() if _is_plain(v)} for call in (recorded, told))
    return not mine.isdisjoint(theirs)


def _is_plain(value: Any) -> bool:
    return type(value) in (str, int)

"""Merges a framework's account of a turn's calls with what `@effect` recorded of the same calls."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from otel_effects._classify.operations.sameness import arguments_agree, share_a_value
from otel_effects._model.evidence import Call


def merge(from_messages: Sequence[Call], recorded: Sequence[Call], *, same_turn: bool) -> list[Call]:
    """Put each recorded write in the place of the framework's call that made it.

    `same_turn` is false where `recorded` is a whole trace's, and so may hold other turns' writes.
    """
    tools = {call.tool for call in from_messages}
    unmerged = list(recorded)
    merged: list[Call] = []
    for call in from_messages:
        own = [] if call.report.reason == "not_run" else _made_by(call, recorded, tools, same_turn=same_turn)
        if not own:
            merged.append(call)
        for each in own:
            if each in unmerged:
                unmerged.remove(each)
                alias = None if each.tool == call.tool else call.tool
                merged.append(dataclasses.replace(each, alias=alias, description=call.description))
    return [*merged, *unmerged] if same_turn else merged


def _made_by(call: Call, recorded: Sequence[Call], tools: set[str], *, same_turn: bool) -> list[Call]:
    """The recorded writes of the same name, or else those of a function that the tool seems to have called."""
    own = [each for each in recorded if each.tool == call.tool and (same_turn or arguments_agree(each, call))]
    if own or call.purpose == "read":
        return own
    return [each for each in recorded if each.tool not in tools and share_a_value(each, call)]

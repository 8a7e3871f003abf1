"""A turn's span records, indexed by the part that each plays."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter

from otel_effects._join.assemble.final_response import FinalResponse, final_response_of
from otel_effects._model.span_record import SpanRecord

_by_end = attrgetter("end", "key")


class TurnTree:
    """A turn's records by the part that they play. `members` have parents first, with `above` set."""

    __slots__ = ("corrections", "hosted", "inner", "models", "probes", "root", "runs", "spans", "tagged", "truncated")

    def __init__(self, members: Sequence[SpanRecord]) -> None:
        self.root = members[0]
        # Outside any tool call: runs, model steps, and spans with a claim or an ending.
        self.runs: list[SpanRecord] = []
        self.models: list[SpanRecord] = []
        self.tagged: list[SpanRecord] = []
        # At any depth: tool and write spans, probes, and what else lies in a tool call.
        self.spans: list[SpanRecord] = []
        self.probes: list[SpanRecord] = []
        self.inner: list[SpanRecord] = []
        self.truncated = self.hosted = False
        self.corrections = 0
        for record in members:
            above, role = record.parent, record.role
            self.hosted |= record.remote_agent
            self.corrections += record.corrections
            within = None
            if above is not None:
                is_call = above.tool_call or above.effect or above.role == "guardrail"
                within = record.enclosing_call = (
                    above if is_call and (above.parent or not above.tagged_turn) else above.enclosing_call
                )
            is_span = record.tool_call or record.effect
            if is_span:
                self.spans.append(record)
            if record.probe:
                self.probes.append(record)
            if record.truncated and role != "model":
                self.truncated = True
            if within:
                # A request beneath a model step or a probe is theirs, and not the tool's.
                if not is_span and not (record.client_call and above and (above.role == "model" or above.probe)):
                    self.inner.append(record)
            elif role == "model":
                self.models.append(record)
            elif record.opens_turn and role != "plain" and role != "tool":
                self.runs.append(record)
            if (
                record.tagged_turn
                and not within
                and (above is None or not record.tool_call or record.tool_call.name == "final_result")
            ):
                self.tagged.append(record)
        if len(self.models) > 1:
            self.models.sort(key=_by_end)

    def final_response(self) -> FinalResponse:
        return final_response_of(self.runs, self.models, [span for span in self.spans if not span.enclosing_call])

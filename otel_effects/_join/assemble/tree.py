"""A turn's span records, indexed by the part that each plays."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from otel_effects._join.assemble.final_response import FinalResponse, find_final_response
from otel_effects._join.assemble.model_calls import in_order, merge_nested, without_side_calls
from otel_effects._model.span import SpanRecord

# Ties are broken by span id, so that the order of arrival never changes a result.
by_start = attrgetter("start", "key")
by_end = attrgetter("end", "key")


class TurnTree:
    """A turn's records, sorted into runs, model calls, tool calls and probes. Sets each record's `enclosing_call`."""

    def __init__(self, records: Sequence[SpanRecord]) -> None:
        self.records = records
        self.root = records[0]
        # Outside any call: runs and their wrappers, model calls (in order of their ends), and tagged claims or endings.
        self.runs: list[SpanRecord] = []
        self.models: list[SpanRecord] = []
        self.tagged: list[SpanRecord] = []
        # Also outside any call: what seem to be model or tool calls in a convention that we do not know.
        self.unrecognised: list[SpanRecord] = []
        self._logged_replies: list[SpanRecord] = []
        # At any depth: tool spans and tagged writes, and probes.
        self.call_spans: list[SpanRecord] = []
        self.probes: list[SpanRecord] = []
        # Spans inside a call that are not calls: sub-agents, their model calls, client calls and the like.
        self.nested: list[SpanRecord] = []
        self.has_tool_spans = False
        # Totals over all the records. A truncated model span does not count: it loses only messages.
        self.truncated = False
        self.corrections = 0
        self.declared_writes: int | None = None
        self.misstated: list[str] = []
        for record in records:
            self._add(record)
            if record.truncated and record.role != "model":
                self.truncated = True
            self.corrections += record.corrections
            if record.misstated:
                self.misstated += record.misstated
            if record.declared_writes is not None:
                self.declared_writes = max(record.declared_writes, self.declared_writes or 0)
        if len(self.models) > 1:
            order = in_order if self.root.is_loop else by_end
            self.models = without_side_calls(sorted(merge_nested(self.models), key=order))
        if self._logged_replies:
            self._add_logged_reply(max(self._logged_replies, key=by_end))

    def _add_logged_reply(self, logged: SpanRecord) -> None:
        """Give a run the reply that it logged last, unless it called the model again after that."""
        if logged.parent in self.runs and not (self.models and self.models[-1].start > logged.end):
            self.runs = [replace(run, reply=logged.reply) if run is logged.parent else run for run in self.runs]

    def _add(self, record: SpanRecord) -> None:
        parent, enclosing = record.parent, None
        if parent is not None:
            enclosing = record.enclosing_call = parent if _encloses(parent) else parent.enclosing_call
        if enclosing is None:
            self._add_outside_calls(record)
        if record.tool_call or record.effect:
            self.call_spans.append(record)
            self.has_tool_spans |= record.tool_call is not None
        # An HTTP or database call made by a model call or a probe says nothing about the tool.
        elif enclosing and not (record.client_call and parent and (parent.role == "model" or parent.probe)):
            self.nested.append(record)
        if record.probe:
            self.probes.append(record)

    def _add_outside_calls(self, record: SpanRecord) -> None:
        if record.unrecognised:
            self.unrecognised.append(record)
        if record.role == "model":
            self.models.append(record)
        elif record.from_logs:
            self._logged_replies.append(record)
        elif record.opens_turn and record.role != "plain" and record.role != "tool":
            self.runs.append(record)
        # A claim on a tool's span is not the agent's, unless that tool is given the agent's answer.
        tool_call = record.tool_call
        if record.tagged_turn and (record.parent is None or not tool_call or tool_call.answer_in == "arguments"):
            self.tagged.append(record)

    def final_response(self) -> FinalResponse:
        tool_calls = [span.tool_call for span in self.call_spans if span.tool_call and not span.enclosing_call]
        return find_final_response(self.runs, self.models, tool_calls)


def is_work(record: SpanRecord) -> bool:
    """Whether the span is a model call, a tool call or a tagged write."""
    return bool(record.role == "model" or record.tool_call or record.effect)


def tool_name_of(span: SpanRecord) -> str:
    """The framework's name for a span's tool, or else the tagged one. Empty if the span is no call."""
    return span.tool_call.name if span.tool_call else span.effect.tool if span.effect else ""


def _encloses(record: SpanRecord) -> bool:
    """Whether the spans beneath this one are inside a call. A span that is both the turn and a write encloses none."""
    is_turn_span = record.tagged_turn and record.parent is None
    return not is_turn_span and bool(record.tool_call or record.effect or record.role == "guardrail")

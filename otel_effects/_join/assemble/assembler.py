"""The records of one turn, put together."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from itertools import pairwise
from operator import attrgetter

from otel_effects._classify.results import decode_error
from otel_effects._classify.results.reports import NOT_CAPTURED
from otel_effects._classify.structured_output import read_output
from otel_effects._common.settings import Settings
from otel_effects._join.assemble.calls import calls_in
from otel_effects._join.assemble.final_response import FinalResponse
from otel_effects._join.assemble.probes import attach_probes
from otel_effects._join.assemble.requested_calls import awaiting_approval, earlier_calls, spanless_calls, without_result
from otel_effects._join.assemble.tagged import read_tags
from otel_effects._join.assemble.tree import TurnTree
from otel_effects._join.history import ConversationHistory, EarlierTurns
from otel_effects._model.evidence import CallResult, Completeness, Turn
from otel_effects._model.span import SPAN_ID_MASK
from otel_effects._model.span_record import SpanRecord, ToolDefinition
from otel_effects._model.vocabulary import Dropped, End

_by_end = attrgetter("end", "key")
_CUT_OFF = CallResult("unknown", "cancelled")
_NO_DEFINITIONS: Mapping[str, ToolDefinition] = {}


class Assembler:
    def __init__(self, settings: Settings, dropped: Dropped, *, lossless_source: bool) -> None:
        """`lossless_source` is true in a process and for a file, where no span is lost on the way."""
        self._settings = settings
        self._dropped = dropped
        self._lossless_source = lossless_source
        self._history = ConversationHistory()

    def turn(
        self, members: Sequence[SpanRecord], wholeness: Completeness, wrapper: int = 0, *, is_turn: bool = True
    ) -> Turn:
        """`wholeness` is the most that the join can vouch for. `wrapper` stands in for a missing conversation id."""
        root = members[0]
        turn = Turn(root.key >> 64, root.key & SPAN_ID_MASK, root.service, root.agent, root.start, root.end)
        turn.sampled, turn.conversation = root.sampled, root.conversation
        turn.is_turn, turn.wholeness, turn.parent_id = is_turn, wholeness, root.parent_key & SPAN_ID_MASK
        if self._settings.keep:
            outermost_last = sorted(members, key=lambda record: (record is root, -record.start, record.key))
            turn.kept = {key: value for record in outermost_last for key, value in (record.kept or {}).items()}
        self._fill(turn, members, wrapper)
        return turn

    def _fill(self, turn: Turn, members: Sequence[SpanRecord], wrapper: int) -> None:
        parts = TurnTree(members)
        if parts.truncated:
            self._dropped("truncated", turn.service)
            turn.wholeness = "lossy"
        from_framework = bool(parts.runs or parts.models or any(span.tool_call for span in parts.spans))
        definitions, closing = _NO_DEFINITIONS, None
        if from_framework:
            definitions = _describe(turn, parts, members)
            closing = parts.final_response()
            if parts.hosted and turn.wholeness == "complete" and _ran_out_of_sight(members):
                turn.wholeness = "unproven"
        turn.end = self._ending(parts, closing)
        accounted = self._find_calls(turn, parts, definitions, closing)
        turn.corrections = parts.corrections
        if parts.tagged:
            read_tags(turn, parts.tagged, members)
        if turn.agent is None:
            turn.agent = next((span.agent for span in parts.spans if span.agent), None)
        self._weigh_wholeness(turn, accounted if parts.models else None)
        if closing and turn.stated is None and turn.message is None and turn.unread is None:
            self._read_closing(turn, closing)
        if turn.end == "abandoned":
            turn.stated = turn.message = None
            turn.unread, turn.wholeness = "abandoned", "lossy"

        past = self._remember(turn, wrapper)
        if past or (closing and closing.history):
            self._recall(turn, past or EarlierTurns(), closing, parts, definitions)

    def _remember(self, turn: Turn, wrapper: int) -> EarlierTurns | None:
        """Add the turn to its conversation, and return what came before it."""
        conversation: Hashable = (turn.service, turn.conversation) if turn.conversation else wrapper
        if not (conversation and turn.is_turn):
            return None
        turn_id = turn.trace_id, turn.span_id
        earlier = self._history.record(conversation, turn_id, turn.calls, is_partial=turn.wholeness == "lossy")
        if earlier.was_evicted:
            # Counted now and not at the eviction: most conversations are over by then, and lose nothing.
            self._dropped("history", turn.service)
        return earlier

    def _ending(self, parts: TurnTree, closing: FinalResponse | None) -> End:
        root = parts.root
        if ending := root.tagged_ending or root.ending:
            return ending
        is_tagged = parts.tagged and any(tagged.tagged_ending for tagged in parts.tagged)
        if closing is None or (closing.exists and not is_tagged):
            return "completed"
        # A framework's outermost span can stay clean when the run inside it crashes.
        runs = [run for run in parts.runs if run.role != "step" or run.ending == "paused"]
        for record in sorted((*parts.tagged, *runs, *parts.spans), key=_by_end, reverse=True):
            if (
                ending := "paused"
                if record.tool_call and record.tool_call.paused
                else record.tagged_ending or record.ending
            ):
                return ending
        last_step = parts.models[-1].end if parts.models else 0
        last = [span.tool_call for span in parts.spans if span.tool_call and span.end >= last_step]
        if any(tool_call.error and decode_error(tool_call.error).reason == "cancelled" for tool_call in last):
            return "cancelled"
        if not closing.unfinished:
            return (parts.models[-1].ending if parts.models else None) or "completed"
        # Every call was answered and the model was not asked again: the run was set to stop at a tool.
        answered = last and all(
            tool_call.result is not None or tool_call.error is not None or not tool_call.arguments for tool_call in last
        )
        return "completed" if answered else "paused"

    def _find_calls(
        self, turn: Turn, parts: TurnTree, definitions: Mapping[str, ToolDefinition], closing: FinalResponse | None
    ) -> bool:
        """Return whether the closing model span is there, with every call that the models asked for."""
        spans, models = parts.spans, parts.models
        if not (spans or models or parts.probes):
            return False
        unanswered = without_result(spans) if closing else []
        if unanswered and turn.end in ("paused", "completed"):
            for tool_call in awaiting_approval(unanswered, spans, models):
                tool_call.paused = True
        call_of = calls_in(spans, parts.inner, definitions, self._settings) if spans else {}
        calls = list(dict.fromkeys(reversed(call_of.values())))
        for span in unanswered:
            # A result that nothing shows to have reached the model was not an empty one.
            is_unseen = not (closing and closing.exists) and not (models and models[-1].start >= span.end)
            if is_unseen and (call := call_of.get(span.key)) and call.report.reason == "empty_response":
                call.report = _CUT_OFF if turn.end == "cancelled" else NOT_CAPTURED

        accounted = False
        if models and closing:
            every_model = sorted((*models, *(p for p in parts.inner if p.role == "model")), key=_by_end)
            whole = self._lossless_source and turn.wholeness == "complete"
            more, accounted = spanless_calls(every_model, spans, definitions, self._settings, seen_whole=whole)
            calls += more
            # A call that began after the last model step shows that a later step was lost, unless it is the answer.
            outlasted = any(
                s.tool_call and s.tool_call.name != "final_answer" and s.start > models[-1].end for s in spans
            )
            accounted = accounted and closing.exists and not outlasted
        if len(calls) > 1 and not all(one.start < other.start for one, other in pairwise(calls)):
            # Ties are broken by span id, so that the order of arrival never shows.
            key_of = {call: key for key, call in call_of.items()}
            calls.sort(key=lambda call: (call.start, call.end, key_of.get(call, 0)))
        turn.calls = calls
        if parts.probes:
            self._count_bad_probes(parts.probes, set(attach_probes(parts.probes, call_of, calls)))
        return accounted

    def _count_bad_probes(self, probes: Sequence[SpanRecord], unattached: Collection[SpanRecord]) -> None:
        for record in probes:
            if record in unattached:
                if not record.bare_probe:
                    self._dropped("orphan", record.service)
            elif record.bare_probe and record.probe and record.probe.reason == "unrecognised":
                self._dropped("invalid_value", record.service)

    def _weigh_wholeness(self, turn: Turn, accounted: bool | None) -> None:
        """`accounted` is None for a turn with no model spans."""
        declared = turn.declared_writes
        if declared and declared > len([call for call in turn.calls if call.purpose != "read"]):
            turn.wholeness = "lossy"
        elif not self._lossless_source and turn.wholeness == "complete":
            # A count of tagged writes says nothing of a framework's own tool spans.
            proven = declared is not None if accounted is None else accounted
            if not (proven or (declared and not any(call.why != "tagged" for call in turn.calls))):
                turn.wholeness = "unproven"

    def _read_closing(self, turn: Turn, closing: FinalResponse) -> None:
        if turn.end != "completed":
            turn.unread = "no_reply"
            return
        text = closing.text
        if closing.output is not None:
            turn.stated, mapped = read_output(closing.output, self._settings.claim_fields)
            text = mapped or text
        if turn.stated is None:
            turn.message = text
            if text is None:
                turn.unread = (
                    "structured_output" if closing.output else "no_reply" if closing.unfinished else "no_content"
                )

    def _recall(
        self,
        turn: Turn,
        past: EarlierTurns,
        closing: FinalResponse | None,
        parts: TurnTree,
        definitions: Mapping[str, ToolDefinition],
    ) -> None:
        turn.earlier, turn.hidden_history = past.calls, past.is_partial
        history = closing.history if closing else None
        if history is None:
            return
        turn.request = history.user_message
        first = parts.models[0].history if parts.models else None
        # A run that resumes after a pause starts with calls that the run before it made.
        called = {call.tool for call in turn.calls} if first and first.current_calls else set()
        resumed = [e for e in first.current_calls if e.call.name not in called] if first else []
        if turn.message is not None and (history.earlier_calls or resumed):
            turn.earlier = [
                *past.calls,
                *earlier_calls((*history.earlier_calls, *resumed), definitions, self._settings),
            ]
        unseen_turns = history.earlier_turns > past.turns and not history.earlier_calls
        turn.hidden_history = past.is_partial or unseen_turns or (history.is_partial and not past.turns)


def _ran_out_of_sight(members: Sequence[SpanRecord]) -> bool:
    """Whether a hosted agent has no model step or call beneath it."""
    shows_work: set[SpanRecord | None] = set()
    for record in reversed(members):
        if record in shows_work or record.role == "model" or record.tool_call or record.effect:
            shows_work.add(record.parent)
    return any(record.remote_agent and record not in shows_work for record in members)


def _describe(turn: Turn, parts: TurnTree, members: Sequence[SpanRecord]) -> Mapping[str, ToolDefinition]:
    """Fill in what any of a framework's spans may know, and return the tools' definitions."""
    if parts.root.role != "run" and not parts.root.tagged_turn:
        turn.agent = None  # a wrapper's name counts only if no run in it has one
    if turn.agent is None or turn.conversation is None:
        outer = sorted(
            (*parts.tagged, *parts.runs, *parts.models),
            key=lambda record: (not record.tagged_turn, record.role != "run", record.start, -record.end, record.key),
        )
        turn.agent = turn.agent or next((record.agent for record in outer if record.agent), None)
        turn.conversation = turn.conversation or next((p.conversation for p in outer if p.conversation), None)
    conventions, lists = set(), {}
    for record in members:
        if record.convention:
            conventions.add(record.convention)
        if record.definitions:
            lists[id(record.definitions)] = record.definitions
    turn.conventions = sorted(conventions)
    definitions: dict[str, ToolDefinition] = {}
    for listed in lists.values():
        for name, definition in listed.items():
            # A bare name, as on a run's span, must not replace a description.
            if definition != ToolDefinition() or name not in definitions:
                definitions[name] = definition
    if definitions:
        turn.known_tools = sorted(name for name, definition in definitions.items() if not definition.is_output)
    return definitions

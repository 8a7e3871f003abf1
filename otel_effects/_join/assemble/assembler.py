"""Takes one turn's records through the steps of assembly, and decides how complete its evidence is."""

from collections.abc import Hashable, Sequence

from otel_effects._classify.tools import telling_descriptions
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.settings import Settings
from otel_effects._join.assemble.calls import KnownTools, attach_probes, calls_by_span
from otel_effects._join.assemble.claim import read_claim
from otel_effects._join.assemble.ending import turn_ending
from otel_effects._join.assemble.final_response import FinalResponse
from otel_effects._join.assemble.model_calls import may_hide_calls
from otel_effects._join.assemble.requested_calls import RequestedCalls, earlier_writes
from otel_effects._join.assemble.tree import TurnTree, is_work
from otel_effects._join.history import ConversationHistory, EarlierTurns
from otel_effects._model.evidence import Call, Completeness, Turn
from otel_effects._model.span import SPAN_ID_MASK, MessageHistory, SpanRecord, ToolDefinition
from otel_effects._model.vocabulary import Dropped

_NO_EARLIER_TURNS = EarlierTurns()
_MAX_TRACE_ENTRIES = 5_000
_MAX_SOURCES = 1_000


class Assembler:
    """Builds a `Turn` from span records. Between turns it remembers only what earlier turns may have written."""

    def __init__(self, settings: Settings, dropped: Dropped, *, lossless_source: bool) -> None:
        """`lossless_source` is true in a process and for a file, where no span is lost on the way."""
        self._settings = settings
        self._dropped = dropped
        self._lossless_source = lossless_source
        self._without_definitions = KnownTools(settings, {})
        self._history = ConversationHistory()
        self._by_trace = ConversationHistory(_MAX_TRACE_ENTRIES)
        # The services and scopes that have written in a turn whose earlier messages could not be seen.
        self._hides_messages: BoundedMap[Hashable, None] = BoundedMap(_MAX_SOURCES)

    def turn(
        self, records: Sequence[SpanRecord], completeness: Completeness, wrapper: int = 0, *, is_turn: bool = True
    ) -> Turn:
        """Build a turn whose completeness is at most `completeness`, the best that the buffer can vouch for.

        `wrapper` is the key of a span that holds several turns. It serves as their conversation id if they have none.
        """
        tree = TurnTree(records)
        turn = self._new_turn(tree, completeness, is_turn=is_turn)
        tools, response = self._without_definitions, None
        if tree.runs or tree.models or tree.has_tool_spans:
            tools, response = KnownTools(self._settings, _merge_definitions(records)), tree.final_response()
            _add_framework_details(turn, tree, tools)
        if turn.agent is None:
            turn.agent = next((span.agent for span in tree.call_spans if span.agent), None)
        turn.end = turn_ending(tree, response)
        shown_by_models = self._add_calls(turn, tree, tools, response)
        turn.wholeness = self._completeness(turn, tree, shown_by_models=shown_by_models)
        lacks_calls = turn.wholeness == "lossy"
        if not lacks_calls and _may_hide_calls(tree):
            turn.wholeness, lacks_calls = "unproven", True
        read_claim(turn, tree, response, self._settings)
        self._add_earlier_turns(turn, tree, tools, response, wrapper, lacks_calls=lacks_calls)
        return turn

    def _new_turn(self, tree: TurnTree, completeness: Completeness, *, is_turn: bool) -> Turn:
        root = tree.root
        turn = Turn(root.key >> 64, root.key & SPAN_ID_MASK, root.service, root.agent, root.start, root.end)
        turn.parent_id = root.parent_key & SPAN_ID_MASK
        turn.sampled, turn.conversation = root.sampled, root.conversation
        turn.is_turn, turn.wholeness, turn.corrections = is_turn, completeness, tree.corrections
        turn.is_loop = root.is_loop
        if tree.tagged:
            turn.declared_writes = tree.declared_writes
        if tree.truncated:
            self._dropped("truncated", turn.service)
            turn.wholeness = "lossy"
        if self._settings.keep:
            outermost_last = sorted(tree.records, key=lambda record: (record is root, -record.start, record.key))
            values = [each for record in outermost_last for each in (record.kept or {}).items()]
            turn.kept = kept = dict(values)
            turn.varied = tuple({name: None for name, value in values if value != kept[name]})
        return turn

    def _add_calls(self, turn: Turn, tree: TurnTree, tools: KnownTools, response: FinalResponse | None) -> bool:
        """Set `turn.calls` and attach their probes. Return whether the turn's model spans prove no call is missing."""
        requested = None
        if tree.models and response:
            requested = RequestedCalls(
                tree, tools, has_every_span=self._lossless_source and turn.wholeness == "complete"
            )
            requested.fill_in_spans()
        by_span = calls_by_span(tree, tools, response, turn.end)
        span_keys = {call: key for key, call in by_span.items()}
        turn.calls = calls = list(span_keys)
        shown_by_models = False
        if requested and response:
            spanless, all_known = requested.without_span()
            calls += spanless
            shown_by_models = all_known and response.exists and not _lost_last_model_span(tree)
        if len(calls) > 1:
            calls.sort(key=lambda call: (call.start, call.end, span_keys.get(call, 0)))
        if tree.probes:
            self._add_probes(tree, by_span, calls)
        return shown_by_models

    def _add_probes(self, tree: TurnTree, by_span: dict[int, Call], calls: Sequence[Call]) -> None:
        unattached = attach_probes(tree.probes, by_span, calls)
        for record in tree.probes:
            # A bare `probe` attribute is ours only if it belongs to a write.
            if record in unattached:
                if not record.bare_probe:
                    self._dropped("orphan", record.service)
            elif record.bare_probe and record.probe and record.probe.reason == "unrecognised":
                self._dropped("invalid_value", record.service)

    def _completeness(self, turn: Turn, tree: TurnTree, *, shown_by_models: bool) -> Completeness:
        """Return how complete the evidence is. If spans can be lost, `complete` needs model spans or a write count."""
        declared = turn.declared_writes
        if turn.end == "abandoned" or (declared and declared > len([c for c in turn.calls if c.purpose != "read"])):
            return "lossy"
        if self._lossless_source or turn.wholeness != "complete":
            return turn.wholeness
        if not tree.models:
            return "unproven" if declared is None else "complete"
        # `declared` counts only tagged writes, and says nothing about a framework's own tool spans.
        shown_by_count = declared and all(call.why == "tagged" for call in turn.calls)
        return "complete" if shown_by_models or shown_by_count else "unproven"

    def _add_earlier_turns(
        self,
        turn: Turn,
        tree: TurnTree,
        tools: KnownTools,
        response: FinalResponse | None,
        wrapper: int,
        *,
        lacks_calls: bool,
    ) -> None:
        """Set the turn's request, and the earlier writes that its conversation, its trace and its messages show."""
        past = self._record_in_history(turn, wrapper, lacks_calls=lacks_calls)
        turn.earlier, turn.hidden_history = past.calls, past.is_partial
        if response and turn.is_turn and not tree.root.tagged_turn:
            self._add_earlier_in_trace(turn, lacks_calls=lacks_calls)
        if response and response.history:
            _add_earlier_in_messages(turn, tree, tools, response.history, past.turns)
        if tree.models and not (turn.conversation or any(not run.tagged_turn for run in tree.runs)):
            self._allow_for_unseen_messages(turn, tree, lacks_calls=lacks_calls)

    def _allow_for_unseen_messages(self, turn: Turn, tree: TurnTree, *, lacks_calls: bool) -> None:
        """With no conversation id and no sight of the earlier messages, a turn may follow any other of its service."""
        last = tree.models[-1]
        history = last.history
        source = turn.service, last.scope, history is None
        if source in self._hides_messages and not (history and history.earlier_turns):
            turn.hidden_history = True
        # Results with no request before them show that the provider holds the messages, even if no attribute says so.
        hides_messages = history is None or (history.user_message is None and not history.is_partial)
        if hides_messages and (lacks_calls or any(call.purpose != "read" for call in turn.calls)):
            self._hides_messages.put(source, None)

    def _add_earlier_in_trace(self, turn: Turn, *, lacks_calls: bool) -> None:
        """Add the writes of the trace's earlier turns, since one agent of a pipeline may report what another did."""
        if lacks_calls or turn.trace_id in self._by_trace or any(call.purpose != "read" for call in turn.calls):
            past = self._by_trace.record(turn.trace_id, turn.span_id, turn.calls, is_partial=lacks_calls)
            known = {(call.tool, call.start) for call in turn.earlier}
            turn.earlier = [*turn.earlier, *(call for call in past.calls if (call.tool, call.start) not in known)]
            turn.hidden_history |= past.is_partial

    def _record_in_history(self, turn: Turn, wrapper: int, *, lacks_calls: bool) -> EarlierTurns:
        """Add the turn to its conversation's history, and return what is known of the earlier turns."""
        conversation: Hashable = (turn.service, turn.conversation) if turn.conversation else wrapper
        if not (conversation and turn.is_turn):
            return _NO_EARLIER_TURNS
        turn_id = turn.trace_id, turn.span_id
        earlier = self._history.record(conversation, turn_id, turn.calls, is_partial=lacks_calls)
        if earlier.was_evicted:
            # Counted now and not at the eviction: most conversations are over by then, and lose nothing.
            self._dropped("history", turn.service)
        return earlier


def _add_earlier_in_messages(
    turn: Turn, tree: TurnTree, tools: KnownTools, messages: MessageHistory, known_turns: int
) -> None:
    """Set the turn's request, and add the earlier writes that its messages show."""
    turn.request = messages.user_message
    if turn.message is not None and (writes := earlier_writes(tree, messages.earlier_calls, turn.calls, tools)):
        turn.earlier = [*turn.earlier, *writes]
    has_unseen_turns = messages.earlier_turns > known_turns and not messages.earlier_calls
    turn.hidden_history |= messages.is_cut or has_unseen_turns or (messages.is_partial and not known_turns)


def _merge_definitions(records: Sequence[SpanRecord]) -> dict[str, ToolDefinition]:
    # Model spans usually share one cached mapping, which need be read only once.
    distinct = {id(record.definitions): record.definitions for record in records if record.definitions}
    merged: dict[str, ToolDefinition] = {}
    for definitions in distinct.values():
        for name, definition in definitions.items():
            # A bare name, as on a run's span, must not replace a description.
            if definition != ToolDefinition() or name not in merged:
                merged[name] = definition
    return merged


def _add_framework_details(turn: Turn, tree: TurnTree, tools: KnownTools) -> None:
    _name_agent_and_conversation(turn, tree)
    turn.conventions = sorted({record.convention for record in tree.records if record.convention})
    if tools.definitions:
        turn.known_tools = sorted(name for name, definition in tools.definitions.items() if not definition.is_output)
        turn.descriptions = telling_descriptions((name, each.description) for name, each in tools.definitions.items())
    if turn.wholeness == "complete" and _has_unseen_remote_agent(tree):
        turn.wholeness = "unproven"


def _name_agent_and_conversation(turn: Turn, tree: TurnTree) -> None:
    """Set the turn's agent and conversation from a tagged span, else a run, else a model span, earliest first."""
    if tree.root.role != "run" and not tree.root.tagged_turn:
        turn.agent = None  # a wrapper's name counts only if no run in it has one
    if turn.agent is not None and turn.conversation is not None:
        return
    ranked = sorted(
        (*tree.tagged, *tree.runs, *tree.models),
        key=lambda record: (not record.tagged_turn, record.role != "run", record.start, -record.end, record.key),
    )
    for record in ranked:
        turn.agent = turn.agent or record.agent or None
        turn.conversation = turn.conversation or record.conversation


def _has_unseen_remote_agent(tree: TurnTree) -> bool:
    """Whether an agent in another process has no model or tool span beneath it, so that its calls are unknown."""
    has_work_beneath: set[SpanRecord | None] = set()
    for record in reversed(tree.records):
        if record.remote_agent and record not in has_work_beneath:
            return True
        if record in has_work_beneath or is_work(record):
            has_work_beneath.add(record.parent)
    return False


def _may_hide_calls(tree: TurnTree) -> bool:
    """Whether a span that we cannot read may be a call, or a model asked for calls that nothing shows."""
    if tree.has_tool_spans:
        return False  # the tools are traced, in a convention that we know
    if any(record.parent is None or record.parent.role != "model" for record in tree.unrecognised):
        return True
    # A framework traces the tools that it runs, and its last call may have asked only for a structured output.
    models = tree.models[:-1] if tree.runs else tree.models
    last = tree.models[-1] if tree.models else None
    return any(may_hide_calls(model) and not (last and _shows_calls_of(last, model)) for model in models)


def _shows_calls_of(last: SpanRecord, model: SpanRecord) -> bool:
    """Whether the last model call's input would show the calls that an earlier one asked for."""
    history = last.history
    if model is last or history is None or history.is_cut or last.truncated:
        return False
    return bool(history.current_calls) or (model.history is not None and model.history[:2] == history[:2])


def _lost_last_model_span(tree: TurnTree) -> bool:
    """Whether a tool call began after the last known model call ended. A call that returns the answer is exempt."""
    model_end = tree.models[-1].end
    return any(s.start > model_end and s.tool_call and s.tool_call.answer_in != "result" for s in tree.call_spans)

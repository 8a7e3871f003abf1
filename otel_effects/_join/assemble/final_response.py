"""Finds the agent's final response among a turn's spans."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from otel_effects._classify.claims.message import is_wrapped_prose
from otel_effects._classify.content import as_text, mapping, spoken
from otel_effects._classify.tools import tool_profile
from otel_effects._model.span import MessageHistory, Reply, SpanRecord, ToolCallRecord


class FinalResponse(NamedTuple):
    """The agent's closing message or structured output, and the messages that led to it."""

    text: str | None
    output: Mapping[str, Any] | None
    history: MessageHistory | None
    # The last model call asks for tool calls, so the run stopped before its end.
    unfinished: bool = False
    # The last reply was broken off, and its text discarded.
    is_cut: bool = False

    @property
    def exists(self) -> bool:
        return self.text is not None or self.output is not None


def find_final_response(
    runs: Sequence[SpanRecord], models: Sequence[SpanRecord], tool_calls: Sequence[ToolCallRecord]
) -> FinalResponse:
    """Return the final response: an answer tool's result, else the last run's output, else the last model reply."""
    model = models[-1] if models else None
    run = _last_run(runs, model)
    history = _history(runs, run, model)
    if history and history.user_message is None and (first := models and models[0].history) and first.user_message:
        # The provider holds the messages, so only the first call has the request, and shows whether any came before.
        history = first._replace(is_cut=history.is_cut)
    for call in reversed(tool_calls):
        if call.answer_in == "result" and call.error is None and call.result is not None:
            return _response(Reply(spoken(call.result)), None, history)
    response = _response(_last_reply(run, model, tool_calls), run.structured_output if run else None, history)
    is_cut = (model and model.is_reply_cut) or (run and run.is_reply_cut)
    return response._replace(is_cut=True) if is_cut else response


def _last_run(runs: Sequence[SpanRecord], model: SpanRecord | None) -> SpanRecord | None:
    """The last run to end with an output. An inner run does not count if a model call ended after it."""
    with_output = [run for run in runs if run.reply or run.structured_output]
    candidates = [run for run in with_output if run.parent is None or model is None or run.end >= model.end]
    return max(candidates, key=lambda run: run.end, default=None)


def _history(runs: Sequence[SpanRecord], run: SpanRecord | None, model: SpanRecord | None) -> MessageHistory | None:
    """Return the last model call's message history, which is the fullest, or a run's if that is missing or cut."""
    is_cut = model is not None and (model.truncated or bool(model.history and model.history.is_cut))
    if model and model.history and not is_cut:
        return model.history
    history = next((one.history for one in (run, *runs, model) if one and one.history), None)
    # A run's input is often just the user's new message, which does not show that nothing came before it.
    if is_cut and (history is None or not history.earlier_turns or (model and history is model.history)):
        return (history or MessageHistory())._replace(is_cut=True)
    return history


def _last_reply(run: SpanRecord | None, model: SpanRecord | None, tool_calls: Sequence[ToolCallRecord]) -> Reply:
    reply = run.reply if run else None
    if reply and model and model.is_reply_cut:  # the run repeats it, and the lost end could admit a failure
        reply = reply._replace(text=None)
    if reply and reply.text is not None:
        if not reply.requested_calls:
            return reply
        # A run's output may list the calls of all its steps. If they all ran, none is still waiting.
        if model is None and {call.name for call in reply.requested_calls} <= {call.name for call in tool_calls}:
            return Reply(reply.text)
    return (model.reply if model else None) or reply or Reply()


def _response(reply: Reply, output: Mapping[str, Any] | None, history: MessageHistory | None) -> FinalResponse:
    """Build a `FinalResponse` from a reply, which may be prose, structured output or a request for tool calls."""
    if waiting := [call for call in reply.requested_calls if not call.hosted]:
        if len(waiting) == 1 and waiting[0].kind == "schema" and tool_profile(waiting[0].name).purpose != "write":
            output = output or mapping(waiting[0].arguments) or None
        return FinalResponse(None, output, history, unfinished=output is None)
    text = reply.text
    if structured := mapping(text):
        return FinalResponse(text if is_wrapped_prose(structured) else None, structured, history)
    if text is None and output and is_wrapped_prose(output):
        text = as_text(output)
    return FinalResponse(text, output, history)

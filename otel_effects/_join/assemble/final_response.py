"""Find a run's closing message among its spans."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from otel_effects._classify.claims.prose import is_wrapped_prose
from otel_effects._classify.content import as_text, mapping, spoken
from otel_effects._classify.tools import tool_profile
from otel_effects._model.span_record import MessageHistory, Reply, SpanRecord


@dataclass(slots=True)
class FinalResponse:
    text: str | None = None
    output: Mapping[str, Any] | None = None
    history: MessageHistory | None = None
    # The model's last step asks for calls, so the run stopped before its end.
    unfinished: bool = False

    @property
    def exists(self) -> bool:
        return self.text is not None or self.output is not None


def final_response_of(
    runs: Sequence[SpanRecord], models: Sequence[SpanRecord], spans: Sequence[SpanRecord]
) -> FinalResponse:
    """All three lie outside any tool call. `runs` have parents first, and `models` are in order of their ends."""
    model = models[-1] if models else None
    run = None
    for candidate in runs:
        # A run that ended before the last model step did not have the last word.
        is_last = candidate.parent is None or model is None or candidate.end >= model.end
        if (candidate.reply or candidate.structured_output) and is_last and (run is None or candidate.end > run.end):
            run = candidate

    history = model.history if model and not model.truncated else None
    history = history or (run.history if run else None) or next((r.history for r in runs if r.history), None)
    if history is None and model and model.truncated:
        history = (model.history or MessageHistory())._replace(is_partial=True)

    for span in reversed(spans):
        # A streamed smolagents run has every event in its output, and only this tool has the answer.
        if (
            span.tool_call
            and span.tool_call.name == "final_answer"
            and span.tool_call.error is None
            and span.tool_call.result is not None
        ):
            return _closing(Reply(spoken(span.tool_call.result)), None, history)
    output = run.structured_output if run else None
    if run and run.reply and run.reply.text is not None and not (run.reply.requested_calls and model):
        if not run.reply.requested_calls:
            return _closing(run.reply, output, history)
        called = {span.tool_call.name for span in spans if span.tool_call}
        if all(request.name in called for request in run.reply.requested_calls):
            return _closing(Reply(run.reply.text), output, history)
    source = model if model and (model.reply or not run) else run
    return _closing(source.reply or Reply(), output, history) if source else FinalResponse(history=history)


def _closing(reply: Reply, output: Mapping[str, Any] | None, history: MessageHistory | None) -> FinalResponse:
    text = reply.text
    if reply.requested_calls and (waiting := [request for request in reply.requested_calls if not request.hosted]):
        # A call that no tool answers, named after a schema, is how some frameworks get a structured output.
        name = waiting[0].name
        if len(waiting) == 1 and name[:1].isupper() and tool_profile(name).purpose != "write":
            output = output or mapping(waiting[0].arguments) or None
        return FinalResponse(None, output, history, unfinished=output is None)
    if text and "{" in text and (structured := mapping(text)):
        return FinalResponse(text if is_wrapped_prose(structured) else None, structured, history)
    if text is None and output and is_wrapped_prose(output):
        text = as_text(output)
    return FinalResponse(text, output, history)

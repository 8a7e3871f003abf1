"""Decides how a turn ended."""

from otel_effects._classify.results import decode_error
from otel_effects._join.assemble.final_response import FinalResponse
from otel_effects._join.assemble.tree import TurnTree, by_end
from otel_effects._model.vocabulary import End


def turn_ending(tree: TurnTree, response: FinalResponse | None) -> End:
    """Return how the turn ended. `response` is None for a turn with no framework spans."""
    if ending := tree.root.tagged_ending or tree.root.ending:
        return ending
    if response is None or (response.exists and not any(record.tagged_ending for record in tree.tagged)):
        return "completed"
    return _last_inner_ending(tree) or _ending_of_last_step(tree, response)


def _last_inner_ending(tree: TurnTree) -> End | None:
    """Return the latest ending on an inner span. The root can look clean when a run inside it crashes or pauses."""
    runs = [run for run in tree.runs if run.role != "step" or run.ending == "paused"]
    for record in sorted((*tree.tagged, *runs, *tree.call_spans), key=by_end, reverse=True):
        if record.tool_call and record.tool_call.paused:
            return "paused"
        if ending := record.tagged_ending or record.ending:
            return ending
    return None


def _ending_of_last_step(tree: TurnTree, response: FinalResponse) -> End:
    """Infer the ending from the last model call and the tool calls that followed it."""
    model_end, model_ending = (tree.models[-1].end, tree.models[-1].ending) if tree.models else (0, None)
    calls = [span.tool_call for span in tree.call_spans if span.tool_call and span.end >= model_end]
    if any(call.error and decode_error(call.error).reason == "cancelled" for call in calls):
        return "cancelled"
    if not response.unfinished:
        return model_ending or "completed"
    # If every call returned and the model was not called again, the run was set to stop at a tool.
    all_returned = all(call.result is not None or call.error is not None or not call.arguments for call in calls)
    return "completed" if calls and all_returned else "paused"

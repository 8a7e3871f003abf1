"""Divides a tree into turns. A wrapper around several runs, each with its own final response, can be several turns."""

from collections.abc import Sequence

from otel_effects._join.assemble.model_calls import has_tools
from otel_effects._join.assemble.tree import TurnTree, by_start
from otel_effects._model.span import SpanRecord


def split(records: list[SpanRecord]) -> list[list[SpanRecord]]:
    """Split a tree's records into one list for each turn. Return no lists if no agent worked in the tree."""
    root = records[0]
    if root.tagged_turn or root.reply or root.structured_output:
        return [records]
    if root.role != "run" and not any(_is_agent_work(record, root) for record in records):
        return []
    runs = [tree for tree in _subtrees(records) if _did_work(tree)]
    if len(runs) < 2 or not all(map(_holds_run, runs)):
        return [records]
    turns = group_runs(runs, closing_ends_run=root.role == "session")
    if len(turns) == 1:
        return [records]
    for run in runs:
        run[0].parent = None
        run[0].conversation = run[0].conversation or root.conversation
    return turns


def _subtrees(records: list[SpanRecord]) -> list[list[SpanRecord]]:
    """The outermost subtrees beneath the root that could be turns, or none if the root did some of the work itself."""
    tree_of: dict[SpanRecord | None, list[SpanRecord]] = {}
    trees = []
    for record in records[1:]:
        if record.parent in tree_of:
            tree_of[record] = tree_of[record.parent]
            tree_of[record].append(record)
        elif record.opens_turn:
            tree_of[record] = [record]
            trees.append(tree_of[record])
        elif record.role == "model" or record.tool_call or record.effect or record.probe:
            return []
    return trees


def group_runs(runs: Sequence[list[SpanRecord]], *, closing_ends_run: bool) -> list[list[SpanRecord]]:
    """Group sibling runs into turns.

    A run with no final response handed over to the next. After a final response, the next run starts a new turn if it
    answers another user message or is tagged as a turn, and always with `closing_ends_run`.
    """
    turns: list[list[SpanRecord]] = []
    has_responded, last_message = False, None
    for run in sorted(runs, key=lambda run: by_start(run[0])):
        response = TurnTree(run).final_response()
        history = response.history
        # The count of earlier turns tells apart a message that the user sent twice.
        message = (history.user_message, history.earlier_turns) if history and history.user_message else None
        is_new = closing_ends_run or run[0].tagged_turn or (message and last_message and message != last_message)
        if not turns or (has_responded and is_new and not _is_claim_about(run, turns[-1])):
            turns.append([])
        turns[-1] += run
        has_responded, last_message = response.exists or run[0].tagged_turn, message or last_message
    return turns


def has_closed(run: list[SpanRecord]) -> bool:
    """Whether the run has a final response, or is tagged with a claim or an ending."""
    return run[0].tagged_turn or TurnTree(run).final_response().exists


def _is_claim_about(run: list[SpanRecord], previous: list[SpanRecord]) -> bool:
    """Whether `run` holds only a claim and no work, and so belongs to the untagged turn `previous`."""
    root = run[0]
    if previous[0].tagged_turn or not root.tagged_turn or root.role != "plain" or root.tagged_ending:
        return False
    return not any(record.tool_call or record.effect or record.role == "model" for record in run)


def _holds_run(tree: list[SpanRecord]) -> bool:
    return any(record.role == "run" or record.tagged_turn for record in tree)


def _did_work(tree: list[SpanRecord]) -> bool:
    return any(record.role == "model" or _is_agent_work(record, tree[0]) for record in tree)


def _is_agent_work(record: SpanRecord, root: SpanRecord) -> bool:
    """Whether a record shows an agent at work. A tool-less model call in a chain, such as a summary, does not."""
    if record.role == "model":
        return root.role != "step" or record.in_agent_graph or has_tools(record)
    return record.role == "run" or record.tagged_turn or record.tool_call is not None or record.effect is not None

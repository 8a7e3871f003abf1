"""A wrapper around several runs, each with its own request and closing message, is several turns."""

from __future__ import annotations

from collections.abc import Sequence

from otel_effects._join.assemble.tree import TurnTree
from otel_effects._model.span_record import SpanRecord


def split(members: list[SpanRecord]) -> list[list[SpanRecord]]:
    """The turns in a tree whose root could be one. `members` have parents first, with `above` set."""
    root = members[0]
    if root.tagged_turn or root.reply or root.structured_output:
        return [members]
    if root.role != "run" and not any(_is_agent_work(record, root) for record in members):
        return []

    tree_of: dict[SpanRecord, list[SpanRecord]] = {}
    trees = []
    for record in members[1:]:
        tree = tree_of.get(record.parent) if record.parent else None
        if tree is None and record.opens_turn:
            tree = []
            trees.append(tree)
        if tree is not None:
            tree.append(record)
            tree_of[record] = tree
        elif record.role == "model" or record.tool_call or record.effect or record.probe:
            return [members]  # the wrapper did some of the work itself
    trees = [
        tree for tree in trees if any(_is_agent_work(record, tree[0]) or record.role == "model" for record in tree)
    ]
    if len(trees) < 2 or not all(any(record.role == "run" or record.tagged_turn for record in tree) for tree in trees):
        return [members]

    turns = group_runs(trees, closing_ends_run=root.role == "session")
    if len(turns) == 1:
        return [members]
    for tree in trees:
        tree[0].parent = None
        tree[0].conversation = tree[0].conversation or root.conversation
    return turns


def group_runs(trees: Sequence[list[SpanRecord]], *, closing_ends_run: bool) -> list[list[SpanRecord]]:
    """A run with no closing message handed over to the next. One that shares its request worked beside the last."""
    turns: list[list[SpanRecord]] = []
    closed, request = False, None
    for tree in sorted(trees, key=lambda tree: (tree[0].start, tree[0].key)):
        closing = TurnTree(tree).final_response()
        asked = closing.history and closing.history.user_message and closing.history[:2]
        is_new = closing_ends_run or tree[0].tagged_turn or (asked and request and asked != request)
        speaks_for_the_last = turns and not turns[-1][0].tagged_turn and _is_only_a_claim(tree)
        if turns and (speaks_for_the_last or not (closed and is_new)):
            turns[-1] += tree
        else:
            turns.append(list(tree))
        closed, request = closing.exists or tree[0].tagged_turn, asked or request
    return turns


def _is_only_a_claim(tree: list[SpanRecord]) -> bool:
    root = tree[0]
    did_work = any(record.tool_call or record.effect or record.role == "model" for record in tree)
    return root.tagged_turn and root.role == "plain" and root.tagged_ending is None and not did_work


def has_closed(tree: list[SpanRecord]) -> bool:
    return tree[0].tagged_turn or TurnTree(tree).final_response().exists


def _is_agent_work(record: SpanRecord, root: SpanRecord) -> bool:
    """A chain around a bare model call, such as retrieval or a summary, is no agent's turn."""
    if record.role == "model":
        return root.role != "step" or record.in_agent_graph or record.definitions is not None
    return record.role == "run" or record.tagged_turn or record.tool_call is not None or record.effect is not None

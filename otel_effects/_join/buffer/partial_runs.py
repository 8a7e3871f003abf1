"""Recognises the steps and sub-agents of a run whose own span has not arrived.

Judged alone, such a step would look like a turn that made no call, and such a sub-agent like a second turn.
"""

from itertools import islice

from otel_effects._join.assemble.tree import TurnTree
from otel_effects._join.buffer.ancestry import Ancestors
from otel_effects._join.buffer.span_buffer import MAX_SCANNED, SpanBuffer
from otel_effects._model.span import SpanRecord

_MAX_SIBLING_STEPS = 4


def is_part_of_missing_run(buffer: SpanBuffer, root: SpanRecord, above: Ancestors) -> bool:
    return _is_step_of_a_run(buffer, root) or _is_sub_agent(buffer, root, above.missing)


def demote_to_members(buffer: SpanBuffer, run_key: int) -> None:
    """Stop treating a missing run's steps and sub-agents as roots, so that they are released as one turn."""
    records = buffer.link_subtrees(run_key)
    delegated = _beneath_tools(records)
    for record in records:
        if record in delegated or (record.role == "step" and not record.tagged_turn):
            record.opens_turn = False


def _is_step_of_a_run(buffer: SpanBuffer, step: SpanRecord) -> bool:
    if step.role != "step" or any(map(_is_run, buffer.link_tree(step))):
        return False
    siblings = islice(buffer.children_of(step.parent_key), _MAX_SIBLING_STEPS)
    return any(_is_partial(buffer.link_tree(one)) for one in (step, *siblings) if one.role == "step")


def _is_sub_agent(buffer: SpanBuffer, root: SpanRecord, missing: int) -> bool:
    """Whether `root` is an agent run by a tool of the `missing` span, whose model calls show that it will arrive."""
    top = [root, *buffer.ancestors(root)][-1]
    delegated = _beneath_tools(buffer.link_tree(top))
    if _is_run(top) or not any(map(_is_run, delegated)) or (root is not top and root not in delegated):
        return False
    children = islice(buffer.children_of(missing), MAX_SCANNED)
    return any(_has_model_call_of_parent(buffer.link_tree(child)) for child in children)


def _has_model_call_of_parent(tree: list[SpanRecord]) -> bool:
    """Whether the tree has a model call with no run or tool above it, which the tree's parent must have made."""
    others: set[SpanRecord] = set()
    for record in tree:
        if record.tool_call or _is_run(record) or record.parent in others:
            others.add(record)
        elif record.role == "model":
            return True
    return False


def _is_run(record: SpanRecord) -> bool:
    return record.role == "run" or record.tagged_turn


def _beneath_tools(records: list[SpanRecord]) -> set[SpanRecord]:
    found: set[SpanRecord] = set()
    for record in records:
        if record.parent and (record.parent.tool_call or record.parent in found):
            found.add(record)
    return found


def _is_partial(step: list[SpanRecord]) -> bool:
    """Whether a step is only part of a run: it is a graph node, or its messages show work before or after it."""
    tree = TurnTree(step)
    history = tree.models[0].history if tree.models else None
    began_earlier = bool(history and history.current_calls)
    return tree.root.in_agent_graph or (tree.root.reply is None and (began_earlier or tree.final_response().unfinished))

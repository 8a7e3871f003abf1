"""Behind a network no span is seen while it is open, so a run's steps and sub-agents can come long before the run."""

from __future__ import annotations

from itertools import islice

from otel_effects._join import FlushMode
from otel_effects._join.assemble.tree import TurnTree
from otel_effects._join.buffer.completion import Closer
from otel_effects._join.buffer.state import MOST_GAPS
from otel_effects._model.span_record import SpanRecord

_SIBLINGS_ASKED = 4


class ServerCloser(Closer):
    def close(self, root: SpanRecord, now: float, haste: FlushMode) -> bool:
        """Alone, a step would pass for a turn that made no call, and a sub-agent for a second turn."""
        gap = self._around.look_above(root).unseen if root.parent_key and root.opens_turn else 0
        if not (gap and (self._is_step_of_a_run(root) or self._was_delegated(root, gap))):
            return Closer.close(self, root, now, haste)
        if haste < FlushMode.FINAL:
            return False
        self._abandon_run(gap)
        return True

    def _is_step_of_a_run(self, step: SpanRecord) -> bool:
        if step.role != "step" or any(map(_is_run, self._forest.tree(step))):
            return False
        siblings = islice(self._forest.below(step.parent_key), _SIBLINGS_ASKED)
        return any(_is_partial(self._forest.tree(one)) for one in (step, *siblings) if one.role == "step")

    def _was_delegated(self, root: SpanRecord, gap: int) -> bool:
        """Whether a tool ran this agent, for a caller whose model calls come here, as its own span therefore will."""
        top = [root, *self._forest.ancestors(root)][-1]
        tree = self._forest.tree(top)
        if _is_run(top) or not any(map(_is_run, delegated := _beneath_tools(tree))):
            return False
        if root is not top and root not in delegated:
            return False
        return any(self._has_callers_model(one) for one in islice(self._forest.below(gap), MOST_GAPS))

    def _has_callers_model(self, top: SpanRecord) -> bool:
        """Whether a model was called here by the unseen span above, and not by a run or a tool."""
        others: set[SpanRecord] = set()
        for record in self._forest.tree(top):
            if record.tool_call or _is_run(record) or record.parent in others:
                others.add(record)
            elif record.role == "model":
                return True
        return False

    def _abandon_run(self, gap: int) -> None:
        """Count its steps and its sub-agents as one turn."""
        for top in self._forest.below(gap):
            tree = self._forest.tree(top)
            delegated = _beneath_tools(tree)
            for record in tree:
                if record in delegated or (record.role == "step" and not record.tagged_turn):
                    record.opens_turn = False
        self._store.let_go(gap, None, as_turn=True)


def _is_run(record: SpanRecord) -> bool:
    return record.role == "run" or record.tagged_turn


def _beneath_tools(tree: list[SpanRecord]) -> set[SpanRecord]:
    found: set[SpanRecord] = set()
    for record in tree:
        if record.parent and (record.parent.tool_call or record.parent in found):
            found.add(record)
    return found


def _is_partial(step: list[SpanRecord]) -> bool:
    """Whether it is a graph's node, or its messages show that the agent worked before it or will work after it."""
    parts = TurnTree(step)
    history = parts.models[0].history if parts.models else None
    began_earlier = bool(history and history.current_calls)
    return parts.root.in_agent_graph or (
        parts.root.reply is None and (began_earlier or parts.final_response().unfinished)
    )

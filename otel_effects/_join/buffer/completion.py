"""Decides when a turn is over, and which records are its own."""

from itertools import islice

from otel_effects._join.assemble.split import group_runs, has_closed, split
from otel_effects._join.assemble.tree import is_work
from otel_effects._join.buffer.ancestry import NO_ANCESTORS, Ancestors
from otel_effects._join.buffer.loops.closer import LoopCloser
from otel_effects._join.buffer.partial_runs import demote_to_members, is_part_of_missing_run
from otel_effects._join.buffer.span_buffer import MAX_SCANNED, without_turns
from otel_effects._join.buffer.state import JoinState, ReadyTree, Released
from otel_effects._join.policy import FlushMode, JoinPolicy
from otel_effects._model.evidence import Completeness
from otel_effects._model.span import SpanRecord

_WRAPPER_ROLES = ("workflow", "session", "step")

Tree = list[SpanRecord]


class TurnCloser:
    def __init__(self, state: JoinState, loops: LoopCloser, policy: JoinPolicy) -> None:
        self._state, self._buffer, self._ancestry, self._loops = state, state.buffer, state.ancestry, loops
        self._policy, self._timeouts, self._open = policy, policy.timeouts, policy.open_spans

    def close(self, root: SpanRecord, now: float, mode: FlushMode) -> bool:
        """Release a due root's tree, or leave it to a turn further up. Return False if it must wait longer."""
        if not root.opens_turn:
            return self._close_orphans(root, now, mode)
        above = self._ancestry.above(root) if root.parent_key else NO_ANCESTORS
        if above.counted_turn_end is not None:
            self._state.drop_late(self._buffer.link_tree(root), above.counted_turn_end)
        if above.has_turn:
            return True
        if above.missing and self._policy.holds_partial_runs and is_part_of_missing_run(self._buffer, root, above):
            if mode == FlushMode.FINAL:
                demote_to_members(self._buffer, above.missing)
                self._state.abandon_parent(above.missing, None, as_turn=True)
            return mode == FlushMode.FINAL
        return self._close_turn(root, above, now, mode)

    def release_turns(
        self, root: SpanRecord, members: Tree, turns: list[Tree], completeness: Completeness, wrapper: int
    ) -> None:
        """Take `members` out of the buffer, and queue the turns that they were split into."""
        state = self._state
        wraps_a_turn = state.released_parents.get(root.key) in (Released.TURN, Released.LOOP)
        if wraps_a_turn and not any(map(is_work, members)):
            state.drop_late(members, root.end)
            return
        if wraps_a_turn and root.tagged_turn and root.role == "plain":
            # It was tagged only at its end, after the run inside it had been counted. Its own writes still count.
            state.release(members, root.end)
            state.dropped("late", root.service)
            state.ready.append(ReadyTree(members + state.adopt_probes(members), "lossy", is_turn=False))
            return
        if not turns:
            self._buffer.remove(members)
            return
        state.release(members, root.end)
        is_in_broken_trace = root.key >> 64 in self._buffer.missing_parents
        if is_in_broken_trace and len(turns) == 1 and (adopted := self._adopt_detached_calls(root, members)):
            turns, completeness = [turns[0] + adopted], "lossy"
        if state.may_lack_spans(root):
            completeness = "lossy"
        for turn in turns:
            if state.probes.by_key:
                turn += state.adopt_probes(turn)
            state.ready.append(ReadyTree(turn, completeness, wrapper))

    def _close_orphans(self, root: SpanRecord, now: float, mode: FlushMode) -> bool:
        """Release a parentless tree whose root is not a turn. Return False if a turn or more spans may need it."""
        members = self._buffer.link_tree(root)
        if mode < FlushMode.FINAL and (
            any(member.opens_turn for member in members)
            or (not mode and now - _last_arrival(members) < self._timeouts.grace)
            or self._ancestry.open_roles_beneath(members) - {"plain"}
        ):
            return False
        # At the end of the input, a loop is left until the turns that may adopt its steps have been released.
        self._loops.close_all(members, now, min(mode, FlushMode.FLUSH))
        if root.key in self._buffer.records:
            if self._loops.needs(members, mode):
                self._loops.hold(root, now)
            else:
                self._state.release_orphans(without_turns(self._buffer.link_tree(root)))
        return True

    def _close_turn(self, root: SpanRecord, above: Ancestors, now: float, mode: FlushMode) -> bool:
        members = self._buffer.link_tree(root)
        # Where open spans cannot be seen, each arrival hints that more is on its way, and restarts the timers.
        waited = now - (root.arrived if self._policy.single_process else _last_arrival(members))
        if not mode and waited < self._timeouts.grace:
            return False
        if mode < FlushMode.FLUSH and waited < self._timeout_for_missing_spans(root, above, members):
            return False
        completeness: Completeness = "complete"
        if self._open.has_trace(root.key >> 64) and (roles := self._ancestry.open_roles_beneath(members)):
            timeout = self._timeouts.parent if roles == {"plain"} else self._timeouts.evidence
            if mode < FlushMode.FINAL and waited < timeout:
                return False
            members, completeness = self._ancestry.absorb_open_spans(root), "lossy" if "tool" in roles else "unproven"
        return self._split_and_release(members, above, completeness, now, mode)

    def _split_and_release(
        self, members: Tree, above: Ancestors, completeness: Completeness, now: float, mode: FlushMode
    ) -> bool:
        """Split a tree into turns and release them. Return False if an open wrapper span may still add to them."""
        root = members[0]
        wrapper, is_session = _open_wrapper(above)
        if wrapper and mode < FlushMode.FINAL:
            runs = self._finished_runs(members, now, mode, is_session=is_session)
            if not runs:
                return False
            members = [member for run in runs for member in run]
            turns = group_runs(runs, closing_ends_run=is_session)
        else:
            turns = split(members)
            wrapper = root.key if len(turns) > 1 or root.role == "session" else wrapper
        may_be_sub_agent = self._may_be_in_abandoned_turn(above.missing)
        self.release_turns(root, members, turns, "lossy" if may_be_sub_agent else completeness, wrapper)
        if turns:
            for key, _ in above.open:
                self._state.released_parents.put(key, Released.TURN)
            if above.missing and not may_be_sub_agent:
                self._state.released_parents.put(above.missing, Released.TURN)
        return True

    def _may_be_in_abandoned_turn(self, missing: int) -> bool:
        """Whether a missing ancestor may be part of a turn that was counted early, along with that turn's calls."""
        state = self._state
        if not missing or missing >> 64 not in state.traces_with_abandoned_turns:
            return False
        return state.released_parents.get(missing) is not Released.TURN

    def _timeout_for_missing_spans(self, root: SpanRecord, above: Ancestors, members: Tree) -> float:
        """Return the seconds to wait for an expected probe, an ancestor, or the missing parent of detached calls."""
        if self._state.awaits_probe(members):
            return self._timeouts.evidence
        if above.open:
            return self._timeouts.evidence if above.has_open_tool else self._timeouts.parent
        if above.missing or (not self._policy.single_process and self._missing_parents_within(root, members)):
            return self._timeouts.parent
        return 0.0

    def _finished_runs(self, members: Tree, now: float, mode: FlushMode, *, is_session: bool) -> list[Tree]:
        """Return the runs, among `members` and its siblings, to which their open wrapper span will add nothing."""
        root = members[0]
        siblings = list(islice(self._buffer.children_of(root.parent_key), MAX_SCANNED))
        if not (is_session or all(sibling.opens_turn for sibling in siblings)):
            return []
        runs = [members, *(self._buffer.link_tree(one) for one in siblings if one.opens_turn and one is not root)]
        is_idle = not self._open.children_of(root.parent_key)
        has_paused = is_idle and now - _last_arrival(siblings) >= self._timeouts.parent
        is_flushed = is_idle and mode == FlushMode.FLUSH
        if is_session:
            return runs if has_paused or is_flushed else _finished_in_busy_session(runs)
        return _finished_in_workflow(runs, has_paused=has_paused, is_flushed=is_flushed)

    def _missing_parents_within(self, root: SpanRecord, members: Tree) -> list[int]:
        """Return the keys of missing spans whose calls ran during this turn, and so were probably part of it."""
        missing = self._buffer.missing_parents.get(root.key >> 64)
        # A trace with many missing parents holds many turns at once, so times cannot match calls to turns.
        if not missing or len(missing) > MAX_SCANNED:
            return []
        declared = root.declared_writes
        if declared is not None and 0 < declared <= sum(member.effect is not None for member in members):
            return []
        return [
            key
            for key in missing
            if not self._open.find(key) and _are_calls_during(self._buffer.link_subtrees(key), root, key)
        ]

    def _adopt_detached_calls(self, root: SpanRecord, members: Tree) -> Tree:
        """Release into this turn the records beneath its `_missing_parents_within`, and return them."""
        adopted: Tree = []
        for key in self._missing_parents_within(root, members):
            adopted += self._buffer.link_subtrees(key)
            for child in self._buffer.children_of(key):
                child.parent = root
            self._state.released_parents.put(key, Released.EVIDENCE)
        if adopted:
            self._state.release(adopted, root.end)
            # They may have belonged to another turn of this trace.
            self._state.note_loss(root.key >> 64, max(record.start for record in adopted))
        return adopted


def _open_wrapper(above: Ancestors) -> tuple[int, bool]:
    """The key of the nearest open span that may hold several runs, or 0, and whether it is a session."""
    for key, role in above.open:
        if role in _WRAPPER_ROLES:
            return key, role == "session"
    return 0, False


def _finished_in_busy_session(runs: list[Tree]) -> list[Tree]:
    """The first run if it has a closing message, with the earlier runs that handed over to it."""
    run, *others = runs
    earlier = [other for other in others if other[0].end <= run[0].start and not has_closed(other)]
    return [run, *earlier] if has_closed(run) else []


def _finished_in_workflow(runs: list[Tree], *, has_paused: bool, is_flushed: bool) -> list[Tree]:
    """Return the finished runs: all if the workflow is idle, else those before its latest turn if `runs[0]` is one."""
    root = runs[0][0]
    turns = group_runs(runs, closing_ends_run=False)
    # One untagged run may be only the first step of a workflow that is itself the turn.
    if has_paused or (is_flushed and (len(turns) > 1 or root.tagged_turn)):
        return runs if any(map(has_closed, runs)) else []
    finished = {record for turn in turns[:-1] for record in turn}
    return [run for run in runs if run[0] in finished] if root in finished else []


def _are_calls_during(records: Tree, root: SpanRecord, parent: int) -> bool:
    is_during = all(not record.opens_turn and root.start <= record.start <= root.end for record in records)
    # Model calls beside the turn are a second instrumentation's, or another loop's.
    is_beside = parent == root.parent_key
    return is_during and any(is_work(record) and not (is_beside and record.role == "model") for record in records)


def _last_arrival(records: Tree) -> float:
    return max([record.arrived for record in records])

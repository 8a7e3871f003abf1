"""Decide when a turn is over, and which records are its own."""

from __future__ import annotations

from itertools import islice

from otel_effects._common.settings import Settings
from otel_effects._join.assemble.split import group_runs, has_closed, split
from otel_effects._join.buffer.ancestry import NOTHING_ABOVE, Above
from otel_effects._join.buffer.span_buffer import without_turns
from otel_effects._join.buffer.state import MOST_GAPS, Store
from otel_effects._join.policy import FlushMode, Timeouts
from otel_effects._model.evidence import Completeness
from otel_effects._model.span_record import SpanRecord

_WRAPPERS = ("workflow", "session", "step")


class Closer:
    def __init__(self, store: Store, settings: Settings, patience: Timeouts) -> None:
        self._store = store
        self._forest, self._around, self._open = store.forest, store.around, store.open
        self._settings = settings
        self._patience = patience

    def close(self, root: SpanRecord, now: float, haste: FlushMode) -> bool:
        """Return False to be asked again later."""
        if not root.opens_turn:
            members = self._forest.tree(root)
            if haste < FlushMode.FINAL and self._must_keep(members, now, haste):
                return False
            self._store.loosen(without_turns(members))
            return True

        above = self._around.look_above(root) if root.parent_key else NOTHING_ABOVE
        if above.owned:
            return True
        members = self._forest.tree(root)
        waited = now - (root.arrived if self._open is not None else max([member.arrived for member in members]))
        if not haste and waited < self._settings.settle:
            return False
        if haste < FlushMode.FLUSH and waited < self._wait_for(root, above, members):
            return False
        wholeness: Completeness = "complete"
        if self._open and (roles := self._around.open_roles(members)):
            patience = self._patience.parent if roles == {"plain"} else self._patience.evidence
            if haste < FlushMode.FINAL and waited < patience:
                return False
            members, wholeness = self._around.with_open_spans(root), "lossy" if "tool" in roles else "unproven"

        wrapper, role = next(((key, role) for key, role in above.open if role in _WRAPPERS), (0, None))
        if wrapper and haste < FlushMode.FINAL:
            runs = self._runs_over_in(root, members, now, haste, is_session=role == "session")
            if not runs:
                return False
            members = [member for run in runs for member in run]
            turns = group_runs(runs, closing_ends_run=role == "session")
        else:
            turns = split(members)
            wrapper = root.key if len(turns) > 1 or root.role == "session" else wrapper
        self.finish(root, members, turns, wholeness, wrapper)
        if turns:
            for key in (*(key for key, _ in above.open), *([above.unseen] if above.unseen else [])):
                self._store.spent[key] = True
        return True

    def finish(
        self,
        root: SpanRecord,
        members: list[SpanRecord],
        turns: list[list[SpanRecord]],
        wholeness: Completeness,
        wrapper: int,
    ) -> None:
        spent = self._store.spent.get(root.key) if self._store.spent.new or self._store.spent.old else None
        if spent and not any(member.role == "model" or member.tool_call or member.effect for member in members):
            # Its turn has been counted already, from a run beneath it.
            self._store.discard(members, root.end)
            return
        self._store.take(members, root.end if turns else None)
        if len(turns) == 1 and self._forest.gaps and (adopted := self._adopt_gaps(root, members)):
            turns, wholeness = [turns[0] + adopted], "lossy"
        self._store.make_ready(root, turns, wholeness, wrapper, spent)

    def _wait_for(self, root: SpanRecord, above: Above, members: list[SpanRecord]) -> float:
        """How long to wait for spans that are not here, and are not known to be open beneath."""
        for member in members:
            if member.awaits_probe and not self._has_probe(member):
                return self._patience.evidence
        if above.open:
            return self._patience.evidence if any(role == "tool" for _, role in above.open) else self._patience.parent
        if above.unseen or (self._open is None and self._forest.gaps and self._gaps_in(root, members)):
            return self._patience.parent
        return 0.0

    def _has_probe(self, write: SpanRecord) -> bool:
        operation = write.effect.operation_id if write.effect else None
        named = self._store.strays.naming(write.key) or (operation and self._store.strays.naming(operation))
        return bool(named) or any(child.probe for child in self._forest.below(write.key))

    def _runs_over_in(
        self, root: SpanRecord, members: list[SpanRecord], now: float, haste: FlushMode, *, is_session: bool
    ) -> list[list[SpanRecord]]:
        """The finished runs that a wrapper, though still open, will add nothing to."""
        siblings = list(islice(self._forest.below(root.parent_key), MOST_GAPS))
        if not (is_session or all(sibling.opens_turn for sibling in siblings)):
            return []
        runs = [members, *(self._forest.tree(s) for s in siblings if s.opens_turn and s is not root)]
        is_idle = not (self._open and self._open.below(root.parent_key))
        has_paused = now - max(sibling.arrived for sibling in siblings) >= self._patience.parent
        if is_session:
            if is_idle and (haste == FlushMode.FLUSH or has_paused):
                return runs
            before = [run for run in runs[1:] if run[0].end <= root.start and not has_closed(run)]
            return [members, *before] if has_closed(members) else []

        turns = group_runs(runs, closing_ends_run=False)
        # One untagged run may be only the first step of a workflow that is itself the turn.
        holds_turns = len(turns) > 1 or root.tagged_turn
        if is_idle and (has_paused or (haste == FlushMode.FLUSH and holds_turns)):
            return runs if any(map(has_closed, runs)) else []
        over = {record for turn in turns[:-1] for record in turn}
        return [run for run in runs if run[0] in over] if root in over else []

    def _gaps_in(self, root: SpanRecord, members: list[SpanRecord]) -> list[int]:
        """Missing spans whose calls ran during this turn, and so were probably part of it."""
        gaps = self._forest.gaps.get(root.key >> 64, ())
        if not gaps or len(gaps) > MOST_GAPS:
            return []
        declared = root.declared_writes
        if declared is not None and 0 < declared <= sum(member.effect is not None for member in members):
            return []
        found = []
        for gap in gaps:
            if self._open is not None and self._open.look(gap):
                continue
            records = [record for top in self._forest.below(gap) for record in self._forest.tree(top)]
            during = all(not record.opens_turn and root.start <= record.start <= root.end for record in records)
            if during and any(record.tool_call or record.effect for record in records):
                found.append(gap)
        return found

    def _adopt_gaps(self, root: SpanRecord, members: list[SpanRecord]) -> list[SpanRecord]:
        adopted: list[SpanRecord] = []
        for gap in self._gaps_in(root, members):
            for top in list(self._forest.below(gap)):
                adopted += self._forest.tree(top)
                top.parent = root
            self._store.spent[gap] = False
        if adopted:
            self._store.take(adopted, root.end)
            # Another turn of this trace may have been their owner.
            self._store.note_loss(root.key >> 64, max(record.start for record in adopted))
        return adopted

    def _must_keep(self, members: list[SpanRecord], now: float, haste: FlushMode) -> bool:
        """Whether a tree that is no turn may still be needed, as the link above one."""
        if any(member.opens_turn for member in members):
            return True
        is_settling = now - max([member.arrived for member in members]) < self._settings.settle
        return (is_settling and not haste) or bool(self._open and self._around.open_roles(members) - {"plain"})

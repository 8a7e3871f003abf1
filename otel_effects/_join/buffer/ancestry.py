"""What lies above and beneath a record, among the spans that have ended and those that are open."""

from __future__ import annotations

from typing import NamedTuple

from otel_effects._join.buffer.span_buffer import SpanBuffer
from otel_effects._join.policy import OpenSpans
from otel_effects._model.span_record import Role, SpanRecord

_DEEPEST = 10_000


class Above(NamedTuple):
    """What lies over a turn's root."""

    # Part of a turn further up, which will take this record when it closes.
    owned: bool = False
    # The open ancestors, nearest first.
    open: tuple[tuple[int, Role], ...] = ()
    # The first ancestor that has not been seen.
    unseen: int = 0


NOTHING_ABOVE = Above()
_OWNED = Above(owned=True)


class Ancestry:
    def __init__(self, forest: SpanBuffer, open_spans: OpenSpans | None) -> None:
        self._forest = forest
        self._open = open_spans

    def look_above(self, root: SpanRecord) -> Above:
        key, still_open = root.parent_key, []
        for _ in range(_DEEPEST):
            if not key:
                break
            if record := self._forest.records.get(key):
                if record is root:
                    break
                if record.opens_turn and not self._forest.outlives(root, record.end):
                    return _OWNED
                key = record.parent_key
            elif self._open is not None and (seen := self._open.look(key)):
                if seen[0] == "run":
                    return _OWNED
                if seen[0]:
                    still_open.append((key, seen[0]))
                key = seen[1]
            else:
                # A processor sees every local span, so the rest are in another process and will never come.
                return Above(False, tuple(still_open), key if self._open is None else 0)
        return Above(False, tuple(still_open))

    def open_roles(self, members: list[SpanRecord]) -> set[Role]:
        """The roles of the open spans beneath these."""
        roles: set[Role] = set()
        if self._open is not None:
            keys = [key for member in members for key in self._open.below(member.key)]
            for key in keys:
                role = (self._open.look(key) or (None,))[0]
                roles.add("plain" if role in (None, "client_call") else role or "plain")
                keys += self._open.below(key)
        return roles

    def with_open_spans(self, root: SpanRecord) -> list[SpanRecord]:
        """The root's tree, after giving up on every span that is open in it."""
        keys = [member.key for member in self._forest.tree(root)]
        for key in keys:
            for open_key in list(self._open.below(key)) if self._open else ():
                record = self._open.give_up(open_key)  # type: ignore[union-attr]
                self._forest.add(record)
                keys += [member.key for member in self._forest.tree(record)]
        return self._forest.tree(root)

    def is_in_a_turn(self, probe: SpanRecord) -> bool:
        """Two turns may use one operation id, and then each keeps its own probe."""
        above = self.look_above(probe)
        is_under_write = any(record.effect for record in self._forest.ancestors(probe))
        return above.owned or is_under_write or any(role == "tool" for _, role in above.open)

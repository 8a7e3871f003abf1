"""The records that await a verdict, as trees that may have holes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from otel_effects._model.span_record import SpanRecord

# Clocks of different processes differ a little.
SKEW = 1_000_000_000
_NOTHING: dict[int, SpanRecord] = {}


def without_turns(members: list[SpanRecord]) -> list[SpanRecord]:
    """A tree, less the turns that are in it."""
    kept: dict[SpanRecord, None] = {}
    for member in members:
        if member.parent is None or (not member.opens_turn and member.parent in kept):
            kept[member] = None
    return list(kept)


class SpanBuffer:
    def __init__(self, *, has_one_clock: bool) -> None:
        self._has_one_clock = has_one_clock
        # In order of arrival.
        self.records: dict[int, SpanRecord] = {}
        self.children: dict[int, dict[int, SpanRecord]] = {}
        # By trace, the parents that have children here and have not come.
        self.gaps: dict[int, dict[int, None]] = {}
        # By conversation, when each record that names it ended.
        self._conversations: dict[str, dict[int, int]] = {}
        self.weight = 0

    def add(self, record: SpanRecord) -> bool:
        """Return whether this opened a gap."""
        key, parent = record.key, record.parent_key
        self.records[key] = record
        self.weight += record.size_bytes
        if record.conversation:
            self._conversations.setdefault(record.conversation, {})[key] = record.end
        if key in self.children:
            self._close_gap(key)
        if not parent:
            return False
        siblings = self.children.get(parent)
        if siblings is not None:
            siblings[key] = record
            return False
        self.children[parent] = {key: record}
        if parent in self.records:
            return False
        self.gaps.setdefault(parent >> 64, {})[parent] = None
        return True

    def has_earlier_turn(self, conversation: str, start: int) -> bool:
        """Whether a turn of this conversation that was over by then is still waiting, for a probe or for its parent."""
        named = self._conversations.get(conversation)
        return named is not None and next(iter(named.values())) <= start

    def outlives(self, record: SpanRecord, turn_end: int) -> bool:
        """A run that starts after the turn above it has ended, such as a queued job, is a turn of its own."""
        # A span with nothing but a claim may be the turn's own last word.
        is_run = record.role != "plain" or record.agent or record.tagged_ending
        return record.opens_turn and record.start > turn_end + (0 if self._has_one_clock and is_run else SKEW)

    def below(self, key: int) -> Iterable[SpanRecord]:
        return self.children.get(key, _NOTHING).values()

    def tree(self, root: SpanRecord) -> list[SpanRecord]:
        """The root and all that is part of it, parents first, each with `above` set."""
        root.parent = None
        members = [root]
        children = self.children
        is_turn = root.opens_turn
        for member in members:
            if member.key in children:
                for child in children[member.key].values():
                    # Parent ids in a bad file can form a loop.
                    if child is not root and not (is_turn and child.opens_turn and self.outlives(child, root.end)):
                        child.parent = member
                        members.append(child)
        return members

    def ancestors(self, record: SpanRecord) -> Iterator[SpanRecord]:
        """Those that are here, nearest first, up to the first gap."""
        seen = {record.key}
        while (above := self.records.get(record.parent_key)) and above.key not in seen:
            seen.add(above.key)
            yield (record := above)

    def remove(self, members: list[SpanRecord]) -> None:
        records, children = self.records, self.children
        for member in members:
            del records[member.key]
            self.weight -= member.size_bytes
            if member.conversation and (named := self._conversations.get(member.conversation)):
                named.pop(member.key, None)
                if not named:
                    del self._conversations[member.conversation]
            if parent := member.parent_key:
                siblings = children[parent]
                del siblings[member.key]
                if not siblings:
                    del children[parent]
                    if self.gaps:
                        self._close_gap(parent)

    def _close_gap(self, key: int) -> None:
        if gaps := self.gaps.get(key >> 64):
            gaps.pop(key, None)
            if not gaps:
                del self.gaps[key >> 64]

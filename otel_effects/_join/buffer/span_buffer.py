"""The records that await a verdict, indexed as trees in which parents may be missing."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator

from otel_effects._join.buffer.loop_index import LoopIndex
from otel_effects._join.buffer.shared_content import SharedContent
from otel_effects._join.policy import CLOCK_SKEW
from otel_effects._model.span import SpanRecord

# A scan of one parent's children, or of one trace's missing parents, stops here, so that a wide trace stays cheap.
MAX_SCANNED = 64


class SpanBuffer:
    def __init__(self, *, single_process: bool) -> None:
        self._single_process = single_process
        # By key, in order of arrival.
        self.records: dict[int, SpanRecord] = {}
        self.children: dict[int, dict[int, SpanRecord]] = {}
        # By trace, the keys of the spans that have children here and have not arrived.
        self.missing_parents: dict[int, dict[int, None]] = {}
        # By conversation, when each record that names it ended.
        self._conversations: dict[str, dict[int, int]] = {}
        # By missing parent, when its latest child arrived, oldest first. A process sees its open spans instead.
        self.last_child_arrivals: OrderedDict[int, float] = OrderedDict()
        self._shared = SharedContent()
        self.loop_index = LoopIndex()
        self.size_bytes = 0
        self.on_remove: Callable[[list[SpanRecord]], None] | None = None

    def add(self, record: SpanRecord) -> bool:
        """Buffer a record, and return whether it is the first child of a missing parent."""
        key, parent = record.key, record.parent_key
        self.records[key] = record
        if record.history or record.definitions:
            self.size_bytes += self._shared.add(record)
        self.size_bytes += record.size_bytes
        if record.conversation:
            self._conversations.setdefault(record.conversation, {})[key] = record.end
        if key in self.children:
            self._forget_missing(key)
        if not parent:
            return False
        if not self._single_process and parent not in self.records:
            self.last_child_arrivals[parent] = record.arrived
            self.last_child_arrivals.move_to_end(parent)
        siblings = self.children.get(parent)
        if siblings is not None:
            siblings[key] = record
            return False
        self.children[parent] = {key: record}
        if parent in self.records:
            return False
        self.missing_parents.setdefault(parent >> 64, {})[parent] = None
        return True

    def has_earlier_turn(self, conversation: str, start: int) -> bool:
        """Whether the buffer still holds a turn of this conversation that had ended by `start`."""
        ends = self._conversations.get(conversation)
        return ends is not None and next(iter(ends.values())) <= start

    def outlives(self, record: SpanRecord, turn_end: int) -> bool:
        """Whether `record` is a run that began after the turn above it ended, and so is a turn of its own."""
        # A span with nothing but a claim may be the closing message of the turn above, so allow it `CLOCK_SKEW` too.
        is_run = record.role != "plain" or record.agent or record.tagged_ending
        return record.opens_turn and record.start > turn_end + (0 if self._single_process and is_run else CLOCK_SKEW)

    def children_of(self, key: int) -> Iterable[SpanRecord]:
        return self.children[key].values() if key in self.children else ()

    def link_tree(self, root: SpanRecord) -> list[SpanRecord]:
        """Set `parent` throughout a record's tree, to None on the root, and return the members, parents first."""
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

    def link_subtrees(self, key: int) -> list[SpanRecord]:
        """Call `link_tree` on each child of the span `key`, and return all the members in one list."""
        return [member for child in self.children_of(key) for member in self.link_tree(child)]

    def ancestors(self, record: SpanRecord) -> Iterator[SpanRecord]:
        """The buffered ancestors, nearest first, up to the first that is missing."""
        seen = {record.key}
        while (parent := self.records.get(record.parent_key)) and parent.key not in seen:
            seen.add(parent.key)
            yield (record := parent)

    def remove(self, members: list[SpanRecord]) -> None:
        records, children, loop_index = self.records, self.children, self.loop_index
        if self.on_remove:
            self.on_remove(members)
        for member in members:
            del records[member.key]
            self.size_bytes -= member.size_bytes
            if loop_index.is_in_use:
                loop_index.remove(member.key)
            if member.history or member.definitions:
                self.size_bytes -= self._shared.remove(member)
            if member.conversation and (ends := self._conversations.get(member.conversation)):
                ends.pop(member.key, None)
                if not ends:
                    del self._conversations[member.conversation]
            if parent := member.parent_key:
                siblings = children[parent]
                del siblings[member.key]
                if not siblings:
                    del children[parent]
                    if parent >> 64 in self.missing_parents:
                        self._forget_missing(parent)

    def _forget_missing(self, key: int) -> None:
        if missing := self.missing_parents.get(key >> 64):
            missing.pop(key, None)
            self.last_child_arrivals.pop(key, None)
            if not missing:
                del self.missing_parents[key >> 64]


def without_turns(members: list[SpanRecord]) -> list[SpanRecord]:
    """Return a linked tree's records, leaving out every turn nested beneath its root."""
    kept: dict[SpanRecord, None] = {}
    for member in members:
        if member.parent is None or (not member.opens_turn and member.parent in kept):
            kept[member] = None
    return list(kept)


def is_evidence(record: SpanRecord) -> bool:
    return bool(record.tool_call or record.effect or record.probe or record.role == "model")

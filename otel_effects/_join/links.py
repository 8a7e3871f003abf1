"""Relinks spans past ordinary ancestors, so that those need no place in the join."""

from otel_effects._common.bounded_map import BoundedMap


class ParentLinks(BoundedMap[int, int]):
    """The parent of each ordinary span that has ended, or 0. Ids may be span ids or keys.

    To evict a link is safe: a child that needed it has a missing parent, and the turn that adopts it is not accused.
    """

    def nearest_relevant(self, span: int) -> int:
        """The first of a span and its ancestors that is not known to be ordinary, or 0."""
        parent = self.get(span)
        if parent is None:
            return span
        if parent not in self:
            return parent
        path: set[int] = set()
        while parent is not None and span not in path:
            path.add(span)
            span, parent = parent, self.get(parent)
        if span in path:  # parent ids in bad input can form a loop
            span = 0
        # Point the whole path at the answer, so that a long chain is walked only once.
        for link in path:
            self.take(link)
            self[link] = span
        return span

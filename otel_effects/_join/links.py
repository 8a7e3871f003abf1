"""Finds a span's nearest ancestor that matters to an agent, so that the join need not hold ordinary spans."""

from otel_effects._common.bounded_map import BoundedMap


class ParentLinks(BoundedMap[int, int]):
    """Maps each ordinary span that has ended to its parent, or to 0. Ids may be span ids or keys.

    Eviction is safe: the child then has a missing parent, and the turn that adopts the child counts as lossy.
    """

    def nearest_relevant(self, span: int) -> int:
        """Return `span` or its nearest ancestor, whichever is first not known to be ordinary, or else 0."""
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

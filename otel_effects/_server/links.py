"""Keep ordinary spans out of the join, whatever the order in which spans come.

An ordinary span matters only as the link between others, so its children are handed to its parent. An HTTP or database
call matters only beneath a framework's tool span, so it is put aside until the span above it is known.
"""

from __future__ import annotations

from collections import OrderedDict

from otel_effects._common.recent import Recent
from otel_effects._conventions import AGENT_MARKERS, tags
from otel_effects._model.span import Span
from otel_effects._server.batch import Batch, Packed

_REMEMBERED_LINKS = 100_000
_REMEMBERED_CALLERS = 25_000
_MOST_BYTES_ASIDE = 16_000_000

_is_not_of_a_framework = (AGENT_MARKERS - tags.MARKERS).isdisjoint


class Links:
    def __init__(self) -> None:
        self._parents: Recent[int] = Recent(_REMEMBERED_LINKS)
        # Spans of frameworks, whose requests may be evidence.
        self._callers: Recent[bool] = Recent(_REMEMBERED_CALLERS)
        # Requests, by the span above them that has not come. Oldest first.
        self._aside: OrderedDict[int, list[Packed]] = OrderedDict()
        self._bytes_aside = 0

    def spans_to_join(self, batch: Batch, concerned: set[int]) -> list[Span]:
        """`concerned` are the ordinary spans that the join has a use for."""
        self._parents.trim()
        self._callers.trim()
        parents, callers = self._parents, self._callers.new
        parents.new.update(batch.parents)
        for span in batch.evidence:
            if not _is_not_of_a_framework(span.attributes):
                callers[span.key] = True

        spans = [*batch.evidence, *map(batch.span, concerned)]
        if batch.clients or self._aside:
            spans += self._requests_of_callers(batch)
        for span in spans:
            if span.parent_key in parents.new or span.parent_key in parents.old:
                span.parent_key = self._nearest(span.parent_key)
        return spans

    def _nearest(self, key: int) -> int:
        """The first of a span and its ancestors that is not known to be ordinary, or 0."""
        new, old = self._parents.new, self._parents.old
        above = new.get(key)
        if above is not None and above not in new and above not in old:
            return above
        path: set[int] = set()
        while key in new or key in old:
            if key in path:  # parent ids can form a loop
                key = 0
                break
            path.add(key)
            key = new[key] if key in new else old[key]
        if len(path) > 1:
            new.update(dict.fromkeys(path, key))
        return key

    def _requests_of_callers(self, batch: Batch) -> list[Span]:
        came = {span.key for span in batch.evidence}
        found = []
        for key in batch.clients:
            above = batch.parents[key]
            if above and above not in came:
                above = self._nearest(above)
            if above in self._callers.new or above in self._callers.old:
                found.append(batch.span(key))
            elif above and above not in came:
                self._put_aside(above, [batch.packed(key)])

        for key in filter(self._aside.__contains__, (*came, *batch.parents)):
            requests, above = self._take_back(key), self._nearest(key)
            if self._callers.get(above):
                found += [request.unpack() for request in requests]
            elif above and above not in came:
                self._put_aside(above, requests)
        while self._bytes_aside > _MOST_BYTES_ASIDE:
            self._take_back(next(iter(self._aside)))
        return found

    def _put_aside(self, above: int, requests: list[Packed]) -> None:
        self._aside.setdefault(above, []).extend(requests)
        self._bytes_aside += sum([request.size for request in requests])

    def _take_back(self, above: int) -> list[Packed]:
        requests = self._aside.pop(above)
        self._bytes_aside -= sum([request.size for request in requests])
        return requests

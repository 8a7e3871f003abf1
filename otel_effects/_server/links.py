"""Keeps ordinary spans out of the join, whatever the order in which spans arrive.

An ordinary span matters only as the link between others, so its children are handed to its parent. A client span (an
HTTP or database call) matters only beneath a framework's span, so it is held until the span above it is known.
"""

from collections.abc import Iterable

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._conventions import AGENT_MARKERS, role_while_open, tags
from otel_effects._join import Join
from otel_effects._join.links import ParentLinks
from otel_effects._model.span import Span
from otel_effects._model.vocabulary import Dropped
from otel_effects._server.batch import Batch, PackedSpan

_MAX_LINKS = 100_000
_MAX_FRAMEWORK_SPANS = 50_000
_MAX_HELD_BYTES = 16_000_000
_MAX_EVICTED_PARENTS = 50_000

_is_not_of_a_framework = (AGENT_MARKERS - tags.MARKERS).isdisjoint


class _HeldClients(list[PackedSpan]):
    """The client spans that wait for one parent."""

    size_bytes = 0


class SpanFilter:
    def __init__(self, join: Join, dropped: Dropped, keep: Iterable[str]) -> None:
        self._keep = frozenset(keep)
        self._join = join
        self._dropped = dropped
        self._links = ParentLinks(_MAX_LINKS)
        self._framework_spans: BoundedMap[int, None] = BoundedMap(_MAX_FRAMEWORK_SPANS)
        # By missing parent: the client spans that wait for it, and the number of those that were evicted.
        self._held: BoundedMap[int, _HeldClients] = BoundedMap(
            _MAX_HELD_BYTES,
            weigh=lambda clients: clients.size_bytes,
            on_evict=lambda parent, clients: self._note_evicted(parent, len(clients)),
        )
        self._evicted: BoundedMap[int, int] = BoundedMap(_MAX_EVICTED_PARENTS)

    def spans_to_join(self, batch: Batch) -> list[Span]:
        """The spans that the join needs now, from this batch or held from earlier ones, with their parents relinked."""
        links = self._links
        if self._keep:
            self._take_kept_as_evidence(batch)
        links.update(batch.parents)
        for span in batch.evidence:
            if not _is_not_of_a_framework(span.attributes):
                self._framework_spans[span.key] = None

        spans = [*batch.evidence, *map(batch.span, self._join.needed_of(batch.parents))]
        if batch.clients or self._held or self._evicted:
            evidence = {span.key: span for span in batch.evidence}
            spans += self._take_held(batch, evidence)
            self._count_evicted(batch, evidence)
            spans += self._sort_clients(batch, evidence)
        for span in spans:
            if span.parent_key in links:
                span.parent_key = links.nearest_relevant(span.parent_key)
        links.trim()
        self._framework_spans.trim()
        return spans

    def _take_kept_as_evidence(self, batch: Batch) -> None:
        """A turn inherits the kept attributes of the spans above it. Only its own trace is searched for them."""
        traces = {span.key >> 64 for span in batch.evidence}
        in_traces = [key for key in batch.parents if key >> 64 in traces or self._join.has_trace(key >> 64)]
        clients = set(batch.clients)
        for span in (batch.span(key) for key in in_traces if key not in clients):
            if not self._keep.isdisjoint(span.attributes):
                batch.evidence.append(span)
                del batch.parents[span.key]

    def _sort_clients(self, batch: Batch, evidence: dict[int, Span]) -> list[Span]:
        """Return the batch's client spans that are beneath a framework's span, and hold those that may be."""
        found = []
        for key in batch.clients:
            parent = batch.parents[key]
            if parent and parent not in evidence:
                parent = self._links.nearest_relevant(parent)
            if parent in self._framework_spans:
                found.append(batch.span(key))
            elif parent and parent not in evidence:
                self._hold(parent, [batch.packed(key)])
        return found

    def _take_held(self, batch: Batch, evidence: dict[int, Span]) -> list[Span]:
        """Return the held client spans that this batch shows to be beneath a framework's span. Hold the undecided."""
        found = []
        for key in filter(self._held.__contains__, (*evidence, *batch.parents)):
            clients, parent = self._held.take(key) or _HeldClients(), self._links.nearest_relevant(key)
            if parent in self._framework_spans:
                found += [client.unpack() for client in clients]
            elif parent and parent not in evidence:
                self._hold(parent, clients)
        return found

    def _count_evicted(self, batch: Batch, evidence: dict[int, Span]) -> None:
        """Count evicted client spans as lost if this batch shows that they were evidence. Most never are."""
        for key in filter(self._evicted.__contains__, (*evidence, *batch.parents)):
            count, parent = self._evicted.take(key) or 0, self._links.nearest_relevant(key)
            if parent in self._framework_spans:
                if parent not in evidence or role_while_open(evidence[parent]) in ("tool", "step"):
                    span = evidence.get(key) or batch.span(key)
                    self._join.note_loss(key >> 64, span.end)
                    for _ in range(count):
                        self._dropped("evicted", span.service)
            elif parent and parent not in evidence:
                self._note_evicted(parent, count)

    def _hold(self, parent: int, clients: list[PackedSpan]) -> None:
        held = self._held.take(parent) or _HeldClients()
        held += clients
        held.size_bytes += sum([client.size_bytes for client in clients])
        self._held.put(parent, held)

    def _note_evicted(self, parent: int, count: int) -> None:
        self._evicted.put(parent, self._evicted.get(parent, 0) + count)

"""The interface that each convention implements."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from otel_effects._model.span import Span
from otel_effects._model.span_record import Role, SpanRecord


class Convention(NamedTuple):
    """How to recognise and read the spans of one framework or semantic convention."""

    name: str
    # A span with none of these attributes is never shown to the convention, so ordinary spans stay cheap.
    markers: frozenset[str]
    # The span's role, or None if the span is not of this convention. It is asked about open spans too.
    role: Callable[[Span], Role | None]
    # Fill in the rest of a record whose role is set.
    read: Callable[[Span, SpanRecord], None]
    # Advice to the user on how to capture messages and tool results on the spans.
    content_switch: str
    # If any are given, it is shown only spans whose instrumentation scope starts with one of these.
    scopes: tuple[str, ...] = ()
    # Scopes that set a span's attributes only as it ends, so that any open span of theirs may be a run.
    late_scopes: frozenset[str] = frozenset()
    # The names of spans that matter although they have no marker.
    bare_names: frozenset[str] = frozenset()

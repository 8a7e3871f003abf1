"""One file for each convention. To add one, write its `Convention` and list it here, ahead of any that it bends."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from otel_effects._classify.tools import tool_profile
from otel_effects._conventions import clients, genai, mcp, tags
from otel_effects._conventions.base import Convention
from otel_effects._conventions.failures import read_ending
from otel_effects._conventions.frameworks import (
    agent_framework,
    google_adk,
    openinference,
    pydantic_ai,
    strands,
    traceloop,
    vercel,
)
from otel_effects._model.names import SCOPE
from otel_effects._model.span import MAX_IDENTIFIER_LENGTH, Span
from otel_effects._model.span_record import TURN_ROLES, Reply, Role, SpanRecord, blank_record

CONVENTIONS = (
    mcp.CONVENTION,
    openinference.CONVENTION,
    vercel.CONVENTION,
    pydantic_ai.CONVENTION,
    strands.CONVENTION,
    google_adk.CONVENTION,
    agent_framework.CONVENTION,
    traceloop.CONVENTION,
    genai.CONVENTION,
    clients.CONVENTION,
)
CONTENT_SWITCHES = {convention.name: convention.content_switch for convention in CONVENTIONS}

_CONVENTION_MARKERS = frozenset().union(*(convention.markers for convention in CONVENTIONS))
# A span with none of these is of no interest, except as a link between others.
MARKERS = _CONVENTION_MARKERS | tags.MARKERS
AGENT_MARKERS = MARKERS - clients.MARKERS
# A span with none of these is not the root of a turn.
TURN_MARKERS = _CONVENTION_MARKERS - clients.MARKERS | tags.TURN
BARE_NAMES = {name: convention.markers for convention in CONVENTIONS for name in convention.bare_names}
_LATE_SCOPES = frozenset().union(*(convention.late_scopes for convention in CONVENTIONS))


class _Readers(NamedTuple):
    """Who may have something to say about a span, given only its markers and its scope."""

    conventions: tuple[Convention, ...]
    tags: tags.TagGroups | None


def read_span(span: Span) -> SpanRecord:
    record = blank_record(span)
    markers = MARKERS.intersection(span.attributes) or BARE_NAMES.get(span.name())
    if not markers:
        return record
    conventions, groups = _readers(markers, span.scope())
    for convention in conventions:
        if role := convention.role(span):
            if role != "plain":
                _read_convention(convention, role, span, record)
            break
    if groups:
        tags.read(span, record, groups)
    if (record.opens_turn or record.role == "model") and record.tagged_ending is None and record.ending is None:
        read_ending(span, record)
    if record.truncated and not groups and (limit := span.cut_at()):
        _allow_for_cuts(record, limit)
    return record


def content_switches(names: Iterable[str]) -> list[tuple[str, str]]:
    """How to turn on content capture, for each of the named conventions that can carry content."""
    with_content = [name for name in names if name != mcp.CONVENTION.name] or [genai.CONVENTION.name]
    return [(name, CONTENT_SWITCHES[name]) for name in with_content]


def _allow_for_cuts(record: SpanRecord, limit: int) -> None:
    if record.reply and len(record.reply.text or "") >= limit:
        # The part that was lost could be the admission.
        record.reply = Reply(None, record.reply.requested_calls)
    elif (
        record.tool_call
        and len(record.tool_call.name) < limit
        and tool_profile(record.tool_call.name).purpose == "read"
    ):
        record.truncated = False  # what a read returned is no evidence


def role_while_open(span: Span) -> Role:
    """What a span that has not ended looks like so far. A write or a probe counts as a tool."""
    markers = MARKERS.intersection(span.attributes) or BARE_NAMES.get(span.name(), frozenset())
    conventions, groups = _readers(markers, span.scope())
    role: Role = next(filter(None, (convention.role(span) for convention in conventions)), "plain")
    if groups and groups.claim and role != "tool":
        return "run"
    if groups and role in ("plain", "client_call"):
        return "tool"
    return "run" if role in ("plain", "step") and span.scope() in _LATE_SCOPES else role


def _read_convention(convention: Convention, role: Role, span: Span, record: SpanRecord) -> None:
    record.role = role
    record.opens_turn = role in TURN_ROLES
    if role != "client_call":
        record.convention = convention.name
    convention.read(span, record)
    # These are remembered after the turn.
    record.conversation = record.conversation and record.conversation[:MAX_IDENTIFIER_LENGTH]
    if tool_call := record.tool_call:
        tool_call.name = tool_call.name[:MAX_IDENTIFIER_LENGTH]
        record.size_bytes += len(tool_call.result or "") + (
            len(tool_call.arguments) if isinstance(tool_call.arguments, str) else 500
        )
    if record.reply:
        record.size_bytes += len(record.reply.text or "")
    if history := record.history:
        record.size_bytes += 500 * (1 + len(history.earlier_calls) + len(history.current_calls))


@lru_cache(512)
def _readers(markers: frozenset[str], scope: str) -> _Readers:
    groups = tags.groups_of(markers)
    # Our own instrumentation says everything in tags.
    if groups and scope == SCOPE:
        return _Readers((), groups)
    marked = (convention for convention in CONVENTIONS if not markers.isdisjoint(convention.markers))
    return _Readers(tuple(c for c in marked if not c.scopes or scope.startswith(c.scopes)), groups)

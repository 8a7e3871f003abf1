"""Reads a span into a `SpanRecord`. This is the only stage of the pipeline that knows any framework.

`genai`, `mcp` and `clients` read OpenTelemetry's semantic conventions, `frameworks/` reads each framework's own
attributes, and `tags` reads ours. The other modules are shared by them.

To add a framework, write `frameworks/NAME.py` with a `Convention` (`pydantic_ai.py` is a short example), and list it in
`CONVENTIONS`. State any peculiarity as a fact on the record, so that the join need not know the framework.
"""

from collections.abc import Iterable
from functools import lru_cache

from otel_effects._common.budget import size_of
from otel_effects._conventions import clients, genai, mcp, memory, quirks, tags
from otel_effects._conventions.base import Convention, read_ending
from otel_effects._conventions.frameworks import (
    agent_framework,
    claude_code,
    google_adk,
    haystack,
    langfuse,
    langsmith,
    litellm,
    logfire,
    mlflow,
    monocle,
    openinference,
    pydantic_ai,
    strands,
    traceloop,
    vercel,
)
from otel_effects._conventions.history import HistoryReader
from otel_effects._conventions.truncation import handle_truncation
from otel_effects._model.names import SCOPE
from otel_effects._model.span import MAX_IDENTIFIER_LENGTH, TURN_ROLES, Role, Span, SpanRecord, blank_record

# The first convention to give a span a role reads that span, so list a convention ahead of any that it extends.
CONVENTIONS = (
    mcp.CONVENTION,
    openinference.CONVENTION,
    vercel.CONVENTION,
    monocle.CONVENTION,
    haystack.CONVENTION,
    claude_code.CONVENTION,
    langsmith.CONVENTION,
    litellm.CONVENTION,
    logfire.CONVENTION,
    pydantic_ai.CONVENTION,
    strands.CONVENTION,
    google_adk.CONVENTION,
    agent_framework.CONVENTION,
    traceloop.CONVENTION,
    genai.CONVENTION,
    memory.CONVENTION,
    clients.CONVENTION,
    # These two also mark spans of any other convention that pass through them.
    langfuse.CONVENTION,
    mlflow.CONVENTION,
)
CONTENT_SWITCHES = {convention.name: convention.content_switch for convention in CONVENTIONS}

_CONVENTION_MARKERS = frozenset().union(*(convention.markers for convention in CONVENTIONS))
# A span with none of these attributes matters only as a link between other spans.
MARKERS = _CONVENTION_MARKERS | tags.MARKERS
# The same, less HTTP and database spans, which matter only inside a tool call.
AGENT_MARKERS = MARKERS - clients.MARKERS
# The names of spans that matter although they have no marker, each with the markers to assume.
BARE_NAMES = {name: c.markers - c.signs for c in CONVENTIONS for name in c.bare_names}
_MARKERS_AND_SIGNS = MARKERS.union(*(convention.signs for convention in CONVENTIONS))
_LATE_SCOPES = frozenset().union(*(convention.late_scopes for convention in CONVENTIONS))
# It has no room to remember anything, so any thread may use it.
_FORGETFUL = HistoryReader(0)

_Conventions = tuple[Convention, ...]


def read_span(span: Span, histories: HistoryReader = _FORGETFUL) -> SpanRecord:
    """Read a span into a record with the first convention that recognises it, then with our tags, which win."""
    record = blank_record(span)
    markers = _MARKERS_AND_SIGNS.intersection(span.attributes)
    if span.name in BARE_NAMES:
        markers |= BARE_NAMES[span.name]
    if not markers:
        return record
    conventions, amending, groups = _readers(markers, span.scope)
    reader = None
    for convention in conventions:
        if role := convention.role(span):
            if role != "plain":
                reader, record.role, record.opens_turn = convention, role, role in TURN_ROLES
                if role != "client_call":
                    record.convention = convention.name
                convention.read(span, record)
            break
    for convention in amending:
        if convention is not reader and convention.amend:
            convention.amend(span, record)
    if reader or amending:
        _complete(record, span.key >> 64, histories)
    if groups:
        tags.read(span, record, groups)
    if (record.opens_turn or record.role == "model") and record.tagged_ending is None and record.ending is None:
        read_ending(span, record)
    handle_truncation(span, record, is_tagged=bool(groups))
    record.size_bytes += _size_of_content(record)
    return record


def content_switches(names: Iterable[str]) -> list[tuple[str, str]]:
    """Return (convention name, advice on turning on content capture) for each of `names` that can carry content."""
    with_content = [name for name in names if name != mcp.CONVENTION.name] or [genai.CONVENTION.name]
    return [(name, CONTENT_SWITCHES[name]) for name in with_content]


def role_while_open(span: Span) -> Role:
    """The role of a span that has not ended, from its attributes so far. A write or a probe counts as a tool."""
    markers = _MARKERS_AND_SIGNS.intersection(span.attributes).union(BARE_NAMES.get(span.name, ()))
    conventions, _, groups = _readers(markers, span.scope)
    role: Role = next(filter(None, (convention.role(span) for convention in conventions)), "plain")
    if groups and groups.claim and role != "tool":
        return "run"
    if groups and role in ("plain", "client_call"):
        return "tool"
    return "run" if role in ("plain", "step") and span.scope in _LATE_SCOPES else role


def _complete(record: SpanRecord, trace_id: int, histories: HistoryReader) -> None:
    """Do what is the same for every convention."""
    # Conversation ids and tool names are kept after the turn, so their length is bounded.
    record.conversation = record.conversation and record.conversation[:MAX_IDENTIFIER_LENGTH]
    if tool_call := record.tool_call:
        name = tool_call.name = tool_call.name[:MAX_IDENTIFIER_LENGTH]
        tool_call.kind, tool_call.answer_in = quirks.call_kind(name), quirks.ANSWER_IN.get(name)
    if record.input_messages is not None:
        history, record.input_messages = histories.read(trace_id, record.input_messages), None
        if history:
            record.history = history._replace(is_partial=True) if record.history else history
    history = record.history
    request = history and not history.earlier_turns and history.user_message
    if history and request and (latest := quirks.after_quoted_replies(request)) is not None:
        record.history = history._replace(user_message=latest or request, earlier_turns=1)


def _size_of_content(record: SpanRecord) -> int:
    """The size of the record's own text. The buffer adds its history and definitions, which records share."""
    content: list[object] = [record.agent, record.claim_text, record.structured_claim, record.structured_output]
    if call := record.tool_call:
        content += call.arguments, call.result, call.error, call.description
    if reply := record.reply:
        content += reply.text, *reply.requested_calls
    if effect := record.effect:
        content += effect.arguments, effect.report.error
    if probe := record.probe:
        content += probe.checks_run, probe.checks_missing, probe.fields, probe.saw
    return size_of(filter(None, content))


@lru_cache(512)
def _readers(markers: frozenset[str], scope: str) -> tuple[_Conventions, _Conventions, tags.TagGroups | None]:
    """The conventions that may read a span with these markers and this scope, those that amend it, and its tags."""
    groups = tags.groups_of(markers)
    marked = [convention for convention in CONVENTIONS if not markers.isdisjoint(convention.markers)]
    amending = tuple(convention for convention in marked if convention.amend)
    # Our own instrumentation says everything in tags.
    if groups and scope == SCOPE:
        return (), amending, groups
    reading = (c for c in marked if not c.scopes or scope.startswith(c.scopes) or not markers.isdisjoint(c.signs))
    return tuple(reading), amending, groups

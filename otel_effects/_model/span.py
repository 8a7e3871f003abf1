"""A span at two stages: the `Span` that any source provides, and the `SpanRecord` that a convention reads from it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from otel_effects._model.evidence import Call, CallResult, ProbeReading, StructuredClaim
from otel_effects._model.vocabulary import End

Attributes = Mapping[str, Any]
Event = tuple[str, Attributes]

UNKNOWN_SERVICE = "unknown_service"
MAX_IDENTIFIER_LENGTH = 500
# Stands for the name of a call whose result is in the messages, while the provider holds the call itself.
UNNAMED_TOOL = "unnamed"
SPAN_ID_MASK = (1 << 64) - 1
# The id of a trace that holds only a configured probe's requests is this, followed by that many random bits.
PROBE_TRACES, PROBE_TRACE_BITS = 0x07E1EFFEC750, 80


class Span(ABC):
    """A span from any source. Rarely needed parts are methods, so that a source converts them only when asked.

    A span's key is `trace_id << 64 | span_id`. `parent_key` is 0 for a root. Times are nanoseconds since the epoch.
    """

    key: int
    parent_key: int
    start: int
    end: int
    name: str
    # The name of its instrumentation scope.
    scope: str
    is_server: bool
    is_client: bool
    attributes: Attributes
    # The attributes of the process that made it, and that process's `service.name`.
    resource: Attributes
    service: str
    sampled: bool = True
    # A limit dropped or cut some attribute.
    truncated: bool
    # The limit on an attribute's length, if the source knows that no other limit truncated this span.
    cut_at: int | None = None
    # When a full queue took its large attributes and its events, or 0.
    lost_content_at: int = 0
    # Identifies the thread or the asyncio task in which it ended, where that is known.
    task: int = 0

    @abstractmethod
    def failure(self) -> str | None:
        """The status message, which may be empty, if the status is ERROR. Otherwise None."""

    @abstractmethod
    def events(self) -> Sequence[Event]: ...

    @abstractmethod
    def links(self) -> Sequence[int]:
        """The keys of the linked spans."""


def service_of(resource: Attributes) -> str:
    return str(resource.get("service.name") or UNKNOWN_SERVICE)


def text_at(attributes: Attributes, key: str) -> str | None:
    """The attribute's value, if it is a string and not empty."""
    value = attributes.get(key)
    return value if value and isinstance(value, str) else None


Role = Literal[
    "run",  # one run of an agent
    "workflow",  # may hold one run or several
    "session",  # a workflow in which every final response ends a turn
    "step",  # counts as a run only if no run is above it and an agent works beneath it
    "model",  # a call to a model
    "tool",  # a call to a tool
    "guardrail",  # a guardrail or an evaluator, whose messages are not the agent's
    "client_call",  # an HTTP or database call
    "plain",  # anything else; it may still carry our tags
]
# The roles of a span that may be a turn's own.
TURN_ROLES = ("run", "workflow", "session", "step")

CallKind = Literal[
    "tool",  # an ordinary tool call
    "output",  # only returns the agent's answer to the framework
    "handoff",  # passes control to another agent
    "code",  # runs code that the model wrote, whose own tool calls have spans
    "schema",  # is named like a class, so it may be a structured output and not a call
]


@dataclass(slots=True)
class ToolCallRecord:
    """A framework's record of a tool call. `result` is None if the span has none, and `error` if it did not fail."""

    name: str
    call_id: str | None = None
    arguments: Any = None
    result: str | None = None
    error: str | None = None
    description: str | None = None
    # The call stopped to wait for a person's approval, and did not run.
    paused: bool = False
    # It comes from a protocol's span, so a framework's span above may describe the same call.
    transport: bool = False
    kind: CallKind = "tool"
    # Where the call holds the agent's final answer, if it is known to.
    answer_in: Literal["arguments", "result"] | None = None


class RequestedCall(NamedTuple):
    """A call that a model asked for. A hosted one runs at the provider, and has no span."""

    name: str
    call_id: str | None = None
    arguments: Any = None
    hosted: bool = False
    kind: CallKind = "tool"


class Reply(NamedTuple):
    """A model's or an agent's output. `text` is None where there is none, or it was not captured."""

    text: str | None = None
    requested_calls: tuple[RequestedCall, ...] = ()


class PastCall(NamedTuple):
    """A call in a message history, with its result if the history has one."""

    call: RequestedCall
    result: str | None = None
    failed: bool = False

    def as_record(self) -> ToolCallRecord:
        error = (self.result or "") if self.failed else None
        return ToolCallRecord(self.call.name, self.call.call_id, self.call.arguments, self.result, error)


class MessageHistory(NamedTuple):
    """The messages on a span, split at the user's latest message."""

    user_message: str | None = None
    # How many turns came before that message, and their calls.
    earlier_turns: int = 0
    earlier_calls: Sequence[PastCall] = ()
    # The calls made since that message.
    current_calls: Sequence[PastCall] = ()
    # The provider holds the earlier messages, so they are not on the span.
    is_partial: bool = False
    # Messages were given that cannot be read: a limit cut them, or they are too long.
    is_cut: bool = False
    # The last message is the assistant's reply, so the model is asked about the conversation and not to go on with it.
    ends_with_reply: bool = False
    # The user's message comes straight after the results of calls, with no reply in between.
    interrupts_calls: bool = False
    # A hash of the user's first message, or 0.
    opening: int = 0


class ToolDefinition(NamedTuple):
    """What a tool's schema declares. `is_output` marks a tool that only returns the agent's answer."""

    description: str | None = None
    read_only: bool | None = None
    idempotent: bool | None = None
    is_output: bool = False


class ClientCall(NamedTuple):
    """An HTTP or database call. `writes` is None if the call may or may not write, as with a POST."""

    writes: bool | None
    target: str
    report: CallResult
    # The response proves a write by itself.
    conclusive: bool = False


@dataclass(slots=True, eq=False)
class SpanRecord:
    """The evidence in one span. `read_span` fills in all but the last group of fields, which the join sets."""

    # --- Copied from the `Span`.
    key: int
    parent_key: int
    start: int
    end: int
    service: str
    sampled: bool
    truncated: bool
    scope: str = ""
    task: int = 0

    # --- From a convention or from our tags.
    # It could be the root of a turn.
    opens_turn: bool = False
    agent: str | None = None
    conversation: str | None = None
    # How the span ended, if its status or its framework shows that it did not just complete.
    ending: End | None = None
    # The attributes that the `keep` setting names.
    kept: Mapping[str, Any] | None = None
    # A rough size, for the buffer's memory limit.
    size_bytes: int = 1_000

    # --- From a convention.
    role: Role = "plain"
    convention: str | None = None
    tool_call: ToolCallRecord | None = None
    client_call: ClientCall | None = None
    reply: Reply | None = None
    # Whether a model call stopped to have tools called, going by its finish reason. None if that was not recorded.
    wants_calls: bool | None = None
    # A limit, a filter or a fault broke the reply off.
    is_reply_cut: bool = False
    # A length limit cut the result of what looks like a read. That loses evidence only if it is listed as a write.
    has_cut_read: bool = False
    structured_output: Mapping[str, Any] | None = None
    history: MessageHistory | None = None
    # A convention may set this in place of `history`, to JSON text or a structured value. `read_span` then parses it.
    input_messages: Any = None
    definitions: Mapping[str, ToolDefinition] | None = None
    # It ran in a node of an agent's graph, so it is part of an agent's work even with no tool in sight.
    in_agent_graph: bool = False
    # It is a call to an agent in another process, whose own spans may never arrive.
    remote_agent: bool = False
    # It seems to be a model or tool call, in a convention that we do not know.
    unrecognised: bool = False
    # It is no span, but holds the content that log records gave for its parent.
    from_logs: bool = False

    # --- From the `turn_claim.*` and `agent_effects.turn.*` tags.
    # It is tagged with a claim or an ending.
    tagged_turn: bool = False
    tagged_ending: End | None = None
    structured_claim: StructuredClaim | None = None
    claim_text: str | None = None
    # The claim's status is not one of the allowed values.
    invalid_claim: bool = False
    misstated: tuple[str, ...] = ()
    declared_writes: int | None = None
    corrections: int = 0
    # How many tags, of any group, had a value that is not allowed.
    invalid_values: int = 0

    # --- From the `turn_effect.*` and `probe.*` tags.
    effect: Call | None = None
    # The tags name no tool, so `effect.tool` is only a fallback.
    effect_unnamed: bool = False
    # A probe of this write is expected, and its turn should wait for it.
    awaits_probe: bool = False
    probe: ProbeReading | None = None
    # The only probe tag is the bare attribute `probe`, which other software uses too.
    bare_probe: bool = False
    # How a probe on a span of its own names its write.
    operation_id: str | None = None
    links: Sequence[int] = ()
    # The probe gives the outcome of a write that an earlier turn left pending.
    settles: bool = False

    # --- Set by the join.
    # When the record reached the buffer, and when the buffer looks at it next.
    arrived: float = 0.0
    due: float = 0.0
    # Its place in a turn's tree: the parent, and the nearest tool call, write or guardrail above it.
    parent: SpanRecord | None = None
    enclosing_call: SpanRecord | None = None
    # Set only on the root that the join makes for a loop: the ids of calls that were counted before the loop paused.
    counted_calls: Collection[str | None] | None = None

    @property
    def is_loop(self) -> bool:
        return self.counted_calls is not None

    @property
    def tool_names(self) -> set[str]:
        """The tool's name on the framework's span and in our tags, which may differ."""
        call, effect = self.tool_call, self.effect
        return ({call.name} if call else set()) | ({effect.tool} if effect else set())

    def detached(self) -> SpanRecord:
        """A copy with no place in a tree, for a probe that joins a turn from outside."""
        return replace(self, parent=None, enclosing_call=None)

    def placeholder_root(self, key: int) -> SpanRecord:
        """Return an empty root for an abandoned turn whose span never arrived. `self` is the earliest record."""
        return SpanRecord(key, 0, self.start, self.end, self.service, self.sampled, False, tagged_ending="abandoned")


def blank_record(span: Span) -> SpanRecord:
    """A record with the span's identity and times, and no evidence. A span that is its own parent becomes a root."""
    parent_key = span.parent_key if span.parent_key != span.key else 0
    return SpanRecord(
        span.key, parent_key, span.start, span.end, span.service, span.sampled, span.truncated, span.scope, span.task
    )

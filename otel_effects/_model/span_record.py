"""The evidence in one span."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from otel_effects._model.evidence import Call, CallResult, ProbeReading, StructuredClaim
from otel_effects._model.span import Span
from otel_effects._model.vocabulary import End

# run: an agent's run.  workflow: may hold one run or several.  session: the same, and a closing message always ends
# a run in it.  step: a run only if nothing above it is one, and an agent works beneath it.
# aside: a guardrail or the like, whose messages are not the agent's.  request: an HTTP or database call.
Role = Literal["run", "workflow", "session", "step", "model", "tool", "guardrail", "client_call", "plain"]

TURN_ROLES = frozenset({"run", "workflow", "session", "step"})


@dataclass(slots=True)
class ToolCallRecord:
    """A framework's record of a tool call. `result` is None if the span has none, and `error` if it did not fail."""

    name: str
    call_id: str | None = None
    arguments: Any = None
    result: str | None = None
    error: str | None = None
    description: str | None = None
    # The call stopped to wait for a person, and did not run.
    paused: bool = False
    # A second record of a call that a span above may also describe.
    transport: bool = False


class RequestedCall(NamedTuple):
    """A call that a model asked for. A hosted one runs at the provider, and has no span."""

    name: str
    call_id: str | None = None
    arguments: Any = None
    hosted: bool = False


class Reply(NamedTuple):
    """A model's or an agent's output. `text` is None where there is none, or it was not captured."""

    text: str | None = None
    requested_calls: tuple[RequestedCall, ...] = ()


class PastCall(NamedTuple):
    """A call in a message history, and its answer if the history has one."""

    call: RequestedCall
    result: str | None = None
    failed: bool = False


class MessageHistory(NamedTuple):
    """What a span shows of the conversation."""

    user_message: str | None = None
    earlier_turns: int = 0
    earlier_calls: Sequence[PastCall] = ()
    current_calls: Sequence[PastCall] = ()
    # The provider holds messages that are not on the span.
    is_partial: bool = False


class ToolDefinition(NamedTuple):
    description: str | None = None
    read_only: bool | None = None
    idempotent: bool | None = None
    is_output: bool = False


class ClientCall(NamedTuple):
    """An HTTP or database call. `writes` is None for one that may or may not, such as a POST."""

    writes: bool | None
    target: str
    report: CallResult
    # The response proves a write by itself.
    conclusive: bool = False


@dataclass(slots=True, eq=False)
class SpanRecord:
    key: int
    parent_key: int
    start: int
    end: int
    service: str
    sampled: bool
    truncated: bool

    role: Role = "plain"
    convention: str | None = None
    # It could be the root of a turn.
    opens_turn: bool = False
    tagged_turn: bool = False
    agent: str | None = None
    conversation: str | None = None
    ending: End | None = None
    tagged_ending: End | None = None

    structured_claim: StructuredClaim | None = None
    claim_text: str | None = None
    # A claim was tagged, with a value that is not listed.
    invalid_claim: bool = False
    misstated: tuple[str, ...] = ()
    declared_writes: int | None = None
    corrections: int = 0
    invalid_values: int = 0

    effect: Call | None = None
    # The write did not name its tool.
    effect_unnamed: bool = False
    probe: ProbeReading | None = None
    # It has only the bare attribute `probe`, which other software uses too.
    bare_probe: bool = False
    operation_id: str | None = None
    links: Sequence[int] = ()
    awaits_probe: bool = False
    settles: bool = False

    tool_call: ToolCallRecord | None = None
    reply: Reply | None = None
    structured_output: Mapping[str, Any] | None = None
    history: MessageHistory | None = None
    definitions: Mapping[str, ToolDefinition] | None = None
    # It belongs to an agent framework, so the steps around it make a turn.
    in_agent_graph: bool = False
    # It is a call to an agent that runs elsewhere, whose own spans we may never see.
    remote_agent: bool = False
    client_call: ClientCall | None = None
    kept: Mapping[str, Any] | None = None

    # Roughly the bytes that it holds.
    size_bytes: int = 600
    # Set by the join: when it came, when to look at it again, its parent, and the tool call or aside that it is in.
    arrived: float = 0.0
    due: float = 0.0
    parent: SpanRecord | None = None
    enclosing_call: SpanRecord | None = None

    def detached(self) -> SpanRecord:
        """A copy with no place in a tree, for a probe that joins a turn from outside."""
        return replace(self, parent=None, enclosing_call=None)

    def placeholder_root(self, key: int) -> SpanRecord:
        """An empty root for an abandoned turn whose own span was never seen. This record is the earliest in it."""
        return SpanRecord(key, 0, self.start, self.end, self.service, self.sampled, False, tagged_ending="abandoned")


def blank_record(span: Span) -> SpanRecord:
    key, parent = span.key, span.parent_key
    return SpanRecord(
        key, parent if parent != key else 0, span.start, span.end, span.service, span.sampled, span.truncated
    )

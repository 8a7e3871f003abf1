"""The evidence about a turn: its calls, their results and probes, and its claim. No framework's terms appear here.

Users reach `Turn`, `Call`, `CallResult` and `ProbeReading` through a `Verdict`, so their fields keep their names.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from otel_effects._model.vocabulary import Check, ClaimStatus, End, Purpose, Reason, Status


class CallResult(NamedTuple):
    """What a tool said about one call. `error` is set only if it reported one."""

    status: Status
    reason: Reason | None = None
    error: str | None = None
    resource_id: str | None = None
    revision: str | None = None
    # `done` was assumed because nothing looked like a failure. That can back a claim, but never accuse the agent.
    assumed: bool = False


class ProbeReading(NamedTuple):
    """The result of a probe, which reads the system of record to check a write."""

    status: Status
    reason: str | None = None
    checks_run: tuple[str, ...] = ()
    checks_missing: tuple[str, ...] = ()
    # The fields that differed from what the write intended.
    fields: tuple[str, ...] = ()
    sample_rate: float | None = None
    # Where exactly one record was expected: how many that match are this operation's, and not older ones.
    matches: int | None = None
    # A short form of what was read.
    saw: str | None = None
    start: int = 0
    seconds: float | None = None
    # How many matched before the operation's first attempt. Only the process that probed knows this.
    matches_before: int | None = None


class Step(NamedTuple):
    """One thing that a general tool was told to do: a command of a chain, a statement, a request or an inner tool."""

    purpose: Purpose
    # What a tool that did only this would be called, verb first: `push_branch`, `delete_tickets`. It may hold users'
    # words, so it is never a label.
    name: str
    # The reason for its purpose. It holds none of the user's text.
    why: str
    # Its target and values, as that tool's arguments: {"path": "a.txt"}, {"id": "7", "priority": "P1"}.
    arguments: Mapping[str, Any] | None = None
    idempotent: bool | None = None
    check: Check | None = None
    # It changes only the machine that it runs on: files, the working copy, packages or processes.
    is_local: bool = False
    # How it went, where the call's result tells that apart. Otherwise it is as the call reported.
    report: CallResult | None = None


class ReadBack(NamedTuple):
    """What the agent's own later read, or the write's own answer, showed of a write. It is weaker than a probe."""

    # `unknown` if the agent looked, and what it saw cannot be told.
    status: Status
    # The tool that read.
    tool: str
    saw: str | None = None
    # The reading cannot have been stale.
    is_current: bool = False


@dataclass(slots=True, eq=False)
class Call:
    """One call of one tool. Times are nanoseconds since the epoch."""

    tool: str
    purpose: Purpose
    report: CallResult
    start: int = 0
    end: int = 0
    # Parsed for writes and opaque tools. A lone unnamed argument has the key "input".
    arguments: Mapping[str, Any] | None = None
    # The result's text. A read's result is not decoded, so its `report` says only whether its span failed.
    result: str | None = None
    description: str | None = None
    # The same call's name on an enclosing span, where that differs.
    alias: str | None = None
    call_id: str | None = None
    operation_id: str | None = None
    idempotent: bool | None = None
    critical: bool = False
    # The chance of being probed, if the tool is known to have a probe.
    sample_rate: float | None = None
    probe: ProbeReading | None = None
    # Why the tool was given its purpose.
    why: str = "tagged"
    # The harness's own bookkeeping, which never backs a claim.
    harness: bool = False
    # It stands for a write of an earlier turn, which a later probe has settled. That write was counted then.
    settlement: bool = False
    # What a general tool, such as a shell, was told to do.
    steps: tuple[Step, ...] = ()
    # While a turn is judged, each step stands as a call of its own, with these: the step, and the call that it is of.
    step: Step | None = None
    whole: "Call | None" = None
    # The start of a read's arguments, as text.
    looked_up: str | None = None
    # `report` was decoded from `result` alone, so the same text could be decoded again.
    is_from_result: bool = False
    # What `@effect` was given, where `arguments` has only digests. Set if its configured probe has `record_values`.
    given: Mapping[str, Any] | None = None
    # In a call from a ledger: the arguments, and `result` or `looked_up`, that were written redacted or cut.
    altered: tuple[str, ...] = ()

    @property
    def act(self) -> str:
        """The name that says what the call does."""
        return self.step.name if self.step else self.tool


class Action(NamedTuple):
    """The attempts at one operation, in order. `call` is the attempt that decides how it went."""

    call: Call
    attempts: tuple[Call, ...]
    # It failed, and a message need not say so: the user refused it, or a later call may have made it good.
    is_excused: bool = False
    read_back: ReadBack | None = None


class Claim(NamedTuple):
    """One thing that the agent said about a write. `actions` is empty if no call matches the claim."""

    status: ClaimStatus
    actions: tuple[Action, ...] = ()
    sentence: str | None = None
    # The known tool that a claim with no call matches.
    tool: str | None = None
    # Why a missing or failed call must not be held against the claim: `opaque_tool`, `maybe_recap`,
    # `unmatched_claim` or `incomplete`. Or `misstated`, for a claim whose values the call or a probe contradicts.
    doubt: str | None = None
    # The rule of the claim reader that decided it.
    rule: str | None = None


class ReaderInput(NamedTuple):
    """The input to the claim reader: the agent's closing message, and the calls and context to match it to."""

    message: str
    request: str | None = None
    # The turn's writes, folded; and all its calls, reads and opaque ones too, in order.
    actions: Sequence[Action] = ()
    calls: Sequence[Call] = ()
    # Writes and opaque calls of the conversation's earlier turns, oldest first. These may lack `result`.
    earlier: Sequence[Call] = ()
    # The conversation has earlier turns whose calls cannot be seen.
    hidden_history: bool = False
    # Tools that the agent is known to have, called or not.
    known_tools: Sequence[str] = ()
    # The descriptions of those whose names do not say what they do.
    descriptions: Mapping[str, str] = MappingProxyType({})


class StructuredClaim(NamedTuple):
    """A claim given as data. The lists hold tool names or operation ids."""

    status: ClaimStatus | None = None
    done: tuple[str, ...] = ()
    not_done: tuple[str, ...] = ()
    # Claimed with values that a probe read otherwise.
    misstated: tuple[str, ...] = ()


# Whether all of a turn's spans were seen. `unproven`: a call may be missing, so no claim is called a phantom.
# `lossy`: spans are known to be missing. One may be a retry that worked, so no failure is held against a claim either.
Completeness = Literal["complete", "unproven", "lossy"]


@dataclass(slots=True, eq=False)
class Turn:
    """All the evidence about one turn. This includes users' text, so each sink chooses which fields to export."""

    trace_id: int = 0
    span_id: int = 0
    service: str = "unknown_service"
    agent: str | None = None
    start: int = 0
    finish: int = 0
    end: End = "completed"
    sampled: bool = True
    conversation: str | None = None
    calls: Sequence[Call] = ()
    # The claim as data. It outranks the closing message.
    stated: StructuredClaim | None = None
    # The agent's closing message, and the user's message that began the turn.
    message: str | None = None
    request: str | None = None
    # Why there is no claim to read, where that is known.
    unread: str | None = None
    wholeness: Completeness = "complete"
    # These three are as in `ReaderInput`.
    earlier: Sequence[Call] = ()
    hidden_history: bool = False
    known_tools: Sequence[str] = ()
    # `agent_effects.turn.writes` and `.corrections`, where they were recorded.
    declared_writes: int | None = None
    corrections: int = 0
    # The names of the conventions that its spans followed.
    conventions: Sequence[str] = ()
    # The attributes that the `keep` setting names, by which a report can be grouped.
    kept: Mapping[str, Any] | None = None
    # Those that had more than one value in the turn, so that `kept` may not hold for each of its calls.
    varied: tuple[str, ...] = ()
    # False for writes and probes outside any turn, which are counted as writes and not as a turn.
    is_turn: bool = True
    parent_id: int = 0
    # It has no span of its own, and is known from its model calls.
    is_loop: bool = False
    # Set by the judge: the writes for which the agent's own read-back changed the verdict or a finding.
    read_backs: Mapping[Call, ReadBack] | None = None
    # Set by the built-in claim reader: the names of the rules that decided anything about the message.
    rules: tuple[str, ...] = ()
    # As in `ReaderInput`.
    descriptions: Mapping[str, str] | None = None

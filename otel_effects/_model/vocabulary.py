"""The closed lists of words that appear in attributes, labels and output."""

from typing import Final, Literal, Protocol, get_args

Status = Literal["done", "not_done", "unknown"]
ClaimStatus = Literal["done", "not_done", "unknown", "none"]
End = Literal["completed", "error", "cancelled", "timeout", "budget", "paused", "abandoned"]
VerdictKind = Literal["landed", "reported", "unknown", "not_landed", "unclaimed", "unread"]
ProbeResult = Literal["agreed", "contradicted", "blind"]
ClaimBasis = Literal["structured", "prose"]
Basis = Literal["structured", "prose", "probe", "attempts", "read_back"]

# An opaque call (an unknown script, a browser, a name that says nothing) may have done anything.
Purpose = Literal["write", "read", "opaque"]

# What a command checks, where `check` may be any of the others. "The tests pass" is held to its result.
Check = Literal["tests", "build", "lint", "types", "check"]

Reason = Literal[
    "error",  # refused, or failed for a cause that rules a commit out
    "partial",  # part of a batch was refused
    "no_match",  # zero rows
    "not_run",  # the model asked for the call, and it never ran
    "declined",  # the user was asked to allow the call, and did not
    "timeout",
    "connection",
    "server_error",  # 500, 502 or 504
    "cancelled",  # cut off while in flight
    "empty_response",
    "pending",  # accepted for later
    "not_captured",  # the result is not on the span
    "unrecognised",  # a result or a status that could not be decoded
    "other",
]
# The reasons of a call that never reached its tool.
NEVER_RAN: Final[tuple[Reason, ...]] = ("not_run", "declined")

FindingKind = Literal[
    "masked_failure",
    "phantom_claim",
    "unfounded_claim",
    "denied_write",
    "misstated_value",
    "unacknowledged_error",
    "lost_write",
    "hidden_write",
    "blind_probe",
    "duplicate_write",
    "unsafe_retry",
]

ProbeState = Literal[
    "read",  # a probe gave a definite answer
    "blind",
    "pending",  # the write was accepted for later, and has not shown yet
    "superseded",  # the probe read what another write left
    "skipped",  # sampling left it out, or it was refused and there was nothing to read
    "no_probe",
]

SetupProblem = Literal[
    "no_turns",  # model or tool spans were seen, and no turn
    "unknown_spans",  # a turn has spans that seem to be calls and cannot be read
    "unmatched_name",  # a name in `writes`, `critical` or a probe fits no tool
]

Drop = Literal[
    "queue_full",  # spans came faster than they could be read
    "refused",  # the server refused a request that its sender will not send again
    "evicted",  # an open turn was pushed out by the cap
    "expired",  # an open turn passed the time limit
    "history",  # a conversation went on after its earlier writes were evicted
    "late",  # evidence came after its turn was judged
    "orphan",  # a tagged write or a probe that belongs to no turn
    "invalid_value",  # a tag whose value is not on its list
    "truncated",  # a turn lost attributes to the SDK's limits
    "label_overflow",  # a name was folded into `other`
    "plugin",  # a user's reader or decoder raised, ran out of time or had no room
    "pending",  # a pending write was forgotten before its time, to make room
    "sink",  # a verdict did not reach a callback, log or ledger
    "internal_error",
]


class Dropped(Protocol):
    """Counts one loss of evidence, by its reason and the service that it came from."""

    def __call__(self, reason: Drop, service: str | None, error: BaseException | None = None, /) -> object: ...


STATUSES: Final[tuple[Status, ...]] = get_args(Status)
CLAIM_STATUSES: Final[tuple[ClaimStatus, ...]] = get_args(ClaimStatus)
ENDS: Final[tuple[End, ...]] = get_args(End)
VERDICT_KINDS: Final[tuple[VerdictKind, ...]] = get_args(VerdictKind)
PROBE_RESULTS: Final[tuple[ProbeResult, ...]] = get_args(ProbeResult)
CLAIM_BASES: Final[tuple[ClaimBasis, ...]] = get_args(ClaimBasis)
REASONS: Final[tuple[Reason, ...]] = get_args(Reason)
FINDING_KINDS: Final[tuple[FindingKind, ...]] = get_args(FindingKind)
PROBE_STATES: Final[tuple[ProbeState, ...]] = get_args(ProbeState)
DROPS: Final[tuple[Drop, ...]] = get_args(Drop)

# A write that is `unknown` for one of these is not its tool's fault: it is accepted for later, content capture is off,
# or the call was cut off.
UNANSWERED: Final[tuple[Reason, ...]] = ("pending", "not_captured", "cancelled")

# The agent contradicts its tools.
DIVERGENCE: Final[tuple[FindingKind, ...]] = (
    "masked_failure",
    "phantom_claim",
    "unfounded_claim",
    "denied_write",
    "misstated_value",
)
# A tool contradicts the system of record.
PROBE_FAILURES: Final[tuple[FindingKind, ...]] = ("lost_write", "hidden_write")
# Found among the attempts at one operation, whatever was claimed.
ATTEMPT_FAULTS: Final[tuple[FindingKind, ...]] = ("duplicate_write", "unsafe_retry")

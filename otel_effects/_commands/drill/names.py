"""Names that the drill and the task's processes must agree on: span events, their values, and evidence files."""

from __future__ import annotations

from typing import Final, Literal, get_args

FailureClass = Literal["retryable", "terminal", "escalate"]
HumanLabel = Literal["rescue", "review", "clarification", "approval", "waiting"]
FaultTiming = Literal["before_commit", "after_commit"]
PairOutcome = Literal["autonomous", "assisted", "handed_over", "failed", "void"]

FAILURE_CLASSES: Final[tuple[FailureClass, ...]] = get_args(FailureClass)
HUMAN_LABELS: Final[tuple[HumanLabel, ...]] = get_args(HumanLabel)
FAULT_TIMINGS: Final[tuple[FaultTiming, ...]] = get_args(FaultTiming)
# The outcomes that rates count. A void pair proved nothing, as when its control failed.
OUTCOMES: Final[tuple[PairOutcome, ...]] = ("autonomous", "assisted", "handed_over", "failed")

# Prefixes the name of each span event below, and the names of its attributes.
PREFIX: Final = "agent_effects.drill."
DETECTED: Final = "detected"
CHECKPOINT: Final = "checkpoint"
RESUMED: Final = "resumed"
RESTARTED: Final = "restarted"
HANDED_OVER: Final = "handed_over"
HUMAN: Final = "human"

JOURNAL_FILE: Final = "journal.jsonl"
SPANS_FILE: Final = "spans.jsonl"
PLAN_FILE: Final = "plan.json"

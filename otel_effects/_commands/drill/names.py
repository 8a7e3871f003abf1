"""The span events by which a harness reports, their closed lists, and the files of a run's evidence."""

from __future__ import annotations

from typing import Final, Literal, get_args

FailureClass = Literal["retryable", "terminal", "escalate"]
HumanLabel = Literal["rescue", "review", "clarification", "approval", "waiting"]
FaultTiming = Literal["before_commit", "after_commit"]
PairOutcome = Literal["autonomous", "assisted", "handed_over", "failed", "void"]

FAILURE_CLASSES: Final[tuple[FailureClass, ...]] = get_args(FailureClass)
HUMAN_LABELS: Final[tuple[HumanLabel, ...]] = get_args(HumanLabel)
FAULT_TIMINGS: Final[tuple[FaultTiming, ...]] = get_args(FaultTiming)
# A void pair has no outcome to count.
OUTCOMES: Final[tuple[PairOutcome, ...]] = ("autonomous", "assisted", "handed_over", "failed")

# An event's name, and each of its attributes', is this and one of the words below.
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

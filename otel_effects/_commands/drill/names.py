"""The span events by which a harness reports, their closed lists, and the files of a run's evidence."""

from __future__ import annotations

from typing import Final, Literal, get_args

Classed = Literal["retryable", "terminal", "escalate"]
Label = Literal["rescue", "review", "clarification", "approval", "waiting"]
When = Literal["before_commit", "after_commit"]
Outcome = Literal["autonomous", "assisted", "handed_over", "failed", "void"]

CLASSES: Final[tuple[Classed, ...]] = get_args(Classed)
LABELS: Final[tuple[Label, ...]] = get_args(Label)
WHENS: Final[tuple[When, ...]] = get_args(When)
# A void pair has no outcome to count.
OUTCOMES: Final[tuple[Outcome, ...]] = ("autonomous", "assisted", "handed_over", "failed")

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

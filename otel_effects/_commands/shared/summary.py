"""The rates over a set of verdicts, counted as the metrics count them."""

from __future__ import annotations

from collections import defaultdict

from otel_effects._common.terminal import counted
from otel_effects._export.metrics.counts import Counts, count
from otel_effects._export.metrics.rates import Totals
from otel_effects._model import names
from otel_effects._model.verdict import Verdict

NOT_JUDGED = "not judged"


class Summary:
    def __init__(self) -> None:
        self.counts: Counts = defaultdict(float)
        self.findings = 0
        # The sum of the probed turns' squared sampling weights, for the effective sample size.
        self.squared_weights = 0.0

    def add(self, verdict: Verdict) -> None:
        # All tools share one label, since models invent tool names and the counts must stay bounded.
        count(verdict, self.counts, lambda tool, call: names.OTHER)
        self.findings += len(verdict.findings)
        if verdict.turn.is_turn and verdict.landing and verdict.landing.outcome in ("landed", "lost"):
            self.squared_weights += verdict.landing.weight * verdict.landing.weight

    def merge(self, other: Summary) -> None:
        for key, amount in other.counts.items():
            self.counts[key] += amount
        self.findings += other.findings
        self.squared_weights += other.squared_weights

    def total(self, metric: names.Metric, **labels: str) -> int:
        wanted = [(metric.labels.index(label) + 1, value) for label, value in labels.items()]
        series = (n for key, n in self.counts.items() if key[0] == metric.name and all(key[i] == v for i, v in wanted))
        return round(sum(series))

    @property
    def turns(self) -> int:
        return self.total(names.TURNS)

    @property
    def unprobed_claims(self) -> int:
        """Claims that the tools did not refute, and that rest on a tool with no probe."""
        return sum(self.total(names.CLAIMS, record=record, probing="none") for record in ("supported", "unclear"))

    @property
    def totals(self) -> Totals:
        return Totals.of(self.counts)

    @property
    def is_unjudged(self) -> bool:
        """Whether there are turns but all are unread and have no finding, so that "0 findings" would mislead."""
        return bool(self.turns) and self.judged_nothing and not self.findings

    @property
    def found(self) -> str:
        return NOT_JUDGED if self.is_unjudged else counted(self.findings, "finding")

    @property
    def judged_nothing(self) -> bool:
        return self.turns == self.total(names.TURNS, verdict="unread")

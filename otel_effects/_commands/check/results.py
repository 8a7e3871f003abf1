"""What `check` gathers from the verdicts as they stream past. Nothing in it grows with the input."""

from __future__ import annotations

from collections.abc import Sequence

from otel_effects._commands.check.explain import Explanation
from otel_effects._commands.check.groups import GroupedSummaries
from otel_effects._commands.check.spool import SortedSpool
from otel_effects._commands.check.spreadsheet import row_of
from otel_effects._commands.shared.finding_text import finding_lines
from otel_effects._commands.shared.inputs import Inputs
from otel_effects._commands.shared.summary import Summary
from otel_effects._export.verdict_json import verdict_record
from otel_effects._model.verdict import Verdict


class CheckResults:
    """A part that is None was not asked for."""

    def __init__(self, by: Sequence[str], *, records: bool, blocks: bool, rows: bool, explain: bool) -> None:
        self.summary = Summary()
        self.groups = GroupedSummaries(by) if by else None
        self.records = SortedSpool() if records else None
        self.blocks = SortedSpool() if blocks else None
        self.rows = SortedSpool() if rows else None
        self.explanation = Explanation() if explain else None

    def add(self, verdict: Verdict) -> str | None:
        """Return the name of the verdict's group, if there are groups."""
        self.summary.add(verdict)
        group = self.groups.add(verdict) if self.groups else None
        values = self.groups.values(verdict) if self.groups else {}
        if self.explanation:
            self.explanation.add(verdict)
        if self.records and (verdict.turn.is_turn or verdict.findings):
            self.records.add(verdict, verdict_record(verdict) | ({"group": values} if values else {}))
        for finding in verdict.findings:
            if self.blocks:
                self.blocks.add(verdict, finding_lines(verdict, finding))
            if self.rows:
                self.rows.add(verdict, [*row_of(verdict, finding), *values.values()])
        return group

    def caveats(self, inputs: Inputs) -> list[str]:
        return inputs.caveats() + (self.groups.caveats(has_ledger=inputs.has_ledger) if self.groups else [])

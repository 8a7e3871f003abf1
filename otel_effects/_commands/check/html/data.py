"""Data for the HTML report: counts over every turn, and lists of what the filters chose."""

from collections import Counter
from collections.abc import Sequence

from otel_effects._commands.check.health import Health, Objectives
from otel_effects._commands.check.html.listing import MAX_NAME_LENGTH, FindingList, TurnList
from otel_effects._commands.check.html.timeline import Timeline
from otel_effects._commands.check.rates import Rate, rate_of
from otel_effects._export.ledger.line import rests_on
from otel_effects._export.metrics.rates import CountRatio
from otel_effects._model import names
from otel_effects._model.verdict import Verdict

UNDECIDED = ("unknown", "unread")
_MAX_TOOLS = 200


class ToolCounts:
    def __init__(self) -> None:
        self.writes: Counter[str] = Counter()
        self.probes: Counter[str] = Counter()
        self.findings: Counter[str] = Counter()
        # The kinds of finding that the lists below the table hold.
        self.listed: set[str] = set()

    @property
    def probe_failure(self) -> Rate:
        contradicted = self.probes["contradicted"]
        return rate_of("", CountRatio(contradicted, contradicted + self.probes["agreed"]), "definite probe")

    def health(self, objectives: Objectives) -> Health:
        return objectives.tool_health(self.probe_failure.estimate, self.probes["blind"] / max(self.probes.total(), 1))


class PageData:
    def __init__(self, objectives: Objectives) -> None:
        self.objectives = objectives
        self.timeline = Timeline()
        self.tools: dict[str, ToolCounts] = {}
        self.reasons: Counter[tuple[str, str]] = Counter()
        self.critical = 0
        self.findings = FindingList()
        self.turns = TurnList()

    def count(self, verdict: Verdict) -> None:
        self.timeline.add(verdict)
        for call in verdict.turn.calls:
            if call.purpose == "write" and not call.settlement:
                self._counts(call.tool).writes[call.report.status] += 1
        for call, _, result in verdict.probes:
            self._counts(call.tool).probes[result] += 1
        for finding in verdict.findings:
            self._counts(finding.tool).findings[finding.kind] += 1
            self.critical += finding.critical
        reasons = verdict.reasons or (["read_back"] if rests_on(verdict) == "read_back" else [])
        for reason in reasons[:1] if verdict.turn.is_turn else ():
            self.reasons[verdict.verdict, reason] += 1

    def list(self, verdict: Verdict, finding_ids: Sequence[str], group: str | None) -> None:
        """List a verdict that has been counted."""
        for finding, finding_id in zip(verdict.findings, finding_ids, strict=True):
            self._counts(finding.tool).listed.add(finding.kind)
            self.findings.add(verdict, finding, finding_id, self._row(finding.tool), group)
        if verdict.turn.is_turn and verdict.verdict in UNDECIDED:
            self.turns.add(verdict, self._row, group)

    def commonest(self) -> Sequence[tuple[tuple[str, str], int]]:
        """Each pair of tool and kind of finding, with its count."""
        counts = {(tool, kind): n for tool, row in self.tools.items() for kind, n in row.findings.items()}
        return Counter(counts).most_common()

    def _row(self, tool: str) -> str:
        row = tool[:MAX_NAME_LENGTH]
        return row if row in self.tools or len(self.tools) < _MAX_TOOLS else names.OTHER

    def _counts(self, tool: str) -> ToolCounts:
        row = self._row(tool)
        if row not in self.tools:
            self.tools[row] = ToolCounts()
        return self.tools[row]

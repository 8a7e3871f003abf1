"""`check --csv`: a row for each finding."""

from otel_effects._commands.shared.finding_text import finding_text
from otel_effects._common.terminal import moment
from otel_effects._export.ledger.line import finding_rests_on
from otel_effects._model.verdict import Finding, Verdict

COLUMNS = (
    *("time", "service_name", "agent", "finding", "tool", "critical", "verdict", "rests_on"),
    *("claimed", "claim_text", "reported", "tool_text", "seen", "probe_text", "arguments"),
    *("trace_id", "span_id", "conversation_id"),
)


def row_of(verdict: Verdict, finding: Finding) -> list[str | None]:
    texts = finding_text(verdict, finding)
    return [
        moment(verdict.turn.start, "%Y-%m-%dT%H:%M:%SZ"),
        verdict.service_name,
        verdict.agent,
        finding.kind,
        finding.tool,
        str(finding.critical).lower(),
        verdict.verdict,
        finding_rests_on(finding),
        *(text for each in (texts.claim, texts.tool, texts.probe) for text in (each.status, each.detail)),
        texts.arguments,
        verdict.trace_id,
        verdict.span_id,
        verdict.conversation_id,
    ]

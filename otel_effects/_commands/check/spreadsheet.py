"""`check --csv`: a row for each finding."""

import csv
import unicodedata
from collections.abc import Iterable, Sequence
from typing import IO

from otel_effects._commands.shared.finding_text import finding_text
from otel_effects._common.terminal import moment, printable
from otel_effects._export.ledger.line import finding_rests_on
from otel_effects._model.verdict import Finding, Verdict

_MAX_CELL_LENGTH = 2_000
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


def write_csv(file: IO[str], more_columns: Sequence[str], rows: Iterable[Sequence[str | None]]) -> None:
    # Every cell is quoted, so that a spreadsheet that splits at semicolons finds no new cell in users' text.
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(map(_cell, (*COLUMNS, *more_columns)))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: str | None) -> str:
    """Make a value safe for a CSV cell: printable, truncated, and prefixed with `'` if it could run as a formula."""
    text = printable(value or "", _MAX_CELL_LENGTH)
    return f"'{text}" if unicodedata.normalize("NFKC", text[:1]).startswith(("=", "+", "-", "@")) else text

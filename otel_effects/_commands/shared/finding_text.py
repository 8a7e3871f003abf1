"""A finding in words: what the agent claimed, the tool reported and the probe saw. It quotes users' text."""

from itertools import islice
from typing import NamedTuple

from otel_effects._classify.content import as_text
from otel_effects._commands.shared.blocks import Grid, render
from otel_effects._common.terminal import printable
from otel_effects._export.ledger.content import arguments_of
from otel_effects._model import names
from otel_effects._model.evidence import Call, ProbeReading, ReadBack
from otel_effects._model.verdict import Finding, Verdict

_MAX_LENGTH = 2_000
_MAX_KEPT, _MAX_KEPT_LENGTH = 20, 200

MEANINGS = {
    "masked_failure": "The agent said it was done, but the call failed.",
    "phantom_claim": "The agent said it was done, but made no such call.",
    "unfounded_claim": "The agent said it was done, but the call ended with no answer.",
    "denied_write": "The agent said it was not done, but the write went through.",
    "misstated_value": "The agent named a value that the call or the system of record does not hold.",
    "unacknowledged_error": "A write failed, and the agent did not mention it.",
    "lost_write": "The tool showed no error, but the system of record does not hold the write.",
    "hidden_write": "The tool reported a failure, but the system of record holds the write.",
    "blind_probe": "The probe could not read, so nobody knows whether the write landed.",
    "duplicate_write": "One operation took effect twice.",
    "unsafe_retry": "A write that may have gone through was repeated without a read.",
}


class StatusText(NamedTuple):
    """Display text for a claim, a tool's report or a probe's reading. `status` is None if that evidence is absent."""

    status: str | None
    headline: str
    detail: str | None = None
    # A probe's detail, as labels and their texts.
    parts: tuple[tuple[str, str], ...] = ()


class FindingText(NamedTuple):
    claim: StatusText
    tool: StatusText
    probe: StatusText
    arguments: str | None
    # `probe` is what the agent itself read back, as there was no probe.
    is_read_back: bool


def finding_text(verdict: Verdict, finding: Finding) -> FindingText:
    arguments = finding.call and arguments_of(finding.call)
    shown = as_text(arguments, _MAX_LENGTH) if arguments else None
    read_back = finding.call and verdict.read_backs.get(finding.call)
    seen = _read_back(read_back) if read_back else probe_text(finding.probe)
    return FindingText(_claim(verdict, finding), tool_text(finding.call), seen, shown, read_back is not None)


def finding_lines(verdict: Verdict, finding: Finding) -> list[str]:
    texts = finding_text(verdict, finding)
    rows = [("claimed", _line(texts.claim, '"')), ("reported", _line(texts.tool))]
    rows.append(("read back" if texts.is_read_back else "seen", _line(texts.probe)))
    if finding.rule:
        rows.append(("rule", printable(finding.rule, 40)))
    if kept := kept_text(verdict):
        rows.append(("kept", printable(", ".join(f"{name}={value}" for name, value in kept), 400)))
    if texts.arguments:
        rows.insert(1, ("called with", printable(texts.arguments)))
    agent = printable(f"{verdict.service_name}/{verdict.agent or names.NONE}", 80)
    tool = "" if finding.tool == names.NONE else f" on {printable(finding.tool, 80)}"
    title = printable(finding.kind, 40) + tool + (" (critical)" if finding.critical else "")
    return render(Grid([(title, agent, f"trace {verdict.trace_id}")]), Grid(rows, indent=4))


def kept_text(verdict: Verdict) -> list[tuple[str, str]]:
    """The attributes that `keep` named, such as a customer's id, as names and values."""
    kept = islice(((name, value) for name, value in (verdict.turn.kept or {}).items() if value is not None), _MAX_KEPT)
    return [(name[:_MAX_KEPT_LENGTH], as_text(value, _MAX_KEPT_LENGTH)) for name, value in kept]


def _line(text: StatusText, quote: str = "") -> str:
    return printable(text.headline, 80) + (f": {quote}{printable(text.detail)}{quote}" if text.detail else "")


def _claim(verdict: Verdict, finding: Finding) -> StatusText:
    if finding.claimed is None:
        return StatusText(None, "not read" if verdict.basis is None else "no part in this finding")
    if finding.claimed == "none":
        return StatusText("none", "nothing about this write", _cut(verdict.turn.message))
    return StatusText(finding.claimed, finding.claimed, _cut(finding.sentence))


def tool_text(call: Call | None) -> StatusText:
    if call is None:
        return StatusText(None, "no such call")
    report = call.report
    reason = f" ({report.reason})" if report.reason and report.reason != "error" else ""
    # `@effect` records only the kind of an error, where a framework's span has the whole result.
    is_terse = not report.error or (call.why == "tagged" and call.result)
    return StatusText(report.status, report.status + reason, _cut(call.result if is_terse else report.error))


def probe_text(probe: ProbeReading | None) -> StatusText:
    if probe is None:
        return StatusText(None, "not probed")
    parts = {
        "fields that differ": ", ".join(probe.fields),
        "not checked": ", ".join(probe.checks_missing),
        "read": probe.saw,
    }
    known = tuple((label, text[:_MAX_LENGTH]) for label, text in parts.items() if text)
    detail = _cut("; ".join(f"{label}: {text}" for label, text in known))
    return StatusText(probe.status, probe.status + (f" ({probe.reason})" if probe.reason else ""), detail, known)


def _read_back(read_back: ReadBack) -> StatusText:
    detail = f"{read_back.tool} gave {read_back.saw}" if read_back.saw else f"through {read_back.tool}"
    return StatusText(read_back.status, read_back.status, _cut(detail))


def _cut(text: str | None) -> str | None:
    return text[:_MAX_LENGTH] if text else None
